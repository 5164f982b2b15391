package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/plain"
)

// commentBudget keeps verdict.md, with what the engine adds, under the 65,536 characters of a GitHub comment.
const commentBudget = 55_000

// longestShownPatch is the most bytes of a patch that report.html holds.
const longestShownPatch = 256 << 10

// problem is the brief, and what is reviewed against what.
func (in Input) problem(run *conductor.Run, edits []git.Edit) report.Document {
	doc := run.Problem()
	doc.Section("The change", report.Facts{{Name: "Compared", Value: in.Title}}, report.Code{Language: "text", Text: strings.Join(git.Paths(edits), "\n")})
	doc.Section("Its commits", report.Code{Language: "text", Text: in.Aim})
	var rubric report.List
	for _, c := range in.Rubric {
		rubric = append(rubric, c.Name+": "+c.Description)
	}
	doc.Section("Rubric", rubric)
	return doc
}

func outcome(run *conductor.Run, v Verdict, patch []byte) conductor.Outcome {
	o := conductor.Outcome{Name: v.Outcome, Reason: v.Why(), Favourable: v.Outcome == Nice, Verdict: v, Report: v.Document(run.Withheld)}
	if v.Patched {
		o.Next = append(o.Next, "conduct apply "+run.ID)
		if len(patch) <= longestShownPatch {
			o.Report.Add(report.Folded{Summary: "What " + runfolder.PatchFile + " does to it", Blocks: []report.Block{report.Code{Language: "diff", Text: string(patch)}}})
		}
	}
	if v.Outcome == Naughty || v.Outcome == Escalated {
		o.Next = append(o.Next, "conduct debug --from-run "+run.ID)
	}
	if v.Gate == GatePass && !o.Favourable {
		o.Last = append(o.Last, report.Prose("The tests are enough, but the change is not ready to ship: "+o.Reason+"."))
	}
	if v.Gate != GateOff {
		o.Last = append(o.Last, report.Prose("Test gate: "+v.Gate))
	}
	return o
}

// Why is the outcome's cause, in a phrase.
func (v Verdict) Why() string {
	var causes []string
	if failed := len(slices.DeleteFunc(slices.Clone(v.Reviewers), func(o Opinion) bool { return o.Verdict != Fail })); failed > 0 {
		causes = append(causes, fmt.Sprintf("%d of %d reviewers failed the change, with %s", failed, len(v.Reviewers), plain.Count(len(v.Issues), "issue")))
	}
	if v.Reason != "" {
		causes = append(causes, v.Reason)
	} else if len(v.NotReviewed) > 0 {
		causes = append(causes, plain.Count(len(v.NotReviewed), "changed file")+" could not be reviewed")
	}
	switch {
	case v.Outcome == Fixed:
		return "the change passes only with " + runfolder.PatchFile + " applied"
	case v.Outcome == Escalated:
		return fmt.Sprintf("after %d fixes, %s", v.FixRounds, strings.Join(causes, ", and "))
	case len(causes) > 0:
		return strings.Join(causes, ", and ")
	case v.Gate == GateOff:
		return "every reviewer passed the change"
	case len(v.Checks) == 0:
		return "every reviewer passed the change, and its risk asks for no test"
	}
	return "every reviewer passed the change, and the checks cover its risk"
}

// Document is the report, short enough to be a pull request comment. Withheld names the files that the checks
// had to do without.
func (v Verdict) Document(withheld []string) report.Document {
	for w := (writer{v, withheld, 100, 8 << 10}); ; w.items, w.text = w.items*2/3, w.text*2/3 {
		if doc := w.document(); len(report.Markdown(doc)) <= commentBudget || w.items <= 1 {
			return doc
		}
	}
}

// writer writes a report in which no list has more than items entries, and no text more than text bytes.
type writer struct {
	Verdict
	withheld    []string
	items, text int
}

const moreInResult = "result.json has all of it"

func (w writer) document() report.Document {
	doc, tone := report.Document{Title: "Not ready to ship"}, report.Bad
	switch {
	case w.Outcome == Nice && w.Gate == GateOff:
		doc.Title, tone = "Passed review, untested", report.Good
	case w.Outcome == Nice:
		doc.Title, tone = "Ready to ship", report.Good
	case w.Outcome != Naughty && w.Outcome != Escalated:
		tone = report.Warning
	}
	reason := w.Why()
	summary := []report.Block{
		report.Notice{Tone: tone, Text: strings.ToUpper(reason[:1]) + reason[1:] + "."},
		w.list(w.headlines()),
		report.Facts{{Name: "Outcome", Value: w.Outcome}, {Name: "Risk", Value: string(w.Risk)}, {Name: "Change", Value: sizeOf(w.Files)}},
	}
	if w.Patched {
		summary = append(summary, report.Prose("The project is untouched. This verdict is on the change with `"+runfolder.PatchFile+"` applied."))
	}
	if w.Gate == GateOff {
		summary = append(summary, report.Notice{Tone: report.Warning, Text: "The test gate was off (--no-gate): no test was run."})
	}
	doc.Section("Verdict", summary...)
	if w.Gate == GatePass || w.Gate == GateOff {
		doc.Section("Issues", w.issues(w.Issues)...)
		doc.Section("What was found before the fix", w.found()...)
		w.testing(&doc)
	} else {
		w.testing(&doc)
		doc.Section("Issues", w.issues(w.Issues)...)
		doc.Section("What was found before the fix", w.found()...)
	}
	doc.Section("Output of the checks", w.outputs()...)
	doc.Section("Fixes", w.fixes()...)
	doc.Section("Suggestions", w.list(w.suggestions()))
	doc.Section("Rubric", w.rubric()...)
	doc.Section("The change",
		report.Facts{{Name: "Compared", Value: w.clip(w.Change)}, {Name: "Risk is " + string(w.Risk), Value: w.clip(w.RiskReason)}}, w.files())
	return doc
}

func (w writer) headlines() []string {
	var lines []string
	for _, issue := range w.Issues {
		lines = append(lines, fmt.Sprintf("%s (%s)", plain.Brief(issue.Title, 200), issue.finders(len(w.Reviewers))))
	}
	return lines
}

func (w writer) testing(doc *report.Document) {
	if w.Gate != GateOff {
		tested, untested := w.Tested, w.Untested
		if w.Gate != GatePass {
			tested = orElse(tested, "Nothing.")
			untested = orElse(untested, "No test is known to exercise the change.")
		}
		if w.Gate == GateFail {
			untested = orElse(w.Untested, "How far the tests cover the change, which is assessed once they pass.")
		}
		doc.Section("What was tested", w.list(tested))
		doc.Section("What was not tested", w.list(untested))
	}
	unreviewed := report.Table{Header: []string{"File", "Why"}}
	for _, f := range w.NotReviewed[:min(len(w.NotReviewed), w.items)] {
		unreviewed.Rows = append(unreviewed.Rows, []string{f.Path, f.Reason})
	}
	doc.Section("What was not reviewed", unreviewed, w.more(len(w.NotReviewed)))
	next := w.NextStep
	if len(w.NotReviewed) > 0 {
		next = cmp.Or(next, nextForUnreviewed)
	}
	doc.Section("Next step", report.Prose(w.clip(next)))
}

func orElse(list []string, otherwise string) []string {
	if len(list) == 0 {
		return []string{otherwise}
	}
	return list
}

func (w writer) issues(issues []Issue) []report.Block {
	var blocks []report.Block
	for i, issue := range issues[:min(len(issues), w.items)] {
		blocks = append(blocks,
			report.Subheading(fmt.Sprintf("%d. %s (%s)", i+1, plain.Brief(issue.Title, 200), issue.finders(len(w.Reviewers)))),
			report.Prose(w.clip(issue.Detail)))
		for k, also := range issue.Also {
			blocks = append(blocks, report.Prose(fmt.Sprintf("**%s:** %s", issue.FoundBy[k+1], w.clip(also.Detail))))
		}
		cited := issue.citations()
		if len(cited) > 0 && !issue.Confirmed {
			blocks = append(blocks, report.Notice{Tone: report.Warning, Text: "No citation of this issue checks out."})
		}
		cited = cited[:min(len(cited), w.items, 5)]
		for k := range cited {
			cited[k].Quote, cited[k].Note, cited[k].Excerpt = w.clip(cited[k].Quote), w.clip(cited[k].Note), w.clip(cited[k].Excerpt)
		}
		blocks = append(blocks, evidence.Block(cited))
	}
	return append(blocks, w.more(len(issues)))
}

// found gives the faults that a patch set out to mend, by which its reader will judge it.
func (w writer) found() []report.Block {
	if !w.Patched {
		return nil
	}
	var failed []string
	for _, c := range w.FirstChecks {
		failed = append(failed, c.String())
	}
	return append([]report.Block{w.list(failed)}, w.issues(w.FirstIssues)...)
}

func (w writer) outputs() []report.Block {
	var blocks []report.Block
	for _, c := range w.Checks {
		if c.Status != checks.Passed && strings.TrimSpace(c.Output) != "" {
			blocks = append(blocks, report.Code{Language: "text", Text: "$ " + w.clip(c.Line) + "\n" + tail(c.Output, w.text/2)})
		}
	}
	if (w.Gate == GateFail || w.Gate == GateDegraded) && w.Patched {
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: "With a model's code in the change, the checks run without the network where the confinement level can close it."})
	}
	if (w.Gate == GateFail || w.Gate == GateDegraded) && len(w.withheld) > 0 {
		blocks = append(blocks, report.Notice{Tone: report.Warning,
			Text: "The checks ran without these withheld files, and a test may need one: " + checks.Names(w.withheld) + "."})
	}
	return blocks
}

func (w writer) fixes() []report.Block {
	var blocks []report.Block
	for i, fix := range w.Fixes {
		blocks = append(blocks, report.Subheading(fmt.Sprint("Fix ", i+1)), report.Prose(w.clip(fix.Summary)))
		if fix.Wasted != "" {
			blocks = append(blocks, report.Notice{Tone: report.Warning, Text: "It was not reviewed: " + fix.Wasted + "."})
		}
		if len(fix.Strayed) > 0 {
			blocks = append(blocks, report.Notice{Tone: report.Warning, Text: "Its edits to files that no issue named were dropped: " + checks.Names(fix.Strayed) + "."})
		}
	}
	return blocks
}

func (w writer) suggestions() []string {
	var all []string
	for _, o := range w.Reviewers {
		for _, suggestion := range o.Suggestions {
			if !slices.Contains(all, suggestion) {
				all = append(all, suggestion)
			}
		}
	}
	return all
}

func (w writer) rubric() []report.Block {
	if len(w.Reviewers) == 0 {
		return nil
	}
	grid := report.Grid{Corner: "Criterion"}
	for _, c := range w.Rubric[:min(len(w.Rubric), max(w.items, len(usualRubric)))] {
		grid.Rows = append(grid.Rows, report.GridRow{Name: c.Name})
	}
	var remarks []string
	for _, o := range w.Reviewers {
		grid.Columns = append(grid.Columns, o.Seat)
		for i, row := range grid.Rows {
			cell := report.Cell{Text: "no answer", Tone: report.Warning}
			for _, mark := range o.Checks {
				if mark.Criterion == row.Name && mark.Result == Fail {
					cell = report.Cell{Text: "fail", Tone: report.Bad}
					remarks = append(remarks, fmt.Sprintf("**%s, %s:** %s", row.Name, o.Seat, mark.Detail))
				} else if mark.Criterion == row.Name && cell.Tone != report.Bad {
					cell = report.Cell{Text: "pass", Tone: report.Good}
				}
			}
			grid.Rows[i].Cells = append(row.Cells, cell)
		}
		if o.Overruled {
			remarks = append(remarks, o.Seat+" passed the change beside a failed criterion or a critical issue, which counts as failing it.")
		}
		if o.Incomplete {
			remarks = append(remarks, o.Seat+" could not read all of the change.")
		}
	}
	return []report.Block{grid, w.list(remarks)}
}

func (w writer) files() report.Block {
	var lines []string
	for _, f := range w.Files[:min(len(w.Files), w.items, 20)] {
		lines = append(lines, f.String())
	}
	if more := len(w.Files) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return report.Code{Language: "text", Text: strings.Join(lines, "\n")}
}

func sizeOf(files []change.File) string {
	added, removed := 0, 0
	for _, f := range files {
		added, removed = added+f.Added, removed+f.Removed
	}
	return fmt.Sprintf("%s, +%d -%d", plain.Count(len(files), "file"), added, removed)
}

func (w writer) list(entries []string) report.List {
	var list report.List
	for _, entry := range entries[:min(len(entries), w.items)] {
		list = append(list, w.clip(entry))
	}
	if more := w.more(len(entries)); more != "" {
		list = append(list, string(more))
	}
	return list
}

func (w writer) more(total int) report.Prose {
	if total <= w.items {
		return ""
	}
	return report.Prose(fmt.Sprintf("And %d more; %s.", total-w.items, moreInResult))
}

func (w writer) clip(text string) string {
	if len(text) <= w.text {
		return text
	}
	return strings.ToValidUTF8(text[:w.text], "") + "… [" + moreInResult + "]"
}
