package fix

import (
	"fmt"
	"slices"

	"conduct/conductor"
	"conduct/conductor/proof"
	"conduct/conductor/report"
	"conduct/internal/lists"
)

func (c *contest) outcome(v Verdict) conductor.Outcome {
	o := conductor.Outcome{Name: Unproven, Reason: v.WhyUnproven, Favourable: v.Proven, Verdict: v}
	doc := &o.Report
	doc.Title = "Fix: " + c.run.Brief.Title()
	if v.Proven {
		o.Name, o.Reason = Fixed, c.describeWinner()
		o.Next = []string{"conduct apply " + c.run.ID}
		tested := report.Notice{Text: o.Reason}
		if !v.RivalTested {
			tested.Tone = report.Warning
		}
		doc.Section("Fixed", v.Notice(), tested, report.Prose(v.Summary))
	} else {
		o.Next = []string{c.NextCommand(c.run.ID) + "  # to try again, or with other flags"}
		doc.Section("Unproven", append([]report.Block{v.Notice()}, c.failedTestBlocks()...)...)
	}
	doc.Section("Every patch against every test", c.grid(v))
	withoutSummary := v.Result // It is in the first section, or else among the fixers' accounts.
	withoutSummary.Summary = ""
	withoutSummary.AddSections(doc, c.run.Withheld)
	doc.Section("What the fixers say", c.accounts(v)...)
	o.Next = append(o.Next, "conduct show "+c.run.ID+" --html", "conduct mark "+c.run.ID+" accepted")
	return o
}

func (c *contest) describeWinner() string {
	w := c.winner
	if rivals := c.rivalsPassed(w); len(rivals) > 0 {
		return fmt.Sprintf("The patch of %s wins. It also passes a rival's test, that of %s.", w.author.name, names(rivals))
	}
	return fmt.Sprintf("The patch of %s wins. No rival's test stands behind it, so check that it handles more than its own test's input.",
		w.author.name)
}

// failedTestBlocks shows each standing test that the best patch fails.
func (c *contest) failedTestBlocks() (blocks []report.Block) {
	best := c.best()
	if best == nil || best.rejection != nil {
		return nil
	}
	for _, tester := range c.failedBy(best) {
		why := c.crossed[crossing{best.code, tester}]
		blocks = append(blocks,
			report.Subheading("The test of "+tester.name+", which the patch fails"), report.Prose(tester.written.Summary),
			report.Code{Language: "diff", Text: patchText(tester.testPatch)},
			report.Code{Language: "text", Text: why.Reason + "\n" + why.Transcript})
	}
	return blocks
}

func (c *contest) grid(v Verdict) report.Grid {
	grid := report.Grid{Corner: "Patch"}
	for _, tester := range c.testers() {
		column := "Test of " + tester.name
		if tester.withdrawal.Withdraw {
			column += " (withdrawn)"
		}
		grid.Columns = append(grid.Columns, column)
	}
	grid.Columns = append(grid.Columns, "The rest of the proof")
	cell := func(passed bool, otherwise string) report.Cell {
		if passed {
			return report.Cell{Text: "passed", Tone: report.Good}
		}
		return report.Cell{Text: otherwise, Tone: report.Bad}
	}
	for _, p := range c.bestPatches() {
		row := report.GridRow{Name: p.author.name, Note: fmt.Sprintf("try %d; changed lines: %d", p.try, p.size())}
		if v.Proven && v.Winner == row.Name {
			row.Name += " (winner)"
		}
		row.Cells = lists.Map(c.testers(), func(tester *fixer) report.Cell { return cell(c.passes(p, tester), "failed") })
		row.Cells = append(row.Cells, cell(p.rejection == nil, "rejected"))
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}

func (c *contest) accounts(v Verdict) (blocks []report.Block) {
	for _, e := range v.Fixers {
		var says report.List
		add := func(about, text string) {
			if text != "" {
				says = append(says, "**"+about+":** "+text)
			}
		}
		add("Its test", e.TestSummary)
		if !v.Proven || e.Seat != v.Winner {
			add("Its patch", e.Summary)
		}
		if e.Withdrawn {
			add("Why it withdrew its test", e.Reason)
		} else {
			add("Why it keeps its test", e.Reason)
		}
		if len(says) > 0 {
			blocks = append(blocks, report.Subheading(e.Seat), says)
		}
		if e.Withdrawn {
			blocks = append(blocks, report.Notice{Tone: report.Warning, Text: e.Seat + " withdrew its test, so that test does not count."})
		}
		if i := slices.IndexFunc(c.fixers, func(f *fixer) bool { return f.name == e.Seat }); c.fixers[i].failure != "" {
			blocks = append(blocks, report.Notice{Tone: report.Warning, Text: e.Seat + " was left out after a failed call: " + c.fixers[i].failure})
		}
	}
	return blocks
}

// Notice says in one line whether the fix is proved. r may be nil.
func (r *Result) Notice() report.Notice {
	if r == nil {
		return report.Notice{}
	}
	if !r.Proven {
		return report.Notice{Tone: report.Bad, Text: "Unproven: " + r.WhyUnproven + "."}
	}
	text := "Fixed: conduct saw a test fail, and then pass with the patch"
	if r.Review != "" {
		text += ", which also passed its review"
	}
	return report.Notice{Tone: report.Good, Text: text + ". Your files are not changed yet."}
}

// AddSections adds the patch and its proof to a report, or else why there is none. withheld are the files that the copy lacked.
func (r *Result) AddSections(doc *report.Document, withheld []string) {
	where := "`" + proofFile + "` has the output of each command."
	if r.Proven {
		doc.Section("The fix", report.Prose(r.Summary), report.Code{Language: "diff", Text: patchText(r.patch)})
		doc.Section("The proof", append(r.proofSummary, report.Prose(where))...)
		doc.Section("Tries that were rejected", report.List(r.Rejections))
		return
	}
	if r.Review != "" {
		where += " `" + reviewFile + "` has the last review."
	}
	if len(r.patch) > 0 {
		where += " The best try is kept as `" + unprovenFile + "`, which `conduct apply` does not take. " +
			"`conduct fix --from-run` can prove it with other flags, at no call."
	}
	blocks := []report.Block{report.List(r.Rejections), report.Prose(where)}
	if r.Summary != "" {
		blocks = append(blocks, report.Prose("The fixer says: "+r.Summary))
	}
	if len(withheld) > 0 {
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: proof.DescribeWithheld(withheld)})
	}
	doc.Section("Why no fix was proved", blocks...)
}
