package review

import (
	"cmp"
	"fmt"
	"strings"

	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxReportBytes keeps verdict.md, with what the engine adds, under the 65,536 characters of a GitHub comment.
const maxReportBytes = 55_000

// Document returns the report, shortened until it fits in a pull request comment. withheld names the files that were
// missing when the checks ran.
func (v Verdict) Document(withheld []string) report.Document {
	const howToDismiss = "A person can clear an issue that is wrong: `conduct dismiss ID --reason TEXT`."
	return writer{Verdict: v, withheld: withheld, howToDismiss: howToDismiss}.fit(writer.document)
}

// PullDocument returns the report for the readers of a pull request, who do not have the run.
func (v Verdict) PullDocument() report.Document {
	const howToDismiss = "If an issue is wrong, anyone with write access can comment `/conduct dismiss ID reason`. " +
		"It counts from the next review."
	return writer{Verdict: v, howToDismiss: howToDismiss}.fit(writer.document)
}

// IssueBlocks returns some issues as the report shows them, shortened until they fit in a pull request comment.
func (v Verdict) IssueBlocks(issues []Issue) []report.Block {
	return writer{Verdict: v}.fit(func(w writer) report.Document { return report.Document{Blocks: w.issues(issues)} }).Blocks
}

func (w writer) fit(write func(writer) report.Document) report.Document {
	w.limits = limits{maxItems: 100, maxText: 8 << 10}
	for {
		doc := write(w)
		if len(report.Markdown(doc)) <= maxReportBytes || w.maxItems <= 1 {
			return doc
		}
		w.maxItems = w.maxItems * 2 / 3
		w.maxText = w.maxText * 2 / 3
	}
}

// writer builds the report of a verdict within limits.
type writer struct {
	Verdict
	limits
	withheld     []string
	howToDismiss report.Prose
}

func (w writer) title() (string, report.Tone) {
	switch {
	case w.Outcome == Nice && w.Gate == GateOff:
		return "Passed review, untested", report.Good
	case w.Outcome == Nice:
		return "Ready to ship", report.Good
	case w.Outcome == Naughty || w.Outcome == Escalated:
		return "Not ready to ship", report.Bad
	}
	return "Not ready to ship", report.Warning
}

func (w writer) summary(tone report.Tone) []report.Block {
	reason := w.Why()
	summary := []report.Block{
		report.Notice{Tone: tone, Text: strings.ToUpper(reason[:1]) + reason[1:] + "."},
		w.list(lists.Map(w.Issues, w.summaryLine)),
		report.Facts{{Name: "Outcome", Value: w.Outcome}, {Name: "Risk", Value: string(w.Risk)}, {Name: "Change", Value: describeSize(w.Files)}},
	}
	if w.Since != nil {
		summary = append(summary, report.Prose(w.Since.String()))
	}
	if w.Parts > 1 {
		summary = append(summary, report.Prose(fmt.Sprintf("Every reviewer was asked about each of %d parts.", w.Parts)))
	}
	if len(w.Cleared) > 0 {
		summary = append(summary, report.Prose(plain.Count(len(w.Cleared), "issue")+" did not block: see \"Cleared issues\"."))
	}
	if w.Patched {
		text := "The project is untouched. This verdict is on the change with `" + runfolder.PatchFile + "` applied."
		summary = append(summary, report.Prose(text))
	}
	if w.Gate == GateOff {
		summary = append(summary, warning("The test gate was off (--no-gate): no test was run."))
	}
	return summary
}

func (w writer) document() report.Document {
	title, tone := w.title()
	doc := report.Document{Title: title}
	doc.Section("Verdict", w.summary(tone)...)
	if w.Gate == GatePass || w.Gate == GateOff {
		doc.Section("Issues", w.openIssues()...)
		doc.Section("What was found before the fix", w.failuresBeforeFix()...)
		w.addGateSections(&doc)
	} else {
		w.addGateSections(&doc)
		doc.Section("Issues", w.openIssues()...)
		doc.Section("What was found before the fix", w.failuresBeforeFix()...)
	}
	doc.Section("Output of the checks", w.checkOutputs()...)
	doc.Section("Fixes", w.fixes()...)
	if w.Dispute != nil {
		doc.Section("Why the fixer left the code as it is", report.Prose(w.clip(w.Dispute.Summary)))
	}
	doc.Section("Cleared issues", w.issues(w.Cleared)...)
	doc.Section("Dismissed before this review", w.dismissals()...)
	doc.Section("Suggestions", w.list(lists.Map(w.Suggestions, func(s Suggestion) string { return s.Text })))
	doc.Section("Rubric", w.rubric()...)
	doc.Section("The change",
		report.Facts{{Name: "Compared", Value: w.clip(w.Change)}, {Name: "Risk is " + string(w.Risk), Value: w.clip(w.RiskReason)}},
		w.files())
	return doc
}

func warning(text string) report.Notice { return report.Notice{Tone: report.Warning, Text: text} }

func (w writer) addGateSections(doc *report.Document) {
	if w.Gate != GateOff {
		tested, untested := w.Tested, w.Untested
		if w.Gate != GatePass {
			tested = orPlaceholder(tested, "Nothing.")
			untested = orPlaceholder(untested, "No test is known to exercise the change.")
		}
		if w.Gate == GateFail {
			untested = orPlaceholder(w.Untested, "How far the tests cover the change, which is assessed once they pass.")
		}
		doc.Section("What was tested", w.list(tested))
		doc.Section("What was not tested", w.list(untested))
		doc.Section("Whether the tests reach the change", w.list(w.facts()))
	}
	unreviewed := report.Table{Header: []string{"File", "Why"}}
	for _, f := range w.NotReviewed[:min(len(w.NotReviewed), w.maxItems)] {
		unreviewed.Rows = append(unreviewed.Rows, []string{f.Path, f.Reason})
	}
	doc.Section("What was not reviewed", unreviewed, w.more(len(w.NotReviewed)))
	next := w.NextStep
	if len(w.NotReviewed) > 0 {
		next = cmp.Or(next, unreviewedNextStep)
	}
	doc.Section("Next step", report.Prose(w.clip(next)))
}

func orPlaceholder(list []string, placeholder string) []string {
	if len(list) == 0 {
		return []string{placeholder}
	}
	return list
}

// failuresBeforeFix lists what the patch was meant to fix, which a reader needs in order to judge the patch.
func (w writer) failuresBeforeFix() []report.Block {
	if !w.Patched {
		return nil
	}
	failedChecks := w.list(lists.Map(w.FirstChecks, Check.String))
	return append([]report.Block{failedChecks}, w.issues(w.FirstIssues)...)
}

func (w writer) checkOutputs() []report.Block {
	var blocks []report.Block
	for _, c := range w.Checks {
		if !c.passed() && strings.TrimSpace(c.Output) != "" {
			blocks = append(blocks, report.Code{Language: "text", Text: "$ " + w.clip(c.Line) + "\n" + tail(c.Output, w.maxText/2)})
		}
	}
	if w.Gate != GateFail && w.Gate != GateDegraded {
		return blocks
	}
	if w.Patched {
		const text = "With a model's code in the change, the checks run without the network where the confinement level can close it."
		blocks = append(blocks, warning(text))
	}
	if len(w.withheld) > 0 {
		blocks = append(blocks, warning("The checks ran without these withheld files, and a test may need one: "+checks.Names(w.withheld)+"."))
	}
	return blocks
}

func (w writer) fixes() []report.Block {
	var blocks []report.Block
	for i, fix := range w.Fixes {
		blocks = append(blocks, report.Subheading(fmt.Sprint("Fix ", i+1)), report.Prose(w.clip(fix.Summary)))
		if fix.DiscardReason != "" {
			blocks = append(blocks, warning("It was not reviewed: "+fix.DiscardReason+"."))
		}
		if len(fix.DroppedFiles) > 0 {
			blocks = append(blocks, warning("Its edits to files that no issue named were dropped: "+checks.Names(fix.DroppedFiles)+"."))
		}
	}
	return blocks
}

func (w writer) rubric() []report.Block {
	if len(w.Reviewers) == 0 {
		return nil
	}
	grid := report.Grid{Corner: "Criterion"}
	for _, c := range w.Rubric[:min(len(w.Rubric), max(w.maxItems, len(defaultRubric)))] {
		grid.Rows = append(grid.Rows, report.GridRow{Name: c.Name})
	}
	var notes []string
	for _, o := range w.Reviewers {
		grid.Columns = append(grid.Columns, o.Seat)
		for i, row := range grid.Rows {
			cell := report.Cell{Text: "no answer", Tone: report.Warning}
			for _, result := range o.Checks {
				if result.Criterion == row.Name && result.Result == Fail && o.IssuesCleared {
					cell = report.Cell{Text: "cleared", Tone: report.Good}
				} else if result.Criterion == row.Name && result.Result == Fail {
					cell = report.Cell{Text: "fail", Tone: report.Bad}
					notes = append(notes, fmt.Sprintf("**%s, %s:** %s", row.Name, o.Seat, result.Detail))
				} else if result.Criterion == row.Name && cell.Tone != report.Bad {
					cell = report.Cell{Text: "pass", Tone: report.Good}
				}
			}
			grid.Rows[i].Cells = append(row.Cells, cell)
		}
		if o.IssuesCleared {
			notes = append(notes, o.Seat+" failed the change at first, and passes it because all of its issues are cleared.")
		} else if o.Overruled {
			notes = append(notes, o.Seat+" passed the change despite a failed criterion or a critical issue, which counts as failing it.")
		}
		if o.Incomplete {
			notes = append(notes, o.Seat+" could not read all of the change.")
		}
	}
	return []report.Block{grid, w.list(notes)}
}

func (w writer) files() report.Block {
	var lines []string
	for _, f := range w.Files[:min(len(w.Files), w.maxItems, 20)] {
		lines = append(lines, f.String())
	}
	if more := len(w.Files) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return report.Code{Language: "text", Text: strings.Join(lines, "\n")}
}

func describeSize(files []change.File) string {
	added, removed := 0, 0
	for _, f := range files {
		added += f.Added
		removed += f.Removed
	}
	return fmt.Sprintf("%s, +%d -%d", plain.Count(len(files), "file"), added, removed)
}
