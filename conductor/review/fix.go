package review

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/review/change"
	"conduct/internal/git"
)

// fix has the fixer mend what was found in the last version, and returns the next.
func (in Input) fix(ctx context.Context, run *conductor.Run, original []git.Edit, last *examined, earlier []Fix) (Fix, version, error) {
	round := len(earlier) + 1
	reply, err := conductor.Ask(ctx, run, conductor.Question[Mending]{
		Step: "fix", Seat: fixerRole, Round: round, Writes: true, Patches: last.patches(),
		Task: fixTask(in.show(last.diff, run.Seated), last, earlier),
	})
	if err != nil {
		return Fix{}, version{}, err
	}
	mended, err := run.Edits(ctx, reply.Patch)
	fix := Fix{Summary: reply.Answer.Summary, Files: []string{}, patch: reply.Patch}
	for _, e := range mended {
		if fix.Files = append(fix.Files, e.Path); e.Old.Exists() && !last.concerns(e.Path) {
			fix.Strayed = append(fix.Strayed, e.Path)
		}
	}
	next := version{round: round, edits: change.Compose(original, mended), patch: reply.Patch}
	switch {
	case bytes.Equal(fix.patch, last.patch):
		fix.Wasted = "it changed no file"
	case len(mended) == 0 || slices.ContainsFunc(earlier, func(f Fix) bool { return f.Wasted == "" && bytes.Equal(f.patch, fix.patch) }):
		fix.Wasted = "it went back to a version that had already failed"
	case len(next.edits) == 0:
		fix.Wasted = "it undid the whole change"
	}
	return fix, next, err
}

// concerns reports whether a file is a test, a part of the change, or cited by an issue.
func (e *examined) concerns(path string) bool {
	return checks.IsTest(path) || slices.ContainsFunc(e.edits, func(edit git.Edit) bool { return edit.Path == path }) ||
		slices.ContainsFunc(e.issues, func(issue Issue) bool {
			return slices.ContainsFunc(issue.citations(), func(c evidence.Citation) bool { return c.File == path })
		})
}

func fixTask(s shown, last *examined, earlier []Fix) string {
	data := struct {
		Change         shown
		Issues, Wasted string
	}{Change: s, Issues: describeFaults(last.issues, last.checks)}
	if len(earlier) > 0 {
		data.Wasted = earlier[len(earlier)-1].Wasted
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
