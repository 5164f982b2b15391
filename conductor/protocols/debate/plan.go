package debate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

const (
	solver = "solver"
	critic = "critic"
	judge  = "judge"

	usualSolvers, leastSolvers, mostSolvers = 3, 2, 12
	usualRounds, mostRounds                 = 2, 10
)

var (
	solverRole = conductor.Role{Name: solver, Flag: "solvers", Default: usualSolvers, Min: leastSolvers, Max: mostSolvers}
	judgeRole  = conductor.Role{Name: judge, Flag: "judge", Default: 1, Min: 1, Max: mostSolvers}
	criticRole = conductor.Role{Name: critic, Flag: "critics", Max: mostSolvers}
)

// Options are what the user said. A zero or nil field takes its default.
type Options struct {
	Mode                     string
	Solvers, Critics, Judges []string
	N, Rounds                *int
	Rubric                   []string
}

// Input is what is frozen for the whole debate.
type Input struct {
	Mode   string   `json:"mode"`
	Rounds int      `json:"rounds"`
	Rubric []string `json:"rubric"`
}

// Mode is a kind of question, with the criteria that suit it.
type Mode struct {
	Name, Dispute string
	Rubric        []string
}

const specMode = "spec"

// Modes lists the modes. The first is the default for a question, and the second for a bug.
func Modes() []Mode {
	return []Mode{
		{"question", "any technical question or design choice", []string{
			"correct", "grounded in the code", "complete", "simplest that works", "risks named"}},
		{"diagnosis", "what causes it, and which probe would tell the rival causes apart", []string{
			"explains all the evidence", "fits the reproduction", "offers a discriminating probe", "contradicts no recorded fact"}},
		{"repair", "how to mend it, the cause being confirmed", []string{
			"removes the confirmed cause", "smallest coherent change", "least regression risk", "reversible", "keeps to the spec and the bug's agent notes"}},
		{specMode, "which of the code, the tests and the spec states the right rule", []string{
			"observed behaviour", "the effective spec", "history", "contracts and consumers"}},
	}
}

// Input checks the options and fills in their defaults.
func (o Options) Input(aboutBug bool) (Input, error) {
	modes := Modes()
	in := Input{Mode: cmp.Or(o.Mode, modes[0].Name), Rounds: *cmp.Or(o.Rounds, new(usualRounds)), Rubric: o.Rubric}
	if o.Mode == "" && aboutBug {
		in.Mode = modes[1].Name
	}
	i := slices.IndexFunc(modes, func(m Mode) bool { return m.Name == in.Mode })
	switch {
	case i < 0:
		return in, fault.Usage("there is no mode %q", in.Mode).Hint("use question, diagnosis, repair or spec")
	case in.Rounds < 0 || in.Rounds > mostRounds:
		return in, fault.Usage("--rounds takes 0 to %d, not %d", mostRounds, in.Rounds).Hint("0 asks everyone once, then judges")
	case o.N != nil && (*o.N < leastSolvers || *o.N > mostSolvers):
		return in, fault.Usage("-n takes %d to %d solvers, not %d", leastSolvers, mostSolvers, *o.N).Hint("one harness can fill several seats")
	case len(in.Rubric) == 0:
		in.Rubric = modes[i].Rubric
	}
	return in, nil
}

// Plan seats the debate and states its bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	in, err := o.Input(plan.Brief.Bug != nil)
	if err != nil {
		return err
	}
	// The judge is seated before the critics, so that its default is the harness with the fewest solver seats.
	solvers := conductor.SeatRequest{Role: solverRole, Named: o.Solvers, Count: *cmp.Or(o.N, new(0))}
	err = plan.Seat(ctx, solvers, judgeRole.Seats(o.Judges), criticRole.Seats(o.Critics))
	if err != nil {
		return err
	}
	plan.Fact("mode", in.Mode, o.Mode != "")
	plan.Fact("rounds", in.Rounds, o.Rounds != nil)
	plan.Fact("rubric", strings.Join(in.Rubric, "; "), len(o.Rubric) > 0)
	calls := len(plan.SeatsOf(solver))*(in.Rounds+1) + len(plan.SeatsOf(critic))*in.Rounds + len(plan.SeatsOf(judge))
	return plan.Freeze(in, runfolder.Bill{Min: calls, Max: calls})
}
