package debug

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/internal/lists"
)

// executedEvidence lists the confirmed citations of commands that were run. A later report replaces an earlier one, and
// a hypothesis can be eliminated, but what a command printed stays true.
type executedEvidence []citedOutput

// citedOutput is a citation, and what it was cited for.
type citedOutput struct {
	evidence.Citation
	purpose string
}

// addRound adds what was cited in the round that has just ended.
func (e *executedEvidence) addRound(hypotheses board, synthesis Synthesis) {
	for _, h := range hypotheses.reported() {
		round := h.lastRound()
		e.add("for "+h.id, round.report.Evidence)
		e.add("against "+h.id, round.report.CounterEvidence)
		for _, challenge := range round.challenges {
			e.add("against "+h.id, challenge.Evidence)
		}
		for _, response := range round.responses {
			e.add("in answer to a challenge to "+h.id, response.Evidence)
		}
	}
	e.add("by the synthesizer", synthesis.Location)
}

func (e *executedEvidence) add(purpose string, citations []evidence.Citation) {
	for _, c := range lists.Filter(citations, isExecuted) {
		isSame := func(known citedOutput) bool {
			return known.purpose == purpose && known.File == c.File && known.Quote == c.Quote
		}
		if !slices.ContainsFunc(*e, isSame) {
			*e = append(*e, citedOutput{c, purpose})
		}
	}
}

func isExecuted(c evidence.Citation) bool {
	return c.Found() && c.Command != nil && c.Command.Kind == evidence.KindRun
}

// isSupport reports whether a citation lifts the evidence cap. History only says when the code changed, and a line such as
// `echo FAIL` prints what its author chose.
func isSupport(c evidence.Citation) bool {
	var noFiles embed.FS // The seat may have rewritten the project's scripts, so the line is judged alone.
	return c.FoundInFile() || isExecuted(c) && !checks.Inspect(noFiles, c.Command.Line).Idle()
}

// text returns the list as a prompt shows it.
func (e executedEvidence) text() string {
	var text strings.Builder
	for _, cited := range e {
		fmt.Fprintf(&text, "- Cited %s: %s\n", cited.purpose, cited.Citation)
	}
	return text.String()
}

// citations returns the list for a report, with each purpose in its note.
func (e executedEvidence) citations() []evidence.Citation {
	return lists.Map(e, func(cited citedOutput) evidence.Citation {
		cited.Note = fmt.Sprintf("(Cited %s.) %s", cited.purpose, cited.Note)
		return cited.Citation
	})
}
