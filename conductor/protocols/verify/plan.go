package verify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// roundLimit is both the default and the maximum of --rounds.
const roundLimit = 50

// minRoundsForAudit is the lowest --min-rounds with which a consensus is audited.
const minRoundsForAudit = 3

var (
	executorRole   = conductor.Role{Name: "executor", Flag: "executor", Single: true, Prefer: 1}
	challengerRole = conductor.Role{Name: "challenger", Flag: "challenger", Single: true, Prefer: 2}
	arbiterRole    = conductor.Role{Name: "arbiter", Flag: "arbiter", Single: true, Prefer: 3}
)

// Options are verify's own flags. A nil number or an empty list takes its default.
type Options struct {
	Executor, Challenger, Arbiter []string
	Rounds, MinRounds             *int
	V1                            bool
}

// Input is the run's frozen input, with the defaults filled in.
type Input struct {
	Rounds    int  `json:"rounds"`
	MinRounds int  `json:"min_rounds"`
	V1        bool `json:"v1"`
}

// Input checks the options and fills in their defaults.
func (o Options) Input() (Input, error) {
	in := Input{Rounds: *cmp.Or(o.Rounds, new(roundLimit)), MinRounds: *cmp.Or(o.MinRounds, new(1)), V1: o.V1}
	switch {
	case in.Rounds < 1 || in.Rounds > roundLimit:
		return in, fault.Usage("--rounds takes 1 to %d, not %d", roundLimit, in.Rounds).
			Hint("it is a limit: the run ends sooner if there is nothing left to argue about")
	case in.MinRounds < 1 || in.MinRounds > in.Rounds:
		return in, fault.Usage("--min-rounds takes 1 to %d, not %d", in.Rounds, in.MinRounds).Hint("it cannot be more than --rounds")
	}
	return in, nil
}

// Plan fills the three seats and states the bill.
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
	plan.Likely = in.likely()
	return plan.Freeze(in, in.bill())
}

// likely assumes that the argument takes three rounds, or as near to that as the flags allow.
func (in Input) likely() conductor.Likely {
	in.Rounds = min(max(3, in.MinRounds), in.Rounds)
	return conductor.Likely{Calls: in.bill().Max, Basis: fmt.Sprint("if the argument ends in round ", in.Rounds)}
}

// bill returns the range from the quickest consensus to a run that uses every round. A round has a challenge, a ruling and,
// unless it is the last or nothing is open, a response.
func (in Input) bill() runfolder.Bill {
	const roundZeroCalls = 4
	bill := runfolder.Bill{Min: roundZeroCalls + 2*in.MinRounds, Max: roundZeroCalls + 3*in.Rounds - 1}
	if in.audited() {
		bill.Min++
		bill.Max += in.Rounds - in.MinRounds + 1
	}
	return bill
}

// moreBill returns the range from a consensus in the first added round to a run that uses them all.
func moreBill(record *runfolder.Record, rounds int) runfolder.Bill {
	bill := runfolder.Bill{Min: 2, Max: 3 * rounds}
	var in Input
	if err := json.Unmarshal(record.Input, &in); err != nil || in.audited() {
		bill.Max += rounds
	}
	return bill
}

func (in Input) audited() bool { return in.MinRounds >= minRoundsForAudit }

func (in Input) arm() string {
	if in.V1 {
		return ArmV1
	}
	return ArmStandard
}
