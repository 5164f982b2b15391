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
	// ErrTooLarge is wrapped by the error for an answer that exceeds the size or depth limit.
	ErrTooLarge = errors.New("the answer is too large")
)

// Find returns the answer in text, in normal form. If there is no valid answer, the error says what is wrong with the
// best candidate.
func (s *Schema) Find(text []byte) (json.RawMessage, error) {
	r := s.NewReader("", DefaultLimit)
	r.scanner.write(text)
	return r.Answer()
}

// Reader finds the answer in a stream. It uses the last object that has more than half of the schema's keys, whether
// that object is valid or not. So a draft, or an object quoted from the project, never replaces an invalid final
// answer.
type Reader struct {
	schema  *Schema
	scanner scanner
	keys    [][]byte
	prompt  string
	echoes  map[echo]bool

	answer json.RawMessage
	err    error
	// decided is set once answer and err describe an object with more than half of the keys.
	decided bool
}

// echo identifies an object in the prompt together with the text before it. A CLI that prints its input repeats both.
// An agent that repeats its earlier answer, which the prompt quotes, does not repeat the text before it.
type echo struct {
	precedingText precedingText
	sum           [sha256.Size]byte
}

// NewReader returns a reader for answers of up to limit bytes. It skips objects that are an echo of prompt.
func (s *Schema) NewReader(prompt string, limit int) *Reader {
	r := &Reader{schema: s, prompt: prompt, err: ErrNone}
	r.scanner = scanner{limit: limit, emit: r.consider}
	for _, p := range s.properties {
		r.keys = append(r.keys, append(appendValue(nil, p.key), ':'))
	}
	return r
}

// Write scans p for the answer. It never fails.
func (r *Reader) Write(p []byte) (int, error) {
	r.scanner.write(p)
	return len(p), nil
}

// Reset forgets what was written.
func (r *Reader) Reset() {
	r.scanner = scanner{limit: r.scanner.limit, emit: r.consider}
	r.answer, r.err = nil, ErrNone
	r.decided = false
}

// Answer returns the answer in what has been written so far. It may be called at any time.
func (r *Reader) Answer() (json.RawMessage, error) {
	if open := r.scanner.open; r.scanner.state != inProse && r.startsWithKey(open) {
		if open.oversize {
			return nil, r.tooLarge()
		}
		return nil, errors.New("the JSON object is incomplete")
	}
	return r.answer, r.err
}

func (r *Reader) tooLarge() error {
	return fmt.Errorf("%w: over %d bytes", ErrTooLarge, r.scanner.limit)
}

func (r *Reader) startsWithKey(c candidate) bool {
	return slices.ContainsFunc(r.keys, func(key []byte) bool { return bytes.HasPrefix(c.text[1:], key) })
}

func (r *Reader) countKeys(c candidate) int {
	n := 0
	for _, key := range r.keys {
		if bytes.Contains(c.text, key) {
			n++
		}
	}
	return n
}

// consider checks one candidate from the scanner, and records it if it looks like an answer.
func (r *Reader) consider(c candidate) {
	if len(c.text) <= len(`{"":`) || r.countKeys(c) == 0 || r.isEcho(c) {
		return
	}
	var fields map[string]json.RawMessage
	if err := r.parse(c, &fields); err != nil {
		// Prose may mention a key, as in {"summary": ...}, but it does not give the key a value.
		if r.startsWithKey(c) {
			hasValue := !bytes.HasSuffix(bytes.TrimRight(c.text, ". ]}"), []byte(":"))
			r.record(nil, err, hasValue)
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
		r.record(found, err, 2*present > len(r.keys))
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
	if err := json.Unmarshal(keepBackslashes(c.text), into); err != nil {
		return fmt.Errorf("the JSON is broken: %w", err)
	}
	return nil
}

func isSchema(fields map[string]json.RawMessage) bool {
	return string(fields["type"]) == `"object"` && fields["properties"] != nil
}

// record stores the result for a candidate. A result that does not decide never replaces one that did.
func (r *Reader) record(found json.RawMessage, err error, decides bool) {
	if decides || !r.decided {
		r.answer, r.err = found, err
		r.decided = decides
	}
}

func (r *Reader) isEcho(c candidate) bool {
	if r.echoes == nil {
		r.echoes = map[echo]bool{}
		prompt := scanner{limit: r.scanner.limit, emit: func(c candidate) {
			if r.countKeys(c) > 0 {
				r.echoes[echo{c.precedingText, sha256.Sum256(c.text)}] = true
			}
		}}
		chunk := make([]byte, 4096)
		for rest := r.prompt; rest != ""; {
			n := copy(chunk, rest)
			prompt.write(chunk[:n])
			rest = rest[n:]
		}
	}
	return len(r.echoes) > 0 && r.echoes[echo{c.precedingText, sha256.Sum256(c.text)}]
}
