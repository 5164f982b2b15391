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
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// scene is what the prompts of a round are made from.
type scene struct {
	Round       int
	Last        bool
	Experiments bool
	// Own is the id of the reader's hypothesis, and Guess is set if that is the user's.
	Own   string
	Guess bool
	// Hypotheses states them all, with where each stood after the round before.
	Hypotheses, Tiebreak, Trials string
	Records                      []record
	// Ungrounded and Absent list ids: those whose evidence mark is capped, and those that nobody investigated.
	Ungrounded, Absent string
}

// record is what was said of one hypothesis in one round.
type record struct{ ID, Text string }

// task renders a step's prompt, less whatever would tell its reader who wrote what.
func (h *hunt) task(ctx context.Context, step string, own *contender, shown board) (string, error) {
	s := h.scene(step, own, shown)
	texts := []string{s.Hypotheses, s.Tiebreak}
	for _, r := range s.Records {
		texts = append(texts, r.Text)
	}
	texts, err := h.run.Anonymize(ctx, texts)
	if err != nil {
		return "", err
	}
	s.Hypotheses, s.Tiebreak = texts[0], texts[1]
	for i := range s.Records {
		s.Records[i].Text = texts[2+i]
	}
	return prompts.Render(step, s), nil
}

// scene holds the records of the shown hypotheses. own is nil but for an investigator.
func (h *hunt) scene(step string, own *contender, shown board) scene {
	s := scene{
		Round: h.round, Last: h.round == mostRounds, Experiments: h.Experiments,
		Hypotheses: h.describeBoard(), Tiebreak: h.tiebreak, Trials: transcripts(h.trials),
	}
	if own != nil {
		s.Own, s.Guess = own.id, own.Dimension == ""
	}
	var ungrounded, absent []string
	for _, c := range shown {
		t := c.turn()
		if step == "investigate" && len(c.turns) > 1 {
			t = c.turns[len(c.turns)-2]
		}
		if t.report == nil {
			absent = append(absent, c.id)
			continue
		}
		if !c.grounded() {
			ungrounded = append(ungrounded, c.id)
		}
		s.Records = append(s.Records, record{c.id, t.describe()})
	}
	s.Ungrounded, s.Absent = strings.Join(ungrounded, ", "), strings.Join(absent, ", ")
	return s
}

func (h *hunt) synthesisSchema() *answer.Schema {
	if h.Experiments {
		return nil
	}
	return answer.SchemaFor[Synthesis]().Without("experiments")
}

// describeBoard tells of finished rounds only. It gives no figure, so that each round is marked afresh.
func (h *hunt) describeBoard() string {
	var text strings.Builder
	for _, c := range h.board {
		if c.Dimension == "" {
			fmt.Fprintf(&text, "%s, the user's own guess: %s\n", c.id, c.Claim)
		} else {
			fmt.Fprintf(&text, "%s (%s): %s\nClaim: %s\nIf true: %s\nFalse if: %s\nLook at: %s\n", c.id, c.Dimension, c.Title, c.Claim, c.Prediction, c.Negation, c.Path)
		}
		if finished := min(len(c.turns), h.round-1); finished > 0 {
			s := c.turns[finished-1].standing
			fmt.Fprintf(&text, "After round %d: %s. %s\n", finished, s.Status, s.Reason)
			writeIfAny(&text, "It taught: ", s.Lesson)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func (t *turn) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Stance: %s, with confidence %g of 10\n%s\n", t.report.Stance, t.report.Confidence, t.report.Finding)
	writeIfAny(&text, "\nFor:\n", evidence.Lines(t.report.Evidence))
	writeIfAny(&text, "\nAgainst:\n", evidence.Lines(t.report.CounterEvidence))
	if len(t.experiments) > 0 {
		writeIfAny(&text, "\nIts experiments, as they really ran:\n", transcripts(t.experiments))
	} else {
		writeIfAny(&text, "\nExperiments that it proposed, which nobody ran:\n", strings.Join(t.report.Experiments, "\n"))
	}
	for i, c := range t.challenges {
		fmt.Fprintf(&text, "\nChallenge %d: %s\n%s", i+1, c.Challenge, evidence.Lines(c.Evidence))
	}
	for _, r := range t.responses {
		how := "contested"
		if r.Conceded {
			how = "conceded"
		}
		fmt.Fprintf(&text, "\nResponse to %q (%s): %s\n%s", r.Challenge, how, r.Response, evidence.Lines(r.Evidence))
	}
	return text.String()
}

func writeIfAny(text *strings.Builder, label, body string) {
	if body = strings.TrimSpace(body); body != "" {
		text.WriteString(label + body + "\n")
	}
}

func transcripts(commands []runfolder.Runs) string {
	var texts []string
	for _, runs := range commands {
		texts = append(texts, runs.Transcript())
	}
	return strings.Join(texts, "\n\n")
}
