// Package wait has what makes a call wait: the slots for calls that run at once, and the clock and budget of --wait.
package wait

import (
	"context"
	"sync"
	"time"
)

// Clock is the time by which a run waits for vendors. Tests replace it.
type Clock interface {
	Now() time.Time
	// SleepUntil returns an error only if ctx ends first.
	SleepUntil(ctx context.Context, t time.Time) error
}

// WallClock also counts the time during which the machine is suspended, as a vendor's quota does.
type WallClock struct{}

// Now returns the time without its monotonic part, which stands still during a suspension.
func (WallClock) Now() time.Time { return time.Now().Round(0) }

// SleepUntil implements [Clock].
func (c WallClock) SleepUntil(ctx context.Context, t time.Time) error {
	for c.Now().Before(t) && ctx.Err() == nil {
		select {
		case <-time.After(min(t.Sub(c.Now()), 10*time.Second)): // A timer stands still during a suspension.
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

const (
	firstBackOff = 10 * time.Second
	maxBackOff   = 15 * time.Minute
)

// BackOff returns the wait for a call that has already waited n times.
func BackOff(n int) time.Duration { return min(firstBackOff<<min(n, 10), maxBackOff) }

// Budget keeps the waits of one process within --wait. Waits that overlap count once.
type Budget struct {
	mu   sync.Mutex
	left time.Duration
	// countedUntil is the end of the latest wait.
	countedUntil time.Time
}

// NewBudget returns a budget for waits of this total length.
func NewBudget(total time.Duration) *Budget { return &Budget{left: total} }

// Take allows a wait until wanted, or until an earlier time if no more is left. It reports false, and takes nothing,
// if that time would be before earliest.
func (b *Budget) Take(now, earliest, wanted time.Time) (until time.Time, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	from := Later(now, b.countedUntil)
	until = wanted
	if limit := from.Add(b.left); until.After(limit) {
		until = limit
	}
	if until.Before(earliest) {
		return time.Time{}, false
	}
	b.countedUntil = Later(from, until)
	b.left -= b.countedUntil.Sub(from)
	return until, true
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
