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
	"conduct/conductor/evidence"
	"conduct/internal/git"
)

// fix has the fixer mend what was found in the last version, and returns the next.
func (in Input) fix(ctx context.Context, run *conductor.Run, original []git.Edit, last *examined, earlier []Fix) (Fix, version, error) {
	round := len(earlier) + 1
	reply, err := conductor.Ask(ctx, run, conductor.Question[Mending]{
		Step: "fix", Seat: fixerRole, Round: round, Writes: true, Patches: last.patches(),
		Task: fixTask(in.show(last.diff, run.Seats()), last, earlier),
	})
	if err != nil {
		return Fix{}, version{}, err
	}
	all, err := run.Edits(ctx, reply.Patch)
	if err != nil {
		return Fix{}, version{}, err
	}
	fix := Fix{Summary: reply.Answer.Summary, Files: []string{}, patch: reply.Patch}
	var mended []git.Edit
	for _, e := range all {
		if last.allows(e, original) {
			fix.Files, mended = append(fix.Files, e.Path), append(mended, e)
		} else {
			fix.Strayed = append(fix.Strayed, e.Path)
		}
	}
	if len(fix.Strayed) > 0 {
		fix.patch, err = git.Diff(ctx, mended, "--binary")
	}
	next := version{round: round, edits: change.Compose(original, mended), patch: fix.patch}
	switch {
	case bytes.Equal(fix.patch, last.patch) && len(fix.Strayed) > 0:
		fix.Wasted = "it changed only files that the review has nothing to do with"
	case bytes.Equal(fix.patch, last.patch):
		fix.Wasted = "it changed no file"
	case len(mended) == 0 || slices.ContainsFunc(earlier, func(f Fix) bool { return f.Wasted == "" && bytes.Equal(f.patch, fix.patch) }):
		fix.Wasted = "it went back to a version that had already failed"
	case len(next.edits) == 0:
		fix.Wasted = "it undid the whole change"
	}
	return fix, next, err
}

// allows reports whether a fix of this version may make an edit: to a file of the change or one that a finding
// names, to a test that stays, or as a new file that has no say in how the tests run.
func (e *examined) allows(edit git.Edit, original []git.Edit) bool {
	// By its last name alone, since that is all that some runners print.
	named := regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(path.Base(edit.Path), "?")) + `\.?($|[^\w.-])`)
	return slices.Contains(git.Paths(slices.Concat(original, e.edits)), edit.Path) || named.MatchString(describeFaults(e.issues, e.checks)) ||
		edit.New.Exists() && !checks.IsRunnerSetting(edit.Path) && (!edit.Old.Exists() || checks.IsTest(edit.Path))
}

func fixTask(s shown, last *examined, earlier []Fix) string {
	data := struct {
		Change                  shown
		Issues, Wasted, Strayed string
	}{Change: s, Issues: describeFaults(last.issues, last.checks)}
	if len(earlier) > 0 {
		before := earlier[len(earlier)-1]
		data.Wasted, data.Strayed = before.Wasted, strings.Join(before.Strayed, "\n")
	}
	return prompts.Render("fix", data)
}

// describeFaults gives the issues and the failed checks as text for a prompt. It names no seat.
func describeFaults(issues []Issue, done []Check) string {
	var text strings.Builder
	for i, issue := range issues {
		fmt.Fprintf(&text, "Issue %d: %s\n%s\n", i+1, issue.Title, issue.Detail)
		for _, also := range issue.Also {
			fmt.Fprintf(&text, "Another reviewer, of the same lines: %s\n%s\n", also.Title, also.Detail)
		}
		if cited := issue.citations(); len(cited) > 0 {
			fmt.Fprintln(&text, strings.TrimSpace(evidence.Lines(cited)))
		}
		fmt.Fprintln(&text)
	}
	for _, c := range done {
		if c.failed() {
			fmt.Fprintf(&text, "The %s check, `%s`, %s:\n%s\n\n", c.Kind, c.Line, c.Summary, strings.TrimSpace(c.Output))
		}
	}
	return strings.TrimSpace(text.String())
}
