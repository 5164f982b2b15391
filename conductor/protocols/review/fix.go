package review

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// fixUntilItPasses has a failed change fixed and reviewed again. It returns the last version that was reviewed, and the tries.
func (in Input) fixUntilItPasses(ctx context.Context, run *conductor.Run, first *roundResult) (last *roundResult, fixes []Fix, err error) {
	last = first
	for last.failed() && len(fixes) < maxFixes {
		fix, next, err := in.fix(ctx, run, first.edits, last, fixes)
		if err != nil {
			return nil, nil, err
		}
		last.addDisputes(fix.disputes)
		refusedBefore := len(fixes) > 0 && fixes[len(fixes)-1].unchanged
		// A fixer may describe an edit and forget to make it. So one that gives no reason for each issue is asked once more.
		if in.StopAtDispute && fix.unchanged && last.rejected() && (refusedBefore || last.isAllDisputed()) {
			last.dispute = &FixSummary{Summary: fix.Summary, Disputes: lists.OrEmpty(fix.disputes)}
			if refusedBefore {
				fixes = fixes[:len(fixes)-1]
			}
			break
		}
		fixes = append(fixes, fix)
		// A version that has already failed is not shown to new reviewers, who might pass it by chance.
		if fix.DiscardReason != "" {
			continue
		}
		earlier := last.cleared
		if last, err = in.reviewVersion(ctx, run, next); err != nil {
			return nil, nil, err
		}
		last.keepCleared(earlier)
	}
	return last, fixes, nil
}

// addDisputes shows the fixer's side next to each issue that it objects to. That clears nothing.
func (r *roundResult) addDisputes(disputes []Dispute) {
	for _, d := range disputes {
		if i := slices.IndexFunc(r.issues, func(issue Issue) bool { return issue.HasID(d.Issue) && !issue.hasStance(Disputes) }); i >= 0 {
			r.issues[i] = r.issues[i].withRemark(Remark{Seat: fixerRole.Name, Stance: Disputes, Reason: d.Reason})
			r.issues[i].Status = r.issues[i].status()
		}
	}
}

// isAllDisputed reports whether the fixer has objected to everything that fails the version.
func (r *roundResult) isAllDisputed() bool {
	isAccepted := func(issue Issue) bool { return !issue.hasStance(Disputes) }
	return !slices.ContainsFunc(r.issues, isAccepted) && !slices.ContainsFunc(r.checks, Check.blamesChange)
}

// keepCleared adds the cleared issues of earlier versions, except for those that were found again.
func (r *roundResult) keepCleared(earlier []Issue) {
	current := slices.Concat(r.issues, r.cleared)
	isGone := func(old Issue) bool {
		return !slices.ContainsFunc(current, func(i Issue) bool { return i.HasID(old.ID) })
	}
	r.cleared = append(lists.Filter(earlier, isGone), r.cleared...)
}

// fix asks the fixer to fix what was found in the last version. It returns the record of that try, and the next version.
func (in Input) fix(ctx context.Context, run *conductor.Run, original []git.Edit, last *roundResult, earlier []Fix) (Fix, version, error) {
	round := len(earlier) + 1
	reply, err := conductor.Ask(ctx, run, conductor.Question[FixSummary]{
		Step: "fix", Seat: fixerRole.Name, Round: round, Writes: true, Patches: last.patches(),
		Task: fixTask(in.changePrompt(last.diff, run), last, earlier), Basis: fixBasis(last, earlier),
	}.WithAdvice(prompts))
	if err != nil {
		return Fix{}, version{}, err
	}
	all, err := run.Edits(ctx, reply.Patch)
	if err != nil {
		return Fix{}, version{}, err
	}
	fix := Fix{Summary: reply.Answer.Summary, Files: []string{}, patch: reply.Patch, disputes: reply.Answer.Disputes}
	var kept []git.Edit
	for _, e := range all {
		if last.allowsEdit(e, original) {
			kept = append(kept, e)
			fix.Files = append(fix.Files, e.Path)
		} else {
			fix.DroppedFiles = append(fix.DroppedFiles, e.Path)
		}
	}
	if len(fix.DroppedFiles) > 0 {
		if fix.patch, err = git.Diff(ctx, kept, "--binary"); err != nil {
			return Fix{}, version{}, fmt.Errorf("removing unrelated edits from the fixer's patch: %w", err)
		}
	}
	next := version{round: round, edits: change.Compose(original, kept), patch: fix.patch}
	reviewedSamePatch := func(f Fix) bool { return f.DiscardReason == "" && bytes.Equal(f.patch, fix.patch) }
	switch {
	case bytes.Equal(fix.patch, last.patch) && len(fix.DroppedFiles) > 0:
		fix.DiscardReason = "it changed only files that the review has nothing to do with"
	case bytes.Equal(fix.patch, last.patch):
		fix.DiscardReason = "it changed no file"
		fix.unchanged = true
	case len(kept) == 0 || slices.ContainsFunc(earlier, reviewedSamePatch):
		fix.DiscardReason = "it went back to a version that had already failed"
	case len(next.edits) == 0:
		fix.DiscardReason = "it undid the whole change"
	}
	return fix, next, nil
}

// allowsEdit reports whether a fix of this version may make an edit. It may edit any file of the change, and any file
// that an issue or a failed check names. It may also edit a test or add a file, except for a test runner's settings.
func (r *roundResult) allowsEdit(edit git.Edit, original []git.Edit) bool {
	if slices.Contains(git.Paths(slices.Concat(original, r.edits)), edit.Path) {
		return true
	}
	// Only the base name is matched, because some runners print no folder.
	name := regexp.QuoteMeta(strings.ToValidUTF8(path.Base(edit.Path), "?"))
	if regexp.MustCompile(`(^|[^\w.-])` + name + `\.?($|[^\w.-])`).MatchString(describeFailures(r.issues, r.checks)) {
		return true
	}
	return edit.New.Exists() && !checks.IsRunnerSetting(edit.Path) && (!edit.Old.Exists() || checks.IsTest(edit.Path))
}
