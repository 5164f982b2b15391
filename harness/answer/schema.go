// Package answer describes the answer that an agent must give, and finds that answer in its output.
//
// [SchemaFor] makes a schema from a Go type. The schema is valid in the vendors' strict modes: every key is
// required and no other is allowed. [Schema.Find], or a [Reader] for a stream, returns the answer in a
// normal form that unmarshals into that type.
//
// The reader tolerates differences of form: prose, code fences, terminal escapes, letter case in an enum and
// unknown keys. It is strict about content: it never supplies or converts a value. It takes time linear in its
// input and holds one candidate in memory.
package answer

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"conduct/internal/lists"
)

// Schema describes one JSON value. It is immutable, so one may serve many calls at once.
type Schema struct {
	kind        string
	nullable    bool
	description string
	enum        []string
	bounds      *[2]float64
	items       *Schema
	properties  []property
	narrowing   Narrowing
}

type property struct {
	key      string
	schema   *Schema
	optional bool
}

// SchemaFor describes the struct T. A pointer field may be null. Embedded structs are flattened. Tags:
//
//	jsonschema:"text"  the description that the model reads
//	enum:"a,b"         the allowed values of a string, or of each string of a list
//	range:"0,10"       the inclusive bounds of a number
//	answer:"-"         a field that Go fills: not in the schema, and dropped if a model sends it
//	answer:"optional"  asked for like any other key, but null if a model leaves it out or its value does not fit
//
// It panics on a type that strict modes cannot express, such as a map.
func SchemaFor[T any]() *Schema { return describe(reflect.TypeFor[T]()) }

func describe(t reflect.Type) *Schema {
	switch t.Kind() {
	case reflect.String:
		return &Schema{kind: "string"}
	case reflect.Bool:
		return &Schema{kind: "boolean"}
	case reflect.Int, reflect.Int64:
		return &Schema{kind: "integer"}
	case reflect.Float64:
		return &Schema{kind: "number"}
	case reflect.Slice:
		return &Schema{kind: "array", items: describe(t.Elem())}
	case reflect.Pointer:
		s := describe(t.Elem())
		s.nullable = true
		return s
	case reflect.Struct:
		return &Schema{kind: "object", properties: propertiesOf(t)}
	default:
		panic(fmt.Sprintf("answer: a strict schema cannot describe %s", t))
	}
}

func propertiesOf(t reflect.Type) []property {
	var all []property
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case key == "-" || field.Tag.Get("answer") == "-":
		case field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct:
			all = append(all, propertiesOf(field.Type)...)
		case field.IsExported():
			if key == "" {
				key = field.Name
			}
			all = append(all, property{key, describeField(field), field.Tag.Get("answer") == "optional"})
		}
	}
	return all
}

func describeField(field reflect.StructField) *Schema {
	s := describe(field.Type)
	s.description = field.Tag.Get("jsonschema")
	element := s
	for element.items != nil {
		element = element.items
	}
	if values, ok := field.Tag.Lookup("enum"); ok {
		element.enum = strings.Split(values, ",")
	}
	if bounds, ok := field.Tag.Lookup("range"); ok {
		element.bounds = new([2]float64)
		if _, err := fmt.Sscanf(bounds, "%g,%g", &element.bounds[0], &element.bounds[1]); err != nil {
			panic(fmt.Sprintf("answer: range tag of %s: %v", field.Name, err))
		}
	}
	return s
}

// Enum returns a copy in which the string at path, such as "winner" or "scores.label", must be one of values. If the
// path goes through a list, it applies to each item. Enum panics if the path does not exist.
func (s *Schema) Enum(path string, values ...string) *Schema {
	c := *s
	switch {
	case s.items != nil:
		c.items = s.items.Enum(path, values...)
	case path == "" && s.kind == "string":
		c.enum = slices.Clone(values)
	default:
		key, rest, _ := strings.Cut(path, ".")
		i := slices.IndexFunc(s.properties, func(p property) bool { return p.key == key })
		if i < 0 {
			panic(fmt.Sprintf("answer: no string at %q", path))
		}
		c.properties = slices.Clone(s.properties)
		c.properties[i].schema = s.properties[i].schema.Enum(rest, values...)
	}
	return &c
}

// Without returns a copy that lacks a top-level key.
func (s *Schema) Without(key string) *Schema {
	c := *s
	c.properties = lists.Filter(s.properties, func(p property) bool { return p.key != key })
	return &c
}

// JSON returns the JSON Schema, on one line. Properties keep the struct's order, because a model that is constrained
// by a schema writes them in that order, and reasons should come before conclusions.
func (s *Schema) JSON() []byte { return s.appendJSON(nil) }

func (s *Schema) appendJSON(b []byte) []byte {
	b = append(b, `{"type":`...)
	if s.nullable {
		b = appendValue(b, []string{s.kind, "null"})
	} else {
		b = appendValue(b, s.kind)
	}
	if s.description != "" {
		b = appendValue(append(b, `,"description":`...), s.description)
	}
	if len(s.enum) > 0 {
		b = appendValue(append(b, `,"enum":`...), s.enum)
		if s.nullable {
			b = append(b[:len(b)-1], ",null]"...)
		}
	}
	if s.bounds != nil {
		b = fmt.Appendf(b, `,"minimum":%s,"maximum":%s`, decimal(s.bounds[0]), decimal(s.bounds[1]))
	}
	b = s.appendNarrowing(b)
	if s.items != nil {
		b = s.items.appendJSON(append(b, `,"items":`...))
	}
	if s.kind == "object" {
		b = s.appendProperties(b)
	}
	return append(b, '}')
}

func (s *Schema) appendProperties(b []byte) []byte {
	b = append(b, `,"properties":{`...)
	keys := make([]string, len(s.properties))
	for i, p := range s.properties {
		if i > 0 {
			b = append(b, ',')
		}
		keys[i] = p.key
		b = p.schema.appendJSON(append(appendValue(b, p.key), ':'))
	}
	b = appendValue(append(b, `},"required":`...), keys)
	return append(b, `,"additionalProperties":false`...)
}

// appendValue appends v as JSON. It does not escape <, > and &, because answers often contain code.
func appendValue[T string | []string](b []byte, v T) []byte {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings always encode
	return append(b, strings.TrimSuffix(text.String(), "\n")...)
}

func decimal(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
