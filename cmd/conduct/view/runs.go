package view

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"conduct/conductor/history"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// PrintRuns prints one line for each run. On a narrow terminal the figures are dropped first, and then the titles are cut.
func PrintRuns(w io.Writer, runs []history.Line, withProject bool) {
	const project, calls, took, cost = 3, 4, 5, 6
	const minTitleWidth = 30
	p := PainterFor(w)
	rows := [][]string{{"RUN", "PROTOCOL", "RESULT", "PROJECT", "CALLS", "TIME", "COST", "ABOUT"}}
	for c, name := range rows[0] {
		rows[0][c] = p.Paint(Faint, name)
	}
	for _, run := range runs {
		rows = append(rows, p.runRow(run))
	}
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for c := range widths {
			widths[c] = max(widths[c], ansi.StringWidth(row[c])+gutter)
		}
	}
	if !withProject {
		widths[project] = 0
	}
	columns, _ := size(w)
	for _, c := range []int{calls, took, cost} {
		if IsTerminal(w) && total(widths)+minTitleWidth > columns {
			widths[c] = 0
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line string
		for c, width := range widths {
			if width > 0 {
				line += pad(row[c], width)
			}
		}
		line = strings.TrimRight(line+row[len(widths)], " ")
		if IsTerminal(w) {
			line = ansi.Truncate(line, columns, "…")
		}
		out.WriteString(line + "\n")
	}
	fmt.Fprint(w, out.String())
}

func total(widths []int) (sum int) {
	for _, width := range widths {
		sum += width
	}
	return sum
}

func (p Painter) runRow(run history.Line) []string {
	if run.Restricted {
		return []string{plain.Line(run.ID), "", p.Paint(Faint, "restricted"), "", "", "", "", ""}
	}
	statusStyles := map[runfolder.Status]Style{
		runfolder.Done: Red, runfolder.Running: Cyan, runfolder.Paused: Yellow, runfolder.Cancelled: Faint, history.Unreadable: Red,
	}
	style := statusStyles[run.Status]
	if run.Favourable {
		style = Green
	}
	about := plain.Line(run.Title)
	if run.Mark != "" {
		about = p.Paint(Faint, "["+plain.Line(run.Mark)+"] ") + about
	}
	if run.Scripted {
		about = p.Paint(Yellow, "[scripted] ") + about
	}
	return []string{
		plain.Line(run.ID), plain.Line(run.Protocol), p.Paint(style, plain.Line(run.Result())), plain.Truncate(filepath.Base(run.Project), 20),
		fmt.Sprint(run.CallsStarted), runfolder.Spend{Seconds: run.Seconds}.Time(), runfolder.Spend{CostUSD: run.CostUSD}.Cost(), about,
	}
}
