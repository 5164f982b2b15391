package proof

import (
	"fmt"
	"strconv"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/report"
)

// Summary returns the short form of the proof of an accepted fix: what was run, the results, and what they do not show.
func (f *Fix) Summary() []report.Block {
	table := report.Table{Header: []string{"What conduct ran", "Command", "Result"}}
	for _, s := range append([]*stage{f.proof.stages[0], f.test.stage}, f.stages...) {
		for _, c := range s.commands {
			table.Rows = append(table.Rows, []string{c.purpose, c.runs[0].Line, c.runs.Summary()})
		}
	}
	blocks := []report.Block{table}
	if len(f.Result.OldFailures) > 0 {
		text := "Failing before the fix, and still failing: " + checks.Names(f.Result.OldFailures)
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: text})
	}
	for _, caveat := range f.Result.Caveats {
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: caveat})
	}
	return blocks
}

// Rejections returns a line for each rejected try, with the reason.
func (p *Proof) Rejections() []string {
	var lines []string
	for _, s := range p.stages {
		if s.rejection != nil {
			lines = append(lines, fmt.Sprintf("%s: %s.", s.Title, s.rejection))
		}
	}
	return lines
}

// Document lists every command that was run, with its exit codes and its output. proved is the accepted fix. If it is nil,
// whyNot says why there is none.
func (p *Proof) Document(proved *Fix, whyNot string) report.Document {
	doc := report.Document{Title: "Proof"}
	if proved == nil {
		doc.Section("Unproven", report.Notice{Tone: report.Bad, Text: "No fix was proved: " + whyNot + "."})
	} else {
		r := proved.Result
		counts := fmt.Sprintf("The test failed %d of %d runs without the fix, and %d of %d runs with it.",
			r.Before.Failed, r.Before.Runs, r.After.Failed, r.After.Runs)
		doc.Section("Fixed", append([]report.Block{report.Notice{Tone: report.Good, Text: counts}}, proved.Summary()...)...)
		doc.Section("Tests that went from red to green", report.Code{Language: "text", Text: strings.Join(r.Tests, "\n")})
		doc.Section("Old failures", report.Code{Language: "text", Text: strings.Join(r.OldFailures, "\n")})
	}
	for _, s := range p.stages {
		doc.Add(report.Heading(s.Title))
		if s.rejection != nil {
			doc.Add(report.Notice{Tone: report.Bad, Text: "Rejected: " + s.rejection.Error() + "."})
		}
		for _, c := range s.commands {
			doc.Add(report.Subheading(c.purpose), report.Code{Language: "text", Text: c.runs.Transcript()})
			if len(c.runs) > 1 {
				var codes []string
				for _, r := range c.runs {
					codes = append(codes, strconv.Itoa(r.Code))
				}
				doc.Add(report.Prose(fmt.Sprint("Exit codes: ", strings.Join(codes, " "))))
			}
		}
	}
	return doc
}
