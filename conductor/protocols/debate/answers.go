package debate

import (
	"errors"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
)

// Proposal answers step propose.
type Proposal struct {
	Summary     string              `json:"summary" jsonschema:"your position in one sentence"`
	Hypotheses  []string            `json:"hypotheses" jsonschema:"the candidates that you weighed, and what became of each"`
	Position    string              `json:"position" jsonschema:"your answer in full, in Markdown"`
	Test        string              `json:"test" jsonschema:"a check whose result would show you right or wrong"`
	SpecImpact  string              `json:"spec_impact" jsonschema:"what in the spec or the docs would have to change"`
	Risks       []string            `json:"risks"`
	Evidence    []evidence.Citation `json:"evidence"`
	Confidence  string              `json:"confidence" enum:"low,medium,high"`
	SpecVerdict string              `json:"spec_verdict" enum:"spec-correct,spec-outdated,spec-gap"`
}

// Revision answers step revise. The critique comes first, so that it is thought through before the rewrite.
type Revision struct {
	Critique string `json:"critique" jsonschema:"what is right and wrong in the other proposals"`
	Proposal
	Changed bool `json:"changed" jsonschema:"whether your position differs in substance from your last"`
}

// Assessments answers step assess.
type Assessments struct {
	Assessments []struct {
		Label      string `json:"label"`
		Strengths  string `json:"strengths"`
		Weaknesses string `json:"weaknesses"`
	} `json:"assessments"`
}

// Judgement answers step judge.
type Judgement struct {
	Scores []struct {
		Label     string  `json:"label"`
		Criterion string  `json:"criterion" jsonschema:"as the rubric words it"`
		Score     float64 `json:"score" range:"0,10"`
		Reason    string  `json:"reason"`
	} `json:"scores"`
	Winner    string `json:"winner"`
	Synthesis string `json:"synthesis" jsonschema:"the recommendation, in Markdown, complete by itself"`
	Grafts    []struct {
		Label string `json:"label"`
		Idea  string `json:"idea"`
	} `json:"grafts" jsonschema:"ideas that the synthesis takes from proposals other than the winner"`
	Justification string `json:"justification" jsonschema:"why the winner won"`
	Confidence    string `json:"confidence" enum:"low,medium,high"`
	SpecVerdict   string `json:"spec_verdict" enum:"spec-correct,spec-outdated,spec-gap"`
}

// check refuses a proposal that says nothing, which would count towards the quorum and could even win.
func (p *Proposal) check() error {
	if strings.TrimSpace(p.Summary+p.Position) == "" {
		return errors.New("summary and position are both empty: give your answer in full, even where it has not changed")
	}
	return nil
}

// text gives a proposal as other seats read it. A revision's critique is no part of it.
func (p Proposal) text() string {
	var b strings.Builder
	part := func(name, text string) {
		if text = strings.TrimSpace(text); text != "" {
			fmt.Fprintf(&b, "%s:\n%s\n\n", name, text)
		}
	}
	part("Summary", p.Summary)
	part("Position", p.Position)
	part("Verdict on the spec", p.SpecVerdict)
	part("Candidates weighed", bullets(p.Hypotheses))
	part("Evidence", evidence.Lines(p.Evidence))
	part("Test", p.Test)
	part("Impact on the spec", p.SpecImpact)
	part("Risks", bullets(p.Risks))
	part("Confidence", p.Confidence)
	return b.String()
}

func (a Assessments) text() string {
	var b strings.Builder
	for _, one := range a.Assessments {
		fmt.Fprintf(&b, "On proposal %s\nStrengths: %s\nWeaknesses: %s\n\n", one.Label, one.Strengths, one.Weaknesses)
	}
	return b.String()
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}
