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

// Follow shows a run's progress on w as its events are passed to observe, until stop. It applies them to
// record, which nobody else may use.
//
// A terminal gets a row for each seat, redrawn in place, under the failures and notes. Anything else gets a line
// for each finished call and command. gone is called when w no longer takes those.
func Follow(w io.Writer, record *runfolder.Record, gone func()) (observe func(journal.Event), stop func()) {
	if !understandsEscapes(w) {
		return func(event journal.Event) {
			if line, _ := progress(record, event); line != "" {
				if _, err := fmt.Fprintln(w, line); err != nil && !journal.DiskFull(err) {
					gone()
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
	return l.observe, func() { close(done); drawer.Wait() }
}

type live struct {
	w io.Writer
	// mu guards waiting alone, so a terminal that is held by Ctrl-S never holds up the run.
	mu      sync.Mutex
	waiting []journal.Event

	frame frame
	drawn []string
}

func (l *live) observe(event journal.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, event)
}

func (l *live) draw() {
	l.mu.Lock()
	events := l.waiting
	l.waiting = nil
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
		if line, lasting := progress(f.record, event); lasting {
			out.WriteString("\x1b[J" + wrap(line, f.columns-1) + "\n")
		}
	}
	l.drawn = f.lines()
	out.WriteString(strings.Join(l.drawn, "\x1b[K\n") + "\x1b[K\n\x1b[J")
	fmt.Fprint(l.w, out.String())
}

// height is the rows that lines take now: a terminal that was made narrower has wrapped them.
func height(lines []string, columns int) (rows int) {
	for _, line := range lines {
		rows += 1 + max(ansi.StringWidth(line)-1, 0)/columns
	}
	return rows
}
