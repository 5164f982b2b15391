package history

import (
	"cmp"
	"math"
	"slices"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxEarlierRuns limits an estimate to the latest runs, because prices and models change.
const maxEarlierRuns = 20

// Estimate is what a plan is likely to take, based on the user's earlier runs of its protocol.
type Estimate struct {
	Runs    int     `json:"runs"`
	Calls   int     `json:"calls"`
	Seconds float64 `json:"seconds"`
	// CostUSD is nil if no seat has a known price. Unpriced names the seats that it leaves out.
	CostUSD  *float64 `json:"cost_usd"`
	Unpriced []string `json:"unpriced"`
}

// Forecast returns a plan's likely number of calls, and the estimate for that number. It uses the runs, in any project, that
// are done, have the plan's protocol, and used at least one of its harnesses at the same effort. If there is no such run, or if
// the plan is scripted, the number is the protocol's assumption and the estimate is nil. It is also nil for no calls.
func Forecast(p *conductor.Plan) (conductor.Likely, *Estimate) {
	plan := &p.Manifest
	if plan.Scripted {
		return p.AssumedCalls(), nil
	}
	var earlier []Run
	for entry := range runfolder.Newest() {
		if run := readRun(entry); resembles(run, plan) {
			earlier = append(earlier, run)
		}
		if len(earlier) == maxEarlierRuns {
			break
		}
	}
	likely := likelyCalls(plan.Bill, p.AssumedCalls(), earlier)
	return likely, estimate(plan, likely.Calls, earlier)
}

// likelyCalls counts only the runs that had the same bill. Another bill means other seats, rounds or steps.
func likelyCalls(bill runfolder.Bill, assumed conductor.Likely, earlier []Run) conductor.Likely {
	same := lists.Filter(earlier, func(run Run) bool { return run.BillMin == bill.Min && run.BillMax == bill.Max })
	if len(same) == 0 {
		return assumed
	}
	calls := median(lists.Map(same, func(run Run) int { return run.Calls }))
	return conductor.Likely{
		Calls: min(max(calls, bill.Min), bill.Max),
		Basis: "the median of your " + plain.Count(len(same), "earlier run") + " with this bill",
	}
}

// isLike reports whether the attempts had a seat's harness and level of effort.
func (u seatUsage) isLike(seat runfolder.Seat) bool {
	return u.Harness == seat.Harness && (u.Effort == seat.Effort || !u.Effort.IsLevel() && !seat.Effort.IsLevel())
}

func resembles(run Run, plan *runfolder.Manifest) bool {
	if !run.isMeasured() || run.Status != runfolder.Done || run.Protocol != plan.Protocol || run.Calls == 0 {
		return false
	}
	return slices.ContainsFunc(run.SeatUsage, func(u seatUsage) bool {
		return slices.ContainsFunc(plan.Seats, func(s runfolder.Seat) bool { return u.isLike(s) })
	})
}

func estimate(plan *runfolder.Manifest, calls int, earlier []Run) *Estimate {
	if len(earlier) == 0 || calls == 0 {
		return nil
	}
	var secondsPerCall []float64
	for _, run := range earlier {
		secondsPerCall = append(secondsPerCall, run.CallSeconds*float64(run.Concurrency)/float64(run.Calls))
	}
	e := &Estimate{Runs: len(earlier), Calls: calls, Unpriced: []string{}}
	e.Seconds = math.Round(10*median(secondsPerCall)*float64(calls)/float64(concurrency(plan))) / 10

	// Some roles make more calls than others, so each seat is weighted by what its role made in the earlier runs.
	cost, weights := 0.0, 0.0
	for _, seat := range plan.Seats {
		weight, price, priced := seatHistory(seat, earlier)
		weights += weight
		if priced {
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

// seatHistory returns the mean number of attempts that a seat of this role made in a run, and the mean cost of an
// attempt with this harness and model. priced is false if no such cost is known.
func seatHistory(seat runfolder.Seat, earlier []Run) (attempts, price float64, priced bool) {
	var role Ratio
	cost, n := 0.0, 0
	for _, run := range earlier {
		for _, u := range run.SeatUsage {
			if u.Role == seat.Role {
				role.add(u.Attempts, 1)
			}
			if u.isLike(seat) && u.Model == seat.Model {
				cost += u.CostUSD
				n += u.Priced
			}
		}
	}
	if role.Of == 0 {
		role = Ratio{1, 1}
	}
	return role.value(), cost / float64(max(n, 1)), n > 0
}

// median returns the higher of the two middle values if their number is even.
func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
