package debug

import (
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/report"
)

// finding is an investigator's explanation in one round. A later one often builds on an earlier one without repeating it,
// so every reader gets all of them.
type finding struct {
	round int
	text  string
}

// findingsOf returns the findings of some rounds, which start with the first. It leaves out blank and repeated ones.
func findingsOf(rounds []*hypothesisRound) []finding {
	var all []finding
	for i, r := range rounds {
		if r.report == nil {
			continue
		}
		text := strings.TrimSpace(r.report.Finding)
		if text != "" && (len(all) == 0 || all[len(all)-1].text != text) {
			all = append(all, finding{i + 1, text})
		}
	}
	return all
}

// explanation returns the findings of all rounds, for a prompt.
func (h *hypothesisState) explanation() string {
	all := findingsOf(h.rounds)
	if len(all) == 1 {
		return all[0].text
	}
	var text strings.Builder
	for _, f := range all {
		fmt.Fprintf(&text, "In round %d: %s\n\n", f.round, f.text)
	}
	return strings.TrimSpace(text.String())
}

// explanationBlocks returns the findings of all rounds, for the report.
func (h *hypothesisState) explanationBlocks() []report.Block {
	all := findingsOf(h.rounds)
	var blocks []report.Block
	for _, f := range all {
		if len(all) > 1 {
			blocks = append(blocks, report.Subheading(fmt.Sprint("Found in round ", f.round)))
		}
		blocks = append(blocks, report.Prose(f.text))
	}
	return blocks
}

// wasInvestigated reports whether the investigator answered in any round.
func (h *hypothesisState) wasInvestigated() bool { return lastReported(h.rounds) >= 0 }

// lastReported returns the index of the last round that has a report, or -1.
func lastReported(rounds []*hypothesisRound) int {
	for i, r := range slices.Backward(rounds) {
		if r.report != nil {
			return i
		}
	}
	return -1
}

// citationsOf returns the supporting citations of some rounds, each once. Those of the latest round come first.
func citationsOf(rounds []*hypothesisRound) []evidence.Citation {
	var all []evidence.Citation
	for _, r := range slices.Backward(rounds) {
		if r.report != nil {
			all = append(all, citationsNotIn(all, r.report.Evidence)...)
		}
	}
	return all
}

func citationsNotIn(known, citations []evidence.Citation) []evidence.Citation {
	var others []evidence.Citation
	for _, c := range citations {
		if !slices.ContainsFunc(known, func(k evidence.Citation) bool { return k.File == c.File && k.Line == c.Line && k.Quote == c.Quote }) {
			others = append(others, c)
		}
	}
	return others
}

// describeUpTo describes a round that has a report, after what the earlier rounds found and that report does not repeat.
func (h *hypothesisState) describeUpTo(index int) string {
	last := h.rounds[index]
	var earlier strings.Builder
	for _, f := range findingsOf(h.rounds[:index]) {
		if !strings.Contains(last.report.Finding, f.text) {
			fmt.Fprintf(&earlier, "Found in round %d: %s\n", f.round, f.text)
		}
	}
	writeIfAny(&earlier, "Cited earlier:\n", evidence.Lines(citationsNotIn(last.report.Evidence, citationsOf(h.rounds[:index]))))
	if earlier.Len() == 0 {
		return last.describe()
	}
	return fmt.Sprintf("%s\nRound %d:\n%s", &earlier, index+1, last.describe())
}
