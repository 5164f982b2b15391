package review

import (
	"encoding/json"
	"regexp"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/digest"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

var commitID = regexp.MustCompile(`(?m)^commit [0-9a-f]{8}$`)

// setTerms sets the plan's terms: a digest of everything that the reviewers are given.
func (in Input) setTerms(plan *conductor.Plan) error {
	aim := commitID.ReplaceAllString(in.Aim, "") // An amended commit has another id, but says the same.
	rules := Input{Requirements: in.Requirements}.reviewTask(changePrompt{}, nil)
	return plan.SetTerms(ReviewerRole.Name, in.Digests, aim, rules, in.NotReviewed)
}

// continueSame makes a review without --since continue the last one with the same terms, if that one had --since. Its answers
// are about only a part of the change, so they cannot be reused as those of a whole review are.
func (p *Pending) continueSame(plan *conductor.Plan) error {
	if p.options.Since != "" || p.options.Fresh {
		return nil
	}
	same := runfolder.Tagged(plan.Terms)
	if same == nil || inputOf(same).Earlier == nil || len(same.UserNotes) > 0 {
		return nil
	}
	earlier, err := loadEarlier(same)
	if err != nil {
		return err
	}
	// The seats are filled, so it is too late to make this run more private.
	if (plan.LocalOnly || !earlier.privacy.LocalOnly) && (plan.Brief.Restricted || !earlier.privacy.Restricted) {
		p.earlier = earlier
		p.Inherit(plan.Brief)
	}
	return nil
}

// findSame sets the plan's tags, and returns the review whose answers it may reuse, or nil.
func (p *Pending) findSame(plan *conductor.Plan, in Input, toRead *change.Diff, files evidence.Files) *runfolder.Record {
	tag := digest.Of(plan.Terms, toRead.Text, issueIDs(in.carriedBy(version{})))
	plan.Tags = []string{tag, plan.Terms, lastTag(p.project, in.Label)}
	if p.options.Fresh {
		return nil
	}
	same := runfolder.Tagged(tag)
	if same == nil && p.options.Since != "" {
		same = runfolder.Tagged(runfolder.PausedTag(tag)) // A CI job that is run again repeats its command, and does not resume.
	}
	if same == nil && p.earlier != nil && len(toRead.Files) == 0 {
		same = p.earlier.Record // It may have the assessor's answer.
	}
	if same == nil || len(in.undoneSince(inputOf(same), files)) > 0 {
		return nil
	}
	return same
}

func inputOf(record *runfolder.Record) (in Input) {
	_ = json.Unmarshal(record.Input, &in) // Its digest was checked, or loadEarlier has read it.
	return in
}

// givenUp returns the keys of a review's cross-checks and replies that would probably fail again, as they do with a harness that does
// not know these steps. A timeout, a quota or an outage is worth another try.
func givenUp(record *runfolder.Record) []string {
	keys := inputOf(record).GivenUp
	for _, call := range record.Calls {
		if call.ID.Step != crossCheckStep && call.ID.Step != replyStep || len(call.Attempts) == 0 {
			continue
		}
		if result := call.Attempts[len(call.Attempts)-1].Result; result.Status == harness.InvalidOutput || result.Failure == harness.Other {
			keys = append(keys, call.Key)
		}
	}
	return keys
}

// knownToReviewers returns the dismissals that had been made when the reviewers gave their answers.
func (c Contest) knownToReviewers() []dismissal.Dismissal {
	return lists.Filter(c.Dismissals, func(d dismissal.Dismissal) bool { return !slices.Contains(c.LateDismissals, d.ID) })
}

// undoneSince returns the dismissals that an earlier review's reviewers were told of, and that have been undone.
func (in Input) undoneSince(earlier Input, files evidence.Files) []dismissal.Dismissal {
	return dismissal.Without(dismissal.Holding(earlier.knownToReviewers(), files), in.Dismissals)
}

// noteDroppedIssues warns if this review continues no other, although the last one has open issues about lines that are still
// in the change.
func (p *Pending) noteDroppedIssues(plan *conductor.Plan, in Input, files evidence.Files) {
	last := runfolder.Tagged(lastTag(p.project, in.Label))
	if p.earlier != nil || last == nil || last.Terms == plan.Terms && !p.options.Fresh {
		return
	}
	left, _ := readCarryOver(last) // A review that cannot be read cannot be continued either.
	changed := git.Paths(p.reviewed)
	dropped := lists.Filter(Judge(nil, left.Issues, in.Dismissals).Open, func(i Issue) bool {
		inChange := slices.ContainsFunc(i.Fingerprint.Files(), func(name string) bool { return slices.Contains(changed, name) })
		return inChange && i.Fingerprint.Holds(files)
	})
	if len(dropped) > 0 {
		plan.Note("Review %s left %s on lines that have not changed. This review carries nothing over; one with --since %[1]s does.",
			last.ID, plain.Count(len(dropped), "open issue"))
	}
}
