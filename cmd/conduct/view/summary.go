package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const (
	// spareRows are left for the shell's prompt, and for what a command prints after the summary.
	spareRows = 3
	// minTextRows of the answer are shown, even if the warnings need the whole screen.
	minTextRows = 3
	separator   = " · "
)

// PrintSummary ends a run on a terminal with one screen: the answer, every warning, and the next commands. The run must
// have a summary. Only the answer's text is cut to fit, so the output is longer only if the rest fills the screen.
func PrintSummary(w io.Writer, record *runfolder.Record, next []string) {
	columns, rows := size(w)
	s := summaryScreen{Painter: PainterFor(w), columns: columns, width: min(columns, maxTextWidth)}
	fmt.Fprintln(w, s.draw(record, next, rows-spareRows))
}

type summaryScreen struct {
	Painter
	// Text is wrapped at width. Code and commands are not, so the terminal breaks them at columns.
	columns, width int
}

func (s summaryScreen) draw(record *runfolder.Record, next []string, rows int) string {
	summary := record.End.Summary
	top := []string{"", s.Paint(Bold, plain.Truncate(summary.Title, s.width)), s.rule(summary.Heading)}
	if record.Scripted {
		top = append(top, s.notice(report.Notice{Tone: report.Warning, Text: runfolder.ScriptedLabel}))
	}
	top = append(top, lists.Map(summary.Notices, s.notice)...)

	var bottom []string
	if len(summary.Facts) > 0 {
		bottom = append(bottom, wrap(plain.Line(strings.Join(summary.Facts, separator)), s.width))
	}
	bottom = append(bottom, lists.Map(summary.Warnings, s.notice)...)
	for _, caveat := range record.Caveats() {
		bottom = append(bottom, s.notice(report.Notice{Tone: report.Warning, Text: caveat}))
	}
	bottom = append(bottom, s.outcome(record), s.rule("Next"))
	bottom = append(bottom, lists.Map(next, s.command)...)

	// One row says what is not shown.
	text, cut := s.cutText(summary.Text, max(rows-s.rows(top...)-s.rows(bottom...)-1, minTextRows))
	return strings.Join(slices.Concat(top, text, s.notShown(cut, summary.Others), bottom), "\n")
}

// rows counts the rows of the terminal that the texts take.
func (s summaryScreen) rows(texts ...string) (count int) {
	for _, text := range texts {
		count += 1 + strings.Count(ansi.Hardwrap(text, s.columns, true), "\n")
	}
	return count
}

// cutText lays out Markdown, and returns the lines that fit in the rows, and the number of rows that do not.
func (s summaryScreen) cutText(source string, rows int) (lines []string, cut int) {
	if source == "" {
		return nil, 0
	}
	lines = strings.Split(strings.TrimSuffix(layOut(plain.Text(source), s.width, s.Painter), "\n"), "\n")
	if s.rows(lines...) > rows {
		lines = lists.Filter(lines, func(line string) bool { return line != "" })
	}
	for i, line := range lines {
		if s.rows(line) <= rows {
			rows -= s.rows(line)
			continue
		}
		cut = s.rows(lines[i:]...) - rows
		if rows == 0 {
			return lines[:i], cut
		}
		// This is a long line of code. A wide letter can leave the last column of a row empty.
		return append(lines[:i], ansi.Truncate(line, rows*(s.columns-1), "…")), cut
	}
	return lines, 0
}

// notShown returns the row that says what was left out, if anything was. It names as many sections as fit.
func (s summaryScreen) notShown(cut int, sections []string) []string {
	if cut == 0 && len(sections) == 0 {
		return nil
	}
	for named := len(sections); ; named-- {
		var parts []string
		if cut > 0 {
			parts = append(parts, plain.Count(cut, "more line"))
		}
		parts = append(parts, sections[:named]...)
		if rest := len(sections) - named; rest > 0 {
			parts = append(parts, plain.Count(rest, "more section"))
		}
		line := plain.Line("Not shown: " + strings.Join(parts, separator))
		if ansi.StringWidth(line) <= s.width || named == 0 {
			return []string{s.Paint(Faint, plain.Truncate(line, s.width))}
		}
	}
}

func (s summaryScreen) rule(heading string) string {
	heading = plain.Truncate(heading, s.width-2)
	return s.Paint(Cyan, s.Paint(Bold, heading)) + " " + s.Paint(Faint, strings.Repeat("─", max(s.width-ansi.StringWidth(heading)-1, 0)))
}

func (s summaryScreen) notice(n report.Notice) string {
	bar := s.Paint(map[report.Tone]Style{report.Good: Green, report.Warning: Yellow, report.Bad: Red}[n.Tone], "▌") + " "
	return hang(wrap(s.Paint(Bold, plain.Line(n.Text)), max(s.width-2, 16)), bar, bar)
}

// outcome is near the end, so that it stays on the screen if the warnings push the start off.
func (s summaryScreen) outcome(record *runfolder.Record) string {
	result := record.Result()
	style := Red
	if record.End.Favourable {
		style = Green
	}
	spend := record.Spend()
	spend.Seconds = record.Waited().Seconds()
	parts := []string{plain.Count(record.CallsStarted(), "call"), spend.Time()}
	if spend.CostUSD != nil {
		parts = append(parts, spend.Cost())
	}
	parts = append(parts, "confinement "+string(result.Confinement))
	if record.LocalOnly {
		parts = append(parts, "local-only")
	}
	details := separator + plain.Line(strings.Join(parts, separator))
	return wrap(s.Paint(style, plain.Line(result.Outcome))+s.Paint(Faint, details), s.width)
}

// command puts a line's comment on a row of its own, because zsh would pass a pasted comment on as arguments. The row is
// below the command, where it cannot be taken for the heading of the commands that follow.
func (s summaryScreen) command(line string) string {
	line = plain.Text(line) // A line break stays, because it is part of a quoted argument such as a repro.
	if at := strings.LastIndex(line, "  # "); at >= 0 && !strings.Contains(line[at:], "'") {
		remark := plain.Truncate(line[at+len("  # "):], s.width-len("    ()"))
		return "  " + s.Paint(Cyan, line[:at]) + "\n    " + s.Paint(Faint, "("+remark+")")
	}
	return "  " + s.Paint(Cyan, line)
}
