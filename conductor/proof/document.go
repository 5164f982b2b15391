package proof

import (
	"fmt"
	"strconv"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/report"
)

// Summary returns the short form of an accepted proof: what was run, the results, and what they do not show.
func (p *Proof) Summary() []report.Block {
	table := report.Table{Header: []string{"What conduct ran", "Command", "Result"}}
	for _, s := range p.stages {
		if s.rejection != nil {
			continue
		}
		for _, c := range s.commands {
			table.Rows = append(table.Rows, []string{c.purpose, c.runs[0].Line, c.runs.Summary()})
		}
	}
	blocks := []report.Block{table}
	if len(p.OldFailures) > 0 {
		text := "Failing before the fix, and still failing: " + checks.Names(p.OldFailures)
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: text})
	}
	for _, caveat := range p.Caveats {
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: caveat})
	}
	return blocks
}

// Rejections returns a line for each rejected try, with the reason.
func (p *Proof) Rejections() []string {
	var lines []string
	for _, s := range p.stages {
		if s.rejection != nil {
			lines = append(lines, fmt.Sprintf("%s: %s.", s.title, s.rejection))
		}
	}
	return lines
}

// Document lists every command that was run, with its exit codes and its output.
func (p *Proof) Document() report.Document {
	doc := report.Document{Title: "Proof"}
	if why := p.currentStage().rejection; why != nil {
		doc.Section("Unproven", report.Notice{Tone: report.Bad, Text: "No fix was proved: " + why.Error() + "."})
	} else {
		counts := fmt.Sprintf("The test failed %d of %d runs without the fix, and %d of %d runs with it.",
			p.Before.Failed, p.Before.Runs, p.After.Failed, p.After.Runs)
		doc.Section("Fixed", append([]report.Block{report.Notice{Tone: report.Good, Text: counts}}, p.Summary()...)...)
		doc.Section("Tests that went from red to green", report.Code{Language: "text", Text: strings.Join(p.Tests, "\n")})
		doc.Section("Old failures", report.Code{Language: "text", Text: strings.Join(p.OldFailures, "\n")})
	}
	for _, s := range p.stages {
		doc.Add(report.Heading(s.title))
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
