package checks

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(text), "")
}

func program(call []string) string {
	if len(call) == 0 {
		return ""
	}
	return path.Base(call[0])
}

// wordsOf returns a simple command's words, without wrappers such as env. It is nil for any other node.
func wordsOf(node syntax.Node) []string {
	switch node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.CaseClause:
		return []string{"test"}
	}
	call, ok := node.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = literal(word.Parts)
	}
	return unwrap(words)
}

func unwrap(words []string) []string {
	for slices.Contains(wrappers, program(words)) {
		words = words[1:]
		for len(words) > 0 && (strings.IndexAny(words[0], "-0123456789") == 0 || strings.Contains(words[0], "=")) {
			words = words[1:]
		}
	}
	return words
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		value := "$"
		switch part := part.(type) {
		case *syntax.Lit:
			value = part.Value
		case *syntax.SglQuoted:
			value = part.Value
		case *syntax.DblQuoted:
			value = literal(part.Parts)
		}
		if value == "$" {
			return value
		}
		text.WriteString(value)
	}
	return text.String()
}

// hasWord reports whether a command names one of the programs or subcommands anywhere. A runner is often started by
// another program, as in `bundle exec rspec`.
func hasWord(call []string, names ...string) bool {
	return slices.ContainsFunc(call, func(word string) bool {
		return slices.Contains(names, strings.TrimSuffix(path.Base(word), path.Ext(word)))
	})
}

func hasFlag(call []string, prefix string) bool {
	return slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, prefix) })
}
