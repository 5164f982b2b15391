package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"conduct/harness/answer"
	"conduct/harness/dialect"
)

// reply finds the answer in the text of a dialect's events. The answer may be split over several messages, or be
// followed by one that only says "Done". Text from before the agent's last tool call is a draft, and is never used.
type reply struct {
	// all reads every message since that tool call as one text. last reads only the latest, in case the one before it
	// was cut off and the model started again.
	all, last *answer.Reader
	lastID    string
	// text is the start of what all has read, up to limit bytes.
	text  []byte
	limit int
}

func newReply(l *launch) *reply {
	return &reply{all: l.newReader(), last: l.newReader(), limit: 2 * int(l.call.MaxAnswer)}
}

func (r *reply) add(e dialect.Event) {
	if e.Fresh || e.UsesTool {
		r.all.Reset()
		r.last.Reset()
		r.text = r.text[:0]
	}
	if e.Text == "" || e.Repeats && bytes.Contains(r.text, []byte(strings.TrimSpace(e.Text))) {
		return
	}
	if e.Message != r.lastID {
		r.last.Reset()
		r.lastID = e.Message
	}
	r.text = append(r.text, e.Text[:min(len(e.Text), r.limit-len(r.text))]...)
	_, _ = io.WriteString(r.all, e.Text)
	if e.Message != "" {
		_, _ = io.WriteString(r.last, e.Text)
	}
}

func (r *reply) answer() (json.RawMessage, error) {
	if !hasAnswer(r.all) && hasAnswer(r.last) {
		return r.last.Answer()
	}
	return r.all.Answer()
}
