package checks

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"conduct/internal/plain"
)

const (
	// A failure is usually explained at the end of the output, and a failure to start at its beginning.
	keptHead, keptTail = 8 << 10, 24 << 10
	// A longer line is read in pieces, so that output without a newline takes no more memory than this.
	maxLineLength = 1 << 20
)

// output reads a command's output as it arrives. It collects the test results and the text to show.
type output struct {
	mu      sync.Mutex
	partial []byte
	shown   excerpt
	gotest  goReader
	tap     tapReader
	libtest libtestReader
	summary tally
}

func newOutput(verbose bool) *output {
	o := &output{}
	o.gotest = goReader{
		verbose: verbose, shown: &o.shown, running: map[goTest]*excerpt{}, failing: map[string]bool{}, said: map[string]*excerpt{},
	}
	return o
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for piece := range bytes.Lines(p) {
		o.partial = append(o.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(o.partial) >= maxLineLength {
			o.endLine()
		}
	}
	return len(p), nil
}

func (o *output) endLine() {
	if !o.gotest.read(o.partial) {
		line := plain.Text(string(o.partial))
		trimmed := strings.TrimRight(line, " \n")
		o.libtest.read(trimmed)
		if noise := o.tap.read(trimmed); !noise {
			o.shown.add(line)
		}
		// The totals of TAP add nothing to its tests, and Node's count a file without tests as one that passed.
		if o.tap.block == "" && (!o.tap.seen || !strings.HasPrefix(trimmed, "# ")) {
			o.summary.read(trimmed)
		}
	}
	o.partial = o.partial[:0]
}

// close reads what is left and returns the text to show.
func (o *output) close() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endLine()
	o.gotest.failUnfinished("")
	return plain.Text(o.shown.String())
}

// excerpt keeps the beginning and the end of a text of any length.
type excerpt struct {
	head, tail []byte
	total      int
}

func (e *excerpt) add(text string) {
	e.total += len(text)
	room := min(keptHead-len(e.head), len(text))
	e.head = append(e.head, text[:room]...)
	e.tail = append(e.tail, text[room:]...)
	if len(e.tail) > 2*keptTail {
		e.tail = append(e.tail[:0], e.tail[len(e.tail)-keptTail:]...)
	}
}

func (e *excerpt) String() string {
	if e == nil {
		return ""
	}
	if e.total <= keptHead+keptTail {
		return string(e.head) + string(e.tail)
	}
	// The ellipses let package secrets recognise the short piece of a secret that a cut may leave.
	return fmt.Sprintf("%s…\n[%d bytes left out]\n…%s", e.head, e.total-keptHead-keptTail, e.tail[len(e.tail)-keptTail:])
}
