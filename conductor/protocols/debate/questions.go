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

// promptData fills a prompt template.
type promptData struct {
	Input
	Round     int
	Proposals []labelledProposal
	Notes     []string
	// OwnLabel is the label of the solver's own proposal. If it has none in the previous round, OwnEarlier is the text of
	// its latest one.
	OwnLabel   string
	OwnEarlier string
	// AskAgreement is set if the judge also decides whether the debate goes on.
	AskAgreement bool
}

// Propose returns the question of round 0. It can also be asked outside a debate.
func (in Input) Propose(seat string) conductor.Question[Proposal] {
	return conductor.Question[Proposal]{
		Step: "propose", Seat: seat, File: seat, Check: (*Proposal).check,
		Task: prompts.Render("propose", promptData{Input: in}), Schema: in.schemaForMode(answer.SchemaFor[Proposal]()),
	}.WithAdvice(prompts)
}

func (d *debate) reviseQuestion(seat string, round int, previous []labelledProposal, notes []string) conductor.Question[Revision] {
	data := promptData{Input: d.Input, Round: round, Proposals: previous, Notes: notes}
	if i := slices.IndexFunc(previous, func(p labelledProposal) bool { return p.seat == seat }); i >= 0 {
		data.OwnLabel = previous[i].Label
	} else {
		for _, entries := range d.rounds {
			if own, ok := entryOf(entries, seat); ok {
				data.OwnEarlier = own.text()
			}
		}
	}
	return conductor.Question[Revision]{
		Step: "revise", Seat: seat, Round: round, File: seat, Check: (*Revision).check,
		Task: prompts.Render("revise", data), Schema: d.schemaForMode(answer.SchemaFor[Revision]()),
	}.WithAdvice(prompts)
}

func (d *debate) assessQuestion(seat string, round int, proposals []labelledProposal) conductor.Question[Assessments] {
	return conductor.Question[Assessments]{
		Step: "assess", Seat: seat, Round: round, File: seat,
		Task:   prompts.Render("assess", promptData{Input: d.Input, Proposals: proposals}),
		Schema: answer.SchemaFor[Assessments]().Enum("assessments.label", labels(proposals)...),
	}.WithAdvice(prompts)
}

func (d *debate) judgeQuestion(seat string, proposals []labelledProposal) conductor.Question[Judgement] {
	schema := d.schemaForMode(answer.SchemaFor[Judgement]())
	for _, field := range []string{"winner", "scores.label", "grafts.label"} {
		schema = schema.Enum(field, labels(proposals)...)
	}
	data := promptData{Input: d.Input, Proposals: proposals, AskAgreement: d.Auto && d.Rounds == 0}
	if !data.AskAgreement {
		schema = schema.Without("differences").Without("agreement")
	}
	return conductor.Question[Judgement]{
		Step: "judge", Seat: seat, Round: d.Rounds, File: seat,
		Task:   prompts.Render("judge", data),
		Schema: schema,
	}.WithAdvice(prompts)
}

// schemaForMode removes the key spec_verdict, unless the mode is spec.
func (in Input) schemaForMode(schema *answer.Schema) *answer.Schema {
	if in.Mode == specMode {
		return schema
	}
	return schema.Without("spec_verdict")
}

// RubricText returns the rubric as a list.
func (p promptData) RubricText() string { return bullets(p.Rubric) }
