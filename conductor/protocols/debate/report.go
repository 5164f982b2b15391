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
	winning, _ := entryOf(d.lastRound(), v.Winner)
	doc := report.Document{Title: "Debate: " + d.run.Brief.Title()}
	doc.Section("Recommendation", specNotice(v), report.Prose(v.Synthesis), noEvidenceNotice(v), facts(v))
	doc.Section("Evidence", evidence.Block(v.Evidence))
	doc.Section("How to check it", report.Prose(winning.Test))
	doc.Section("Risks", report.List(winning.Risks))
	var ideas report.List
	for _, borrowed := range v.BorrowedIdeas {
		ideas = append(ideas, fmt.Sprintf("**%s:** %s", borrowed.Seat, borrowed.Idea))
	}
	doc.Section("Taken from the others", ideas)
	doc.Section("Did the solvers agree?", d.agreementBlocks()...)
	doc.Section("Scores", d.scoreBlocks(v)...)
	doc.Section("The solvers' positions", d.positionGrid(),
		report.Caption("Positions share a colour where their cited lines or their words overlap. Each solver reports its own changes."),
		d.labelCaption())

	outcome := conductor.Outcome{Name: "decided", Favourable: true, Verdict: v, Report: doc, Next: []string{
		"conduct show " + d.run.ID + " --html",
		"conduct mark " + d.run.ID + " accepted",
		"conduct resume " + d.run.ID + " --more-rounds 1",
	}}
	if v.Mode != specMode {
		outcome.Next = slices.Insert(outcome.Next, 0, "conduct fix --from-run "+d.run.ID+"  # if the verdict names a bug")
	}
	if bug != nil && bug.Reversa {
		outcome.Last = []report.Block{
			report.Prose("In Reversa, the next step is:"),
			report.Code{Text: "/reversa-debugger-fix " + plain.Line(bug.ID)},
		}
	}
	return outcome
}

func specNotice(v Verdict) report.Notice {
	if v.SpecFinding == "" {
		return report.Notice{}
	}
	return report.Notice{Text: "Recommended: " + v.SpecFinding + ". This is a recommendation; a person decides."}
}

func noEvidenceNotice(v Verdict) report.Notice {
	if slices.ContainsFunc(v.Evidence, evidence.Citation.Found) {
		return report.Notice{}
	}
	return report.Notice{Tone: report.Warning, Text: "The winning proposal cites no code that was found in the project."}
}

func facts(v Verdict) report.Facts {
	winner := v.Winner
	switch {
	case v.Picked:
		winner += ", picked by the user"
	case len(v.Judges) > 1:
		winner += fmt.Sprintf(", with %d of %d votes", totalsOf(v.Winner, v.Judges...).votes, len(v.Judges))
	}
	return report.Facts{{Name: "Winner", Value: winner}, {Name: "Confidence", Value: v.Confidence}, {Name: "Mode", Value: v.Mode}}
}

func (d *debate) scoreBlocks(v Verdict) []report.Block {
	if len(v.Judges) == 0 {
		return nil
	}
	bars := report.Bars{Max: float64(10 * len(d.Rubric) * len(v.Judges))}
	for _, e := range d.lastRound() {
		bar := report.Bar{Name: e.seat, Value: totalsOf(e.seat, v.Judges...).points()}
		if e.seat == v.Winner {
			bar.Tone = report.Good
		}
		bars.Bars = append(bars.Bars, bar)
		bars.Max = max(bars.Max, bar.Value)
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
		blocks = append(blocks, table, report.Prose(b.Justification), reasonTable(b))
	}
	return blocks
}

// scoreTable returns one judge's scores. Each column's header includes the solver's label, because the judge's text uses labels.
func (d *debate) scoreTable(b Ballot) report.Table {
	table := report.Table{Header: []string{"Criterion"}}
	total := []string{"Total"}
	for _, e := range d.lastRound() {
		table.Header = append(table.Header, fmt.Sprintf("%s (%s)", e.seat, label(slices.Index(b.Order, e.seat))))
		total = append(total, formatScore(totalsOf(e.seat, b).points()))
	}
	for _, s := range b.Scores {
		if slices.ContainsFunc(table.Rows, func(row []string) bool { return strings.EqualFold(row[0], s.Criterion) }) {
			continue
		}
		row := []string{s.Criterion}
		for _, e := range d.lastRound() {
			cell := "–"
			if score, given := b.score(e.seat, s.Criterion); given {
				cell = formatScore(score)
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	table.Rows = append(table.Rows, total)
	return table
}

func reasonTable(b Ballot) report.Collapsed {
	table := report.Table{Header: []string{"Seat", "Criterion", "Score", "Reason"}}
	for _, s := range slices.SortedStableFunc(slices.Values(b.Scores), func(x, y Score) int { return strings.Compare(x.Seat, y.Seat) }) {
		table.Rows = append(table.Rows, []string{s.Seat, s.Criterion, formatScore(s.Score), s.Reason})
	}
	return report.Collapsed{Summary: "The reason for each score", Blocks: []report.Block{table}}
}

func formatScore(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// positionGrid shows each solver's position in each round. An unchanged position is not repeated, except in the last
// round if its summary has other words than the one last shown.
func (d *debate) positionGrid() report.Grid {
	grid := report.Grid{Corner: "Seat", Columns: []string{"Alone"}}
	for round := 1; round < len(d.rounds); round++ {
		grid.Columns = append(grid.Columns, fmt.Sprint("Round ", round))
	}
	groups := d.positionGroups()
	for _, seat := range d.solvers {
		row := report.GridRow{Name: seat}
		lastShown := ""
		for round, entries := range d.rounds {
			e, answered := entryOf(entries, seat)
			cell := report.Cell{Text: plain.Truncate(e.Summary, 160), Group: groups[round][seat]}
			switch {
			case !answered:
				cell = report.Cell{Text: "no answer", Tone: report.Bad}
			case e.Changed:
				cell.Text = "Changed: " + cell.Text
				lastShown = e.Summary
			case lastShown != "" && (round < len(d.rounds)-1 || e.Summary == lastShown):
				cell.Text = "held"
			default:
				lastShown = e.Summary
			}
			row.Cells = append(row.Cells, cell)
		}
		grid.Rows = append(grid.Rows, row)
	}
	return grid
}
