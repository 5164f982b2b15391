package debug

import (
	"fmt"
	"strconv"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/plain"
)

const boardFile = "board.md"

func (h *hunt) outcome(v Verdict) conductor.Outcome {
	o := conductor.Outcome{Name: v.Stop, Reason: h.whyStopped(v), Favourable: v.Stop == Strong || v.Stop == Lead, Verdict: v}
	doc := report.Document{Title: "Debug: " + h.run.Brief.Title()}
	switch {
	case v.Winner == "":
		doc.Section("No cause was found", report.Notice{Tone: report.Bad, Text: o.Reason}, h.notFixed())
	case v.Stop == Forced:
		doc.Section("Uncertain: the likeliest cause", report.Notice{Tone: report.Warning, Text: o.Reason}, report.Prose(v.RootCause), v.facts(), h.notFixed())
		doc.Section("What would settle it", report.Prose(h.synthesis.DiscriminatingTest))
	default:
		doc.Section("Root cause", report.Prose(v.RootCause), v.Fix.notice(), v.facts(), report.Prose(o.Reason))
	}
	if won := h.winner(); won != nil {
		doc.Section("Where, and how", evidence.Block(v.Location), report.Prose(won.finding().Finding))
	}
	h.addFix(&doc, &o, v)
	doc.Section("Scores", h.scores()...)
	heading := "Why the others fell"
	if !o.Favourable && v.Fix == nil {
		heading = "What was learnt"
	}
	doc.Section(heading, h.reasons(v.Winner))
	o.Report, o.Next = doc, append(o.Next, "conduct show "+h.run.ID+" --html", "conduct mark "+h.run.ID+" accepted")
	return o
}

func (h *hunt) whyStopped(v Verdict) string {
	live := h.board.live().ranked()
	switch {
	case v.Stop == NoCause:
		return fmt.Sprintf("Every hypothesis was eliminated in %s. Run again with what was learnt, and a --hypothesis of your own.", plain.Count(v.Rounds, "round"))
	case v.Winner == "":
		return "Every hypothesis that was investigated was eliminated, and the rest were never investigated."
	case v.Stop == Strong:
		return fmt.Sprintf("%s scored %s, and answered all its challenges.", v.Winner, figure(v.Score))
	case v.Stop == Lead && len(live) == 1:
		return fmt.Sprintf("%s is the only hypothesis that survived.", v.Winner)
	case v.Stop == Lead:
		return fmt.Sprintf("%s leads %s by %s.", v.Winner, live[1].id, figure(live.margin()))
	}
	var doubt string
	switch top := live[0]; {
	case top.standing().Status == NotInvestigated:
		doubt = top.id + " has the best marks, but its investigator gave no answer"
	case !top.grounded():
		doubt = top.id + " has no citation that checks out and no executed evidence"
	case v.Score < leastScore:
		doubt = fmt.Sprintf("%s scores only %s of 10", top.id, figure(v.Score))
	default:
		doubt = fmt.Sprintf("%s leads %s by only %s", top.id, live[1].id, figure(live.margin()))
	}
	return fmt.Sprintf("The cause is not established after %d rounds: %s.", v.Rounds, doubt)
}

func (h *hunt) notFixed() report.Notice {
	if !h.Fix {
		return report.Notice{}
	}
	return report.Notice{Text: "No fix was tried: --fix needs an established cause."}
}

func (v Verdict) facts() report.Facts {
	facts := report.Facts{{Name: "Hypothesis", Value: v.Winner}, {Name: "Confidence", Value: figure(v.Score) + " of 10"}, {Name: "Rounds", Value: v.Rounds}}
	for _, c := range v.Location {
		if c.Holds() {
			return append(facts, report.Field{Name: "At", Value: fmt.Sprintf("%s:%d", c.File, c.Line)})
		}
	}
	return facts
}

func (f *Fix) notice() report.Notice {
	switch {
	case f == nil:
		return report.Notice{}
	case !f.Proven:
		return report.Notice{Tone: report.Bad, Text: "Unproven: " + f.reason + "."}
	case f.Review != "":
		return report.Notice{Tone: report.Good, Text: "Fixed: conduct saw a test fail, and then pass with the patch, which also passed its review. Your files are not changed yet."}
	}
	return report.Notice{Tone: report.Good, Text: "Fixed: conduct saw a test fail, and then pass with the patch. Your files are not changed yet."}
}

func (h *hunt) addFix(doc *report.Document, o *conductor.Outcome, v Verdict) {
	f := v.Fix
	if f != nil && f.Proven {
		o.Name, o.Next = Fixed, []string{"conduct apply " + h.run.ID}
		doc.Section("The fix", report.Prose(f.Summary), report.Code{Language: "diff", Text: shownPatch(f.patch)})
		doc.Section("The proof", append(f.proof, report.Prose("`"+proofFile+"` has the output of each command."))...)
		doc.Section("Tries that were rejected", report.List(f.Rejections))
		doc.Section("Risks", report.List(v.Risks))
		return
	}
	if f != nil {
		o.Name, o.Reason, o.Favourable = Unproven, f.reason, false
		where := "`" + proofFile + "` has the output of each command."
		if f.Review != "" {
			where += " `" + reviewFile + "` has the last review."
		}
		if len(f.patch) > 0 {
			where += " The last try is kept as `" + unprovenFile + "`, which `conduct apply` does not take."
		}
		doc.Section("Why no fix was proved", report.List(f.Rejections), report.Prose(where), h.withheld())
	}
	doc.Section("The fix to make", report.Prose(v.FixApproach))
	doc.Section("Risks", report.List(v.Risks))
	doc.Section("How to verify it", report.Prose(v.Verification))
}

func (h *hunt) withheld() report.Notice {
	if len(h.run.Withheld) == 0 {
		return report.Notice{}
	}
	return report.Notice{Tone: report.Warning, Text: withheldNote(h.run.Withheld)}
}

func withheldNote(files []string) string {
	return "These files were withheld from the copy, and a command may need one (--include brings back any but a restricted bug or a run folder): " + checks.Names(files)
}

func (h *hunt) scores() []report.Block {
	table := report.Table{Header: []string{"Hypothesis", "Evidence", "Survival", "Complete", "Parsimony", "Verifiable", "Score"}}
	grid, bars := report.Grid{Corner: "Hypothesis"}, report.Bars{Max: 10}
	for round := range h.round {
		grid.Columns = append(grid.Columns, fmt.Sprint("Round ", round+1))
	}
	var notices []report.Block
	for _, c := range h.board.ranked() {
		s, name := c.standing(), c.id+" "+plain.Brief(c.Title, 40)
		table.Rows = append(table.Rows, []string{c.id, figure(s.Evidence), figure(s.Survival), figure(s.Completeness), figure(s.Parsimony), figure(s.Verifiability), figure(s.Score)})
		bars.Bars = append(bars.Bars, report.Bar{Name: name, Value: s.Score, Tone: s.tone()})
		row := report.GridRow{Name: name, Cells: make([]report.Cell, h.round)}
		for i, t := range c.turns {
			row.Cells[i] = report.Cell{Text: fmt.Sprintf("%s, %s", figure(t.standing.Score), strings.ToLower(t.standing.Status)), Tone: t.standing.tone()}
		}
		grid.Rows = append(grid.Rows, row)
		if s.Capped {
			notices = append(notices, report.Notice{Tone: report.Warning, Text: fmt.Sprintf("%s has its evidence mark capped at %d: it has no citation that checks out and no executed evidence.", c.id, evidenceCap)})
		}
		if s.Status == NotInvestigated {
			notices = append(notices, report.Notice{Tone: report.Warning, Text: c.id + " was not investigated in the last round, since its investigator failed. It has not been ruled out."})
		}
	}
	return append([]report.Block{grid, bars, table}, notices...)
}

func (s Standing) tone() report.Tone {
	return map[string]report.Tone{Active: report.Good, Weakened: report.Warning, Eliminated: report.Bad}[s.Status]
}

func (h *hunt) reasons(except string) report.List {
	var list report.List
	for _, c := range h.board.ranked() {
		if s := c.standing(); c.id != except {
			line := fmt.Sprintf("**%s %s** (%s). %s", c.id, plain.Line(c.Title), strings.ToLower(s.Status), s.Reason)
			if s.Lesson != "" {
				line += " *It taught:* " + s.Lesson
			}
			list = append(list, line)
		}
	}
	return list
}

func (h *hunt) boardDocument() report.Document {
	doc := report.Document{Title: fmt.Sprint("The evidence board after round ", h.round)}
	doc.Add(h.scores()...)
	if h.board.isClose() {
		doc.Section("The top two are close", report.Prose(h.synthesis.DiscriminatingTest))
	}
	doc.Section("The synthesizer's experiments", report.Code{Language: "text", Text: transcripts(h.trials)})
	for _, c := range h.board {
		s := c.standing()
		doc.Section(fmt.Sprintf("%s %s: %s", c.id, plain.Brief(c.Title, 80), s.Status), report.Prose(c.Claim), report.Prose(s.Reason))
		for i, t := range c.turns {
			if t.report != nil {
				doc.Add(report.Subheading(fmt.Sprint("Round ", i+1)), report.Code{Language: "text", Text: t.describe()})
			}
		}
	}
	return doc
}

func figure(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
