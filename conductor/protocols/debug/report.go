package debug

import (
	"fmt"
	"strings"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/protocols/fix"
	"conduct/conductor/report"
	"conduct/internal/plain"
)

func (inv *investigation) outcome(v Verdict) conductor.Outcome {
	o := conductor.Outcome{Name: v.Stop, Reason: inv.whyStopped(v), Favourable: v.isEstablished(), Verdict: v}
	o.Report = inv.verdictDocument(v, o.Reason)
	switch {
	case v.Fix == nil:
	case v.Fix.Proven:
		o.Name = fix.Fixed
		o.Next = []string{"conduct apply " + inv.run.ID}
	default:
		o.Name = fix.Unproven
		o.Reason = v.Fix.WhyUnproven
		o.Favourable = false
	}
	if v.isEstablished() && o.Name != fix.Fixed {
		o.Next = []string{inv.NextCommand(inv.run.ID)}
	}
	o.Next = append(o.Next, "conduct show "+inv.run.ID+" --html", "conduct mark "+inv.run.ID+" accepted")
	return o
}

func (inv *investigation) whyStopped(v Verdict) string {
	ranked := inv.board.remaining().ranked()
	switch {
	case v.Stop == NoCause:
		return fmt.Sprintf("Every hypothesis was eliminated in %s. Run again with what was learnt, and a --hypothesis of your own.",
			plain.Count(v.Rounds, "round"))
	case v.Winner == "":
		return "Every hypothesis that was investigated was eliminated, and the rest were never investigated."
	case v.Stop == Strong:
		return fmt.Sprintf("%s scored %s, and answered all its challenges.", v.Winner, formatScore(v.Score))
	case v.Stop == Lead && len(ranked) == 1:
		return fmt.Sprintf("%s is the only hypothesis that survived.", v.Winner)
	case v.Stop == Lead:
		return fmt.Sprintf("%s leads %s by %s.", v.Winner, ranked[1].id, formatScore(ranked.margin()))
	}
	var doubt string
	switch top := ranked[0]; {
	case top.assessment().Status == NotInvestigated:
		doubt = top.id + " has the best marks, but its investigator gave no answer"
	case !top.hasEvidence():
		doubt = top.id + " has " + noEvidence
	case v.Score < minScore:
		doubt = fmt.Sprintf("%s scores only %s of 10", top.id, formatScore(v.Score))
	default:
		doubt = fmt.Sprintf("%s leads %s by only %s", top.id, ranked[1].id, formatScore(ranked.margin()))
	}
	return fmt.Sprintf("The cause is not established after %d rounds: %s.", v.Rounds, doubt)
}

func (inv *investigation) verdictDocument(v Verdict, whyStopped string) report.Document {
	doc := report.Document{Title: "Debug: " + inv.run.Brief.Title()}
	switch {
	case v.Winner == "":
		doc.Section("No cause was found", report.Notice{Tone: report.Bad, Text: whyStopped}, inv.noFixNotice())
	case v.Stop == Forced:
		doc.Section("Uncertain: the likeliest cause", warning(whyStopped), report.Prose(v.RootCause), v.facts(), inv.noFixNotice())
		doc.Section("What would decide it", report.Prose(inv.synthesis.DiscriminatingTest))
	default:
		doc.Section("Root cause", report.Prose(v.RootCause), v.Fix.Notice(), v.facts(), report.Prose(whyStopped))
	}
	if winner := inv.winner(); winner != nil {
		doc.Section("Where, and how", append([]report.Block{evidence.Block(v.Location)}, winner.explanationBlocks()...)...)
	}
	inv.addFixSections(&doc, v)
	doc.Section("What earlier rounds said", report.List(v.replaced))
	doc.Section("Scores", inv.scores()...)
	heading := "What was learnt"
	if v.isEstablished() {
		heading = "Why the others lost"
	}
	doc.Section(heading, inv.reasonsExcept(v.Winner))
	return doc
}

func warning(text string) report.Notice { return report.Notice{Tone: report.Warning, Text: text} }

func (inv *investigation) noFixNotice() report.Notice {
	if !inv.Fix {
		return report.Notice{}
	}
	return report.Notice{Text: "No fix was tried: --fix needs an established cause."}
}

func (v Verdict) facts() report.Facts {
	facts := report.Facts{
		{Name: "Hypothesis", Value: v.Winner},
		{Name: "Confidence", Value: formatScore(v.Score) + " of 10"},
		{Name: "Rounds", Value: v.Rounds},
	}
	for _, c := range v.Location {
		if c.FoundInFile() {
			return append(facts, report.Field{Name: "At", Value: fmt.Sprintf("%s:%d", c.File, c.Line)})
		}
	}
	return facts
}

func (inv *investigation) addFixSections(doc *report.Document, v Verdict) {
	if v.Fix != nil {
		v.Fix.AddSections(doc, inv.run.Withheld)
	}
	if v.Fix != nil && v.Fix.Proven {
		doc.Section("Risks", report.List(v.Risks))
		return
	}
	doc.Section("The fix to make", report.Prose(v.FixApproach))
	doc.Section("Risks", report.List(v.Risks))
	doc.Section("How to verify it", report.Prose(v.Verification))
}

// reasonsExcept lists the status, reason and lesson of every hypothesis except the one with this id.
func (inv *investigation) reasonsExcept(id string) report.List {
	var list report.List
	for _, h := range inv.board.ranked() {
		if h.id == id {
			continue
		}
		a := h.assessment()
		line := fmt.Sprintf("**%s %s** (%s). %s", h.id, plain.Line(h.Title), strings.ToLower(a.Status), a.Reason)
		if a.Lesson != "" {
			line += " *Lesson:* " + a.Lesson
		}
		list = append(list, line)
	}
	return list
}
