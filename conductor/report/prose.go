package report

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"

	"conduct/internal/markdown"
)

// safeProse parses untrusted Markdown and writes it again from its syntax tree. The result contains only paragraphs,
// emphasis, code, lists, quotes, tables and links whose address is visible.
func safeProse(s string) string {
	p := prose{markdown.Parse(s)}
	return p.blocks(p.Root, "\n\n")
}

type prose struct{ markdown.Tree }

func (p prose) blocks(parent ast.Node, separator string) string {
	var parts []string
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if s := p.block(n); s != "" {
			parts = append(parts, s)
		}
	}
	return strings.Join(parts, separator)
}

func (p prose) block(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return p.line(n, &inline{})
	case *ast.Heading:
		if s := p.line(n, &inline{}); s != "" {
			return "**" + s + "**"
		}
	case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
		return fenced(p.Code(n))
	case *ast.Blockquote:
		return indent(p.blocks(n, "\n\n"), "> ", "> ")
	case *ast.List:
		return p.list(n)
	case *table.Table:
		return p.table(n)
	}
	return ""
}

func (p prose) list(list *ast.List) string {
	var items []string
	for n := list.FirstChild(); n != nil; n = n.NextSibling() {
		marker := "- "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", min(list.Start, 1e6)+len(items))
		}
		if s := p.blocks(n, blockSeparator(n)); s != "" {
			items = append(items, item(marker, s))
		}
	}
	return strings.Join(items, "\n")
}

// blockSeparator returns the text to put between the blocks of a list item. A line and its sub-list get no blank line
// between them, if Markdown allows that list to follow directly.
func blockSeparator(item ast.Node) string {
	sub, ok := item.LastChild().(*ast.List)
	if ok && item.ChildCount() == 2 && item.FirstChild().Kind() == ast.KindTextBlock && (!sub.IsOrdered() || sub.Start == 1) {
		return "\n"
	}
	return "\n\n"
}

func (p prose) table(t *table.Table) string {
	var rows [][]string
	for row := t.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for c := row.FirstChild(); c != nil; c = c.NextSibling() {
			cells = append(cells, p.line(c, &inline{inCell: true}))
		}
		rows = append(rows, cells)
	}
	return pipeTable(rows)
}

func (p prose) line(n ast.Node, w *inline) string {
	p.inlines(n, w)
	return w.String()
}

func (p prose) inlines(parent ast.Node, w *inline) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			w.text(p.Text(n))
			if n.SoftLineBreak() || n.HardLineBreak() {
				w.markup("\n")
			}
		case *ast.CodeSpan:
			w.code(p.Text(n))
		case *ast.Emphasis:
			if name := p.Identifier(n); name != "" {
				w.text(name)
				continue
			}
			w.markup(strings.Repeat("*", n.Level))
			p.inlines(n, w)
			w.markup(strings.Repeat("*", n.Level))
		case *ast.Link:
			p.inlines(n, w)
			w.text(" (" + markdown.Resolve(string(n.Destination)) + ")")
		case *ast.Image:
			w.text("image: ")
			p.inlines(n, w)
			w.text(" ")
			w.code(markdown.Resolve(string(n.Destination)))
		default:
			w.text(p.Text(n))
		}
	}
}
