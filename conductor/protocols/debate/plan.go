package debate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

const (
	defaultRounds = 2
	maxRounds     = 10
	// maxSeats is the maximum number of seats of each role.
	maxSeats = 12
)

// SolverRole is the role of the seats that write proposals.
var SolverRole = conductor.Role{Name: "solver", Flag: "solvers", Default: 3, Min: 2, Max: maxSeats}

var (
	judgeRole  = conductor.Role{Name: "judge", Flag: "judge", Default: 1, Min: 1, Max: maxSeats}
	criticRole = conductor.Role{Name: "critic", Flag: "critics", Max: maxSeats}
)

// Options are debate's own flags. A zero or nil field takes its default.
type Options struct {
	Mode                     string
	Solvers, Critics, Judges []string
	N, Rounds                *int
	Rubric                   []string
	// Auto holds the rounds only if the judges do not find that the first proposals agree.
	Auto bool
}

// Input is the debate's frozen input, with the defaults filled in.
type Input struct {
	Mode   string   `json:"mode"`
	Rounds int      `json:"rounds"`
	Rubric []string `json:"rubric"`
	Auto   bool     `json:"auto,omitempty"`
}

// AutoRounds is the value of --rounds that sets [Options.Auto].
const AutoRounds = "auto"

// roundsFlag returns the value of --rounds.
func (in Input) roundsFlag() any {
	if in.Auto {
		return AutoRounds
	}
	return in.Rounds
}

// Mode is a kind of question, with the criteria that suit it.
type Mode struct {
	// Dispute says what the solvers argue about.
	Name, Dispute string
	Rubric        []string
}

const specMode = "spec"

// Modes lists the modes. The first is the default for a question, and the second for a bug.
func Modes() []Mode {
	return []Mode{
		{
			Name:    "question",
			Dispute: "any technical question or design choice",
			Rubric:  []string{"correct", "grounded in the code", "complete", "simplest that works", "risks named"},
		},
		{
			Name:    "diagnosis",
			Dispute: "what causes it, and which probe would tell the possible causes apart",
			Rubric: []string{
				"explains all the evidence", "fits the reproduction", "offers a discriminating probe", "contradicts no recorded fact",
			},
		},
		{
			Name:    "repair",
			Dispute: "how to fix it, when the cause is confirmed",
			Rubric: []string{
				"removes the confirmed cause", "smallest coherent change", "least regression risk", "reversible",
				"keeps to the spec and the bug's agent notes",
			},
		},
		{
			Name:    specMode,
			Dispute: "which of the code, the tests and the spec states the right rule",
			Rubric:  []string{"observed behaviour", "the effective spec", "history", "contracts and consumers"},
		},
	}
}

// Input checks the options and fills in their defaults.
func (o Options) Input(aboutBug bool) (Input, error) {
	modes := Modes()
	in := Input{Mode: cmp.Or(o.Mode, modes[0].Name), Rounds: *cmp.Or(o.Rounds, new(defaultRounds)), Rubric: o.Rubric}
	in.Auto = o.Auto && in.Rounds > 0
	if o.Mode == "" && aboutBug {
		in.Mode = modes[1].Name
	}
	i := slices.IndexFunc(modes, func(m Mode) bool { return m.Name == in.Mode })
	switch {
	case i < 0:
		return in, fault.Usage("there is no mode %q", in.Mode).Hint("use question, diagnosis, repair or spec")
	case in.Rounds < 0 || in.Rounds > maxRounds:
		return in, fault.Usage("--rounds takes 0 to %d, not %d", maxRounds, in.Rounds).Hint("0 asks everyone once, then judges")
	case o.N != nil && (*o.N < SolverRole.Min || *o.N > SolverRole.Max):
		return in, fault.Usage("-n takes %d to %d solvers, not %d", SolverRole.Min, SolverRole.Max, *o.N).
			Hint("one harness can fill several seats")
	case len(in.Rubric) == 0:
		in.Rubric = modes[i].Rubric
	}
	return in, nil
}

// Plan fills the debate's seats and states its bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	in, err := o.Input(plan.Brief.Bug != nil)
	if err != nil {
		return err
	}
	// The judge is seated before the critics, so that its default is the harness with the fewest solver seats.
	solvers := conductor.SeatRequest{Role: SolverRole, Named: o.Solvers, Count: *cmp.Or(o.N, new(0))}
	err = plan.Seat(ctx, solvers, judgeRole.Seats(o.Judges), criticRole.Seats(o.Critics))
	if err != nil {
		return err
	}
	plan.Fact("mode", in.Mode, o.Mode != "")
	plan.Fact("rounds", in.roundsFlag(), o.Rounds != nil || in.Auto)
	plan.Fact("rubric", strings.Join(in.Rubric, "; "), len(o.Rubric) > 0)
	seats := func(role conductor.Role) int { return len(plan.SeatsOf(role.Name)) }
	calls := seats(SolverRole)*(in.Rounds+1) + seats(criticRole)*in.Rounds + seats(judgeRole)
	bill := runfolder.Bill{Min: calls, Max: calls}
	if in.Auto {
		bill = runfolder.Bill{Min: seats(SolverRole) + seats(judgeRole), Max: calls + seats(judgeRole)}
		plan.Likely = conductor.Likely{Calls: bill.Min, Basis: fmt.Sprintf("if the first proposals agree, and %d if they do not", bill.Max)}
	}
	return plan.Freeze(in, bill)
}

// moreBill counts the added rounds, and the judges, who decide again.
func moreBill(record *runfolder.Record, rounds int) runfolder.Bill {
	seats := func(role conductor.Role) int { return len(record.SeatsOf(role.Name)) }
	calls := (seats(SolverRole)+seats(criticRole))*rounds + seats(judgeRole)
	return runfolder.Bill{Min: calls, Max: calls}
}
