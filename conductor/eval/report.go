package eval

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// writeResults tries to write each of the three files, even if another fails.
func (e *Evaluation) writeResults(r Result) error {
	doc := r.Document()
	return errors.Join(
		e.writeJSON(runfolder.ResultFile, r),
		e.writeFile(TableFile, report.Markdown(doc)),
		e.writeFile(runfolder.ReportFile, report.HTML(doc)),
	)
}

// measure is one thing that arms are scored on.
type measure struct {
	name  string
	score func(ArmResult) Score
}

func (r Result) measures() []measure {
	measures := []measure{{"Cause located", func(a ArmResult) Score { return a.Located }}}
	if r.Fix {
		measures = append(measures, measure{"Hidden test passed", func(a ArmResult) Score { return *a.Fixed }})
	}
	return measures
}

// Document returns the results as a report.
func (r Result) Document() report.Document {
	doc := report.Document{Title: "Evaluation on " + plain.Count(r.Cases, "case")}
	if r.Scripted {
		doc.Add(report.Notice{Tone: report.Warning, Text: "Scripted: these answers were played from a script. No model was run."})
	}
	if r.Status != runfolder.Done {
		doc.Add(report.Notice{Tone: report.Warning, Text: "Not finished. Only the cases that every arm has answered are compared."})
	}
	if failed := r.armsWithFailedCalls(); failed != "" {
		doc.Add(report.Notice{Tone: report.Warning, Text: "Some calls gave no answer, which may have lowered these arms: " + failed + "."})
	}
	if len(r.Arms) > 0 {
		for _, m := range r.measures() {
			doc.Section(m.name, report.Prose(r.interpretation(m)), r.accuracyTable(m), r.plot(m))
		}
		doc.Section("What each arm spent", r.spendTable())
	}
	doc.Section("Case by case", r.grid())
	notes := []report.Block{report.Prose(r.method())}
	for _, note := range r.Notes {
		notes = append(notes, report.Notice{Tone: report.Warning, Text: note})
	}
	doc.Section("About this evaluation", notes...)
	return doc
}

// armsWithFailedCalls describes the arms that had failed calls. An arm that still has its quorum continues without
// those calls, even if the cause is a vendor's quota.
func (r Result) armsWithFailedCalls() string {
	var parts []string
	for _, a := range r.Arms {
		if a.Failed > 0 {
			parts = append(parts, fmt.Sprintf("%s (%d of %s)", a.Arm, a.Failed, plain.Count(a.Calls, "call")))
		}
	}
	return strings.Join(parts, ", ")
}

// interpretation says which differences are statistically significant, so that a reader does not rank arms by noise.
func (r Result) interpretation(m measure) string {
	var better, worse, unclear []string
	for _, a := range r.Arms {
		switch d := m.score(a).AgainstSingle; {
		case d == nil:
		case d.P >= 0.05:
			unclear = append(unclear, a.Arm)
		case d.Rate > 0:
			better = append(better, a.Arm)
		default:
			worse = append(worse, a.Arm)
		}
	}
	var sentences []string
	for _, group := range []struct {
		words string
		arms  []string
	}{
		{"Better than single", better},
		{"Worse than single", worse},
		{"These cases are too few, or too alike, to tell single from", unclear},
	} {
		if len(group.arms) > 0 {
			sentences = append(sentences, fmt.Sprintf("%s: **%s**.", group.words, strings.Join(group.arms, ", ")))
		}
	}
	return strings.Join(sentences, " ")
}

func (r Result) accuracyTable(m measure) report.Table {
	table := report.Table{Header: []string{"Arm", "Right", "Rate", "95% interval"}}
	paired := slices.ContainsFunc(r.Arms, func(a ArmResult) bool { return a.Located.AgainstSingle != nil })
	if paired {
		table.Header = append(table.Header, "Points over single", "p")
	}
	for _, a := range r.Arms {
		s := m.score(a)
		row := []string{
			a.Arm,
			fmt.Sprintf("%d/%d", s.Right, s.Of),
			fmt.Sprintf("%.0f%%", 100*s.Rate),
			fmt.Sprintf("%.0f to %.0f%%", 100*s.Low, 100*s.High),
		}
		if d := s.AgainstSingle; d != nil {
			row = append(row, fmt.Sprintf("%+.0f (%+.0f to %+.0f)", 100*d.Rate, 100*d.Low, 100*d.High), strconv.FormatFloat(d.P, 'g', 2, 64))
		} else if paired {
			row = append(row, "", "")
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// plot shows accuracy against price. The price is in dollars if every answer reported them, otherwise in tokens, and
// otherwise in calls. A sum with missing values would favour the arm that has the most missing.
func (r Result) plot(m measure) report.Plot {
	plot := report.Plot{X: "Calls a case (not every CLI reported a cost or tokens)", Y: m.name + ", with its 95% interval"}
	price := func(a ArmResult) float64 { return float64(a.Calls) }
	switch {
	case !slices.ContainsFunc(r.Arms, func(a ArmResult) bool { return a.WithoutCost > 0 || a.CostUSD == nil }):
		plot.X = "US dollars a case, as the CLIs report it"
		price = func(a ArmResult) float64 { return *a.CostUSD }
	case !slices.ContainsFunc(r.Arms, func(a ArmResult) bool { return a.WithoutTokens > 0 || a.TokensIn == nil || a.TokensOut == nil }):
		plot.X = "Thousands of tokens a case (not every CLI reported a cost)"
		price = func(a ArmResult) float64 { return float64(*a.TokensIn+*a.TokensOut) / 1000 }
	}
	for _, a := range r.Arms {
		s := m.score(a)
		plot.Points = append(plot.Points, report.Point{Name: a.Arm, X: price(a) / float64(s.Of), Y: s.Rate, Low: s.Low, High: s.High})
	}
	return plot
}

func (r Result) spendTable() report.Table {
	table := report.Table{Header: []string{"Arm", "Calls", "Failed", "Tokens", "Cost", "Time"}}
	atLeast := func(figure string, known bool, missing int) string {
		if known && missing > 0 {
			return "at least " + figure
		}
		return figure
	}
	for _, a := range r.Arms {
		table.Rows = append(table.Rows, []string{
			a.Arm, strconv.Itoa(a.Calls), strconv.Itoa(a.Failed),
			atLeast(a.Tokens(), a.TokensIn != nil, a.WithoutTokens), atLeast(a.Cost(), a.CostUSD != nil, a.WithoutCost), a.Time(),
		})
	}
	return table
}

func (r Result) grid() report.Grid {
	grid := report.Grid{Corner: "Case"}
	for _, t := range r.Trials {
		grid.Columns = lists.AppendNew(grid.Columns, t.Arm)
		if len(grid.Rows) == 0 || grid.Rows[len(grid.Rows)-1].Name != t.Case {
			grid.Rows = append(grid.Rows, report.GridRow{Name: t.Case})
		}
		cell := report.Cell{Text: t.Mark(), Tone: report.Bad}
		if t.Located {
			cell.Tone = report.Good
		}
		if t.Fixed != nil && *t.Fixed != t.Located {
			cell.Tone = report.Warning
		}
		row := &grid.Rows[len(grid.Rows)-1]
		row.Cells = append(row.Cells, cell)
	}
	return grid
}

// Mark returns the trial's score in a word or two.
func (t Trial) Mark() string {
	mark := "missed"
	if t.Located {
		mark = "located"
	} else if t.Blamed == nil {
		mark = "no place"
	}
	if t.Fixed != nil && *t.Fixed {
		mark += ", fixed"
	}
	return mark
}

// method explains how the scores were made.
func (r Result) method() string {
	var seats []string
	for _, seat := range r.Seats {
		seats = append(seats, fmt.Sprintf("%s %s (effort: %s)", seat.Name, plain.Line(seat.Spec()), runfolder.EffortText(seat.Effort)))
	}
	text := fmt.Sprintf("A cause is located when an answer's first citation is found in the code and starts within %s "+
		"of one that the real fix changed. Each arm had one try at each case, and a missing answer counts as wrong. "+
		"p is McNemar's exact test, not corrected for the number of arms.\n\n"+
		"Seats: %s. Confinement level `%s`.", plain.Count(r.Within, "line"), strings.Join(seats, ", "), r.Confinement)
	if r.LocalOnly {
		text += fmt.Sprintf(" It was **local-only**: %s closed each call's network except for its model server on loopback.", r.Confinement)
	}
	return text
}
