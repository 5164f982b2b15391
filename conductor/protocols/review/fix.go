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
)

// fix asks the fixer to fix what was found in the last version. It returns the record of that try, and the next version.
func (in Input) fix(ctx context.Context, run *conductor.Run, original []git.Edit, last *roundResult, earlier []Fix) (Fix, version, error) {
	round := len(earlier) + 1
	reply, err := conductor.Ask(ctx, run, conductor.Question[FixSummary]{
		Step: "fix", Seat: fixerRole.Name, Round: round, Writes: true, Patches: last.patches(),
		Task: fixTask(in.changePrompt(last.diff, run.Seats()), last, earlier),
	}.WithAdvice(prompts))
	if err != nil {
		return Fix{}, version{}, err
	}
	all, err := run.Edits(ctx, reply.Patch)
	if err != nil {
		return Fix{}, version{}, err
	}
	fix := Fix{Summary: reply.Answer.Summary, Files: []string{}, patch: reply.Patch}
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
