package eval

import (
	"cmp"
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
	"conduct/internal/lists"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// These and debate.SolverRole are the roles of an evaluation. All arms use the same seats, so they differ only in protocol.
var (
	judgeRole    = conductor.Role{Name: "judge", Flag: "judge", Single: true}
	advocateRole = conductor.Role{Name: "advocate", Flag: "advocate", Single: true}
	fixerRole    = conductor.Role{Name: "fixer", Flag: "fixer", Single: true}
)

const (
	// baseline is the arm that the others are compared with.
	baseline      = "single"
	debateMode    = "diagnosis"
	diagnosisFile = "diagnosis.json"
)

// diagnosis is the result of every arm, and the verdict of a trial's run.
type diagnosis struct {
	Text      string              `json:"text"`
	Citations []evidence.Citation `json:"citations"`
}

// arm is one way to find a cause.
type arm struct {
	name, about string
	roles       []conductor.Role
	reask       bool
	// plan fills a trial's seats and freezes its input, and flow runs the trial.
	plan func(context.Context, *conductor.Plan, *Manifest) error
	flow func(context.Context, *conductor.Run) (conductor.Outcome, error)
	// writesOwnFix is true if flow also writes the fix. Any other arm's diagnosis goes to the fixer, in one call.
	writesOwnFix bool
	// onlyIfNamed keeps a variant of another arm out of the default list, and so out of the default bill.
	onlyIfNamed bool
}

// arms lists the arms, cheapest first.
var arms = []arm{
	{
		name:  baseline,
		about: "the first solver alone",
		roles: []conductor.Role{debate.SolverRole},
		plan:  planVote(1),
		flow:  conductor.Flow(voteFlow),
	},
	{
		name:  "vote",
		about: "each solver alone, and the place that most agree on",
		roles: []conductor.Role{debate.SolverRole},
		plan:  planVote(0),
		flow:  conductor.Flow(voteFlow),
	},
	{
		name:  "judge",
		about: "each solver alone, then the judge",
		roles: []conductor.Role{debate.SolverRole, judgeRole},
		plan:  planDebate(debate.Options{Rounds: new(0)}),
		flow:  debate.Protocol.Flow,
	},
	{
		name:        "debate-auto",
		about:       "as debate, but the solvers revise only if the judge finds no agreement",
		roles:       []conductor.Role{debate.SolverRole, judgeRole},
		plan:        planDebate(debate.Options{Auto: true}),
		flow:        debate.Protocol.Flow,
		onlyIfNamed: true,
	},
	{
		name:  "debate",
		about: "the solvers revise, then the judge",
		roles: []conductor.Role{debate.SolverRole, judgeRole},
		plan:  planDebate(debate.Options{}),
		flow:  debate.Protocol.Flow,
	},
	{
		name:         "debug-min-1",
		about:        "as debug, but a decisive first round ends it",
		roles:        []conductor.Role{debate.SolverRole, judgeRole, advocateRole},
		plan:         planDebug(new(1)),
		flow:         conductor.Flow(debugFlow),
		reask:        debug.Protocol.Reask,
		writesOwnFix: true,
		onlyIfNamed:  true,
	},
	{
		name:         "debug",
		about:        "competing hypotheses, with the judge as synthesizer",
		roles:        []conductor.Role{debate.SolverRole, judgeRole, advocateRole},
		plan:         planDebug(nil),
		flow:         conductor.Flow(debugFlow),
		reask:        debug.Protocol.Reask,
		writesOwnFix: true,
	},
}

// ArmNames lists the arms' names, cheapest first.
func ArmNames() []string { return lists.Map(arms, func(a arm) string { return a.name }) }

// DefaultArms lists the arms that are compared if the user names none.
func DefaultArms() []string {
	return lists.Filter(ArmNames(), func(name string) bool { return !armNamed(name).onlyIfNamed })
}

func armNamed(name string) arm { return arms[slices.Index(ArmNames(), name)] }

// specs returns the harness and model of each seat of a role, as a flag would name them.
func (m *Manifest) specs(role conductor.Role) []string {
	var specs []string
	for _, seat := range m.Seats {
		if seat.Role == role.Name {
			specs = append(specs, seat.Spec())
		}
	}
	return specs
}

// planDebate takes the number of rounds from the evaluation, unless the arm has its own.
func planDebate(own debate.Options) func(context.Context, *conductor.Plan, *Manifest) error {
	return func(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
		return debate.Plan(ctx, plan, debate.Options{
			Mode:    debateMode,
			Solvers: m.specs(debate.SolverRole),
			Judges:  m.specs(judgeRole),
			Rounds:  cmp.Or(own.Rounds, &m.Rounds),
			Auto:    own.Auto,
		})
	}
}

func planDebug(minRounds *int) func(context.Context, *conductor.Plan, *Manifest) error {
	const maxInvestigators = 5
	return func(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
		solvers := m.specs(debate.SolverRole)
		return debug.Plan(ctx, plan, debug.Options{
			Investigators: solvers[:min(len(solvers), maxInvestigators)],
			Synthesizer:   m.specs(judgeRole),
			Advocate:      m.specs(advocateRole),
			Fixer:         m.specs(fixerRole),
			Fix:           m.Fix,
			MinRounds:     minRounds,
		})
	}
}

// debugFlow saves the diagnosis, and then runs debug's whole flow to get the fix. That reads the rounds from the journal.
func debugFlow(ctx context.Context, run *conductor.Run, in debug.Input) (conductor.Outcome, error) {
	outcome, err := debug.Diagnose(ctx, run, in)
	if err != nil || !in.Fix {
		return outcome, err
	}
	if _, err := saveDiagnosis(run, outcome); err != nil {
		return outcome, err
	}
	return debug.Protocol.Flow(ctx, run)
}

// voteInput is the input of the arms single and vote. They ask the question of a debate's round 0, so that no arm has
// a better prompt than another.
type voteInput struct {
	debate.Input
	Within int `json:"within"`
}

// planVote returns a plan function that uses the first n solvers, or all of them if n is 0.
func planVote(n int) func(context.Context, *conductor.Plan, *Manifest) error {
	return func(ctx context.Context, plan *conductor.Plan, m *Manifest) error {
		solvers := m.specs(debate.SolverRole)
		if n > 0 {
			solvers = solvers[:n]
		}
		in, err := debate.Options{Mode: debateMode}.Input(true)
		if err != nil {
			return err
		}
		request := debate.SolverRole.Seats(solvers)
		request.Min = 1
		if err := plan.Seat(ctx, request); err != nil {
			return err
		}
		return plan.Freeze(voteInput{in, m.Within}, runfolder.Bill{Min: len(solvers), Max: len(solvers)})
	}
}

func voteFlow(ctx context.Context, run *conductor.Run, in voteInput) (conductor.Outcome, error) {
	questions := lists.Map(run.SeatsOf(debate.SolverRole.Name), in.Propose)
	replies, err := conductor.AskAll(ctx, run, conductor.TwoThirds(len(questions)), questions...)
	if err != nil {
		return conductor.Outcome{}, err
	}
	replies = conductor.Answered(replies)
	places := make([]*Place, len(replies))
	for i, reply := range replies {
		places[i], _ = blamedPlace(reply.Answer.Evidence)
	}
	winner := replies[voteWinner(places, in.Within)]
	doc := report.Document{Title: "The answer of " + winner.Seat}
	doc.Section("Diagnosis", report.Prose(winner.Answer.Position), evidence.Block(winner.Answer.Evidence))
	found := diagnosis{winner.Answer.Position, winner.Answer.Evidence}
	return conductor.Outcome{Name: "decided", Favourable: true, Report: doc, Verdict: found}, nil
}

// protocol wraps the arm's flow, so that its verdict is a diagnosis. With fix, it also leaves a fix.patch in the run's folder.
func (a arm) protocol(fix bool) conductor.Protocol {
	flow := func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		outcome, err := a.flow(ctx, run)
		if err != nil {
			return conductor.Outcome{}, err
		}
		found, err := saveDiagnosis(run, outcome)
		if err != nil {
			return conductor.Outcome{}, err
		}
		if fix && !a.writesOwnFix {
			if err := askForFix(ctx, run, found); err != nil {
				return conductor.Outcome{}, err
			}
		}
		outcome.Verdict = found
		outcome.Next = nil
		return outcome, nil
	}
	return conductor.Protocol{Name: protocolName, Roles: slices.Concat(debate.Protocol.Roles, debug.Protocol.Roles), Flow: flow}
}

// saveDiagnosis writes the diagnosis to a file before any fix is tried, so that it is scored even if the run stops there.
func saveDiagnosis(run *conductor.Run, outcome conductor.Outcome) (found diagnosis, err error) {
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

// askForFix has the fixer write fix.patch. A timeout or an invalid answer is not an error, because only the edits are
// scored, and the diagnosis is scored even without them.
func askForFix(ctx context.Context, run *conductor.Run, found diagnosis) error {
	type summary struct {
		Summary string `json:"summary" jsonschema:"what you changed"`
	}
	question := conductor.Question[summary]{Step: "fix", Seat: fixerRole.Name, Task: prompts.Render("fix", found), Writes: true}
	reply, err := conductor.Ask(ctx, run, question.WithAdvice(prompts))
	_, paused := errors.AsType[*runfolder.Pause](err)
	if err != nil && (!paused || !isModelFailure(reply.Result)) {
		return err
	}
	return run.WriteFile(runfolder.PatchFile, reply.Patch)
}

// isModelFailure reports whether a failure counts against an arm. A failure of the CLI, the login or the vendor does
// not, because it says nothing about the arm.
func isModelFailure(r runfolder.AttemptResult) bool {
	return r.Status == harness.Timeout || r.Status == harness.InvalidOutput
}
