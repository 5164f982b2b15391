package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// Progress compares the issues of the original change with those of the review that this one continues.
type Progress struct {
	Run string `json:"run"`
	// Whole says why the reviewers read the whole change again, if they did.
	Whole     string `json:"whole,omitempty"`
	Fixed     int    `json:"fixed"`
	StillOpen int    `json:"still_open"`
	New       int    `json:"new"`
}

func (p Progress) String() string {
	text := fmt.Sprintf("Since review %s: %d fixed, %d still open, %d new.", p.Run, p.Fixed, p.StillOpen, p.New)
	if p.Whole != "" {
		text += " The reviewers read the whole change, because " + p.Whole + "."
	}
	return text
}

// progress returns nil unless the review continues another.
func (in Input) progress(first *roundResult) *Progress {
	if in.Earlier == nil {
		return nil
	}
	isCarried := func(i Issue) bool { return slices.Contains(issueIDs(in.Earlier.Issues), i.ID) }
	p := &Progress{Run: in.Earlier.Run, Whole: in.Earlier.Whole, StillOpen: len(lists.Filter(first.issues, isCarried))}
	p.Fixed = len(lists.Filter(first.cleared, func(i Issue) bool { return i.Status == StatusFixed }))
	p.New = len(first.issues) - p.StillOpen
	return p
}

// earlierIssuesOf returns the earlier issues that the reviewers of a part are asked about. An issue goes with the first part
// that has its file, or else with the first part.
func (in Input) earlierIssuesOf(v version, part int) []Issue {
	return lists.Filter(in.carriedBy(v), func(issue Issue) bool {
		place, _ := issue.Location()
		own := slices.IndexFunc(v.parts, func(d *change.Diff) bool { return slices.Contains(d.Paths(), place.File) })
		return max(own, 0) == part && in.asksAbout(issue)
	})
}

// asksAbout reports whether the reviewers are asked if an earlier issue is fixed.
func (in Input) asksAbout(issue Issue) bool {
	return issue.Title != withheldIssueTitle && issue.dismissedBy(in.Dismissals) == nil
}

// markFixed returns the earlier review's issues. It marks those that are shown to be fixed, and says why the others are not.
func (in Input) markFixed(ctx context.Context, run *conductor.Run, v version, j Judgement) (issues []Issue, err error) {
	issues = slices.Clone(in.Earlier.Issues)
	if len(v.parts) == 0 || len(j.Opinions) == 0 {
		return issues, nil // No reviewer was asked.
	}
	for k, issue := range issues {
		if !in.asksAbout(issue) {
			continue
		}
		issue = issue.withFollowUps(j.Opinions)
		if slices.ContainsFunc(j.Open, func(found Issue) bool { return found.HasID(issue.ID) }) {
			issue.NotFixed = append(issue.NotFixed, "A reviewer has reported it again.")
		}
		if len(issue.NotFixed) == 0 {
			if issue, err = issue.withReprosRunAgain(ctx, run, v); err != nil {
				return nil, err
			}
		}
		if len(issue.NotFixed) == 0 {
			issue.Status = StatusFixed
		}
		issues[k] = issue
	}
	return issues, nil
}

// withFollowUps returns an earlier issue with a remark for each reviewer who has shown that it is fixed, and an entry in
// NotFixed for each of the others.
func (i Issue) withFollowUps(opinions []Opinion) Issue {
	i.NotFixed = nil
	for _, o := range opinions {
		said := lists.Filter(o.EarlierIssues, func(f FollowUp) bool { return f.Issue == i.ID })
		switch denial := slices.IndexFunc(said, func(f FollowUp) bool { return !f.Fixed }); {
		case len(said) == 0:
			i.NotFixed = append(i.NotFixed, o.Seat+" says nothing about it.")
		case denial >= 0:
			i.NotFixed = append(i.NotFixed, o.Seat+" says that it is not fixed. "+said[denial].Reason)
		case slices.ContainsFunc(said, func(f FollowUp) bool { return !f.CitesChange }):
			i.NotFixed = append(i.NotFixed, o.Seat+" says that it is fixed, but quotes no line that has changed since.")
		default:
			i = i.withRemark(Remark{Seat: o.Seat, Stance: SeesFixed, Reason: said[0].Reason, Evidence: said[0].Evidence})
		}
	}
	return i
}

// withReprosRunAgain runs the repros of an earlier issue on the version, and sets NotFixed unless all of them pass.
func (i Issue) withReprosRunAgain(ctx context.Context, run *conductor.Run, v version) (Issue, error) {
	if !run.Tools().Commands {
		if i.Reproduced {
			i.NotFixed = []string{"It was reproduced, and its repro cannot run again, because commands are off."}
		}
		return i, nil
	}
	for k, claim := range i.Claims() {
		if strings.TrimSpace(claim.Repro) == "" {
			continue
		}
		result, err := runRepro(ctx, run, v.key("repro-again", fmt.Sprint(i.ID, "-", k)), "an earlier issue's repro", claim.Repro, nil)
		if err != nil {
			return i, err
		}
		if !reproPasses(result) {
			i.NotFixed = []string{"Every reviewer says that it is fixed, but its repro does not pass."}
			i.Reproduction = &Reproduction{
				Line: claim.Repro, Summary: "Run again on the code as it is now, it " + result.Summary() + ".", Output: tail(result.Output, 8<<10),
			}
			break
		}
	}
	return i, nil
}

// changedLines returns the lines that reviewers have shown to have changed since the issue was found.
func (i Issue) changedLines() (lines []evidence.Citation) {
	for _, remark := range i.Discussion {
		if remark.Stance == SeesFixed {
			lines = append(lines, remark.Evidence...)
		}
	}
	return lines
}

// markFollowUps checks the citations of what a reviewer says about earlier issues, and keeps only the changed lines if there
// are any. A fix may be older than the diff since the last review, if not every reviewer of that review has confirmed it.
func (r *Review) markFollowUps(asked []Issue, since *change.Diff) {
	r.EarlierIssues = lists.Filter(r.EarlierIssues, func(f FollowUp) bool { return slices.Contains(issueIDs(asked), f.Issue) })
	for i := range r.EarlierIssues {
		f := &r.EarlierIssues[i]
		known := asked[slices.Index(issueIDs(asked), f.Issue)].changedLines()
		var changed []evidence.Citation
		for _, c := range f.Evidence {
			isSame := func(k evidence.Citation) bool {
				return k.File == c.File && evidence.StripSpace(k.Quote) == evidence.StripSpace(c.Quote)
			}
			if markInDiff(&c, since).ProvesReading {
				changed = append(changed, c)
			} else if k := slices.IndexFunc(known, isSame); k >= 0 {
				changed = append(changed, known[k])
			}
		}
		if len(changed) > 0 {
			f.CitesChange = true
			f.Evidence = changed
		}
	}
}

// withCarried returns the judgement with the earlier review's issues in it. A finding that repeats one of them is merged
// into it. A reviewer fails the change for as long as one of its earlier issues is open.
func (j Judgement) withCarried(carried Judgement) Judgement {
	all := Judgement{Opinions: slices.Clone(j.Opinions), Open: carried.Open, Cleared: carried.Cleared}
	stillOpen := len(carried.Open)
	isListed := func(i Issue) bool {
		return slices.ContainsFunc(slices.Concat(carried.Open, carried.Cleared), func(known Issue) bool { return known.HasID(i.ID) })
	}
	for _, found := range j.Open {
		k := slices.IndexFunc(all.Open[:stillOpen], func(known Issue) bool { return known.HasID(found.ID) || known.citesSameLines(found) })
		switch {
		case k < 0:
			all.Open = append(all.Open, found)
		case len(found.Also) > 0 || !all.Open[k].HasID(found.ID):
			all.Open[k] = all.Open[k].mergedWith(found)
		}
	}
	all.Cleared = append(all.Cleared, slices.DeleteFunc(slices.Clone(j.Cleared), isListed)...)
	for i := range all.Opinions {
		for _, issue := range carried.Open {
			if slices.Contains(issue.FoundBy, all.Opinions[i].Seat) {
				all.Opinions[i].failFor(issue)
			}
		}
	}
	return all
}

func (o *Opinion) failFor(issue Issue) {
	if o.Failure != "" {
		return
	}
	o.Verdict, o.IssuesCleared = Fail, false
	if issue.Criterion != "" {
		o.Checks = slices.Clone(o.Checks)
		o.addResult(CriterionResult{Criterion: issue.Criterion, Result: Fail, Detail: "Issue " + issue.ID + " is still open."})
	}
}
