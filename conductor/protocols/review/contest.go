package review

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Contest is the part of [Input] that says how an issue can be contested. All of it is unset in a run of the first release,
// whose bill had no such calls, and in the review of another protocol's patch.
type Contest struct {
	CrossCheck bool `json:"cross_check,omitempty"`
	// StopAtDispute ends --fix when the fixer will not change the code.
	StopAtDispute bool `json:"stop_at_dispute,omitempty"`
	// Dismissals are those that applied to the change when the run was planned.
	Dismissals []dismissal.Dismissal `json:"dismissals,omitempty"`
	// LateDismissals are the ids of those that are newer than the reviewers' reused answers. Undoing one needs no new answer.
	LateDismissals []string `json:"late_dismissals,omitempty"`
	// GivenUp holds the keys of the cross-checks and replies that are not tried again, because they failed in the same review before.
	GivenUp []string `json:"given_up,omitempty"`
}

func dismissalID(d dismissal.Dismissal) string { return d.ID }

// contest reads the user's dismissals, and adds the facts about them and about the cross-check to the plan.
func (p *Pending) contest(ctx context.Context, plan *conductor.Plan) (Contest, error) {
	stored, err := dismissal.List(plan.Project)
	if err != nil {
		return Contest{}, err
	}
	files := p.files(ctx, plan)
	holding := dismissal.Holding(slices.Concat(p.options.Dismissals, stored), files)
	c := Contest{CrossCheck: !p.options.NoCrossCheck, StopAtDispute: true}
	for _, d := range dismissal.Reaching(holding, plan.LocalOnly, plan.Brief.Restricted) {
		if mayBeTold(plan, d) {
			c.Dismissals = append(c.Dismissals, d)
		}
	}
	if calls := c.optionalCalls(len(plan.SeatsOf(ReviewerRole.Name)), p.options.Fix); calls > 0 {
		plan.Fact("cross-check", "up to "+plain.Count(calls, "optional call")+", for issues that only one reviewer finds", true)
	}
	if len(c.Dismissals) > 0 {
		plan.Fact("dismissed", strings.Join(lists.Map(c.Dismissals, dismissalID), ", "), true)
	}
	return c, nil
}

// mayBeTold reports whether today's rules let the reviewers read a dismissal. Its run's spec may have been marked restricted
// since. It may also quote a deleted file, whose absence stays the same when its path is withheld.
func mayBeTold(plan *conductor.Plan, d dismissal.Dismissal) bool {
	var from brief.Brief
	if dir, err := runfolder.Find(plan.Project, d.Run); d.Run != "" && err == nil && from.InheritRun(dir) != nil {
		return false
	}
	cited := lists.Map(lists.Filter(d.Evidence, evidence.Citation.Found), func(c evidence.Citation) git.Edit { return git.Edit{Path: c.File} })
	return (plan.Brief.Restricted || !from.Restricted) && len(plan.Listing.ScreenEdits(cited)) == 0
}

// files returns the files of the new side.
func (p *Pending) files(ctx context.Context, plan *conductor.Plan) evidence.Files {
	listed := plan.Listing.FS(ctx)
	return withEdits(p.reviewed, func(path string) string {
		data, _ := fs.ReadFile(listed, path) // A file that is withheld counts as missing.
		return string(data)
	})
}

// optionalCalls returns the maximum number of calls that the cross-checks and the replies of a run add to its bill.
func (c Contest) optionalCalls(reviewers int, fix bool) int {
	switch {
	case !c.CrossCheck:
		return 0
	case fix:
		return 2 * reviewers * (1 + maxFixes)
	}
	return 2 * reviewers
}

// withEdits returns files with the edits made. Later edits win.
func withEdits(edits []git.Edit, files evidence.Files) evidence.Files {
	edited := map[string][]byte{}
	for _, e := range edits {
		edited[e.Path] = e.New.Data
	}
	return func(path string) string {
		if data, ok := edited[path]; ok {
			return string(data)
		}
		return files(path)
	}
}

// files returns the files of the version. Do not keep the result during a call, which may replace the copy.
func (v version) files(ctx context.Context, run *conductor.Run) (evidence.Files, error) {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	fixes, err := run.Edits(ctx, v.patch)
	if err != nil {
		return nil, err
	}
	return withEdits(slices.Concat(fixes, v.edits), func(path string) string { return evidence.ReadFile(shared.Dir, path) }), nil
}

// findIssues has the reviewers read a version, and tests what they find: by its repro, and then by another reviewer.
// A reviewer that gives no valid answer pauses the run, unless the version fails without it.
func (in Input) findIssues(ctx context.Context, run *conductor.Run, v version, diff *change.Diff) (Judgement, error) {
	opinions, unanswered := in.askReviewers(ctx, run, v)
	if unanswered != nil && !isFailedCallPause(unanswered) {
		return Judgement{}, unanswered
	}
	files, err := v.files(ctx, run)
	if err != nil {
		return Judgement{}, err
	}
	issues := mergeIssues(opinions, files, git.Paths(v.edits), in.Dismissals)
	if unanswered != nil && !Judge(opinions, issues, in.Dismissals).Rejects() {
		return Judgement{}, unanswered
	}
	if err := in.reproduce(ctx, run, v, files, issues); err != nil {
		return Judgement{}, err
	}
	// Without every reviewer's answer the version cannot pass, whatever is withdrawn.
	if in.CrossCheck && unanswered == nil {
		if issues, err = in.crossCheck(ctx, run, v, diff, opinions, issues); err != nil {
			return Judgement{}, err
		}
	}
	return in.addEarlierIssues(ctx, run, v, Judge(opinions, issues, in.Dismissals))
}
