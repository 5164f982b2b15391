package debug

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness/answer"
	"conduct/internal/lists"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// roundPrompt is the data of the prompts of a round.
type roundPrompt struct {
	Round       int
	IsLastRound bool
	Experiments bool
	// Own is the id of the investigator's hypothesis, and IsUserGuess is set if the user gave that hypothesis.
	Own         string
	IsUserGuess bool
	// Hypotheses describes all of them, each with its status after the previous round.
	Hypotheses               string
	Executed                 string
	Tiebreak, TiebreakOutput string
	Records                  []record
	// WithoutEvidence lists the ids whose evidence mark is capped, and WithoutReport lists those that nobody investigated.
	WithoutEvidence, WithoutReport string
}

// record is what was said about one hypothesis in one round.
type record struct{ ID, Text string }

// task renders the prompt of a step, without anything that would tell its reader who wrote what.
func (inv *investigation) task(ctx context.Context, step string, own *hypothesisState, shown board) (string, error) {
	p := inv.roundPrompt(step, own, shown)
	texts := []string{p.Hypotheses, p.Tiebreak, p.Executed}
	for _, r := range p.Records {
		texts = append(texts, r.Text)
	}
	texts, err := inv.run.Anonymize(ctx, texts)
	if err != nil {
		return "", err
	}
	p.Hypotheses, p.Tiebreak, p.Executed = texts[0], texts[1], texts[2]
	for i := range p.Records {
		p.Records[i].Text = texts[3+i]
	}
	return prompts.Render(step, p), nil
}

// roundPrompt includes the records of the shown hypotheses. own is nil unless the reader is an investigator.
func (inv *investigation) roundPrompt(step string, own *hypothesisState, shown board) roundPrompt {
	p := roundPrompt{
		Round:          inv.round,
		IsLastRound:    inv.round == maxRounds,
		Experiments:    inv.Experiments,
		Hypotheses:     inv.describeBoard(),
		Executed:       inv.executed.text(),
		Tiebreak:       inv.tiebreak,
		TiebreakOutput: transcripts(inv.tiebreakRuns),
	}
	if own != nil {
		p.Own = own.id
		p.IsUserGuess = own.isUserGuess()
	}
	var withoutEvidence, withoutReport []string
	for _, h := range shown {
		index := len(h.rounds) - 1
		if step == "investigate" {
			index = lastReported(h.rounds[:index]) // The current round is still empty.
		}
		if index < 0 || h.rounds[index].report == nil {
			withoutReport = append(withoutReport, h.id)
			continue
		}
		if !h.hasEvidence() {
			withoutEvidence = append(withoutEvidence, h.id)
		}
		p.Records = append(p.Records, record{h.id, h.describeUpTo(index)})
	}
	p.WithoutEvidence = strings.Join(withoutEvidence, ", ")
	p.WithoutReport = strings.Join(withoutReport, ", ")
	return p
}

// synthesisSchema leaves out the key for experiments if they are off. nil means the whole schema of [Synthesis].
func (inv *investigation) synthesisSchema() *answer.Schema {
	if inv.Experiments {
		return nil
	}
	return answer.SchemaFor[Synthesis]().Without("experiments")
}

// describeBoard covers only finished rounds. It includes no marks or scores, so that they cannot influence the next ones.
func (inv *investigation) describeBoard() string {
	var text strings.Builder
	for _, h := range inv.board {
		if h.isUserGuess() {
			fmt.Fprintf(&text, "%s, the user's own guess: %s\n", h.id, h.Claim)
		} else {
			fmt.Fprintf(&text, "%s (%s): %s\n", h.id, h.Dimension, h.Title)
			fmt.Fprintf(&text, "Claim: %s\nIf true: %s\nFalse if: %s\nLook at: %s\n", h.Claim, h.Prediction, h.Negation, h.Path)
		}
		if finished := min(len(h.rounds), inv.round-1); finished > 0 {
			a := h.rounds[finished-1].assessment
			fmt.Fprintf(&text, "After round %d: %s. %s\n", finished, a.Status, a.Reason)
			writeIfAny(&text, "Lesson: ", a.Lesson)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (r *hypothesisRound) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Stance: %s, with confidence %g of 10\n%s\n", r.report.Stance, r.report.Confidence, r.report.Finding)
	writeIfAny(&text, "\nFor:\n", evidence.Lines(r.report.Evidence))
	writeIfAny(&text, "\nAgainst:\n", evidence.Lines(r.report.CounterEvidence))
	if len(r.experiments) > 0 {
		writeIfAny(&text, "\nIts experiments, as they really ran:\n", transcripts(r.experiments))
	} else {
		writeIfAny(&text, "\nExperiments that it proposed, which nobody ran:\n", strings.Join(r.report.Experiments, "\n"))
	}
	for i, c := range r.challenges {
		fmt.Fprintf(&text, "\nChallenge %d: %s\n%s", i+1, c.Challenge, evidence.Lines(c.Evidence))
	}
	for _, response := range r.responses {
		how := "contested"
		if response.Conceded {
			how = "conceded"
		}
		fmt.Fprintf(&text, "\nResponse to %q (%s): %s\n%s", response.Challenge, how, response.Response, evidence.Lines(response.Evidence))
	}
	return text.String()
}

// describeCause returns the root cause as text for the fixer. finding is that of the winner's investigator.
func (v Verdict) describeCause(finding string) string {
	var text strings.Builder
	writeIfAny(&text, "", v.RootCause)
	writeIfAny(&text, "\nWhere:\n", evidence.Lines(v.Location))
	writeIfAny(&text, "\nHow it leads to the symptom: ", finding)
	writeIfAny(&text, "\nSuggested fix: ", v.FixApproach)
	writeIfAny(&text, "\nRisks of that fix: ", strings.Join(v.Risks, "; "))
	writeIfAny(&text, "\nSuggested check: ", v.Verification)
	writeIfAny(&text, "\nWhat earlier rounds said, which the above may correct:\n", strings.Join(v.replaced, "\n"))
	return text.String()
}

// writeIfAny writes the label and the body, unless the body is blank.
func writeIfAny(text *strings.Builder, label, body string) {
	if !isBlank(body) {
		text.WriteString(label + strings.TrimSpace(body) + "\n")
	}
}

func transcripts(commands []runfolder.Runs) string {
	return strings.Join(lists.Map(commands, runfolder.Runs.Transcript), "\n\n")
}
