package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"reflect"
	"strings"
	"sync"

	"conduct/internal/markdown"
	"conduct/internal/plain"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"kind":     func(b Block) string { return reflect.Indirect(reflect.ValueOf(b)).Type().Name() },
		"text":     func(v any) string { return plain.Text(fmt.Sprint(v)) },
		"words":    strings.Fields,
		"phrase":   phraseHTML,
		"shown":    nonEmpty,
		"field":    Field.text,
		"prose":    proseHTML,
		"place":    Citation.location,
		"excerpt":  excerptLines,
		"listing":  codeLines,
		"wide":     isWide,
		"colour":   cellColour,
		"bars":     drawBars,
		"timeline": drawTimeline,
		"plot":     drawPlot,
	}).Parse(pageSource))
})

type page struct {
	Title, Byline string
	Style         template.CSS
	Front         []Field
	Opening       []Block
	Sections      []section
}

type section struct {
	Heading Heading
	Blocks  []Block
}

// HTML renders d as one page that needs no other file. The page has no script, and its content security
// policy forbids scripts and every kind of request.
func HTML(d Document) []byte {
	var out bytes.Buffer
	if err := pageTemplate().Execute(&out, splitSections(d)); err != nil {
		panic(err) // no Document can cause this, only a mistake in page.html
	}
	return out.Bytes()
}

func splitSections(d Document) page {
	p := page{Title: plain.Line(d.Title), Byline: plain.Line(d.Byline), Style: template.CSS(pageStyle), Front: d.Front}
	for _, b := range nonEmpty(d.Blocks) {
		if heading, ok := b.(Heading); ok {
			p.Sections = append(p.Sections, section{Heading: heading})
		} else if last := len(p.Sections) - 1; last >= 0 {
			p.Sections[last].Blocks = append(p.Sections[last].Blocks, b)
		} else {
			p.Opening = append(p.Opening, b)
		}
	}
	return p
}

func proseHTML(s any) template.HTML {
	return template.HTML(markdown.Parse(safeProse(fmt.Sprint(s))).HTML()) // safeProse has removed all HTML and images
}

func phraseHTML(v any) template.HTML {
	var out strings.Builder
	for i, part := range phraseParts(plain.Line(fmt.Sprint(v))) {
		part = template.HTMLEscapeString(part)
		if i%2 == 1 {
			part = "<code>" + part + "</code>"
		}
		out.WriteString(part)
	}
	return template.HTML(out.String())
}

// isWide reports whether a table has many columns or long rows. A narrow screen shows such a table as one card for
// each row.
func isWide(t Table) bool {
	for _, row := range t.Rows {
		if len(row) > 2 && len(strings.Join(row, "")) > 48 {
			return true
		}
	}
	return len(t.Header) > 5
}

// codeLine is a line of a listing. Class is "cited", or in a diff "added", "removed" or "hunk".
type codeLine struct {
	Number      int
	Text, Class string
}

func codeLines(c Code) []codeLine {
	var lines []codeLine
	inHeader := strings.HasPrefix(c.Text, "--- ")
	for text := range strings.SplitSeq(strings.Trim(plain.Text(c.Text), "\n"), "\n") {
		line := codeLine{Text: text}
		switch {
		case c.Language != "diff" || text == "":
		case text[0] == '@':
			line.Class, inHeader = "hunk", false
		case inHeader || strings.HasPrefix(text, "diff "):
			line.Class, inHeader = "hunk", true
		default:
			line.Class = map[byte]string{'+': "added", '-': "removed"}[text[0]]
		}
		lines = append(lines, line)
	}
	return lines
}

func excerptLines(c Citation) []codeLine {
	last := c.Line + strings.Count(strings.TrimSpace(c.Quote), "\n")
	var lines []codeLine
	for i, text := range strings.Split(strings.TrimRight(plain.Text(c.Excerpt), "\n"), "\n") {
		line := codeLine{Number: c.ExcerptLine + i, Text: text}
		if line.Number >= c.Line && line.Number <= last {
			line.Class = "cited"
		}
		lines = append(lines, line)
	}
	return lines
}
