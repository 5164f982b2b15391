package debate

import (
	"errors"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
)

// Proposal is the answer to the step propose.
type Proposal struct {
	Summary     string              `json:"summary" jsonschema:"your position in one sentence"`
	Hypotheses  []string            `json:"hypotheses" jsonschema:"the candidates that you considered, and what you concluded about each"`
	Position    string              `json:"position" jsonschema:"your answer in full, in Markdown"`
	Test        string              `json:"test" jsonschema:"a check whose result would show you right or wrong"`
	SpecImpact  string              `json:"spec_impact" jsonschema:"what in the spec or the docs would have to change"`
	Risks       []string            `json:"risks"`
	Evidence    []evidence.Citation `json:"evidence"`
	Confidence  string              `json:"confidence" enum:"low,medium,high"`
	SpecFinding string              `json:"spec_verdict" enum:"spec-correct,spec-outdated,spec-gap"`
}

// Revision is the answer to the step revise. The critique comes first, so that the model writes it before the new proposal.
type Revision struct {
	Critique string `json:"critique" jsonschema:"what is right and wrong in the other proposals"`
	Proposal
	Changed bool `json:"changed" jsonschema:"whether your position differs in substance from your last"`
}

// Assessments is the answer to the step assess.
type Assessments struct {
	Assessments []struct {
		Label      string `json:"label"`
		Strengths  string `json:"strengths"`
		Weaknesses string `json:"weaknesses"`
	} `json:"assessments"`
}

// Judgement is the answer to the step judge.
type Judgement struct {
	Scores []struct {
		Label     string  `json:"label"`
		Criterion string  `json:"criterion" jsonschema:"as the rubric words it"`
		Score     float64 `json:"score" range:"0,10"`
		Reason    string  `json:"reason"`
	} `json:"scores"`
	Winner        string `json:"winner"`
	Synthesis     string `json:"synthesis" jsonschema:"the recommendation, in Markdown, complete by itself"`
	BorrowedIdeas []struct {
		Label string `json:"label"`
		Idea  string `json:"idea"`
	} `json:"grafts" jsonschema:"ideas that the synthesis takes from proposals other than the winner"`
	Justification string `json:"justification" jsonschema:"why the winner won"`
	Confidence    string `json:"confidence" enum:"low,medium,high"`
	SpecFinding   string `json:"spec_verdict" enum:"spec-correct,spec-outdated,spec-gap"`

	// These two are asked for only in round 0 of a debate with --rounds auto.
	Differences string `json:"differences" answer:"optional" jsonschema:"where the proposals differ in substance, without their labels"`
	Agreement   string `json:"agreement" answer:"optional" enum:"unsure,conflict,agree"`
}

// check refuses an empty proposal, which would otherwise count towards the quorum and could even win.
func (p *Proposal) check() error {
	if strings.TrimSpace(p.Summary+p.Position) == "" {
		return errors.New("summary and position are both empty: give your answer in full, even where it has not changed")
	}
	return nil
}

// text returns a proposal as other seats read it. It does not include a revision's critique.
func (p Proposal) text() string {
	var b strings.Builder
	part := func(name, text string) {
		text = strings.TrimSpace(text)
		if text != "" {
			fmt.Fprintf(&b, "%s:\n%s\n\n", name, text)
		}
	}
	part("Summary", p.Summary)
	part("Position", p.Position)
	part("Verdict on the spec", p.SpecFinding)
	part("Candidates considered", bullets(p.Hypotheses))
	part("Evidence", evidence.Lines(p.Evidence))
	part("Test", p.Test)
	part("Impact on the spec", p.SpecImpact)
	part("Risks", bullets(p.Risks))
	part("Confidence", p.Confidence)
	return b.String()
}

func (a Assessments) text() string {
	var b strings.Builder
	for _, assessment := range a.Assessments {
		fmt.Fprintf(&b, "On proposal %s\nStrengths: %s\nWeaknesses: %s\n\n", assessment.Label, assessment.Strengths, assessment.Weaknesses)
	}
	return b.String()
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}
