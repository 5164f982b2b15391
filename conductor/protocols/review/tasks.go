package review

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/prompt"
	"conduct/internal/lists"
	"conduct/sandbox/snapshot"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

const (
	// diffFile is the path of the diff in the copy.
	diffFile = snapshot.BriefDir + "/change.diff"
	// maxPastedDiff is the size in bytes up to which the diff is also included in the prompts.
	maxPastedDiff = 200 << 10
)

// addToCopy writes a file into the copy, replacing that of an earlier round.
func addToCopy(ctx context.Context, run *conductor.Run, name string, data []byte) error {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return err
	}
	if err := shared.Add(name, data); err != nil {
		return fmt.Errorf("adding %s to the copy: %w", name, err)
	}
	return nil
}

// changePrompt is the data of change.md, with which every prompt starts. It does not reveal the round.
type changePrompt struct {
	Aim, Files, NotReviewed string
	// Diff is empty if it is too large. The seat must then read it from the file at Path, which has this many Lines.
	Diff, Path string
	Lines      int
	// Partial is set if the diff is not the whole change.
	Partial *partialPrompt
}

func (in Input) changePrompt(diff *change.Diff, run *conductor.Run) changePrompt {
	p := changePrompt{Aim: in.Aim, Path: diffFile, Lines: strings.Count(diff.Text, "\n")}
	// A seat without tools cannot open the file. If the diff does not fit in its context, the call fails as too large.
	if len(diff.Text) <= maxPastedDiff || run.MayLackTools() {
		p.Diff = diff.Text
	}
	var files, notReviewed strings.Builder
	for _, f := range diff.Files {
		fmt.Fprintln(&files, f)
	}
	for _, f := range in.NotReviewed {
		// The name of a restricted bug's file may reveal what the bug is.
		if f.Reason != snapshot.ReasonRestricted && f.Reason != snapshot.ReasonRunFolder {
			fmt.Fprintf(&notReviewed, "%q (%s)\n", f.Path, f.Reason)
		}
	}
	p.Files = files.String()
	p.NotReviewed = notReviewed.String()
	return p
}

func (in Input) reviewTask(p changePrompt, earlier []Issue) string {
	var defaults, added strings.Builder
	for _, c := range in.Rubric {
		list := &added
		if slices.Contains(defaultRubric, c) {
			list = &defaults
		}
		fmt.Fprintf(list, "- `%s`: %s\n", c.Name, c.Description)
	}
	show := func(i Issue) issuePrompt { return issuePrompt{ID: i.ID, Text: i.describe()} }
	return prompts.Render("review", struct {
		Change                         changePrompt
		DefaultCriteria, AddedCriteria string
		Dismissed, Earlier             []issuePrompt
		SincePath                      string
	}{p, strings.TrimSpace(defaults.String()), added.String(), in.dismissedPrompts(), lists.Map(earlier, show), sinceDiffFile})
}

func (in Input) assessTask(p changePrompt, r *roundResult, risk change.Level) string {
	const maxTextBytes = 16 << 10
	type result struct{ Name, Text string }
	var results []result
	for _, c := range r.checks {
		text := fmt.Sprintf("$ %s\nIt %s.\n", c.Line, c.Summary)
		for _, status := range []checks.Status{checks.Passed, checks.Skipped} {
			if names := listTests(c.result.Tests, status, r.diff, maxTextBytes); names != "" {
				text += fmt.Sprintf("\nTests %s:\n%s", status, names)
			}
		}
		text += "\nOutput:\n" + tail(c.result.Output, maxTextBytes)
		results = append(results, result{Name: string(c.Kind) + " check", Text: text})
	}
	var facts []string
	if r.trials != nil {
		facts = r.trials.facts()
	}
	return prompts.Render("assess-tests", struct {
		Change            changePrompt
		Risk              change.Level
		NeedsE2E          bool
		Results           []result
		TestsFile, Trials string
	}{p, risk, risk.AtLeast(in.E2EFrom), results, testsFile, strings.Join(facts, "\n")})
}

// assessBasis returns what an assessment depends on. The output of the checks is left out, since it has times in it.
func (in Input) assessBasis(r *roundResult, risk change.Level) []any {
	basis := []any{risk, in.E2EFrom}
	for _, c := range r.checks {
		tests := lists.Map(c.result.Tests, func(t checks.Test) string { return fmt.Sprint(t.Status, " ", t.File, " ", t.Name) })
		basis = append(basis, c.Line, c.Status, slices.Sorted(slices.Values(tests)))
	}
	if r.trials != nil {
		for _, f := range r.trials.Reach {
			basis = append(basis, f.Files, f.Status)
		}
		basis = append(basis, r.trials.WithoutChange.Ran, slices.Sorted(slices.Values(r.trials.WithoutChange.Failed)))
	}
	return basis
}

// fixBasis returns what a fix depends on: the failures that the fixer is shown, and the tries before it.
func fixBasis(last *roundResult, earlier []Fix) []any {
	basis := []any{issueIDs(last.issues), earlier}
	for _, c := range last.checks {
		basis = append(basis, c.Line, c.Status, c.OldSide, slices.Sorted(slices.Values(c.Failures)))
	}
	return basis
}

func fixTask(p changePrompt, last *roundResult, earlier []Fix) string {
	var previous Fix
	if len(earlier) > 0 {
		previous = earlier[len(earlier)-1]
	}
	return prompts.Render("fix", struct {
		Change                              changePrompt
		Issues, DiscardReason, DroppedFiles string
	}{p, describeFailures(last.issues, last.checks), previous.DiscardReason, strings.Join(previous.DroppedFiles, "\n")})
}
