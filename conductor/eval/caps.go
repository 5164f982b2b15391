package eval

import (
	"fmt"

	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// Caps returns the current caps of the whole evaluation.
func (e *Evaluation) Caps() runfolder.Caps { return e.caps }

// SetCaps replaces the caps of the whole evaluation.
func (e *Evaluation) SetCaps(caps runfolder.Caps) error { return e.commit(eventCaps, "", caps) }

// remainingCaps returns the caps minus what the scored trials spent, or a pause if they leave no room for this many
// calls. A CLI reports a cost only after a call, so each call is assumed to cost the mean so far.
func (e *Evaluation) remainingCaps(calls int) (runfolder.Caps, error) {
	remaining := e.caps
	spent := e.scoredSpend()
	if e.caps.Calls > 0 {
		remaining.Calls -= spent.Calls
		if remaining.Calls < calls {
			made := plain.Count(spent.Calls, "call")
			return remaining, e.capPause(fmt.Sprintf("%s are made, and it would exceed the cap of %d", made, e.caps.Calls))
		}
	}
	if e.caps.Cost > 0 && spent.CostUSD != nil {
		const tolerance = 1e-9 // Sums of prices have rounding errors.
		remaining.Cost -= *spent.CostUSD
		expected := float64(calls) * *spent.CostUSD / float64(max(spent.Calls, 1))
		if remaining.Cost < tolerance || remaining.Cost+tolerance < expected {
			limit := runfolder.Spend{CostUSD: &e.caps.Cost}
			return remaining, e.capPause(fmt.Sprintf("%s is spent, and it would exceed the cap of %s", spent.Cost(), limit.Cost()))
		}
	}
	return remaining, nil
}

// capPause returns a pause that suggests higher caps: at least the calls of the whole bill, and twice the cost.
func (e *Evaluation) capPause(reason string) *runfolder.Pause {
	pause := &runfolder.Pause{Reason: reason}
	if e.caps.Calls > 0 {
		wholeBill := 0
		for _, bill := range e.Bills {
			wholeBill += bill.Max * len(e.cases)
		}
		pause.Raise.Calls = max(wholeBill, e.caps.Calls+e.caps.Calls/2+1)
	}
	if e.caps.Cost > 0 {
		pause.Raise.Cost = max(2*e.caps.Cost, 0.01)
	}
	return pause
}
