package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxProblems keeps the list short enough to put in a second prompt.
const maxProblems = 12

// normaliser rewrites well-formed JSON in the normal form of its schema, and collects the problems that it cannot fix.
// It decodes only the values that the schema names, so a large value under an unknown key costs nothing.
type normaliser struct {
	out      []byte
	problems []string
}

func (s *Schema) normalise(fields map[string]json.RawMessage) (json.RawMessage, error) {
	var n normaliser
	n.object(s, "", fields)
	if len(n.problems) > 0 {
		return nil, errors.New(strings.Join(n.problems, "; "))
	}
	return n.out, nil
}

func (n *normaliser) reject(path, format string, args ...any) {
	if len(n.problems) < maxProblems {
		n.problems = append(n.problems, path+": "+fmt.Sprintf(format, args...))
	}
}

func (n *normaliser) value(s *Schema, path string, raw json.RawMessage) {
	switch got := kindOf(raw); {
	case got == "null" && s.nullable, got == "boolean" && s.kind == got:
		n.out = append(n.out, raw...)
	case got == "number" && (s.kind == got || s.kind == "integer"):
		n.number(s, path, raw)
	case got != s.kind:
		n.reject(path, "want %s, got %s", s.kind, got)
	case got == "string":
		n.text(s, path, raw)
	case got == "array":
		n.list(s, path, raw)
	default:
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(raw, &fields); err != nil {
			n.reject(path, "%v", err)
		}
		n.object(s, path+".", fields)
	}
}

func kindOf(raw json.RawMessage) string {
	switch raw[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	default:
		return "number"
	}
}

func (n *normaliser) object(s *Schema, prefix string, fields map[string]json.RawMessage) {
	n.out = append(n.out, '{')
	for i, p := range s.properties {
		if i > 0 {
			n.out = append(n.out, ',')
		}
		n.out = append(appendValue(n.out, p.key), ':')
		switch raw, given := fields[p.key]; {
		case p.optional:
			n.out = append(n.out, valueOrNull(p.schema, raw)...)
		case given:
			n.value(p.schema, prefix+p.key, raw)
		default:
			n.reject(prefix+p.key, "missing")
		}
	}
	n.out = append(n.out, '}')
}

// valueOrNull reads an optional key. A harness that does not know the key may use its name for something else.
func valueOrNull(s *Schema, raw json.RawMessage) []byte {
	var n normaliser
	if raw != nil {
		n.value(s, "", raw)
	}
	if raw == nil || len(n.problems) > 0 {
		return []byte("null")
	}
	return n.out
}

func (n *normaliser) list(s *Schema, path string, raw json.RawMessage) {
	items := json.NewDecoder(bytes.NewReader(raw))
	if _, err := items.Token(); err != nil {
		n.reject(path, "%v", err)
		return
	}
	n.out = append(n.out, '[')
	for i := 0; items.More() && len(n.problems) < maxProblems; i++ {
		if i > 0 {
			n.out = append(n.out, ',')
		}
		var item json.RawMessage
		if err := items.Decode(&item); err != nil {
			n.reject(path, "%v", err)
			return
		}
		n.value(s.items, path+"["+strconv.Itoa(i)+"]", item)
	}
	n.out = append(n.out, ']')
}

func (n *normaliser) text(s *Schema, path string, raw json.RawMessage) {
	var text string
	if err := json.Unmarshal(raw, &text); err != nil {
		n.reject(path, "%v", err)
	}
	if len(s.enum) > 0 && !slices.Contains(s.enum, text) {
		i := slices.IndexFunc(s.enum, func(v string) bool { return strings.EqualFold(v, strings.TrimSpace(text)) })
		if i < 0 {
			n.reject(path, "%.40q is not one of %q", text, s.enum)
			return
		}
		text = s.enum[i]
	}
	n.out = appendValue(n.out, text)
}

func (n *normaliser) number(s *Schema, path string, raw json.RawMessage) {
	const maxExact = 1 << 53 // a float64 cannot represent every integer above this
	v, err := strconv.ParseFloat(string(raw), 64)
	switch {
	case err != nil || math.Abs(v) >= maxExact:
		n.reject(path, "%.40s is too large", raw)
	case s.kind == "integer" && v != math.Trunc(v):
		n.reject(path, "want integer, got %.40s", raw)
	case s.bounds != nil && (v < s.bounds[0] || v > s.bounds[1]):
		n.reject(path, "%.40s is outside %s to %s", raw, decimal(s.bounds[0]), decimal(s.bounds[1]))
	case s.kind == "integer":
		n.out = strconv.AppendInt(n.out, int64(v), 10)
	default:
		n.out = append(n.out, raw...)
	}
}
