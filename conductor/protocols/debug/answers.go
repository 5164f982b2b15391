package debug

import (
	"errors"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
)

const (
	leastHypotheses, mostHypotheses = 3, 5
	mostExperiments                 = 2
)

// Hypotheses answers the step hypothesize.
type Hypotheses struct {
	Hypotheses []Hypothesis `json:"hypotheses" jsonschema:"3 to 5, across two or more dimensions"`
}

// Hypothesis is a possible cause that can be shown false.
type Hypothesis struct {
	Title      string  `json:"title" jsonschema:"a few words"`
	Claim      string  `json:"claim" jsonschema:"the mechanism: what goes wrong, where, and how that leads to the symptom"`
	Prediction string  `json:"prediction" jsonschema:"something not yet in the brief that must be so if the claim is true"`
	Negation   string  `json:"negation" jsonschema:"the observation that would show the claim to be false"`
	Path       string  `json:"path" jsonschema:"the files and functions to look at first"`
	Dimension  string  `json:"dimension" enum:"logic,concurrency,data,dependency,environment,state"`
	Confidence float64 `json:"confidence" range:"0,10"`
}

func (a *Hypotheses) check() error {
	if n := len(a.Hypotheses); n < leastHypotheses || n > mostHypotheses {
		return fmt.Errorf("there are %d hypotheses, and there must be %d to %d", n, leastHypotheses, mostHypotheses)
	}
	dimensions := map[string]bool{}
	for i, h := range a.Hypotheses {
		dimensions[h.Dimension] = true
		for _, key := range [][2]string{{"claim", h.Claim}, {"prediction", h.Prediction}, {"negation", h.Negation}, {"path", h.Path}} {
			if strings.TrimSpace(key[1]) == "" {
				return fmt.Errorf("hypothesis %d has no %s", i+1, key[0])
			}
		}
	}
	if len(dimensions) < 2 {
		return errors.New("the hypotheses all have the same dimension, and must span two or more")
	}
	return nil
}

// Investigation answers the step investigate.
type Investigation struct {
	Evidence        []evidence.Citation `json:"evidence" jsonschema:"lines that support the hypothesis"`
	CounterEvidence []evidence.Citation `json:"counter_evidence" jsonschema:"lines that tell against it"`
	Finding         string              `json:"finding" jsonschema:"what you found, step by step from the input to the symptom"`
	Stance          string              `json:"stance" enum:"supported,refuted,unclear"`
	Confidence      float64             `json:"confidence" range:"0,10" jsonschema:"how likely the hypothesis is to be the cause; near 0 if you refuted it"`
	Experiments     []string            `json:"experiments" jsonschema:"up to two shell lines whose output would tell it from its rivals"`
}

// Challenges answers the step challenge.
type Challenges struct {
	Challenges []Challenge `json:"challenges"`
}

// Challenge is one objection to a hypothesis.
type Challenge struct {
	Hypothesis string              `json:"hypothesis" jsonschema:"its id, such as H2"`
	Challenge  string              `json:"challenge" jsonschema:"one objection, and what would answer it"`
	Evidence   []evidence.Citation `json:"evidence"`
}

// Responses answers the step respond.
type Responses struct {
	Responses []Response `json:"responses" jsonschema:"one for each challenge, in order"`
}

// Response meets one challenge, or gives way to it.
type Response struct {
	Challenge string              `json:"challenge" jsonschema:"the challenge, in a few words"`
	Evidence  []evidence.Citation `json:"evidence"`
	Response  string              `json:"response"`
	Conceded  bool                `json:"conceded" jsonschema:"true if the challenge stands"`
}

// Marks are the synthesizer's judgement of a hypothesis. Go makes the score of them.
type Marks struct {
	Evidence      float64 `json:"evidence" range:"0,10"`
	Survival      float64 `json:"survival" range:"0,10"`
	Completeness  float64 `json:"completeness" range:"0,10"`
	Parsimony     float64 `json:"parsimony" range:"0,10"`
	Verifiability float64 `json:"verifiability" range:"0,10"`
}

// Ruling is the synthesizer's line on one hypothesis.
type Ruling struct {
	Hypothesis string `json:"hypothesis" jsonschema:"its id, such as H2"`
	Reason     string `json:"reason" jsonschema:"the evidence that decides its marks and status, in a sentence or two"`
	Marks
	Status             string `json:"status" enum:"ACTIVE,WEAKENED,ELIMINATED"`
	ChallengesAnswered bool   `json:"challenges_answered" jsonschema:"true only if every challenge to it was met, and none still stands"`
	Lesson             string `json:"lesson" jsonschema:"what its investigation taught about the bug, even if it is false"`
}

// Synthesis answers the step synthesize. From RootCause on, it speaks of the hypothesis with the best marks.
type Synthesis struct {
	Board              []Ruling            `json:"board" jsonschema:"one entry for each live hypothesis"`
	DiscriminatingTest string              `json:"discriminating_test" jsonschema:"the one check on which the top two predict different results, and what each predicts"`
	RootCause          string              `json:"root_cause" jsonschema:"one short sentence, fit to be the subject of a commit"`
	Location           []evidence.Citation `json:"location" jsonschema:"the faulty lines themselves"`
	FixApproach        string              `json:"fix_approach"`
	Risks              []string            `json:"risks" jsonschema:"what that fix could break"`
	Verification       string              `json:"verification" jsonschema:"how to show that the fix worked"`
	Experiments        []string            `json:"experiments" answer:"optional" jsonschema:"up to two shell lines that carry out the discriminating test"`
}

// WrittenTest answers the step write-test.
type WrittenTest struct {
	Command string `json:"command" jsonschema:"the shell line that runs your test alone, from the project's root"`
	Summary string `json:"summary" jsonschema:"what the test does, and why it fails now"`
}

// Mending answers the step fix.
type Mending struct {
	Summary string `json:"summary" jsonschema:"what you changed, and why that removes the cause"`
}

// idIn reads "H2" out of "h2", "2" or "H2: the stale cache".
func idIn(text string) string {
	digits := strings.TrimLeft(text, "Hh #*`")
	return "H" + digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))]
}
