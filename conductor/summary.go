package conductor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"conduct/conductor/report"
	"conduct/internal/plain"
)

// Caveats lists what a reader must know before trusting the run: its notes, and what its calls revealed.
func (r *Record) Caveats() []string {
	notes := []string{}
	add := func(format string, args ...any) {
		if note := plain.Line(fmt.Sprintf(format, args...)); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for _, note := range r.Remarks {
		add("%s", note)
	}
	if note := oneVendor(slices.DeleteFunc(slices.Clone(r.Seated), r.onlyFailed)); note != "" {
		add("%s", note)
	}
	if cost := r.Spend().CostUSD; cost != nil && r.Caps.Cost > 0 && *cost > r.Caps.Cost+costSlack {
		add("The run has cost %s, which is past its cap of %s: a CLI tells its price only afterwards.", dollars(*cost), dollars(r.Caps.Cost))
	}
	for _, c := range r.Calls {
		for i, a := range c.Attempts {
			if used := a.Result.Model; used != "" && !sameModel(a.AskedModel, used) {
				add("%s asked for the model %s, and %s says that %s answered.", a.Seat, a.AskedModel, a.Harness, used)
			}
			if len(a.Result.Denied) > 0 {
				add("%s was denied tools in round %d: %s.", a.Seat, a.Round, plain.Brief(strings.Join(a.Result.Denied, ", "), 200))
			}
			for _, path := range a.Result.Tampered {
				add("%s changed during a call of %s. Check it before your next session of %s.", path, a.Seat, a.Harness)
			}
			if i == len(c.Attempts)-1 && !a.OK() {
				add("%s gave no answer to %s in round %d: %s", a.Seat, a.Step, a.Round, plain.Brief(a.Trouble(), 400))
			}
		}
	}
	return notes
}

// onlyFailed reports whether a seat has been asked, and has never answered.
func (r *Record) onlyFailed(seat Seat) bool {
	own := slices.DeleteFunc(r.attempts(), func(a Attempt) bool { return a.Seat != seat.Name || a.Harness != seat.Harness })
	return len(own) > 0 && !slices.ContainsFunc(own, Attempt.OK)
}

// oneVendor is the warning for seats that all come from one vendor, or "".
func oneVendor(seats []Seat) string {
	if vendors := Vendors(seats); len(vendors) == 1 {
		return fmt.Sprintf("Only one vendor (%s) takes part, so the seats may share its blind spots.", vendors[0])
	}
	return ""
}

// finalReport is the protocol's report, followed by what is true of every run.
func (r *Record) finalReport(outcome Outcome) report.Document {
	doc := outcome.Report
	doc.Byline = fmt.Sprintf("%s · %s · %s", r.Protocol, filepath.Base(r.Project), r.Created.Format("2 January 2006"))
	doc.Blocks = append([]report.Block{r.problemInFull()}, doc.Blocks...)
	doc.Section("Who was who, and what was spent", r.seatTable(), report.Prose(r.spendLine()), r.timeline())
	notes := []report.Block{report.Prose(r.confinementLine())}
	for _, note := range r.Caveats() {
		notes = append(notes, report.Notice{Tone: report.Warning, Text: note})
	}
	doc.Section("About this run", notes...)
	doc.Section("Next", report.Code{Language: "sh", Text: strings.Join(outcome.Next, "\n")})
	doc.Add(outcome.Last...)
	return r.labelled(doc)
}

// problemInFull is for a reader who has only the page, and nothing where the title says it all.
func (r *Record) problemInFull() report.Folded {
	const most = 20_000
	text := []rune(r.Brief.Text)
	if plain.Line(r.Brief.Text) == r.Brief.Title() {
		return report.Folded{}
	}
	problem := report.Folded{Summary: "The problem in full", Blocks: []report.Block{report.Prose(text[:min(len(text), most)])}}
	if len(text) > most {
		problem.Summary = "The start of the problem"
	}
	return problem
}

// seatTable has a row for each seat and each harness and model that held it.
func (r *Record) seatTable() report.Table {
	type holder struct {
		seat, harness, asked string
		models               []string
		calls                int
		spend                Spend
	}
	var holders []*holder
	for _, a := range r.attempts() {
		i := slices.IndexFunc(holders, func(h *holder) bool { return h.seat == a.Seat && h.harness == a.Harness && h.asked == a.AskedModel })
		if i < 0 {
			i, holders = len(holders), append(holders, &holder{seat: a.Seat, harness: a.Harness, asked: a.AskedModel})
		}
		h := holders[i]
		h.spend = h.spend.Plus(a.Spend())
		if a.billed() {
			h.calls++
		}
		if a.Result.Model != "" && !slices.Contains(h.models, a.Result.Model) {
			h.models = append(h.models, a.Result.Model)
		}
	}
	slices.SortStableFunc(holders, func(a, b *holder) int { return seatIndex(r.Seated, a.seat) - seatIndex(r.Seated, b.seat) })
	table := report.Table{Header: []string{"Seat", "Harness", "Model", "Calls", "Time", "Tokens", "Cost"}}
	for _, h := range holders {
		models := cmp.Or(strings.Join(h.models, ", "), unreported)
		table.Rows = append(table.Rows, []string{h.seat, h.harness, models, strconv.Itoa(h.calls), h.spend.Time(), h.spend.Tokens(), h.spend.Cost()})
	}
	return table
}

func (r *Record) spendLine() string {
	line := plain.Count(r.CallsMade(), "call")
	total := r.Spend()
	switch {
	case total.CostUSD == nil:
		return line + ". No CLI reported a cost."
	case slices.ContainsFunc(r.attempts(), func(a Attempt) bool { return a.OK() && a.Result.CostUSD == nil }):
		return fmt.Sprintf("%s, and %s for those whose CLI reported a cost.", line, total.Cost())
	}
	return fmt.Sprintf("%s, and %s as the CLIs report it.", line, total.Cost())
}

func (r *Record) confinementLine() string {
	level := r.Result().Confinement
	line := fmt.Sprintf("Run `%s`, at confinement level `%s`, on a copy of %s (%d withheld).", r.ID, level, plain.Count(r.Copy.Files, "file"), len(r.Copy.Withheld))
	if r.LocalOnly {
		line += fmt.Sprintf(" It was **local-only**: %s closed each call's network but for its model server on loopback.", level)
	}
	return line
}

func (r *Record) timeline() report.Timeline {
	attempts := r.attempts()
	slices.SortStableFunc(attempts, func(a, b Attempt) int { return seatIndex(r.Seated, a.Seat) - seatIndex(r.Seated, b.Seat) })
	var spans report.Timeline
	for _, a := range attempts {
		span := report.Span{Lane: a.Seat, Kind: a.Step, Text: fmt.Sprint("round ", a.Round), Start: a.Started, End: a.Finished}
		if !a.OK() {
			span.Tone, span.Text = report.Bad, string(a.Result.Status)
		}
		spans = append(spans, span)
	}
	for _, c := range r.Commands {
		spans = append(spans, report.Span{Lane: "conduct", Kind: "command", Text: plain.Brief(c.Line, 200), Start: c.Started, End: c.Finished})
	}
	return spans
}

const unreported = "–"

// Time gives the seconds for a reader.
func (s Spend) Time() string {
	if s.Seconds < 60 {
		return fmt.Sprintf("%.1fs", s.Seconds)
	}
	return (time.Duration(s.Seconds) * time.Second).String()
}

// Tokens gives the tokens, in and out together, for a reader.
func (s Spend) Tokens() string {
	n := sum(s.TokensIn, s.TokensOut)
	switch {
	case n == nil:
		return unreported
	case *n < 10_000:
		return strconv.FormatInt(*n, 10)
	}
	return fmt.Sprintf("%.1fk", float64(*n)/1000)
}

// Cost gives the dollars for a reader.
func (s Spend) Cost() string {
	if s.CostUSD == nil {
		return unreported
	}
	return dollars(*s.CostUSD)
}

func dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
