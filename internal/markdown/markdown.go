// Package markdown reads untrusted Markdown: CommonMark with tables. Parse gives goldmark's tree, and a
// Tree's methods give the text of its nodes with escapes and character entities resolved and control
// characters then removed, so "&#27;" cannot bypass the cleaning.
package markdown

import (
	"bufio"
	"html"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	mdhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"

	"conduct/internal/plain"
)

var dialect = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithExtensions(
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignNone))))
})

// Tree is a parsed text.
type Tree struct {
	Root   ast.Node
	source []byte
}

// Parse reads s. A text that would take the parser quadratic time becomes one code block.
func Parse(s string) Tree {
	source := []byte(plain.Text(s))
	if !tooComplex(string(source)) {
		return Tree{dialect().Parser().Parse(text.NewReader(source)), source}
	}
	root := ast.NewDocument()
	block := ast.NewCodeBlock()
	block.Lines().Append(text.NewSegment(0, len(source)))
	root.AppendChild(root, block)
	return Tree{root, source}
}

// tooComplex reports whether s has far more nesting or inline marks than any text that is meant to be read.
func tooComplex(s string) bool {
	const maxNesting, maxMarks = 32, 4000
	marks := 0
	for line := range strings.Lines(s) {
		rest := strings.TrimLeft(line, " \t>-+*0123456789.)")
		opening := line[:len(line)-len(rest)]
		if strings.Count(opening, ">")+len(strings.Fields(opening)) > maxNesting {
			return true
		}
		if strings.TrimSpace(line) == "" {
			marks = 0
		}
		for _, mark := range []string{"[", "*", "_", "<", "`"} {
			marks += strings.Count(rest, mark)
		}
		if marks > maxMarks {
			return true
		}
	}
	return false
}

// HTML renders the tree. Raw HTML is left out, but images and links are not.
func (t Tree) HTML() string {
	var out strings.Builder
	_ = dialect().Renderer().Render(&out, t.source, t.Root) // a Builder does not fail
	return out.String()
}

// Text returns, on one line, the text of a node that contains no markup: text, a code span, raw HTML or an autolink.
// For any other node it returns "".
func (t Tree) Text(n ast.Node) string {
	var s string
	switch n := n.(type) {
	case *ast.Text:
		s = string(n.Value(t.source))
		if !n.IsRaw() {
			s = Resolve(s)
		}
	case *ast.CodeSpan:
		var parts strings.Builder
		for c := n.FirstChild(); c != nil; c = c.NextSibling() {
			parts.WriteString(t.Text(c))
		}
		s = parts.String()
	case *ast.RawHTML:
		s = string(n.Segments.Value(t.source))
	case *ast.AutoLink:
		s = string(n.Label(t.source))
	}
	return strings.ReplaceAll(s, "\n", " ")
}

// Identifier returns a name such as __init__ if Markdown has read it as this emphasis, and otherwise "".
func (t Tree) Identifier(n *ast.Emphasis) string {
	first, startsWithText := n.FirstChild().(*ast.Text)
	last, endsWithText := n.LastChild().(*ast.Text)
	if !startsWithText || !endsWithText || n.Level != 2 {
		return ""
	}
	name := string(t.source[first.Segment.Start-2 : last.Segment.Stop+2])
	if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return ""
	}
	return name
}

// Code returns the language and the lines of a code block or an HTML block.
func (t Tree) Code(n ast.Node) (language, code string) {
	code = string(n.Lines().Value(t.source))
	switch n := n.(type) {
	case *ast.FencedCodeBlock:
		language = string(n.Language(t.source))
	case *ast.HTMLBlock:
		if n.HasClosure() {
			code += string(n.ClosureLine.Value(t.source))
		}
	}
	return language, strings.TrimRight(code, "\n")
}

// Resolve turns backslash escapes and character entities into their characters, and removes control characters.
func Resolve(s string) string {
	if !strings.ContainsAny(s, `\&`) {
		return s
	}
	var escaped strings.Builder
	w := bufio.NewWriterSize(&escaped, len(s))
	mdhtml.DefaultWriter.Write(w, []byte(s))
	_ = w.Flush() // a Builder does not fail
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(plain.Text(html.UnescapeString(escaped.String())))
}
