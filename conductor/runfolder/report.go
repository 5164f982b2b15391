package runfolder

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"conduct/conductor/report"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Report adds to a protocol's report the parts that every run has: the problem, the seats, the spend and the caveats.
func (r *Record) Report(doc report.Document) report.Document {
	doc.Byline = fmt.Sprintf("%s · %s · %s", r.Protocol, filepath.Base(r.Project), r.Created.Format("2 January 2006"))
	doc.Blocks = append([]report.Block{r.fullProblem()}, doc.Blocks...)
	report.EachCitation(doc.Blocks, r.addWholeOutput)
	doc.Section("What the user added", r.userNoteBlocks()...)
	doc.Section(seatsHeading, r.seatTable(), report.Prose(r.spendLine()), r.timeline())
	notes := []report.Block{report.Prose(r.confinementLine())}
	for _, note := range r.Caveats() {
		notes = append(notes, report.Notice{Tone: report.Warning, Text: note})
	}
	doc.Section("About this run", notes...)
	return doc
}

// fullProblem shows the problem to a reader who has only the report. It is empty if the title is the whole problem.
func (r *Record) fullProblem() report.Collapsed {
	const maxRunes = 20_000
	if plain.Line(r.Brief.Text) == r.Brief.Title() {
		return report.Collapsed{}
	}
	summary := "The problem in full"
	text := []rune(r.Brief.Text)
	if len(text) > maxRunes {
		summary = "The start of the problem"
		text = text[:maxRunes]
	}
	return report.Collapsed{Summary: summary, Blocks: []report.Block{report.Prose(text)}}
}

func (r *Record) bySeat(attempts []Attempt) []Attempt {
	slices.SortStableFunc(attempts, func(a, b Attempt) int { return r.seatIndex(a.Seat) - r.seatIndex(b.Seat) })
	return attempts
}

// seatTable has a row for each seat and each harness, model and effort that filled it.
func (r *Record) seatTable() report.Table {
	type rowKey struct{ seat, harness, askedModel, effort string }
	var keys []rowKey
	attempts := map[rowKey][]Attempt{}
	for _, a := range r.bySeat(slices.Concat(r.Attempts(), r.CutOff())) {
		key := rowKey{a.Seat, a.Harness, a.AskedModel, EffortText(a.Effort)}
		keys = lists.AppendNew(keys, key)
		attempts[key] = append(attempts[key], a)
	}
	table := report.Table{Header: []string{"Seat", "Harness", "Model", "Effort", "Calls", "Time", "Tokens", "Cost"}}
	for _, key := range keys {
		var spend Spend
		var models []string
		for _, a := range attempts[key] {
			spend = spend.Plus(a.Spend())
			if a.Result.Model != "" {
				models = lists.AppendNew(models, a.Result.Model)
			}
		}
		model := cmp.Or(strings.Join(models, ", "), unreported)
		calls := strconv.Itoa(len(lists.Filter(attempts[key], Attempt.wasStarted)))
		table.Rows = append(table.Rows, []string{key.seat, key.harness, model, key.effort, calls, spend.Time(), spend.Tokens(), spend.Cost()})
	}
	return table
}

// EffortText describes the effort of a seat or an attempt.
func EffortText(effort harness.Effort) string {
	switch {
	case effort.IsLevel():
		return string(effort)
	case effort == harness.NoEffortSetting:
		return "no setting"
	}
	return "CLI's default"
}

// callCount says how many calls were started, and which of them the bill does not count.
func (r *Record) callCount() string {
	started, cutOff := r.CallsStarted(), len(r.CutOff())
	var extra []string
	if cutOff > 0 {
		extra = append(extra, fmt.Sprintf("%d cut off", cutOff))
	}
	if retries := started - cutOff - r.CallsMade(); retries > 0 {
		extra = append(extra, fmt.Sprintf("%d retried automatically", retries))
	}
	if len(extra) == 0 {
		return plain.Count(started, "call")
	}
	return fmt.Sprintf("%s (%s)", plain.Count(started, "call"), strings.Join(extra, ", "))
}

func (r *Record) spendLine() string {
	calls := r.callCount()
	total := r.Spend()
	switch {
	case total.CostUSD == nil:
		return calls + ". No CLI reported a cost."
	case slices.ContainsFunc(r.Attempts(), func(a Attempt) bool { return a.OK() && a.Result.CostUSD == nil }):
		return fmt.Sprintf("%s, and %s for those whose CLI reported a cost.", calls, total.Cost())
	}
	return fmt.Sprintf("%s, and %s as the CLIs report it.", calls, total.Cost())
}

func (r *Record) confinementLine() string {
	level := r.weakestLevel()
	line := fmt.Sprintf("Run `%s`, at confinement level `%s`, on a copy of %s (%d withheld).",
		r.ID, level, plain.Count(r.Copy.Files, "file"), len(r.Copy.Withheld))
	if r.LocalOnly {
		line += fmt.Sprintf(" It was **local-only**: %s closed each call's network but for its model server on loopback.", level)
	}
	return line
}

func (r *Record) timeline() report.Timeline {
	var spans report.Timeline
	for _, a := range r.bySeat(r.Attempts()) {
		span := report.Span{Lane: a.Seat, Kind: a.Step, Text: fmt.Sprint("round ", a.Round), Start: a.Started, End: a.Finished}
		if !a.OK() {
			span.Tone = report.Bad
			span.Text = string(a.Result.Status)
		}
		spans = append(spans, span)
	}
	for _, c := range r.Commands {
		spans = append(spans, report.Span{Lane: "conduct", Kind: "command", Text: plain.Truncate(c.Line, 200), Start: c.Started, End: c.Finished})
	}
	return spans
}
