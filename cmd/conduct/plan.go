package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/history"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// planSummary is what the user is shown of a plan. Its JSON form is the output of --dry-run --json.
type planSummary struct {
	Protocol    string            `json:"protocol"`
	Seats       []runfolder.Seat  `json:"seats"`
	Fallbacks   []runfolder.Seat  `json:"fallbacks,omitempty"`
	WaitSeconds float64           `json:"wait_seconds,omitempty"`
	Vendors     []string          `json:"vendors"`
	Bill        runfolder.Bill    `json:"bill"`
	Likely      conductor.Likely  `json:"likely"`
	Estimate    *history.Estimate `json:"estimate,omitempty"`
	Files       int               `json:"files"`
	Withheld    []string          `json:"withheld"`
	LeftOut     []string          `json:"left_out"`
	LocalOnly   bool              `json:"local_only"`
	Confinement sandbox.Level     `json:"confinement"`
	Tools       runfolder.Tools   `json:"tools"`
	Timeout     float64           `json:"timeout_seconds"`
	Facts       map[string]any    `json:"facts"`
	Defaults    []string          `json:"defaults"`
	Notes       []string          `json:"notes"`

	// Only the text form uses these.
	project                     string
	scripted                    bool
	copyBytes                   int64
	caps                        runfolder.Caps
	orderedFacts                []report.Field
	withheldFiles, leftOutFiles []snapshot.Omitted
}

// summarize returns as much of a plan as may be shown, and the streams to show it on.
func (a *app) summarize(plan *conductor.Plan) (planSummary, streams) {
	if a.redacted {
		return reducedSummary(plan), a.unredacted
	}
	return fullSummary(plan), a.streams
}

// reducedSummary holds only what may be shown of a restricted run's plan: no fact, file name or note.
func reducedSummary(p *conductor.Plan) planSummary {
	likely, estimate := history.Forecast(p)
	return planSummary{
		Protocol:    p.Protocol,
		Seats:       p.Seats,
		Vendors:     runfolder.Vendors(p.SeatsAndFallbacks()),
		Fallbacks:   p.Fallbacks,
		WaitSeconds: p.Options.Wait.Seconds(),
		Bill:        p.Bill,
		Likely:      likely,
		Estimate:    estimate,
		Files:       p.Copy.Files,
		Withheld:    []string{},
		LeftOut:     []string{},
		LocalOnly:   p.LocalOnly,
		Confinement: weakestLevel(p),
		Tools:       p.Tools,
		Timeout:     p.Timeout().Seconds(),
		Facts:       map[string]any{},
		Defaults:    append([]string{}, p.Defaults...),
		Notes:       []string{},
		project:     p.Project,
		scripted:    p.Scripted,
		copyBytes:   p.Listing.Bytes,
		caps:        p.Options.Caps,
	}
}

func fullSummary(p *conductor.Plan) planSummary {
	s := reducedSummary(p)
	s.Withheld = p.Copy.Withheld
	s.withheldFiles = p.Listing.Withheld
	s.LeftOut = lists.Map(p.Listing.LeftOut, func(file snapshot.Omitted) string { return file.Path })
	s.leftOutFiles = p.Listing.LeftOut
	s.orderedFacts = p.Facts
	for _, fact := range p.Facts {
		s.Facts[fact.Name] = fact.Value
	}
	s.Notes = append(s.Notes, p.Warnings()...)
	if p.Options.Caps.Cost != 0 {
		s.Notes = append(s.Notes,
			"A CLI reports its cost only after a call, so the first step, or one that costs more than earlier ones, can pass --max-cost.")
	}
	return s
}

func weakestLevel(p *conductor.Plan) sandbox.Level {
	level := p.Level
	for _, seat := range p.SeatsAndFallbacks() {
		level = sandbox.Weaker(level, seat.Confinement)
	}
	return level
}

// print says who will be sent what, and at what cost. allFiles lists every file that is kept out of the copy.
func (s planSummary) print(w io.Writer, allFiles bool) {
	paint := view.PainterFor(w)
	title := "Plan: " + s.Protocol + " in " + plain.Line(s.project)
	if s.scripted {
		title += " (scripted: no model is run)"
	}
	view.PrintLine(w, paint.Paint(view.Bold, title))

	var rows [][2]string
	addRow := func(name, text string) { rows = append(rows, [2]string{name, text}) }
	defaultMark := func(name string) string {
		if !slices.Contains(s.Defaults, name) {
			return ""
		}
		return " " + paint.Paint(view.Faint, "(default)")
	}
	for _, seat := range s.Seats {
		addRow(seat.Name, plain.Line(seatText(seat))+defaultMark(seat.Flag))
	}
	addRow("effort", effortText(slices.Concat(s.Seats, s.Fallbacks)))
	for _, seat := range s.Fallbacks {
		addRow("fallback", plain.Line(seatText(seat)))
	}
	if s.WaitSeconds > 0 {
		addRow("wait", "up to "+plain.Duration(time.Duration(s.WaitSeconds)*time.Second)+" for a quota or an overloaded server")
	}
	for _, fact := range s.orderedFacts {
		if lines, ok := fact.Value.([]string); ok {
			addRow(fact.Name, strings.Join(lists.Map(lines, func(line string) string { return plain.Truncate(line, 200) }), "\n"))
			continue
		}
		addRow(fact.Name, plain.Truncate(fmt.Sprint(fact.Value), 400)+defaultMark(fact.Name))
	}
	addRow("sent to", s.recipients())
	addRow("copy", s.copyText())
	rows = append(rows, omittedRows("withheld", s.withheldFiles, allFiles)...)
	rows = append(rows, omittedRows("left out", s.leftOutFiles, allFiles)...)
	addRow("confinement", string(s.Confinement))
	addRow("seats can", s.toolsText())
	if s.Timeout > 0 {
		addRow("time limit", plain.Duration(time.Duration(s.Timeout*float64(time.Second)))+" for each call")
	}
	addRow("bill", s.Bill.String()+capsText(s.caps))
	if s.Bill.Min != s.Bill.Max && s.Likely.Basis != "" {
		addRow("likely", plain.Count(s.Likely.Calls, "call")+", "+s.Likely.Basis)
	}
	if s.Estimate != nil {
		addRow("estimate", estimateText(s.Estimate, s.Bill))
	}
	view.PrintPairs(w, rows)

	for _, note := range s.Notes {
		view.PrintLine(w, paint.Paint(view.Yellow, "note:")+" "+plain.Line(note))
	}
	fmt.Fprintln(w)
}

func seatText(seat runfolder.Seat) string {
	text := strings.TrimSpace(seat.Spec() + " " + seat.Version)
	if seat.Basis != "" {
		text += ", " + seat.Basis
	}
	return text
}

// effortText names the effort of each harness.
func effortText(seats []runfolder.Seat) string {
	var efforts []string
	harnesses := map[string][]string{}
	for _, seat := range seats {
		effort := runfolder.EffortText(seat.Effort)
		efforts = lists.AppendNew(efforts, effort)
		harnesses[effort] = lists.AppendNew(harnesses[effort], seat.Harness)
	}
	parts := lists.Map(efforts, func(effort string) string { return effort + " (" + strings.Join(harnesses[effort], ", ") + ")" })
	return plain.Line(strings.Join(parts, "; "))
}

// copyText leaves out a size of zero, which is also that of a resumed run, where the size is not known.
func (s planSummary) copyText() string {
	if s.copyBytes == 0 && s.Files > 0 {
		return plain.Count(s.Files, "file")
	}
	return plain.Count(s.Files, "file") + ", " + humanize.IBytes(uint64(s.copyBytes))
}

// toolsText says what seats can run and read.
func (s planSummary) toolsText() string {
	read := "read the copy and its dependencies, but no history"
	if s.Tools.History {
		read = "read the copy, its dependencies and its history"
	}
	switch {
	case !s.Tools.Commands && s.Confinement == sandbox.Landlock:
		return read + "; run no commands without --commands"
	case !s.Tools.Commands:
		return read + "; run no commands"
	case s.Confinement == sandbox.Landlock:
		return read + "; run commands in throwaway copies, with the network open"
	}
	return read + "; run commands in throwaway copies, with no network"
}

func (s planSummary) recipients() string {
	if s.LocalOnly {
		return "nobody: local-only, with the network closed"
	}
	return plain.Line(strings.Join(s.Vendors, ", "))
}

// omittedRows returns a row for each file, with the name on the first row only.
func omittedRows(name string, files []snapshot.Omitted, allFiles bool) [][2]string {
	const maxShown = 5
	var rows [][2]string
	for i, file := range files {
		if i == maxShown && !allFiles {
			return append(rows, [2]string{"", fmt.Sprintf("and %d more; --dry-run lists them", len(files)-maxShown)})
		}
		rows = append(rows, [2]string{name, plain.Line(file.Path + " (" + file.Reason + ")")})
		name = ""
	}
	return rows
}

func estimateText(e *history.Estimate, bill runfolder.Bill) string {
	text := "about " + plain.Duration(time.Duration(e.Seconds*float64(time.Second)))
	if e.CostUSD != nil {
		text += " and " + runfolder.Spend{CostUSD: e.CostUSD}.Cost()
	}
	if bill.Min != bill.Max {
		text += " for " + plain.Count(e.Calls, "call")
	}
	text += ", based on " + plain.Count(e.Runs, "earlier run")
	if e.CostUSD != nil && len(e.Unpriced) > 0 {
		text += "; no price is known for " + strings.Join(e.Unpriced, ", ")
	}
	return text
}

func capsText(caps runfolder.Caps) string {
	var text string
	if caps.Calls > 0 {
		text += "; capped at " + plain.Count(caps.Calls, "call")
	}
	if caps.Cost > 0 {
		text += "; capped at " + runfolder.Spend{CostUSD: &caps.Cost}.Cost()
	}
	return text
}
