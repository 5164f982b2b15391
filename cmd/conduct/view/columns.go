package view

import (
	"fmt"
	"io"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

const gutter = 2

// wrap breaks styled text into lines that each carry their own styles.
func wrap(s string, width int) string {
	// Hyphens are hidden from lipgloss, which would otherwise break a line inside a flag, a seat's name or a run id.
	const hyphen, hidden = "-", "\u2011"
	if strings.Contains(s, hidden) {
		return lipgloss.Wrap(s, width, "")
	}
	return strings.ReplaceAll(lipgloss.Wrap(strings.ReplaceAll(s, hyphen, hidden), width, ""), hidden, hyphen)
}

// PrintLine prints text that the caller has cleaned and painted. On a terminal it is wrapped between words.
func PrintLine(w io.Writer, text string) { fmt.Fprintln(w, wrapFor(w, text, 0)) }

// PrintPairs is PrintLine for names and values, in two columns.
func PrintPairs(w io.Writer, pairs [][2]string) {
	margin := 0
	for _, pair := range pairs {
		margin = max(margin, gutter+ansi.StringWidth(pair[0])+gutter)
	}
	for _, pair := range pairs {
		fmt.Fprintln(w, hang(wrapFor(w, pair[1], margin), pad(pad("", gutter)+pair[0], margin), pad("", margin)))
	}
}

func wrapFor(w io.Writer, text string, margin int) string {
	if columns, _ := size(w); IsTerminal(w) {
		return wrap(text, max(columns-margin, 16))
	}
	return text
}

// hang puts first before the first line of s and rest before the others.
func hang(s, first, rest string) string {
	return first + strings.ReplaceAll(s, "\n", "\n"+rest)
}

func pad(s string, width int) string {
	return s + strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}

// columns lays out a table whose first row is its header. Where the columns cannot fit without breaking
// words, each row becomes a record.
func (p Painter) columns(rows [][]string, width int) string {
	widths, ok := fit(rows, width)
	if !ok {
		return p.records(rows, width)
	}
	var lines []string
	for i, row := range rows {
		if i == 0 && strings.Join(row, "") == "" {
			continue
		}
		cells := make([][]string, len(row))
		height := 0
		for c, text := range row {
			if i == 0 {
				text = p.Paint(Faint, text)
			}
			cells[c] = strings.Split(wrap(text, widths[c]), "\n")
			height = max(height, len(cells[c]))
		}
		for y := range height {
			var line strings.Builder
			for c, cell := range cells {
				cell = append(cell, make([]string, height)...)
				line.WriteString(pad(cell[y], widths[c]+gutter))
			}
			lines = append(lines, strings.TrimRight(line.String(), " "))
		}
	}
	return strings.Join(lines, "\n")
}

// fit narrows the widest columns until the table fits. It reports false if that would break a word.
func fit(rows [][]string, width int) (widths []int, ok bool) {
	const minWrappedWidth = 18
	widths = make([]int, len(rows[0]))
	minWidths := make([]int, len(widths))
	for i, row := range rows {
		for c, text := range row {
			widths[c] = min(max(widths[c], ansi.StringWidth(text)), width)
			if i > 0 {
				minWidths[c] = max(minWidths[c], min(ansi.StringWidth(text), minWrappedWidth))
			}
			for word := range strings.FieldsSeq(ansi.Strip(text)) {
				minWidths[c] = max(minWidths[c], ansi.StringWidth(word))
			}
		}
	}
	excess := gutter*(len(widths)-1) - width
	for _, w := range widths {
		excess += w
	}
	for ; excess > 0; excess-- {
		widest := -1
		for c, w := range widths {
			if w > minWidths[c] && (widest < 0 || w > widths[widest]) {
				widest = c
			}
		}
		if widest < 0 {
			return nil, false
		}
		widths[widest]--
	}
	return widths, true
}

// records lays out each row as a title, followed by a line for each other cell.
func (p Painter) records(rows [][]string, width int) string {
	header := rows[0]
	labelWidth := 0
	for _, name := range header[1:] {
		labelWidth = min(max(labelWidth, ansi.StringWidth(name)+gutter), width/2)
	}
	var lines []string
	for _, row := range rows[1:] {
		lines = append(lines, wrap(p.Paint(Bold, row[0]), width))
		for c, text := range row[1:] {
			if text != "" {
				name := p.Paint(Faint, ansi.Truncate(header[c+1], labelWidth-1, "…"))
				lines = append(lines, hang(wrap(text, width-labelWidth-2), "  "+pad(name, labelWidth), pad("", labelWidth+2)))
			}
		}
	}
	return strings.Join(lines, "\n")
}
