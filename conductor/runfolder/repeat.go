package runfolder

import (
	"slices"
	"time"

	"conduct/harness"
)

// Repeat is conduct's own decision to make a failed call again. It holds until the call's next attempt has finished.
type Repeat struct {
	Why Cause `json:"why"`
	// Until is the end of the wait before the attempt. It is zero if no process is waiting.
	Until time.Time `json:"until,omitzero"`
	// Free becomes [Attempt.Free].
	Free bool `json:"free,omitempty"`
}

// WaitText says until when the call waits, for a reader whose time is now.
func (r Repeat) WaitText(now time.Time) string {
	layout := time.TimeOnly
	if r.Until.Local().Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		layout = "Jan 2 15:04"
	}
	return "waiting until " + r.Until.Local().Format(layout)
}

// Unused returns the keys of the failed calls at which the run stopped, unless the user has chosen to go on without them.
func (r *Record) Unused() []string {
	pause := r.CurrentPause()
	switch {
	case pause.Fewer > 0 && r.LowerQuorum(pause.Role) == pause.Fewer, pause.PickKey != "" && r.Step(pause.PickKey) != nil:
		return nil
	case len(pause.Failed) > 0:
		return pause.Failed
	}
	return r.Retryable()
}

// SeatsAndFallbacks returns every harness that the plan may send the project to.
func (m *Manifest) SeatsAndFallbacks() []Seat { return slices.Concat(m.Seats, m.Fallbacks) }

// Refuses reports whether a fallback is known to refuse the call with this key, since the user's last retry. Its login has
// failed, or its model's quota is still used up, or it has refused that very call.
func (r *Record) Refuses(fallback Seat, key string, now time.Time) bool {
	for _, c := range r.Calls {
		for _, a := range c.CurrentAttempts() {
			if a.Harness != fallback.Harness || !a.Finished.After(r.lastRetry) {
				continue
			}
			hasReset := c.Key != key && !a.Result.ResetsAt.IsZero() && a.Result.ResetsAt.Before(now)
			if a.Result.Failure == harness.Auth || a.Result.Failure == harness.Quota && a.AskedModel == fallback.Model && !hasReset {
				return true
			}
		}
	}
	return false
}
