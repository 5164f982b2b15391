package verify

import (
	"cmp"
	"context"
	"encoding/json"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// MostRounds is the default of --rounds, and the most that it allows.
const MostRounds = 50

// auditFrom is the least --min-rounds with which a consensus is audited.
const auditFrom = 3

var (
	executorRole   = conductor.Role{Name: executor, Flag: executor, Single: true, Prefer: 1}
	challengerRole = conductor.Role{Name: challenger, Flag: challenger, Single: true, Prefer: 2}
	arbiterRole    = conductor.Role{Name: arbiter, Flag: arbiter, Single: true, Prefer: 3}
)

// Options are verify's own flags. A nil number or an empty seat is left to the default.
type Options struct {
	Executor, Challenger, Arbiter []string
	Rounds, MinRounds             *int
	V1                            bool
}

// Input is what a run freezes of its Options.
type Input struct {
	Rounds    int  `json:"rounds"`
	MinRounds int  `json:"min_rounds"`
	V1        bool `json:"v1"`
}

// Input checks the options and fills in their defaults.
func (o Options) Input() (Input, error) {
	in := Input{Rounds: *cmp.Or(o.Rounds, new(MostRounds)), MinRounds: *cmp.Or(o.MinRounds, new(1)), V1: o.V1}
	switch {
	case in.Rounds < 1 || in.Rounds > MostRounds:
		return in, fault.Usage("--rounds takes 1 to %d, not %d", MostRounds, in.Rounds).Hint("it is a limit: the run ends sooner when the argument does")
	case in.MinRounds < 1 || in.MinRounds > in.Rounds:
		return in, fault.Usage("--min-rounds takes 1 to %d, not %d", in.Rounds, in.MinRounds).Hint("it cannot be more than --rounds")
	}
	return in, nil
}

// Plan seats the three roles and states the bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	in, err := o.Input()
	if err != nil {
		return err
	}
	err = plan.Seat(ctx, executorRole.Seats(o.Executor), challengerRole.Seats(o.Challenger), arbiterRole.Seats(o.Arbiter))
	if err != nil {
		return err
	}
	plan.Fact("rounds", in.Rounds, o.Rounds != nil)
	plan.Fact("min-rounds", in.MinRounds, o.MinRounds != nil)
	if in.V1 {
		plan.Fact("arm", "v1, the placebo: the challenger is not told to look for frame shifts", true)
	}
	return plan.Freeze(in, in.bill())
}

// bill runs from the quickest consensus to an argument that uses every round. The last round has no response.
func (in Input) bill() runfolder.Bill {
	const opening = 4
	bill := runfolder.Bill{Min: opening + 2*in.MinRounds, Max: opening + 3*in.Rounds - 1}
	if in.audited() {
		bill.Min++
		bill.Max += in.Rounds - in.MinRounds + 1
	}
	return bill
}

func (in Input) audited() bool { return in.MinRounds >= auditFrom }

func (in Input) arm() string {
	if in.V1 {
		return ArmV1
	}
	return ArmStandard
}

// extend refuses more rounds to an argument that did not end for want of them.
func extend(run *runfolder.Record) error {
	var verdict Verdict
	if err := json.Unmarshal(run.End.Verdict, &verdict); err != nil {
		return err
	}
	if run.End.Outcome == MaxRounds && verdict.Rounds < MostRounds {
		return nil
	}
	return fault.Usage("run %s ended as %s in round %d, and only one that ended as %s below %d rounds can go on", run.ID, run.End.Outcome, verdict.Rounds, MaxRounds, MostRounds).
		Hint("verify its proposal afresh: %s", afresh(run.Path(proposalFile), run.LocalOnly))
}

// afresh is the command that starts a new run on this one's proposal.
func afresh(proposal string, localOnly bool) string {
	return "conduct verify --file " + proposalArguments(proposal, localOnly)
}

func proposalArguments(proposal string, localOnly bool) string {
	if localOnly {
		return plain.Shell(proposal) + " --local-only"
	}
	return plain.Shell(proposal)
}

// next gives the commands that follow from an outcome.
func (a *argument) next(outcome string) []string {
	proposal, again := proposalArguments(a.run.Path(proposalFile), a.run.LocalOnly), afresh(a.run.Path(proposalFile), a.run.LocalOnly)
	switch {
	case outcome == Consensus:
		return []string{"conduct review --spec " + proposal + "  # once it is built"}
	case outcome == Collapse:
		return []string{again + " --challenger HARNESS  # with another challenger"}
	case outcome == MaxRounds && a.Rounds < MostRounds:
		return []string{"conduct resume " + a.run.ID + " --more-rounds 2"}
	}
	return []string{again + " 'We decided that ...'"}
}
