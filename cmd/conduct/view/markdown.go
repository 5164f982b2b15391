package view

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"

	"conduct/internal/markdown"
	"conduct/internal/plain"
)

// maxTextWidth is the longest line that is still easy to read.
const maxTextWidth = 100

// Print shows Markdown. A terminal gets it laid out, without its front matter. Anything else gets the
// Markdown itself, without control characters.
func Print(w io.Writer, source []byte) {
	text := plain.Text(string(source))
	if IsTerminal(w) {
		columns, _ := size(w)
		text = layOut(text, min(columns, maxTextWidth), PainterFor(w))
	}
	fmt.Fprint(w, text)
}

func layOut(source string, width int, painter Painter) string {
	if strings.HasPrefix(source, "---\n") {
		if _, body, ok := strings.Cut(source[3:], "\n---\n"); ok {
			source = body
		}
	}
	l := layout{markdown.Parse(source), painter}
	return l.blocks(l.Root, width, "\n\n") + "\n"
}

type layout struct {
	markdown.Tree
	Painter
}

func (l layout) blocks(parent ast.Node, width int, gap string) string {
	var parts []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if s := l.block(n, max(width, 16)); s != "" {
			parts = append(parts, s)
		}
	}
	return strings.Join(parts, gap)
}

func (l layout) block(n ast.Node, width int) string {
	switch n := n.(type) {
	case *ast.Heading:
		return l.heading(n, width)
	case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
		return l.code(l.Code(n))
	case *ast.Blockquote:
		bar := l.Paint(Yellow, "▌") + " "
		return hang(l.blocks(n, width-2, "\n\n"), bar, bar)
	case *ast.List:
		return l.list(n, width)
	case *table.Table:
		return l.table(n, width)
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(l.inlines(n), width)
	}
	return ""
}

// heading draws a rule for the title and for each section, so that bold text in a paragraph cannot imitate one.
func (l layout) heading(n *ast.Heading, width int) string {
	text := l.Paint(Bold, l.inlines(n))
	switch n.Level {
	case 1:
		return wrap(text, width) + "\n" + l.Paint(Faint, strings.Repeat("━", width))
	case 2:
		if rest := width - ansi.StringWidth(text) - 1; rest > 0 {
			return l.Paint(Cyan, text) + " " + l.Paint(Faint, strings.Repeat("─", rest))
		}
	}
	return wrap(l.Paint(Cyan, text), width)
}

// code is never wrapped and has no border, so a command can be copied unchanged.
func (l layout) code(language, code string) string {
	lines := strings.Split(strings.ReplaceAll(code, "\t", "    "), "\n")
	for i, line := range lines {
		style := Cyan
		if language == "diff" && line != "" {
			style = map[byte]Style{'+': Green, '-': Red, '@': Faint}[line[0]]
		}
		lines[i] = "  " + l.Paint(style, line)
	}
	return strings.Join(lines, "\n")
}

func (l layout) list(list *ast.List, width int) string {
	var items []string
	for n := list.FirstChild(); n != nil; n = n.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", list.Start+len(items))
		}
		margin := ansi.StringWidth(marker)
		items = append(items, hang(l.blocks(n, width-margin, "\n"), l.Paint(Faint, marker), strings.Repeat(" ", margin)))
	}
	return strings.Join(items, "\n")
}

func (l layout) table(t *table.Table, width int) string {
	var rows [][]string
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for c := row.FirstChild(); c != nil; c = c.NextSibling() {
			cells = append(cells, l.inlines(c))
		}
		rows = append(rows, cells)
	}
	return l.columns(rows, width)
}

func (l layout) inlines(parent ast.Node) string {
	var out strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			out.WriteString(l.Text(n))
			if n.SoftLineBreak() || n.HardLineBreak() {
				out.WriteByte(' ')
			}
		case *ast.CodeSpan:
			out.WriteString(l.Paint(Cyan, l.Text(n)))
		case *ast.Emphasis:
			out.WriteString(l.Paint([]Style{Italic, Bold}[n.Level-1], l.inlines(n)))
		case *ast.Link:
			out.WriteString(l.inlines(n) + " (" + markdown.Resolve(string(n.Destination)) + ")")
		case *ast.Image:
			out.WriteString(l.inlines(n))
		default:
			out.WriteString(l.Text(n))
		}
	}
	return strings.ReplaceAll(out.String(), "\t", " ")
}
