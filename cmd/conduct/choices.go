package main

import (
	"fmt"
	"maps"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/conductor/eval"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// choiceLists holds, by name, functions that list the values that a flag or argument accepts.
//
// A flag names its list in a tag, such as choices:"levels". Completion offers the list, and ${choices} in the flag's help
// becomes "a, b or c". Unlike kong's enum tag, it checks nothing: the package that uses the value has a better message.
type choiceLists map[string]func() []string

// choicesOf returns the values that a flag or argument accepts, or nil if it declares none.
func choicesOf(value *kong.Value) []string {
	if value.Enum != "" {
		return value.EnumSlice()
	}
	all := choiceLists{"levels": levelNames, "arms": eval.ArmNames, "demos": demoNames, "efforts": effortNames}
	for _, entry := range protocols {
		maps.Copy(all, entry.choices)
	}
	if list := all[value.Tag.Get("choices")]; list != nil {
		return list()
	}
	return nil
}

func levelNames() []string {
	levels := []sandbox.Level{"auto", sandbox.Bubblewrap, sandbox.Landlock, sandbox.Seatbelt, sandbox.CopyOnly}
	return lists.Map(levels, func(level sandbox.Level) string { return string(level) })
}

func effortNames() []string {
	return lists.Map(harness.EffortLevels, func(level harness.Effort) string { return string(level) })
}

// expandChoices replaces ${choices} in the help of every flag and argument.
func expandChoices(parser *kong.Kong) error {
	const placeholder = "${choices}"
	return kong.Visit(parser.Model.Node, func(node kong.Visitable, next kong.Next) error {
		value, ok := node.(*kong.Value)
		if !ok || !strings.Contains(value.Help, placeholder) {
			return next(nil)
		}
		choices := choicesOf(value)
		if len(choices) == 0 {
			return fmt.Errorf("the help of %s lists its choices, but it declares none", value.Summary())
		}
		value.Help = strings.ReplaceAll(value.Help, placeholder, orList(choices))
		return next(nil)
	})
}

// orList joins words as "a, b or c".
func orList(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
