package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// silenceShownAfter is how long a call may be silent before the view says so. Silence never ends a call.
const silenceShownAfter = 20 * time.Second

// frame is one moment of the live view.
type frame struct {
	Painter
	record        *runfolder.Record
	now           time.Time
	columns, rows int
}

// seatRow is a seat, and the call that it is making or made last.
type seatRow struct {
	sign, seat, harness, step, time, activity string
	style, activityStyle                      Style
	busy                                      bool
}

// lines returns the text of the frame. It never fills the last column or row, where a terminal would wrap or scroll.
func (f frame) lines() []string {
	seats, round := f.seatRows()
	head := f.Paint(Bold, plain.Line(f.record.Protocol)) + fmt.Sprintf(", round %d", round)
	if end := f.record.End; end != nil && end.Status == runfolder.Paused {
		head += ", " + f.Paint(Yellow, "paused")
	}
	if f.record.Scripted {
		head += " " + f.Paint(Yellow, "(scripted)")
	}
	lines := []string{head + "  " + f.Paint(Faint, f.record.ID)}

	commands := f.commandLines()
	hidden := 0
	if room := max(f.rows-4-len(commands), 1); len(seats) > room+1 {
		slices.SortStableFunc(seats, func(a, b seatRow) int { return b.priority() - a.priority() })
		hidden = len(seats) - room
		seats = seats[:room]
	}
	lines = append(lines, f.table(seats)...)
	if hidden > 0 {
		lines = append(lines, f.Paint(Faint, "  and "+plain.Count(hidden, "more seat")))
	}
	lines = append(lines, commands...)
	lines = append(lines, f.footer())
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, f.columns-1, "…")
	}
	return lines
}

// priority is higher for the rows to keep when not all of them fit.
func (r seatRow) priority() int {
	if r.busy {
		return 1
	}
	return 0
}

func (f frame) seatRows() (rows []seatRow, round int) {
	latest := map[string]*runfolder.Call{}
	for _, call := range f.record.Calls {
		a := latestAttempt(call)
		if a == nil {
			continue
		}
		round = max(round, a.Round)
		if other := latest[a.Seat]; other == nil || call.Open != nil || other.Open == nil && a.Started.After(latestAttempt(other).Started) {
			latest[a.Seat] = call
		}
	}
	for _, seat := range f.record.CurrentSeats {
		rows = append(rows, f.seatRow(seat, latest[seat.Name]))
	}
	return rows, round
}

func latestAttempt(call *runfolder.Call) *runfolder.Attempt {
	if call == nil {
		return nil
	}
	if call.Open != nil || len(call.Attempts) == 0 {
		return call.Open
	}
	return &call.Attempts[len(call.Attempts)-1]
}

func (f frame) seatRow(seat runfolder.Seat, call *runfolder.Call) seatRow {
	row := seatRow{sign: "·", seat: plain.Line(seat.Name), harness: plain.Truncate(seat.Spec(), 20), style: Faint, activityStyle: Faint}
	a := latestAttempt(call)
	if a == nil {
		return row
	}
	row.step = plain.Line(a.Step)
	row.time = plain.Duration(a.Finished.Sub(a.Started))
	switch {
	case call.Open != nil:
		row.busy = true
		row.sign, row.style = f.spinner(), Cyan
		row.time = clock(f.now.Sub(a.Started))
		row.activity, row.activityStyle = cmp.Or(plain.Line(call.Activity), "working"), Style{}
		if a.Why != "" {
			row.activity = plain.Line(string(a.Why)) + ": " + row.activity
		}
		if quiet := f.now.Sub(call.ActiveAt); quiet >= silenceShownAfter {
			row.activity, row.activityStyle = "silent for "+clock(quiet), Yellow
			if call.Activity != "" {
				row.activity += " after " + plain.Line(call.Activity)
			}
		}
	case call.Repeat != nil && !call.Repeat.Until.IsZero():
		row.busy = true
		row.sign, row.style = "…", Yellow
		left := clock(max(call.Repeat.Until.Sub(f.now), 0))
		row.activity = fmt.Sprintf("%s, %s left (%s)", call.Repeat.WaitText(f.now), left, plain.Line(string(a.Result.Failure)))
		row.activityStyle = Yellow
	case a.OK():
		row.sign, row.style = "✓", Green
		row.activity = "answered"
	default:
		row.sign, row.style = "✗", Red
		row.activity, row.activityStyle = plain.Line(a.FailureText()), Red
	}
	return row
}

func (f frame) spinner() string {
	return string([]rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")[f.now.UnixMilli()/100%10])
}

// commandLines returns a line for each of the commands that conduct is running itself.
func (f frame) commandLines() (lines []string) {
	for _, c := range f.record.Commands {
		if c.Finished.IsZero() {
			lines = append(lines, fmt.Sprintf("%s %s  $ %s", f.Paint(Cyan, f.spinner()), clock(f.now.Sub(c.Started)), plain.Line(c.Line)))
		}
	}
	return lines
}

// clock formats a time that is still counting up, in whole seconds.
func clock(d time.Duration) string {
	return strings.Replace(plain.Duration(d.Truncate(time.Second)), ".0s", "s", 1)
}

// table returns a line for each row. It omits the harnesses if they would leave too little room for the seats' activity.
func (f frame) table(rows []seatRow) []string {
	const timeWidth, minActivityWidth = 5, 22
	seat, harness, step := 0, 0, len("propose")
	for _, row := range rows {
		seat = max(seat, len(row.seat))
		harness = max(harness, ansi.StringWidth(row.harness))
		step = max(step, len(row.step))
	}
	showHarness := f.columns-1-(2+seat+gutter+harness+gutter+step+1+timeWidth+gutter) >= minActivityWidth
	var lines []string
	for _, row := range rows {
		line := f.Paint(row.style, row.sign) + " " + pad(row.seat, seat+gutter)
		if showHarness {
			line += pad(f.Paint(Faint, row.harness), harness+gutter)
		}
		line += pad(row.step, step) + fmt.Sprintf(" %*s  ", timeWidth, row.time) + f.Paint(row.activityStyle, row.activity)
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

// footer compares the calls made with the bill's minimum, because most runs end near that. Its bar never shrinks,
// and is full only when the run is done.
func (f frame) footer() string {
	made := f.record.CallsMade()
	bill := f.record.Bill
	planned := fmt.Sprint(bill.Min)
	if bill.Max > bill.Min {
		planned += fmt.Sprintf("–%d", bill.Max)
	}
	text := fmt.Sprintf("%d of %s calls", made, planned)
	if made > bill.Max {
		text = fmt.Sprintf("%d calls", made)
	}
	if cutOff := len(f.record.CutOff()); cutOff > 0 {
		text += fmt.Sprintf(" · %d cut off", cutOff)
	}
	spend := f.record.Spend()
	if spend.CostUSD != nil {
		text += " · " + spend.Cost()
	}
	if spend.TokensIn != nil || spend.TokensOut != nil {
		text += " · " + spend.Tokens() + " tokens"
	}
	until := f.now
	if f.record.End != nil {
		until = f.record.Updated
	}
	text += " · " + clock(until.Sub(cmp.Or(f.record.Opened, until)))

	length := min(24, f.columns-52)
	if length < 6 {
		return text
	}
	filled := length * made / max(bill.Min, made+1)
	if end := f.record.End; end != nil && end.Status == runfolder.Done {
		filled = length
	}
	return f.Paint(Cyan, strings.Repeat("━", filled)) + f.Paint(Faint, strings.Repeat("─", length-filled)) + "  " + text
}
