package tool

import (
	"errors"
	"fmt"
	"strings"

	"conduct/internal/plain"
	"conduct/internal/secrets"
)

const (
	// shownHead and shownTail are the bytes of a long output that a seat sees. Together they stay below the size at which
	// the CLIs cut a tool's result themselves.
	shownHead, shownTail = 10 << 10, 14 << 10
	// keptEnd is how much of each end is kept at first. It is more than is shown, so that secrets are removed before the final cut.
	keptEnd = 64 << 10
	// maxPrinted is the output after which a command is stopped.
	maxPrinted = 64 << 20
)

var errTooMuchOutput = errors.New("too much output")

// output keeps the start and the end of what is written to it.
type output struct {
	head, tail []byte
	size       int
}

func (o *output) Write(data []byte) (int, error) {
	o.size += len(data)
	n := min(len(data), keptEnd-len(o.head))
	o.head = append(o.head, data[:n]...)
	o.tail = append(o.tail, data[n:]...)
	if len(o.tail) > 2*keptEnd {
		o.tail = o.tail[len(o.tail)-keptEnd:]
	}
	if o.size > maxPrinted {
		return len(data), errTooMuchOutput
	}
	return len(data), nil
}

// text returns what a seat is shown: plain text of a limited size, without the known secrets.
func (o *output) text(known secrets.Known) string {
	text := known.Remove(plain.Text(string(o.head) + string(o.tail)))
	if len(text) <= shownHead+shownTail && o.size == len(o.head)+len(o.tail) {
		return text
	}
	head := text[:min(shownHead, len(text))]
	tail := text[max(len(head), len(text)-shownTail):]
	notice := fmt.Sprintf("\n[the middle of %d bytes of output is left out; ask for less to see it]\n", o.size)
	return strings.ToValidUTF8(head+notice+tail, "")
}
