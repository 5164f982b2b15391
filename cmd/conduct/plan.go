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
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// dryRun is the output of --dry-run --json.
type dryRun struct {
	Protocol    string            `json:"protocol"`
	Seats       []runfolder.Seat  `json:"seats"`
	Vendors     []string          `json:"vendors"`
	Bill        runfolder.Bill    `json:"bill"`
	Estimate    *history.Estimate `json:"estimate,omitempty"`
	Files       int               `json:"files"`
	Withheld    []string          `json:"withheld"`
	LeftOut     []string          `json:"left_out"`
	LocalOnly   bool              `json:"local_only"`
	Confinement sandbox.Level     `json:"confinement"`
	Facts       map[string]any    `json:"facts"`
	Defaults    []string          `json:"defaults"`
	Notes       []string          `json:"notes"`
}

func planJSON(p *conductor.Plan, discreet bool) dryRun {
	out := dryRun{
		Protocol: p.Protocol, Seats: p.Seats, Vendors: runfolder.Vendors(p.Seats), Bill: p.Bill, Files: p.Copy.Files, LocalOnly: p.LocalOnly,
		Confinement: planLevel(p), Withheld: []string{}, LeftOut: []string{}, Facts: map[string]any{}, Defaults: append([]string{}, p.Defaults...), Notes: []string{},
	}
	if out.Estimate = history.EstimateFor(&p.Manifest); discreet {
		return out
	}
	out.Withheld, out.Notes = p.Copy.Withheld, append(out.Notes, warnings(p)...)
	for _, file := range p.Listing.LeftOut {
		out.LeftOut = append(out.LeftOut, file.Path)
	}
	for _, fact := range p.Facts {
		out.Facts[fact.Name] = fact.Value
	}
	return out
}

func warnings(p *conductor.Plan) []string {
	if p.Options.Caps.Cost == 0 {
		return p.Warnings()
	}
	return append(p.Warnings(), "A CLI tells its price only afterwards, so the first step, or one dearer than those before it, can pass --max-cost.")
}

func planLevel(p *conductor.Plan) sandbox.Level {
	level := p.Level
	for _, seat := range p.Seats {
		level = sandbox.Weaker(level, seat.Confinement)
	}
	return level
}

// printPlan says who will get what, and for how much. whole lists every file that is kept out of the copy.
func printPlan(w io.Writer, p *conductor.Plan, discreet, whole bool) {
	paint := view.PainterFor(w)
	title := "Plan: " + p.Protocol + " in " + plain.Line(p.Project)
	if p.Scripted {
		title += " (scripted: no model is run)"
	}
	view.PrintLine(w, paint.Paint(view.Bold, title))
	var rows [][2]string
	row := func(name, text string, taken bool) {
		if taken {
			text += " " + paint.Paint(view.Faint, "(default)")
		}
		rows = append(rows, [2]string{name, text})
	}
	for _, seat := range p.Seats {
		row(seat.Name, plain.Line(seatText(seat)), slices.Contains(p.Defaults, seat.Flag))
	}
	if !discreet {
		for _, fact := range p.Facts {
			row(fact.Name, plain.Brief(fmt.Sprint(fact.Value), 400), slices.Contains(p.Defaults, fact.Name))
		}
	}
	row("sent to", recipients(p), false)
	row("copy", fmt.Sprintf("%s, %s", plain.Count(p.Copy.Files, "file"), humanize.IBytes(uint64(p.Listing.Bytes))), false)
	if !discreet {
		omittedRows(row, "withheld", p.Listing.Withheld, whole)
		omittedRows(row, "left out", p.Listing.LeftOut, whole)
	}
	row("confinement", string(planLevel(p)), false)
	row("bill", p.Bill.String()+capsText(p.Options.Caps), false)
	if estimate := history.EstimateFor(&p.Manifest); estimate != nil {
		row("estimate", estimateText(estimate, p.Bill), false)
	}
	view.PrintPairs(w, rows)
	if !discreet {
		for _, warning := range warnings(p) {
			view.PrintLine(w, paint.Paint(view.Yellow, "note:")+" "+plain.Line(warning))
		}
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

func recipients(p *conductor.Plan) string {
	if p.LocalOnly {
		return "nobody: local-only, with the network closed"
	}
	return plain.Line(strings.Join(runfolder.Vendors(p.Seats), ", "))
}

func omittedRows(row func(name, text string, taken bool), name string, files []snapshot.Omitted, whole bool) {
	const most = 5
	for i, file := range files {
		if i == most && !whole {
			row("", fmt.Sprintf("and %d more; --dry-run lists them", len(files)-most), false)
			return
		}
		row(name, plain.Line(file.Path+" ("+file.Reason+")"), false)
		name = ""
	}
}

func estimateText(e *history.Estimate, bill runfolder.Bill) string {
	text := "about " + plain.Duration(time.Duration(e.Seconds*float64(time.Second)))
	if e.CostUSD != nil {
		text += " and " + runfolder.Spend{CostUSD: e.CostUSD}.Cost()
	}
	if bill.Min != bill.Max {
		text += " for " + plain.Count(e.Calls, "call")
	}
	text += ", going by " + plain.Count(e.Runs, "earlier run")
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
