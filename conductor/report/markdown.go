package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"conduct/internal/plain"
)

// Markdown renders d as CommonMark with tables. It is safe to post as a comment on a forge: no string of d
// can open front matter or a section, leave a fence open, load an image, add HTML or mention a person.
func Markdown(d Document) []byte {
	var parts []string
	if len(d.Front) > 0 {
		parts = append(parts, frontMatter(d.Front))
	}
	if d.Title != "" {
		parts = append(parts, "# "+phraseCell(d.Title))
	}
	for _, b := range shown(d.Blocks) {
		if s := markdownOf(b); s != "" {
			parts = append(parts, s)
		}
	}
	return []byte(strings.Join(parts, "\n\n") + "\n")
}

func markdownOf(b Block) string {
	switch b := b.(type) {
	case Heading:
		return "## " + cell(string(b))
	case Subheading:
		return "### " + phraseCell(string(b))
	case Prose:
		return safeProse(string(b))
	case List:
		return bullets(b, safeProse)
	case Notice:
		return "> **" + literal(b.Text) + "**"
	case Code:
		return fenced(b.Language, b.Text)
	case Table:
		return b.markdown(cell)
	case Grid:
		return b.table().markdown(phraseCell)
	case Citations:
		return bullets(b, Citation.markdown)
	case Facts:
		return bullets(b, func(f Field) string { return literal(f.Name + ": " + f.text()) })
	}
	return ""
}

func frontMatter(fields []Field) string {
	var out strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&out, "%s: %s\n", yamlValue(f.Name), yamlValue(f.Value))
	}
	return "---\n" + out.String() + "---"
}

// yamlValue is v on one line. A forge shows front matter in a comment as Markdown, so anything but a simple
// word is JSON, which is YAML too, with the characters that a forge acts on written as escapes.
func yamlValue(v any) string {
	if s, ok := v.(string); ok {
		v = plain.Text(s)
	}
	data, err := yaml.Marshal(v)
	word := strings.TrimSuffix(string(data), "\n")
	if err == nil && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_-+.:/"`, r)
	}) {
		return word
	}
	if data, err = json.Marshal(v); err != nil {
		return "null"
	}
	return strings.NewReplacer("@", `\u0040`, "(", `\u0028`, "`", `\u0060`).Replace(plain.Text(string(data)))
}

func (c Citation) markdown() string {
	var w inline
	w.code(c.place())
	if c.Check != "" {
		w.text(" (" + plain.Line(c.Check) + ")")
	}
	if c.Note != "" {
		w.phrase(": " + c.Note)
	}
	if quote := fenced("", c.Quote); quote != "" {
		return w.String() + "\n" + quote
	}
	return w.String()
}

func (t Table) markdown(escape func(string) string) string {
	var rows [][]string
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		cells := make([]string, len(row))
		for i, text := range row {
			cells[i] = escape(text)
		}
		rows = append(rows, cells)
	}
	return pipeTable(rows)
}

func (g Grid) table() Table {
	t := Table{Header: append([]string{g.Corner}, g.Columns...)}
	for _, row := range g.Rows {
		texts := []string{row.Name}
		for _, c := range row.Cells {
			texts = append(texts, c.Text)
		}
		t.Rows = append(t.Rows, texts)
	}
	return t
}

// pipeTable lays out cells that are already escaped. The first row is the header.
func pipeTable(rows [][]string) string {
	columns := 1
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	var lines []string
	for i, row := range rows {
		row = append(row, make([]string, columns-len(row))...)
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
		if i == 0 {
			lines = append(lines, "|"+strings.Repeat(" --- |", columns))
		}
	}
	return strings.Join(lines, "\n")
}

func fenced(language, code string) string {
	code = strings.Trim(plain.Text(code), "\n")
	if strings.TrimSpace(code) == "" {
		return ""
	}
	switch language = strings.ToLower(language); language {
	case "mermaid", "geojson", "topojson", "stl", "math", "plantuml", "suggestion":
		language = "" // a forge draws or acts on these
	}
	if strings.Trim(language, "abcdefghijklmnopqrstuvwxyz0123456789+#-") != "" {
		language = ""
	}
	fence := backticks(code, 3)
	return fence + language + "\n" + code + "\n" + fence
}

func bullets[T any](items []T, render func(T) string) string {
	var lines []string
	for _, it := range items {
		if s := render(it); s != "" {
			lines = append(lines, item("- ", s))
		}
	}
	return strings.Join(lines, "\n")
}

func item(marker, body string) string {
	return indent(body, marker, strings.Repeat(" ", len(marker)))
}

func indent(s, first, rest string) string {
	var out strings.Builder
	prefix := first
	for line := range strings.Lines(s) {
		if line == "\n" {
			prefix = strings.TrimRight(prefix, " ")
		}
		out.WriteString(prefix + line)
		prefix = rest
	}
	return out.String()
}
