package debug

import (
	"fmt"
	"strconv"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const boardFile = "board.md"

// noEvidence describes a hypothesis for which hasEvidence is false.
const noEvidence = "no citation that was found in the code and no executed evidence"

// boardDocument returns the content of boardFile, which is rewritten after each round.
func (inv *investigation) boardDocument() report.Document {
	doc := report.Document{Title: fmt.Sprint("The evidence board after round ", inv.round)}
	doc.Add(inv.scores()...)
	if inv.board.isClose() {
		doc.Section("The top two are close", report.Prose(inv.synthesis.DiscriminatingTest))
	}
	doc.Section("Executed evidence", evidence.Block(inv.executed.citations()))
	doc.Section("The synthesizer's experiments", report.Code{Language: "text", Text: transcripts(inv.tiebreakRuns)})
	for _, h := range inv.board {
		a := h.assessment()
		doc.Section(fmt.Sprintf("%s %s: %s", h.id, plain.Truncate(h.Title, 80), a.Status), report.Prose(h.Claim), report.Prose(a.Reason))
		for i, round := range h.rounds {
			if round.report != nil {
				doc.Add(report.Subheading(fmt.Sprint("Round ", i+1)), report.Code{Language: "text", Text: round.describe()})
			}
		}
	}
	return doc
}

// scores shows the score of each hypothesis in each round, and its latest marks. The verdict's report includes it too.
func (inv *investigation) scores() []report.Block {
	table := report.Table{Header: []string{"Hypothesis", "Evidence", "Survival", "Complete", "Parsimony", "Verifiable", "Score"}}
	bars := report.Bars{Max: 10}
	grid := report.Grid{Corner: "Hypothesis"}
	for round := range inv.round {
		grid.Columns = append(grid.Columns, fmt.Sprint("Round ", round+1))
	}
	var notices []report.Block
	for _, h := range inv.board.ranked() {
		a := h.assessment()
		name := h.id + " " + plain.Truncate(h.Title, 40)
		numbers := []float64{a.Evidence, a.Survival, a.Completeness, a.Parsimony, a.Verifiability, a.Score}
		table.Rows = append(table.Rows, append([]string{h.id}, lists.Map(numbers, formatScore)...))
		bars.Bars = append(bars.Bars, report.Bar{Name: name, Value: a.Score, Tone: a.tone()})
		row := report.GridRow{Name: name, Cells: make([]report.Cell, inv.round)}
		for i, round := range h.rounds {
			row.Cells[i] = round.assessment.cell()
		}
		grid.Rows = append(grid.Rows, row)
		if a.Capped {
			notices = append(notices, warning(fmt.Sprintf("%s has its evidence mark capped at %d: it has %s.", h.id, evidenceCap, noEvidence)))
		}
		if a.Status == NotInvestigated {
			text := h.id + " was not investigated in the last round, since its investigator failed. It has not been ruled out."
			notices = append(notices, warning(text))
		}
	}
	return append([]report.Block{grid, bars, table}, notices...)
}

func (a Assessment) cell() report.Cell {
	return report.Cell{Text: formatScore(a.Score) + ", " + strings.ToLower(a.Status), Tone: a.tone()}
}

func (a Assessment) tone() report.Tone {
	return map[string]report.Tone{Active: report.Good, Weakened: report.Warning, Eliminated: report.Bad}[a.Status]
}

func formatScore(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
