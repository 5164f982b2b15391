package answer

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const (
	// DefaultLimit is the size of the largest answer, in bytes, unless a flag raises it.
	DefaultLimit = 1 << 20
	// MaxDepth is how deeply an answer may nest.
	MaxDepth = 64
)

var (
	// ErrNone means that nothing in the output had any of the schema's keys.
	ErrNone = errors.New("the output holds no JSON object with the keys that were asked for")
	// ErrTooLarge is wrapped by the error for an answer past the limit of size or depth.
	ErrTooLarge = errors.New("the answer is too large")
)

// Find returns the answer in text, in normal form, or says what is wrong with the nearest thing to one.
func (s *Schema) Find(text []byte) (json.RawMessage, error) {
	r := s.NewReader("", DefaultLimit)
	r.scanner.write(text)
	return r.Answer()
}

// Reader finds the answer in a stream. An agent's last word counts: of the objects that have most of the
// schema's keys, the last decides, valid or not. So a draft, or an object quoted from the project, never
// stands in for a final answer that went wrong.
type Reader struct {
	schema  *Schema
	scanner scanner
	keys    [][]byte
	prompt  string
	echoes  map[echo]bool

	answer json.RawMessage
	err    error
	// decided is set once answer and err are about an object with most of the keys.
	decided bool
}

// echo identifies an object together with the words before it. An agent that repeats its earlier answer,
// which the prompt quotes, does not repeat those words; a CLI that prints its input does.
type echo struct {
	lead lead
	sum  [sha256.Size]byte
}

// NewReader returns a reader of answers of up to limit bytes, which passes over echoes of prompt.
func (s *Schema) NewReader(prompt string, limit int) *Reader {
	r := &Reader{schema: s, prompt: prompt, err: ErrNone}
	r.scanner = scanner{limit: limit, emit: r.consider}
	for _, p := range s.properties {
		r.keys = append(r.keys, append(appendValue(nil, p.key), ':'))
	}
	return r
}

// Write never fails.
func (r *Reader) Write(p []byte) (int, error) {
	r.scanner.write(p)
	return len(p), nil
}

// Reset forgets what was written.
func (r *Reader) Reset() {
	r.scanner = scanner{limit: r.scanner.limit, emit: r.consider}
	r.answer, r.err, r.decided = nil, ErrNone, false
}

// Answer returns the answer in what has been written so far. It may be called at any time.
func (r *Reader) Answer() (json.RawMessage, error) {
	if open := r.scanner.open; r.scanner.state != inProse && r.opensWithKey(open) {
		if open.oversize {
			return nil, r.tooLarge()
		}
		return nil, errors.New("the JSON object is cut short")
	}
	return r.answer, r.err
}

func (r *Reader) tooLarge() error {
	return fmt.Errorf("%w: over %d bytes", ErrTooLarge, r.scanner.limit)
}

func (r *Reader) opensWithKey(c candidate) bool {
	return slices.ContainsFunc(r.keys, func(key []byte) bool { return bytes.HasPrefix(c.text[1:], key) })
}

func (r *Reader) keysMentioned(c candidate) int {
	n := 0
	for _, key := range r.keys {
		if bytes.Contains(c.text, key) {
			n++
		}
	}
	return n
}

func (r *Reader) consider(c candidate) {
	if len(c.text) <= len(`{"":`) || r.keysMentioned(c) == 0 || r.echoed(c) {
		return
	}
	var fields map[string]json.RawMessage
	if err := r.parse(c, &fields); err != nil {
		// Prose may well name a key, as in {"summary": ...}, but does not give it a value.
		if r.opensWithKey(c) {
			hasValue := !bytes.HasSuffix(bytes.TrimRight(c.text, ". ]}"), []byte(":"))
			r.note(nil, err, hasValue)
		}
		return
	}
	present := 0
	for _, p := range r.schema.properties {
		if _, ok := fields[p.key]; ok {
			present++
		}
	}
	if present > 0 && !isSchema(fields) {
		found, err := r.schema.normalise(fields)
		r.note(found, err, 2*present > len(r.keys))
	}
}

func (r *Reader) parse(c candidate, into *map[string]json.RawMessage) error {
	switch {
	case c.oversize:
		return r.tooLarge()
	case c.depth > MaxDepth:
		return fmt.Errorf("%w: over %d levels deep", ErrTooLarge, MaxDepth)
	case !c.closed:
		return fmt.Errorf("the JSON is broken after %q", c.text[max(0, len(c.text)-40):])
	}
	if err := json.Unmarshal(c.text, into); err != nil {
		return fmt.Errorf("the JSON is broken: %w", err)
	}
	return nil
}

func isSchema(fields map[string]json.RawMessage) bool {
	return string(fields["type"]) == `"object"` && fields["properties"] != nil
}

func (r *Reader) note(found json.RawMessage, err error, decides bool) {
	if decides || !r.decided {
		r.answer, r.err, r.decided = found, err, decides
	}
}

func (r *Reader) echoed(c candidate) bool {
	if r.echoes == nil {
		r.echoes = map[echo]bool{}
		prompt := scanner{limit: r.scanner.limit, emit: func(c candidate) {
			if r.keysMentioned(c) > 0 {
				r.echoes[echo{c.lead, sha256.Sum256(c.text)}] = true
			}
		}}
		for rest, chunk := r.prompt, make([]byte, 4096); rest != ""; {
			n := copy(chunk, rest)
			prompt.write(chunk[:n])
			rest = rest[n:]
		}
	}
	return len(r.echoes) > 0 && r.echoes[echo{c.lead, sha256.Sum256(c.text)}]
}
