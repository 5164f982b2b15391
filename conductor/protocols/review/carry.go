package review

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

// carryOver is what a later review with --since needs from this one. It describes the original change, before any fix.
type carryOver struct {
	// Issues are the open findings, and the failed criteria that none of them names.
	Issues []Issue `json:"issues"`
	// Dismissed are the findings that a person has cleared. They are open again if that is undone.
	Dismissed []Issue `json:"dismissed,omitempty"`
	// Unread are the files of each part that a reviewer did not finish, did not prove to have read, or failed without a reason.
	Unread []string `json:"unread,omitempty"`
	// Risk is the highest that a reviewer gave.
	Risk change.Level `json:"risk,omitempty"`
}

const carryOverKey = "carry-over"

// sinceDiffFile is the path, in the copy, of the diff since the earlier review.
const sinceDiffFile = snapshot.BriefDir + "/since.diff"

// carriedBy returns the earlier review's issues, if the review of v continues one.
func (in Input) carriedBy(v version) []Issue {
	if !in.continues(v) {
		return nil
	}
	return in.Earlier.Issues
}

// isOriginal reports whether v is the user's own change, and not a model's patch.
func (v version) isOriginal() bool { return len(v.patch) == 0 }

// continues reports whether the review of v continues an earlier one. The reviewers of a fix are told of no earlier review.
func (in Input) continues(v version) bool { return in.Earlier != nil && v.isOriginal() }

// rateRisk also counts what the reviewers of the earlier review said.
func (in Input) rateRisk(edits []git.Edit, opinions []Opinion) (change.Rating, error) {
	rating, err := in.Requirements.rateRisk(edits, opinions)
	if in.Earlier != nil && in.Risk == "" {
		rating = rating.Raise(change.Rating{Level: in.Earlier.Risk, Why: "an earlier reviewer rated it so"})
	}
	return rating, err
}

// reading returns what is left to read of the original change, without its parts.
func (e *Earlier) reading(ctx context.Context, run *conductor.Run, v version, whole *change.Diff) (r reading, err error) {
	r.whole = whole
	since, err := loadEdits(run.Path(sinceFile))
	if err != nil {
		return r, err
	}
	if r.since, err = change.NewDiff(ctx, since); err != nil {
		return r, err
	}
	if r.unread, err = e.toRead(ctx, whole, v.edits, since); err != nil {
		return r, err
	}
	return r, addToCopy(ctx, run, sinceDiffFile, []byte(r.since.Text))
}

// toRead returns the diff that the reviewers must read: the edits since the earlier review, and all of the change's edits
// to the files that it left unread.
func (e *Earlier) toRead(ctx context.Context, whole *change.Diff, edits, since []git.Edit) (*change.Diff, error) {
	if e.Whole != "" {
		return whole, nil
	}
	unread := lists.Filter(edits, func(edit git.Edit) bool { return slices.Contains(e.Unread, edit.Path) })
	if len(unread) == len(edits) {
		return whole, nil
	}
	rest := lists.Filter(since, func(edit git.Edit) bool { return !slices.Contains(git.Paths(unread), edit.Path) })
	return change.NewDiff(ctx, append(unread, rest...))
}

// addEarlierIssues adds the earlier review's issues to the judgement of the original change, and journals what a later review
// takes over. It leaves the judgement of any other version as it is.
func (in Input) addEarlierIssues(ctx context.Context, run *conductor.Run, v version, j Judgement) (Judgement, error) {
	if !v.isOriginal() {
		return j, nil
	}
	left := leftBy(j.Opinions)
	if in.continues(v) {
		carried, err := in.markFixed(ctx, run, v, j)
		if err != nil {
			return j, err
		}
		j = j.withCarried(Judge(nil, carried, in.Dismissals))
		left.Risk = higher(left.Risk, in.Earlier.Risk)
	}
	// An open issue without a fingerprint only explains a FAIL. The variable left has it already, as a failed criterion or as
	// unread files.
	open := lists.Filter(j.Open, func(i Issue) bool { return len(i.Fingerprint) > 0 })
	isOpen := func(i Issue) bool { return slices.ContainsFunc(open, func(o Issue) bool { return o.HasID(i.ID) }) }
	left.Issues = append(open, slices.DeleteFunc(left.Issues, isOpen)...)
	left.Dismissed = lists.Filter(j.Cleared, func(i Issue) bool { return i.Status == StatusDismissed })
	_, err := conductor.Once(run, carryOverKey, func() (carryOver, error) { return left, nil })
	return j, err
}

func higher(a, b change.Level) change.Level {
	if a.AtLeast(b) {
		return a
	}
	return b
}

// leftBy returns what opinions leave to a later review, besides their findings.
func leftBy(opinions []Opinion) carryOver {
	var left carryOver
	var failed Judgement
	for _, opinion := range opinions {
		left.Risk = higher(left.Risk, opinion.Risk)
		for _, part := range opinion.eachPart() {
			criteria := part.unnamedCriteria()
			failed.addReasonsToFail(part.Seat, criteria)
			isUnexplained := part.isFail() && len(criteria)+len(part.CriticalIssues) == 0
			if part.Incomplete || !part.ProvedReading || isUnexplained {
				left.Unread = union(left.Unread, part.files)
			}
		}
	}
	left.Issues = failed.Open
	return left
}

// readCarryOver returns what a finished review has left. A run of the first release has only the issues of its verdict.
func readCarryOver(record *runfolder.Record) (carryOver, error) {
	var left carryOver
	if step := record.Step(carryOverKey); step != nil {
		if err := json.Unmarshal(step, &left); err != nil {
			return left, fmt.Errorf("reading the open issues of review %s: %w", record.ID, err)
		}
		return left, nil
	}
	v, err := readVerdict(record)
	for i, issue := range v.FirstIssues {
		issue.ID = newID(issue.Finding, nil, i)
		issue.Also = nil
		left.Issues = append(left.Issues, issue)
	}
	return left, err
}

// unchangedOpinions returns placeholders for the reviewers' opinions, when nothing has changed since the earlier review.
func (in Input) unchangedOpinions(seats []string) []Opinion {
	review := Review{
		Read: []evidence.Citation{}, CriticalIssues: []Finding{}, Suggestions: []string{},
		Risk: higher(change.Low, in.Earlier.Risk), Verdict: Pass, ProvedReading: true,
	}
	for _, name := range in.criterionNames() {
		detail := "Nothing has changed since review " + in.Earlier.Run + "."
		review.Checks = append(review.Checks, CriterionResult{Criterion: name, Result: Pass, Detail: detail})
	}
	return lists.Map(seats, func(seat string) Opinion { return Opinion{Seat: seat, Review: review} })
}

// withoutText returns an issue that still blocks, and says nothing about the code. It cannot be shown to be fixed.
func (i Issue) withoutText() Issue {
	return Issue{
		ID: i.ID, Status: i.Status, FoundBy: i.FoundBy, Fingerprint: i.Fingerprint,
		Finding: Finding{Title: withheldIssueTitle, Detail: "An earlier review has its text.", Evidence: []evidence.Citation{}},
	}
}

const withheldIssueTitle = "An issue about a file that is withheld"
