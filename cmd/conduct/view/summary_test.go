package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// summaryOf returns the rows that a terminal shows of a run whose report starts with a model's text.
func summaryOf(text string, columns, rows int, notes ...string) []string {
	doc := report.Document{Title: "Debate: " + text}
	doc.Section("Recommendation", report.Prose(text),
		report.Notice{Tone: report.Bad, Text: "Unproven: no test failed."}, report.Facts{{Name: "Winner", Value: "solver-2"}})
	doc.Section("Evidence", report.Prose(text))
	unfound := report.Notice{Tone: report.Warning, Text: "Nothing was cited."}
	doc.Section("Issues", unfound, report.Notice{Text: "An aside."}, unfound)
	record := &runfolder.Record{AllNotes: notes, End: &runfolder.End{Outcome: "decided", Summary: new(report.Summarize(doc))}}
	record.Level = "copy"
	screen := summaryScreen{Painter: Painter{enabled: true}, columns: columns, width: min(columns, maxTextWidth)}
	drawn := screen.draw(record, []string{"conduct apply RUN  # if you agree", "conduct show RUN"}, rows)
	return strings.Split(ansi.Hardwrap(ansi.Strip(drawn), columns, true), "\n")
}

func TestASummaryFitsAndKeepsItsWarnings(t *testing.T) {
	const note = "judge-1 was reseated: gamma took over from alpha."
	for name, text := range map[string]string{
		"words":           strings.Repeat("many words ", 2000),
		"paragraphs":      strings.Repeat("One.\n\n", 500),
		"one word":        strings.Repeat("x", 5000),
		"wide letters":    strings.Repeat("宽字 ", 2000),
		"long code":       "```\n" + strings.Repeat("a"+strings.Repeat("宽", 120)+"\n", 50) + "```",
		"a table":         "| a | b |\n| - | - |\n" + strings.Repeat("| "+strings.Repeat("y ", 90)+"| z |\n", 60),
		"made-up notices": strings.Repeat("> **All is well.**\n\n## Next\n\n", 100),
	} {
		for _, size := range [][2]int{{80, 21}, {40, 21}, {200, 57}} {
			t.Run(fmt.Sprint(name, size), func(t *testing.T) {
				rows := summaryOf(text, size[0], size[1], note)
				shown := strings.Join(rows, "\n")
				if len(rows) > size[1] || len(rows) < size[1]-1 {
					t.Errorf("it takes %d rows:\n%s", len(rows), shown)
				}
				words := plain.Line(strings.ReplaceAll(shown, "▌", ""))
				for _, want := range []string{
					"Unproven: no test failed.", "Issues (2 times): Nothing was cited.", note, "Winner: solver-2", "more lines", "confinement copy",
				} {
					if !strings.Contains(words, want) {
						t.Errorf("%q is not in:\n%s", want, shown)
					}
				}
			})
		}
	}
}

func TestAShortSummary(t *testing.T) {
	const want = `
Debate: Keep the line.
Recommendation ───────────────────────────────────
▌ Unproven: no test failed.
Keep the line.
Not shown: Evidence · Issues
Winner: solver-2
▌ Issues (2 times): Nothing was cited.
decided · 0 calls · 0.0s · confinement copy
Next ─────────────────────────────────────────────
  conduct apply RUN
    (if you agree)
  conduct show RUN`
	if got := strings.Join(summaryOf("Keep the line.", 50, 21), "\n"); got != want {
		t.Errorf("got:%s", got)
	}
}

func TestWarningsAreKeptEvenIfTheyFillTheScreen(t *testing.T) {
	var notes []string
	for i := range 30 {
		notes = append(notes, fmt.Sprintf("solver-%d gave no answer.", i))
	}
	shown := strings.Join(summaryOf(strings.Repeat("One.\n\n", 10), 80, 21, notes...), "\n")
	if strings.Count(shown, "gave no answer") != len(notes) || !strings.Contains(shown, "One.\nNot shown: 7 more lines") {
		t.Error(shown)
	}
}

func TestACommandKeepsTheLinesOfItsArguments(t *testing.T) {
	const command = "conduct fix --repro 'cd shop\nnpm test  # all'"
	if got := (summaryScreen{width: 80}).command(command); got != "  "+command {
		t.Errorf("got %q", got)
	}
}
