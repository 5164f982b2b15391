// Package report renders what a run found. A protocol describes its verdict, or one answer, as a Document,
// and the renderers turn that into Markdown and HTML. Every string in a Document is treated as untrusted,
// so a protocol never needs to escape anything.
package report

import (
	"fmt"
	"time"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Document is a title and a sequence of blocks. The answer should come first.
type Document struct {
	Title string
	// Byline says when and where the run took place, for a reader who is sent the page. Markdown leaves it out.
	Byline string
	// Front is the YAML front matter of the Markdown form, in order.
	Front  []Field
	Blocks []Block
}

// Field is a named value.
type Field struct {
	Name  string
	Value any
}

func (f Field) text() string {
	switch v := f.Value.(type) {
	case nil:
		return ""
	case time.Time:
		return v.UTC().Format("2 Jan 2006 15:04 MST")
	}
	return plain.Line(fmt.Sprint(f.Value))
}

// Add appends blocks.
func (d *Document) Add(blocks ...Block) { d.Blocks = append(d.Blocks, blocks...) }

// Section appends a heading and its blocks, or nothing if every block is empty.
func (d *Document) Section(heading string, blocks ...Block) {
	if len(nonEmpty(blocks)) > 0 {
		d.Add(Heading(heading))
		d.Add(blocks...)
	}
}

func nonEmpty(blocks []Block) []Block {
	return lists.Filter(blocks, func(b Block) bool { return b != nil && !b.empty() })
}

// Block is one of the types below. An empty block is not rendered.
type Block interface{ empty() bool }

// Heading opens a section.
type Heading string

// Subheading opens a part of a section.
type Subheading string

// Prose is Markdown. Its emphasis, lists and code are kept. HTML, images and anything that would affect the text
// outside the block are shown as text.
type Prose string

// List is a bulleted list. Each item is rendered as Prose.
type List []string

// Facts is a few short named values, such as the winner, the confidence and the cost.
type Facts []Field

// Collapsed is a hidden part that a reader of the page can open. Markdown leaves it out. It must not contain a
// Heading.
type Collapsed struct {
	Summary string
	Blocks  []Block
}

// Caption says how to read the chart above it. Markdown leaves it out.
type Caption string

// Tone colours a Notice or a Cell.
type Tone string

// The tones.
const (
	Neutral Tone = ""
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Notice is a line of plain text that the reader must not miss.
type Notice struct {
	Tone Tone   `json:"tone"`
	Text string `json:"text"`
}

// Code is text shown exactly as it is: a command, its output, a diff.
type Code struct {
	Language string
	Text     string
}

// Table is plain text in rows.
type Table struct {
	Header []string
	Rows   [][]string
}

// Citations is a list of places in the code.
type Citations []Citation

// Citation is a checked place in the code, with the lines around it.
type Citation struct {
	File  string
	Line  int
	Quote string
	Note  string
	// Check is verified, moved, unfound or outside.
	Check string
	// Excerpt is the code around the quote, and starts at line ExcerptLine. It is empty if unfound.
	Excerpt     string
	ExcerptLine int
	// Command is the line whose output is cited, if it is not a file. Outcome says how it ended.
	Command, Outcome string
}

// EachCitation calls change for every citation among the blocks, at any depth.
func EachCitation(blocks []Block, change func(*Citation)) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Collapsed:
			EachCitation(b.Blocks, change)
		case Citations:
			for i := range b {
				change(&b[i])
			}
		}
	}
}

func (c Citation) location() string {
	if c.Line < 1 || c.Command != "" {
		return plain.Line(c.File)
	}
	return fmt.Sprintf("%s:%d", plain.Line(c.File), c.Line)
}

// Grid shows the state of each row over the columns, such as a solver's position in each round.
// Markdown gives it as a table.
type Grid struct {
	Corner  string
	Columns []string
	Rows    []GridRow
}

// GridRow is one row of a Grid, with a cell for each column.
type GridRow struct {
	Name  string
	Cells []Cell
	// Note says in a few words what Name stands for. Markdown leaves it out.
	Note string
}

// Cell is one state in a Grid. Its Text may contain `code`. Cells with the same Group, counted from 1, share a colour.
// Tone applies only if Group is 0.
type Cell struct {
	Text  string
	Group int
	Tone  Tone
}

// Bars compares values from 0 to Max. It is a chart, so Markdown leaves it out.
type Bars struct {
	Max  float64
	Bars []Bar
}

// Bar is one value of Bars.
type Bar struct {
	Name  string
	Value float64
	Tone  Tone
}

// Timeline shows when each call ran. It is a chart, so Markdown leaves it out.
type Timeline []Span

// Span is one call in a Timeline.
type Span struct {
	Lane       string
	Text       string
	Start, End time.Time
	Tone       Tone
	// Kind gives spans without a Tone their colour, and is named in the legend.
	Kind string
}

func (b Heading) empty() bool    { return b == "" }
func (b Subheading) empty() bool { return b == "" }
func (b Prose) empty() bool      { return b == "" }
func (b List) empty() bool       { return len(b) == 0 }
func (b Facts) empty() bool      { return len(b) == 0 }
func (b Collapsed) empty() bool  { return len(nonEmpty(b.Blocks)) == 0 }
func (b Caption) empty() bool    { return b == "" }
func (b Notice) empty() bool     { return b.Text == "" }
func (b Code) empty() bool       { return b.Text == "" }
func (b Table) empty() bool      { return len(b.Rows) == 0 }
func (b Citations) empty() bool  { return len(b) == 0 }
func (b Grid) empty() bool       { return len(b.Rows) == 0 }
func (b Bars) empty() bool       { return len(b.Bars) == 0 }
func (b Timeline) empty() bool   { return len(b) == 0 }
