// Package tomlfile decodes conduct's TOML files strictly. A key that nothing reads is an error, since a
// mistyped `local_only` must not be treated as absent. Every error is one line that starts with file:line.
package tomlfile

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

// Decode fills into from text, which is the content of the file called name.
func Decode(name, text string, into any) (toml.MetaData, error) {
	meta, err := toml.Decode(text, into)
	if err != nil {
		return meta, malformed(name, err)
	}
	for _, key := range meta.Keys() {
		if depth, known := unknownPart(reflect.TypeOf(into), key); depth >= 0 {
			return meta, UnknownKey(name, text, key[:depth+1], known)
		}
	}
	return meta, nil
}

// UnknownKey is the error for a key whose last part is not one of known.
func UnknownKey(name, text string, key toml.Key, known []string) error {
	return fault.Usage("%s: unknown key %q; the nearest known key is %q",
		Position(name, text, key...), key.String(), fault.Nearest(key[len(key)-1], known)).
		Hint("the keys here are %s", strings.Join(known, ", "))
}

// Position returns "name:line" for the first line that sets key, to start an error about its value.
// It is just the name if the key is not in text.
func Position(name, text string, key ...string) string {
	// The decoder reports positions only in errors, so this finds the fewest leading lines that contain the key.
	lines := strings.SplitAfter(text, "\n")
	parsedLines := 0
	for end := 1; end <= min(len(lines), maxSearchedLines); end++ {
		meta, err := toml.Decode(strings.Join(lines[:end], ""), new(map[string]any))
		if err != nil {
			continue // inside a value that spans lines
		}
		if slices.ContainsFunc(meta.Keys(), func(k toml.Key) bool { return len(k) >= len(key) && slices.Equal(k[:len(key)], key) }) {
			return fmt.Sprintf("%s:%d", name, parsedLines+1)
		}
		parsedLines = end
	}
	return name
}

// maxSearchedLines bounds Position, whose cost is the square of the line that it finds.
const maxSearchedLines = 2000

func malformed(name string, err error) error {
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return fault.Usage("%s:%d: %s", name, syntax.Position.Line, plain.Line(syntax.Message)).
			Hint("fix that line; text goes in quotes, and a list in [brackets]")
	}
	// A value of the wrong type is reported as text alone.
	message := plain.Line(strings.TrimPrefix(err.Error(), "toml: "))
	if m := regexp.MustCompile(`^line (\d+) \(last key (".*?")\): (.*)$`).FindStringSubmatch(message); m != nil {
		return fault.Usage("%s:%s: key %s: %s", name, m[1], m[2], m[3]).
			Hint("text goes in quotes and a list in [brackets]; numbers, true and false need no quotes")
	}
	return fault.Usage("%s: %s", name, message)
}

// unknownPart follows key through t. It returns the index of the first part that names no field, with the
// keys known there, or -1. Letter case counts, as TOML says it does.
func unknownPart(t reflect.Type, key toml.Key) (depth int, known []string) {
	for depth, part := range key {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
			t = t.Elem()
		}
		switch {
		case t == reflect.TypeFor[toml.Primitive](), reflect.PointerTo(t).Implements(reflect.TypeFor[toml.Unmarshaler]()):
			return -1, nil
		case t.Kind() == reflect.Map:
			t = t.Elem()
		case t.Kind() == reflect.Struct:
			names, types := fields(t)
			i := slices.Index(names, part)
			if i < 0 {
				return depth, names
			}
			t = types[i]
		default:
			return -1, nil
		}
	}
	return -1, nil
}

func fields(t reflect.Type) (names []string, types []reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if name == "-" || !field.IsExported() || (field.Anonymous && name == "") {
			continue
		}
		if name == "" {
			name = strings.ToLower(field.Name)
		}
		names = append(names, name)
		types = append(types, field.Type)
	}
	return names, types
}
