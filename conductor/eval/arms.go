package eval

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/prompt"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/harness"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// The roles of an evaluation. Every arm draws on the same seats, so that arms differ in protocol alone.
const (
	solver   = "solver"
	judge    = "judge"
	advocate = "advocate"
	fixer    = "fixer"
)

var (
	solverRole   = conductor.Role{Name: solver, Flag: "solvers", Default: 3, Min: 2, Max: 12}
	judgeRole    = conductor.Role{Name: judge, Flag: judge, Single: true}
	advocateRole = conductor.Role{Name: advocate, Flag: advocate, Single: true}
	fixerRole    = conductor.Role{Name: fixer, Flag: fixer, Single: true}
)

const (
	// baseline is the arm that the others are compared with.
	baseline      = "single"
	debateMode    = "diagnosis"
	diagnosisFile = "diagnosis.json"
)

// diagnosis is what every arm comes to, and the verdict of a trial's run.
type diagnosis struct {
	Text      string              `json:"text"`
	Citations []evidence.Citation `json:"citations"`
}

// arm is one way to find a cause.
type arm struct {
	name, about string
	roles       []string
	reask       bool
	// plan seats a trial and freezes its input, and flow runs it.
	plan func(context.Context, *conductor.Plan, *Manifest) error
	flow func(context.Context, *conductor.Run) (conductor.Outcome, error)
	// fixes says that the flow writes its own fix. Any other arm's diagnosis goes to the fixer, in one call.
	fixes bool
}

func arms() []arm {
	return []arm{
		{name: baseline, about: "the first solver alone", roles: []string{solver}, plan: planAlone(1), flow: conductor.Flow(voteFlow)},
		{name: "vote", about: "each solver alone, and the place that most agree on", roles: []string{solver}, plan: planAlone(0), flow: conductor.Flow(voteFlow)},
		{name: "judge", about: "each solver alone, then the judge", roles: []string{solver, judge}, plan: planDebate(false), flow: debate.Protocol.Flow},
		{name: "debate", about: "the solvers revise, then the judge", roles: []string{solver, judge}, plan: planDebate(true), flow: debate.Protocol.Flow},
		{
			name: "debug", about: "rival hypotheses, with the judge as synthesizer", roles: []string{solver, judge, advocate},
			plan: planDebug, flow: conductor.Flow(debugFlow), reask: debug.Protocol.Reask, fixes: true,
		},
	}
}

// ArmNames lists the arms, cheapest first.
func ArmNames() []string {
	var names []string
	for _, a := range arms() {
		names = append(names, a.name)
	}
	return names
}

func armNamed(name string) arm { return arms()[slices.Index(ArmNames(), name)] }

// specs names the harnesses of a role, seat by seat.
func (m *Manifest) specs(role string) []string {
	var specs []string
	for _, seat := range m.Seats {
		if seat.Role == role {
			specs = append(specs, seat.Spec())
		}
	}
	return specs
}

func planDebate(revises bool) func(context.Context, *conductor.Plan, *Manifest) error {
	return func(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
		options := debate.Options{Mode: debateMode, Solvers: m.specs(solver), Judges: m.specs(judge), Rounds: new(0)}
		if revises {
			options.Rounds = &m.Rounds
		}
		return debate.Plan(ctx, plan, options)
	}
}

func planDebug(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
	const investigators = 5
	solvers := m.specs(solver)
	return debug.Plan(ctx, plan, debug.Options{
		Investigators: solvers[:min(len(solvers), investigators)], Synthesizer: m.specs(judge), Advocate: m.specs(advocate),
		Fixer: m.specs(fixer), Fix: m.Fix,
	})
}

// debugFlow keeps the diagnosis before it goes on to the fix. The rounds then come from the journal.
func debugFlow(ctx context.Context, run *conductor.Run, in debug.Input) (conductor.Outcome, error) {
	outcome, err := debug.Diagnose(ctx, run, in)
	if err != nil || !in.Fix {
		return outcome, err
	}
	if _, err := keepDiagnosis(run, outcome); err != nil {
		return outcome, err
	}
	return debug.Protocol.Flow(ctx, run)
}

// voteInput asks what a debate's round 0 asks, so that no arm has the better prompt.
type voteInput struct {
	debate.Input
	Within int `json:"within"`
}

// planAlone seats the first n solvers, or all for 0.
func planAlone(n int) func(context.Context, *conductor.Plan, *Manifest) error {
	return func(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
		solvers := m.specs(solver)
		if n > 0 {
			solvers = solvers[:n]
		}
		in, err := debate.Options{Mode: debateMode}.Input(true)
		if err == nil {
			err = plan.Seat(ctx, conductor.Role{Name: solver, Flag: solverRole.Flag}.Seats(solvers))
		}
		if err != nil {
			return err
		}
		return plan.Freeze(voteInput{in, m.Within}, runfolder.Bill{Min: len(solvers), Max: len(solvers)})
	}
}

func voteFlow(ctx context.Context, run *conductor.Run, in voteInput) (conductor.Outcome, error) {
	var questions []conductor.Question[debate.Proposal]
	for _, seat := range run.SeatsOf(solver) {
		questions = append(questions, in.Propose(seat))
	}
	replies, err := conductor.AskAll(ctx, run, conductor.TwoThirds(len(questions)), questions...)
	if err != nil {
		return conductor.Outcome{}, err
	}
	replies = conductor.Answered(replies)
	places := make([]*Place, len(replies))
	for i, reply := range replies {
		places[i], _ = blamed(reply.Answer.Evidence)
	}
	won := replies[elect(places, in.Within)]
	doc := report.Document{Title: "The answer of " + won.Seat}
	doc.Section("Diagnosis", report.Prose(won.Answer.Position), evidence.Block(won.Answer.Evidence))
	return conductor.Outcome{Name: "decided", Favourable: true, Report: doc, Verdict: diagnosis{won.Answer.Position, won.Answer.Evidence}}, nil
}

// protocol is the arm's flow, with a diagnosis as its verdict and, if asked, a fix.patch in its folder.
func (a arm) protocol(fix bool) conductor.Protocol {
	roles := slices.Concat(debate.Protocol.Roles, debug.Protocol.Roles)
	return conductor.Protocol{Name: protocolName, Roles: roles, Flow: func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		outcome, err := a.flow(ctx, run)
		if err != nil {
			return outcome, err
		}
		found, err := keepDiagnosis(run, outcome)
		if err == nil && fix && !a.fixes {
			err = askForFix(ctx, run, found)
		}
		outcome.Verdict, outcome.Next = found, nil
		return outcome, err
	}}
}

// keepDiagnosis writes it down before any fix is tried, so that it is scored even if the run gets no further.
func keepDiagnosis(run *conductor.Run, outcome conductor.Outcome) (found diagnosis, err error) {
	switch v := outcome.Verdict.(type) {
	case diagnosis:
		found = v
	case debate.Verdict:
		found = diagnosis{v.Synthesis, v.Evidence}
	case debug.Verdict:
		found = diagnosis{v.RootCause, v.Location}
	default:
		return found, fmt.Errorf("a verdict of type %T cannot be scored", v)
	}
	data, err := json.Marshal(found)
	if err != nil {
		return found, err
	}
	return found, run.WriteFile(diagnosisFile, data)
}

// askForFix needs no valid answer, since only the edits are scored and the diagnosis stands without them.
func askForFix(ctx context.Context, run *conductor.Run, found diagnosis) error {
	type summary struct {
		Summary string `json:"summary" jsonschema:"what you changed"`
	}
	reply, err := conductor.Ask(ctx, run, conductor.Question[summary]{Step: "fix", Seat: fixer, Task: prompts.Render("fix", found), Writes: true})
	if _, paused := errors.AsType[*runfolder.Pause](err); err != nil && (!paused || !modelsFault(reply.Result)) {
		return err
	}
	return run.WriteFile(runfolder.PatchFile, reply.Patch)
}

// modelsFault tells a failure that counts against an arm from one of the CLI, the login or the vendor, which
// says nothing about it.
func modelsFault(r runfolder.AttemptResult) bool {
	return r.Status == harness.Timeout || r.Status == harness.InvalidOutput
}
