package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Markdown renders d as CommonMark with tables. It is safe to post as a comment on a code host such as GitHub: no
// string of d can open front matter or a section, leave a fence open, load an image, add HTML or mention a person.
func Markdown(d Document) []byte {
	var parts []string
	if len(d.Front) > 0 {
		parts = append(parts, frontMatter(d.Front))
	}
	if d.Title != "" {
		parts = append(parts, "# "+escapePhraseCell(d.Title))
	}
	for _, b := range nonEmpty(d.Blocks) {
		if s := markdownOf(b); s != "" {
			parts = append(parts, s)
		}
	}
	return []byte(strings.Join(parts, "\n\n") + "\n")
}

func markdownOf(b Block) string {
	switch b := b.(type) {
	case Heading:
		return "## " + escapeCell(string(b))
	case Subheading:
		return "### " + escapePhraseCell(string(b))
	case Prose:
		return safeProse(string(b))
	case List:
		return bullets(b, safeProse)
	case Notice:
		return "> **" + escapeLine(b.Text) + "**"
	case Code:
		return fenced(b.Language, b.Text)
	case Table:
		return b.markdown(escapeCell)
	case Grid:
		return b.table().markdown(escapePhraseCell)
	case Citations:
		return bullets(b, Citation.markdown)
	case Facts:
		return bullets(b, func(f Field) string { return escapeLine(f.Name + ": " + f.text()) })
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

// yamlValue returns v as YAML on one line. A code host renders the front matter of a comment as Markdown. So anything
// but a simple word is written as JSON, which is also YAML, with escapes for the characters that have a meaning there.
func yamlValue(v any) string {
	if s, ok := v.(string); ok {
		v = plain.Text(s)
	}
	data, err := yaml.Marshal(v)
	word := strings.TrimSuffix(string(data), "\n")
	needsEscaping := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_-+.:/"`, r)
	}
	if err == nil && !strings.ContainsFunc(word, needsEscaping) {
		return word
	}
	data, err = json.Marshal(v)
	if err != nil {
		return "null"
	}
	return strings.NewReplacer("@", `\u0040`, "(", `\u0028`, "`", `\u0060`).Replace(plain.Text(string(data)))
}

func (c Citation) markdown() string {
	var w inline
	w.code(c.location())
	if c.Check != "" {
		w.text(" (" + plain.Line(c.Check) + ")")
	}
	if c.Note != "" {
		w.phrase(": " + c.Note)
	}
	if c.Command != "" {
		return w.String() + "\n" + fenced("", fmt.Sprintf("$ %s\n[%s]\n%s", c.Command, c.Outcome, c.Quote))
	}
	if quote := fenced("", c.Quote); quote != "" {
		return w.String() + "\n" + quote
	}
	return w.String()
}

func (t Table) markdown(escape func(string) string) string {
	var rows [][]string
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		rows = append(rows, lists.Map(row, escape))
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
	language = strings.ToLower(language)
	switch language {
	case "mermaid", "geojson", "topojson", "stl", "math", "plantuml", "suggestion":
		language = "" // a code host would draw these or act on them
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
