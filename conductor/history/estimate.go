package history

import (
	"cmp"
	"math"
	"slices"

	"conduct/conductor/runfolder"
)

// recent is how many earlier runs an estimate rests on at most, since prices and models change.
const recent = 20

// Estimate is what a plan is likely to take, going by the user's earlier runs of its protocol.
type Estimate struct {
	Runs    int     `json:"runs"`
	Calls   int     `json:"calls"`
	Seconds float64 `json:"seconds"`
	// CostUSD is nil if no seat has a known price. Unpriced names the seats that it leaves out.
	CostUSD  *float64 `json:"cost_usd"`
	Unpriced []string `json:"unpriced"`
}

// EstimateFor gives nil for a scripted plan, and until a run of the protocol, with one of the plan's
// harnesses at least, is done. Runs of every project count.
func EstimateFor(plan *runfolder.Manifest) *Estimate {
	if plan.Scripted {
		return nil
	}
	entries, _ := runfolder.Index("") // A plan does not fail for want of an estimate.
	var earlier []Run
	for _, entry := range slices.Backward(entries) {
		if run := read(entry); resembles(run, plan) {
			if earlier = append(earlier, run); len(earlier) == recent {
				break
			}
		}
	}
	return estimate(plan, earlier)
}

func resembles(run Run, plan *runfolder.Manifest) bool {
	seated := func(t tally) bool {
		return slices.ContainsFunc(plan.Seats, func(s runfolder.Seat) bool { return s.Harness == t.Harness })
	}
	return run.counts() && run.Status == runfolder.Done && run.Protocol == plan.Protocol && run.Calls > 0 && slices.ContainsFunc(run.Tallies, seated)
}

func estimate(plan *runfolder.Manifest, earlier []Run) *Estimate {
	if len(earlier) == 0 {
		return nil
	}
	var lengths, paces []float64
	for _, run := range earlier {
		lengths = append(lengths, float64(run.Calls)/float64(max(run.BillMin, 1)))
		paces = append(paces, run.Seconds*float64(run.Width)/float64(run.Calls))
	}
	calls := min(max(int(math.Round(median(lengths)*float64(plan.Bill.Min))), plan.Bill.Min), plan.Bill.Max)
	e := &Estimate{Runs: len(earlier), Calls: calls, Unpriced: []string{}}
	e.Seconds = math.Round(10*median(paces)*float64(calls)/float64(width(plan))) / 10

	// The calls are shared out as they were before: a solver makes more of them than a judge.
	cost, weights := 0.0, 0.0
	for _, seat := range plan.Seats {
		weight, price, priced := seatHistory(seat, earlier)
		if weights += weight; priced {
			cost += weight * price
		} else {
			e.Unpriced = append(e.Unpriced, seat.Name)
		}
	}
	if len(e.Unpriced) < len(plan.Seats) {
		e.CostUSD = new(math.Round(1e4*cost/weights*float64(calls)) / 1e4)
	}
	return e
}

// seatHistory gives the attempts that a seat of this role makes in a run, and what one costs with this
// harness and model.
func seatHistory(seat runfolder.Seat, earlier []Run) (attempts, price float64, priced bool) {
	var role Ratio
	cost, n := 0.0, 0
	for _, run := range earlier {
		for _, t := range run.Tallies {
			if t.Role == seat.Role {
				role.add(t.Attempts, 1)
			}
			if t.Harness == seat.Harness && t.Model == seat.Model {
				cost, n = cost+t.CostUSD, n+t.Priced
			}
		}
	}
	if role.Of == 0 {
		role = Ratio{1, 1}
	}
	return role.value(), cost / float64(max(n, 1)), n > 0
}

// median takes the upper of two middle values.
func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
