package view

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
)

// Follow shows a run's progress on w as its events are passed to observe, until stop is called. It applies them to
// record, which nothing else may use.
//
// A terminal gets a row for each seat, redrawn in place, under the failures and notes. Anything else gets a line
// for each finished call and command. onClosed is called if such a line cannot be written.
func Follow(w io.Writer, record *runfolder.Record, onClosed func()) (observe func(journal.Event), stop func()) {
	if !understandsEscapes(w) {
		return func(event journal.Event) {
			if line, _ := applyEvent(record, event); line != "" {
				if _, err := fmt.Fprintln(w, line); err != nil && !journal.DiskFull(err) {
					onClosed()
				}
			}
		}, func() {}
	}
	l := &live{w: w, frame: frame{Painter: PainterFor(w), record: record}}
	done := make(chan struct{})
	var drawer sync.WaitGroup
	drawer.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				l.draw()
			case <-done:
				l.draw()
				fmt.Fprintln(w)
				return
			}
		}
	})
	return l.observe, func() {
		close(done)
		drawer.Wait()
	}
}

// live is the view on a terminal.
type live struct {
	w io.Writer
	// mu guards only pending, so a terminal that is stopped with Ctrl-S never blocks the run.
	mu      sync.Mutex
	pending []journal.Event

	frame frame
	drawn []string
}

func (l *live) observe(event journal.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(l.pending, event)
}

func (l *live) draw() {
	l.mu.Lock()
	events := l.pending
	l.pending = nil
	l.mu.Unlock()

	f := &l.frame
	f.now = time.Now()
	f.columns, f.rows = size(l.w)
	var out strings.Builder
	out.WriteString("\r")
	if up := height(l.drawn, f.columns); up > 0 {
		fmt.Fprintf(&out, "\x1b[%dA", up)
	}
	for _, event := range events {
		if line, permanent := applyEvent(f.record, event); permanent {
			out.WriteString("\x1b[J" + wrap(line, f.columns-1) + "\n")
		}
	}
	l.drawn = f.lines()
	out.WriteString(strings.Join(l.drawn, "\x1b[K\n") + "\x1b[K\n\x1b[J")
	fmt.Fprint(l.w, out.String())
}

// height returns the number of rows that lines take. If the terminal was made narrower, it has wrapped them.
func height(lines []string, columns int) (rows int) {
	for _, line := range lines {
		rows += 1 + max(ansi.StringWidth(line)-1, 0)/columns
	}
	return rows
}
