package debate

import (
	"embed"
	"slices"

	"conduct/conductor"
	"conduct/conductor/prompt"
	"conduct/harness/answer"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// task is what a prompt template is filled with.
type task struct {
	Input
	Round     int
	Proposals []labelled
	Notes     []string
	// Own is the label of the solver's own proposal. If it has none in the round before, Older is its last.
	Own   string
	Older string
}

// Propose is the question of round 0, which needs no debate around it.
func (in Input) Propose(seat string) conductor.Question[Proposal] {
	return conductor.Question[Proposal]{
		Step: "propose", Seat: seat, File: seat, Check: (*Proposal).check,
		Task: prompts.Render("propose", task{Input: in}), Schema: in.forMode(answer.SchemaFor[Proposal]()),
	}
}

func (d *debate) reviseQuestion(seat string, round int, before []labelled, notes []string) conductor.Question[Revision] {
	t := task{Input: d.Input, Round: round, Proposals: before, Notes: notes}
	if i := slices.IndexFunc(before, func(p labelled) bool { return p.seat == seat }); i >= 0 {
		t.Own = before[i].Label
	} else {
		for _, entries := range d.rounds {
			if own, ok := entryOf(entries, seat); ok {
				t.Older = own.text()
			}
		}
	}
	return conductor.Question[Revision]{
		Step: "revise", Seat: seat, Round: round, File: seat, Check: (*Revision).check,
		Task: prompts.Render("revise", t), Schema: d.forMode(answer.SchemaFor[Revision]()),
	}
}

func (d *debate) assessQuestion(seat string, round int, proposals []labelled) conductor.Question[Assessments] {
	return conductor.Question[Assessments]{
		Step: "assess", Seat: seat, Round: round, File: seat,
		Task:   prompts.Render("assess", task{Input: d.Input, Proposals: proposals}),
		Schema: answer.SchemaFor[Assessments]().Enum("assessments.label", labels(proposals)...),
	}
}

func (d *debate) judgeQuestion(seat string, proposals []labelled) conductor.Question[Judgement] {
	names := labels(proposals)
	return conductor.Question[Judgement]{
		Step: "judge", Seat: seat, Round: d.Rounds, File: seat,
		Task:   prompts.Render("judge", task{Input: d.Input, Proposals: proposals}),
		Schema: d.forMode(answer.SchemaFor[Judgement]()).Enum("winner", names...).Enum("scores.label", names...).Enum("grafts.label", names...),
	}
}

func (in Input) forMode(schema *answer.Schema) *answer.Schema {
	if in.Mode == specMode {
		return schema
	}
	return schema.Without("spec_verdict")
}

// RubricText is the rubric as a list.
func (t task) RubricText() string { return bullets(t.Rubric) }
