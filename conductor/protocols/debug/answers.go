package debug

import (
	"errors"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
)

const (
	minHypotheses, maxHypotheses = 3, 5
	maxExperiments               = 2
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
	if n := len(a.Hypotheses); n < minHypotheses || n > maxHypotheses {
		return fmt.Errorf("there are %d hypotheses, and there must be %d to %d", n, minHypotheses, maxHypotheses)
	}
	dimensions := map[string]bool{}
	for i, h := range a.Hypotheses {
		dimensions[h.Dimension] = true
		required := []struct{ name, value string }{{"claim", h.Claim}, {"prediction", h.Prediction}, {"negation", h.Negation}, {"path", h.Path}}
		for _, key := range required {
			if isBlank(key.value) {
				return fmt.Errorf("hypothesis %d has no %s", i+1, key.name)
			}
		}
	}
	if len(dimensions) < 2 {
		return errors.New("the hypotheses all have the same dimension, and must span two or more")
	}
	return nil
}

// InvestigatorReport answers the step investigate.
type InvestigatorReport struct {
	Evidence        []evidence.Citation `json:"evidence" jsonschema:"lines that support the hypothesis"`
	CounterEvidence []evidence.Citation `json:"counter_evidence" jsonschema:"lines that count against it"`

	Finding     string   `json:"finding" jsonschema:"what you found, step by step from the input to the symptom"`
	Stance      string   `json:"stance" enum:"supported,refuted,unclear"`
	Confidence  float64  `json:"confidence" range:"0,10" jsonschema:"how likely the hypothesis is to be the cause; near 0 if you refuted it"`
	Experiments []string `json:"experiments" jsonschema:"up to two shell lines whose output would distinguish it from the other hypotheses"`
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

// Response answers or concedes one challenge.
type Response struct {
	Challenge string              `json:"challenge" jsonschema:"the challenge, in a few words"`
	Evidence  []evidence.Citation `json:"evidence"`
	Response  string              `json:"response"`
	Conceded  bool                `json:"conceded" jsonschema:"true if you accept the challenge"`
}

// Marks are the synthesizer's ratings of a hypothesis. Go computes the score from them.
type Marks struct {
	Evidence      float64 `json:"evidence" range:"0,10"`
	Survival      float64 `json:"survival" range:"0,10"`
	Completeness  float64 `json:"completeness" range:"0,10"`
	Parsimony     float64 `json:"parsimony" range:"0,10"`
	Verifiability float64 `json:"verifiability" range:"0,10"`
}

// Judgement is the synthesizer's entry for one hypothesis.
type Judgement struct {
	Hypothesis string `json:"hypothesis" jsonschema:"its id, such as H2"`
	Reason     string `json:"reason" jsonschema:"the evidence that decides its marks and status, in a sentence or two"`
	Marks
	Status string `json:"status" enum:"ACTIVE,WEAKENED,ELIMINATED"`

	ChallengesAnswered bool   `json:"challenges_answered" jsonschema:"true only if every challenge to it was answered, and none is still open"`
	Lesson             string `json:"lesson" jsonschema:"what its investigation taught about the bug, even if it is false"`
}

// Synthesis answers the step synthesize. RootCause and the four fields after it are about the hypothesis with the best marks.
type Synthesis struct {
	Board []Judgement `json:"board" jsonschema:"one entry for each remaining hypothesis"`

	DiscriminatingTest string `json:"discriminating_test" jsonschema:"the one check on which the top two disagree, and what each predicts"`

	RootCause    string              `json:"root_cause" jsonschema:"one short sentence, usable as the subject of a commit"`
	Location     []evidence.Citation `json:"location" jsonschema:"the faulty lines themselves"`
	FixApproach  string              `json:"fix_approach"`
	Risks        []string            `json:"risks" jsonschema:"what that fix could break"`
	Verification string              `json:"verification" jsonschema:"how to show that the fix worked"`

	Experiments []string `json:"experiments" answer:"optional" jsonschema:"up to two shell lines that run the discriminating test"`
}

// judgementOf returns the entry for the hypothesis with this id, and whether there is one.
func (s *Synthesis) judgementOf(id string) (Judgement, bool) {
	for _, j := range s.Board {
		if parseID(j.Hypothesis) == id {
			return j, true
		}
	}
	return Judgement{}, false
}

// parseID returns "H2" for "h2", "2" or "H2: the stale cache".
func parseID(text string) string {
	fromNumber := strings.TrimLeft(text, "Hh #*`")
	afterNumber := strings.TrimLeft(fromNumber, "0123456789")
	return "H" + strings.TrimSuffix(fromNumber, afterNumber)
}
