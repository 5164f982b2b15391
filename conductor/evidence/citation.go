// Package evidence checks what an answer cites against the copy. conduct never trusts a model's claim that a line
// exists: the engine marks every Citation in an answer before anyone else reads it.
package evidence

import (
	"fmt"
	"reflect"
	"strings"

	"conduct/conductor/report"
	"conduct/internal/plain"
)

// The marks of a citation.
const (
	Verified = "verified" // the quote starts at that line
	Moved    = "moved"    // it is elsewhere in that file, and the line was corrected
	Unfound  = "unfound"  // no such file, command or quote, or an empty quote
	Outside  = "outside"  // the path is outside the project and its dependencies, so it was not checked
)

// Citation is a place in the project's code, in a dependency, or in a command's output. Go fills the fields after Note.
type Citation struct {
	File  string `json:"file" jsonschema:"path from the project's root"`
	Line  int    `json:"line" jsonschema:"the line on which the quote starts, from 1"`
	Quote string `json:"quote" jsonschema:"the code, copied exactly"`
	Note  string `json:"note" jsonschema:"what it shows"`
	Check string `json:"check" answer:"-"`
	// CitedLine is the line that the model gave, before it was corrected. It is not journalled.
	CitedLine int `json:"-"`
	// Excerpt is the code around the quote, from line ExcerptLine, so that a report can show it after the copy is removed.
	Excerpt     string `json:"excerpt,omitempty" answer:"-"`
	ExcerptLine int    `json:"excerpt_line,omitempty" answer:"-"`
	// Command is set if File names a command that was really run.
	Command *Command `json:"command,omitempty" answer:"-"`
}

// Found reports whether the quote was found in the file or the output.
func (c Citation) Found() bool { return c.Check == Verified || c.Check == Moved }

// FoundInFile reports whether the citation is a place in the code.
func (c Citation) FoundInFile() bool { return c.Found() && c.Command == nil }

// String returns the citation as it appears in a prompt, on one line and with its mark first.
func (c Citation) String() string {
	if c.Command != nil {
		return plain.Line(fmt.Sprintf("[%s] %s (%s) printed `%s` %s", c.Check, c.File, c.Command, c.Quote, c.Note))
	}
	return plain.Line(fmt.Sprintf("[%s] %s:%d `%s` %s", c.Check, c.File, c.Line, c.Quote, c.Note))
}

// Lines formats citations as a list for a prompt.
func Lines(citations []Citation) string {
	var b strings.Builder
	for _, c := range citations {
		fmt.Fprintf(&b, "- %s\n", c)
	}
	return b.String()
}

// Block converts citations to a block of a report.
func Block(citations []Citation) report.Citations {
	block := make(report.Citations, len(citations))
	for i, c := range citations {
		block[i] = report.Citation{
			File: c.File, Line: c.Line, Quote: c.Quote, Note: c.Note, Check: c.Check, Excerpt: c.Excerpt, ExcerptLine: c.ExcerptLine,
		}
		if c.Command != nil {
			block[i].Command = c.Command.Line
			block[i].Outcome = c.Command.Outcome()
		}
	}
	return block
}

// CitationsIn returns every citation inside the value that answer points to, at any depth.
func CitationsIn(answer any) []*Citation {
	return collect(reflect.ValueOf(answer), nil)
}

func collect(v reflect.Value, found []*Citation) []*Citation {
	switch v.Kind() {
	case reflect.Pointer:
		return collect(v.Elem(), found)
	case reflect.Slice:
		for i := range v.Len() {
			found = collect(v.Index(i), found)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[Citation]() && v.CanSet() {
			return append(found, v.Addr().Interface().(*Citation))
		}
		for i := range v.NumField() {
			found = collect(v.Field(i), found)
		}
	default:
	}
	return found
}
