package conductor

import (
	"fmt"
	"slices"
	"strconv"

	"conduct/internal/plain"
)

// Caps are the most that a run may spend. Zero is no cap.
type Caps struct {
	Calls int     `json:"max_calls"`
	Cost  float64 `json:"max_cost_usd"`
}

// costSlack keeps the rounding errors in a sum of prices from tipping a run that exactly meets its cap.
const costSlack = 1e-9

// billed reports whether the attempt counts as a call on the bill and against a cap.
func (a Attempt) billed() bool { return a.Why != whyRetry && !a.Skipped }

// CallsMade counts the finished calls as the bill does.
func (r *Record) CallsMade() int {
	n := 0
	for _, a := range r.attempts() {
		if a.billed() {
			n++
		}
	}
	return n
}

// likelyCost is the mean of what a harness's calls in this run have cost, since a CLI tells a price only afterwards.
// One that will report a cost and has made no call yet, as a judge often has not, is reckoned like the others.
func (r *Record) likelyCost(seat Seat) float64 {
	priced := slices.DeleteFunc(r.attempts(), func(a Attempt) bool { return a.Result.CostUSD == nil })
	own := slices.DeleteFunc(slices.Clone(priced), func(a Attempt) bool { return a.Harness != seat.Harness })
	if len(own) == 0 && seat.ReportsCost {
		own = priced
	}
	total := 0.0
	for _, a := range own {
		total += *a.Result.CostUSD
	}
	return total / float64(max(len(own), 1))
}

// admit lets the calls of one step, given by key and seat, go ahead together, or pauses before any of them.
// They count against the caps from now until they are journalled or released.
func (r *Run) admit(step string, calls map[string]string) error {
	if len(calls) == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.journal.Full() {
		return diskFullPause(r.Path(JournalFile))
	}
	spent := 0.0
	if cost := r.Spend().CostUSD; cost != nil {
		spent = *cost
	}
	made, likely := r.CallsMade(), spent
	for _, seats := range []map[string]string{r.admitted, calls} {
		for _, seat := range seats {
			made, likely = made+1, likely+r.likelyCost(r.seat(seat))
		}
	}
	if r.Caps.Calls > 0 && made > r.Caps.Calls {
		return &Pause{
			Reason: fmt.Sprintf("%s would bring the run to %s, past its cap of %d", step, plain.Count(made, "call"), r.Caps.Calls),
			Raise:  "--max-calls " + strconv.Itoa(max(made, r.Bill.Max)),
		}
	}
	if r.Caps.Cost > 0 && (spent >= r.Caps.Cost-costSlack || likely > r.Caps.Cost+costSlack) {
		return &Pause{
			Reason: fmt.Sprintf("%s is spent, and %s would bring that to about %s, past the cap of %s", dollars(spent), step, dollars(likely), dollars(r.Caps.Cost)),
			Raise:  fmt.Sprintf("--max-cost %.2f", max(2*likely, 0.01)),
		}
	}
	for key, seat := range calls {
		r.admitted[key] = seat
	}
	return nil
}

// raisedBy reads a [Pause.Raise]: the cap that it sets, and that cap for a reader.
func raisedBy(flag string) (caps Caps, amount string) {
	if _, err := fmt.Sscanf(flag, "--max-cost %f", &caps.Cost); err == nil {
		return caps, dollars(caps.Cost)
	}
	_, _ = fmt.Sscanf(flag, "--max-calls %d", &caps.Calls)
	return caps, plain.Count(caps.Calls, "call")
}

func (r *Run) release(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.admitted, key)
}

func diskFullPause(where string) *Pause {
	return &Pause{Reason: "the disk is full (" + where + "); make room before you resume"}
}
