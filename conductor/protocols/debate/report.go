package debate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/plain"
)

func (d *debate) outcome(v Verdict) conductor.Outcome {
	bug := d.run.Brief.Bug
	won, _ := entryOf(d.last(), v.Winner)
	doc := report.Document{Title: "Debate: " + d.run.Brief.Title()}
	doc.Section("Recommendation", specNotice(v), report.Prose(v.Synthesis), unsupported(v), facts(v))
	doc.Section("Evidence", evidence.Block(v.Evidence))
	doc.Section("How to check it", report.Prose(won.Test))
	doc.Section("Risks", report.List(won.Risks))
	var grafts report.List
	for _, graft := range v.Grafts {
		grafts = append(grafts, fmt.Sprintf("**%s:** %s", graft.Seat, graft.Idea))
	}
	doc.Section("Taken from the others", grafts)
	doc.Section("Scores", d.scores(v)...)
	doc.Section("Where the solvers stood", d.stands(),
		report.Caption("Positions share a colour where their cited lines or their words overlap. That a solver changed is its own word."))

	outcome := conductor.Outcome{Name: "decided", Favourable: true, Verdict: v, Report: doc, Next: []string{
		"conduct show " + d.run.ID + " --html",
		"conduct mark " + d.run.ID + " accepted",
		"conduct resume " + d.run.ID + " --more-rounds 1",
	}}
	if bug != nil && bug.Reversa {
		outcome.Last = []report.Block{report.Prose("In Reversa, the next step is:"), report.Code{Text: "/reversa-debugger-fix " + plain.Line(bug.ID)}}
	}
	return outcome
}

func specNotice(v Verdict) report.Notice {
	if v.SpecVerdict == "" {
		return report.Notice{}
	}
	return report.Notice{Text: "Recommended: " + v.SpecVerdict + ". This is a recommendation; a person decides."}
}

func unsupported(v Verdict) report.Notice {
	if slices.ContainsFunc(v.Evidence, evidence.Citation.Holds) {
		return report.Notice{}
	}
	return report.Notice{Tone: report.Warning, Text: "The winning proposal cites no code that checks out."}
}

func facts(v Verdict) report.Facts {
	winner := v.Winner
	switch {
	case v.Picked:
		winner += ", picked by the user"
	case len(v.Judges) > 1:
		winner += fmt.Sprintf(", with %d of %d votes", standingOf(v.Winner, v.Judges...).votes, len(v.Judges))
	}
	return report.Facts{{Name: "Winner", Value: winner}, {Name: "Confidence", Value: v.Confidence}, {Name: "Mode", Value: v.Mode}}
}

func (d *debate) scores(v Verdict) []report.Block {
	if len(v.Judges) == 0 {
		return nil
	}
	bars := report.Bars{Max: float64(10 * len(d.Rubric) * len(v.Judges))}
	for _, e := range d.last() {
		bar := report.Bar{Name: e.seat, Value: standingOf(e.seat, v.Judges...).points()}
		if e.seat == v.Winner {
			bar.Tone = report.Good
		}
		bars.Bars, bars.Max = append(bars.Bars, bar), max(bars.Max, bar.Value)
	}
	blocks := []report.Block{bars}
	for _, b := range v.Judges {
		if b.Vote != v.Winner {
			blocks = append(blocks, report.Subheading(fmt.Sprintf("Dissent: %s voted for %s", b.Seat, b.Vote)))
		} else if len(v.Judges) > 1 {
			blocks = append(blocks, report.Subheading(fmt.Sprintf("%s voted for %s", b.Seat, b.Vote)))
		}
		var table report.Block = d.scoreTable(b)
		if len(b.Scores) == 0 {
			table = report.Notice{Tone: report.Warning, Text: b.Seat + " named a winner, but scored no proposal against the rubric."}
		}
		blocks = append(blocks, table, report.Prose(b.Justification), reasons(b))
	}
	return blocks
}

// scoreTable heads each column with the label that this judge knew the solver by, since its words use those.
func (d *debate) scoreTable(b Ballot) report.Table {
	table, total := report.Table{Header: []string{"Criterion"}}, []string{"Total"}
	for _, e := range d.last() {
		table.Header = append(table.Header, fmt.Sprintf("%s (%s)", e.seat, label(slices.Index(b.Order, e.seat))))
		total = append(total, number(standingOf(e.seat, b).points()))
	}
	for _, s := range b.Scores {
		if slices.ContainsFunc(table.Rows, func(row []string) bool { return strings.EqualFold(row[0], s.Criterion) }) {
			continue
		}
		row := []string{s.Criterion}
		for _, e := range d.last() {
			cell := "–"
			if score, given := b.score(e.seat, s.Criterion); given {
				cell = number(score)
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	table.Rows = append(table.Rows, total)
	return table
}

func reasons(b Ballot) report.Folded {
	table := report.Table{Header: []string{"Seat", "Criterion", "Score", "Reason"}}
	for _, s := range slices.SortedStableFunc(slices.Values(b.Scores), func(a, b Score) int { return strings.Compare(a.Seat, b.Seat) }) {
		table.Rows = append(table.Rows, []string{s.Seat, s.Criterion, number(s.Score), s.Reason})
	}
	return report.Folded{Summary: "The reason for each score", Blocks: []report.Block{table}}
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

func (d *debate) stands() report.Grid {
	grid, camps := report.Grid{Corner: "Seat", Columns: []string{"Alone"}}, d.camps()
	for round := 1; round < len(d.rounds); round++ {
		grid.Columns = append(grid.Columns, fmt.Sprint("Round ", round))
	}
	for _, seat := range d.solvers {
		row, said := report.GridRow{Name: seat}, ""
		for round, entries := range d.rounds {
			e, answered := entryOf(entries, seat)
			cell := report.Cell{Text: plain.Brief(e.Summary, 160), Group: camps[round][seat]}
			switch {
			case !answered:
				cell = report.Cell{Text: "no answer", Tone: report.Bad}
			case e.Changed:
				cell.Text = "Changed: " + cell.Text
			case said != "" && (round < len(d.rounds)-1 || e.Summary == said):
				cell.Text = "held"
			}
			if row.Cells = append(row.Cells, cell); answered && cell.Text != "held" {
				said = e.Summary
			}
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}
