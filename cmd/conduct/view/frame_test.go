package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/plain"
)

func busyFrame(columns, rows int) frame {
	now := time.Unix(1000, 0)
	ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	attempt := func(seat int) *runfolder.Attempt {
		return &runfolder.Attempt{Seat: fmt.Sprint("investigator-", seat), Step: "investigate", Round: 2, Started: ago(75)}
	}
	record := &runfolder.Record{Opened: ago(200)}
	record.ID = "20260102-100000-abcd"
	record.Protocol = "debug"
	record.Bill = runfolder.Bill{Min: 17, Max: 74}
	for seat := range 4 {
		record.CurrentSeats = append(record.CurrentSeats, runfolder.Seat{Name: attempt(seat + 1).Seat, Harness: "claude", Model: "opus"})
	}
	done := attempt(1)
	done.Finished = ago(34)
	done.Result = runfolder.AttemptResult{Status: harness.OK, CostUSD: new(0.11), TokensIn: new(int64(18211))}
	record.Calls = []*runfolder.Call{
		{Attempts: []runfolder.Attempt{*done}},
		{Open: attempt(2), Activity: "reading \x1b[2Jexport/csv.go\nand 日本語の長い名前のファイルをもう一つ読んでいます", ActiveAt: ago(19)},
		{Open: attempt(3), Activity: "thinking", ActiveAt: ago(45)},
	}
	record.Commands = []*runfolder.CommandRun{{Line: "go test ./...", Started: ago(3)}}
	return frame{record: record, now: now, columns: columns, rows: rows}
}

func TestFrameAt60Columns(t *testing.T) {
	want := `debug, round 2  20260102-100000-abcd
✓ investigator-1  investigate   41s  answered
⠋ investigator-2  investigate 1m15s  reading export/csv.go…
⠋ investigator-3  investigate 1m15s  silent for 45s after …
· investigator-4
⠋ 3s  $ go test ./...
────────  1 of 17–74 calls · $0.11 · 18.2k tokens · 3m20s`
	if diff := cmp.Diff(want, strings.Join(busyFrame(60, 24).lines(), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestAWaitingSeatShowsUntilWhen(t *testing.T) {
	f := busyFrame(120, 24)
	call := f.record.Calls[0]
	call.Attempts[0].Result = runfolder.AttemptResult{Status: harness.Error, Failure: harness.Quota}
	call.Repeat = &runfolder.Repeat{Until: f.now.Add(90 * time.Second)}
	want := "waiting until " + call.Repeat.Until.Format(time.TimeOnly) + ", 1m30s left (quota)"
	if got := f.lines()[1]; !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
}

func TestBarNeverGoesBackOrFillsEarly(t *testing.T) {
	f := busyFrame(100, 24)
	before := 0
	for range f.record.Bill.Max {
		f.record.Calls = append(f.record.Calls, f.record.Calls[0])
		footer := f.footer()
		filled := strings.Count(footer, "━")
		if filled < before || !strings.Contains(footer, "─") {
			t.Fatalf("after %d filled: %s", before, footer)
		}
		before = filled
	}
	if before < 20 {
		t.Errorf("the bar stopped at %d", before)
	}
}

func TestFrameFitsAnyTerminal(t *testing.T) {
	for columns := 10; columns < 130; columns++ {
		for rows := 6; rows < 10; rows++ {
			lines := busyFrame(columns, rows).lines()
			for _, line := range lines {
				if ansi.StringWidth(line) >= columns || len(lines) >= rows || plain.Text(line) != line || strings.Contains(line, "\n") {
					t.Fatalf("%dx%d:\n%s", columns, rows, strings.Join(lines, "\n"))
				}
			}
		}
	}
	short := strings.Join(busyFrame(100, 7).lines(), "\n")
	if !strings.Contains(short, "investigator-3  claude:opus") || !strings.Contains(short, "and 2 more seats") {
		t.Errorf("a short terminal must keep the busy seats:\n%s", short)
	}
}
