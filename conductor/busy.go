package conductor

import (
	"slices"
	"time"
)

// Busy is the time that a user waited for the run's calls: calls at once count once, and a pause not at all.
func (r *Record) Busy() (total time.Duration) {
	attempts := r.attempts()
	slices.SortFunc(attempts, func(a, b Attempt) int { return a.Started.Compare(b.Started) })
	var reached time.Time
	for _, a := range attempts {
		if a.Started.After(reached) {
			reached = a.Started
		}
		if a.Finished.After(reached) {
			total, reached = total+a.Finished.Sub(reached), a.Finished
		}
	}
	return total.Round(time.Millisecond)
}
