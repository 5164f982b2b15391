package conductor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"conduct/conductor/runfolder"
	"conduct/conductor/wait"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxLostAttempts is how often a call may fail in the middle of its work before conduct stops waiting for it. The vendor
// may bill each of those attempts.
const maxLostAttempts = 3

// recover gives a failed call one more attempt, after a wait or with a fallback, if the user allows that. It reports
// whether it did. A stated reset comes first if --wait reaches it, then a fallback, and then a wait of unknown length.
func (c *caller) recover(ctx context.Context, spec callSpec) (bool, error) {
	attempts := c.folder.Record().Call(spec.Key()).CurrentAttempts()
	last := attempts[len(attempts)-1]
	failure := last.Result.Failure
	// The bill has one call for this question, so its repeat counts only if the failed attempt was paid for or never counted.
	repeat := runfolder.Repeat{Why: runfolder.Wait, Free: !last.Result.Worked}
	if last.Skipped {
		repeat.Free = last.Free || last.Why == runfolder.Retry
	}
	now := c.clock.Now()
	count := func(is func(runfolder.Attempt) bool) int { return len(lists.Filter(attempts, is)) }
	waits := count(func(a runfolder.Attempt) bool { return a.Why == runfolder.Wait && !a.Skipped })
	mayWait := c.options.Wait > 0 && (failure == harness.Quota || failure == harness.Transport) &&
		count(func(a runfolder.Attempt) bool { return a.Result.Worked }) < maxLostAttempts
	soonest := now.Add(time.Second)
	resetsAt := last.Result.ResetsAt

	var ok bool
	if mayWait && !resetsAt.IsZero() {
		wanted := resetsAt.Add(time.Second) // Vendors cut off the fraction of a second.
		if waits > 0 {
			wanted = wait.Later(wanted, now.Add(wait.BackOff(waits-1))) // The time that was stated before was too early.
		}
		if repeat.Until, ok = c.waits.Take(now, wait.Later(resetsAt, soonest), wait.Later(wanted, soonest)); ok {
			return true, c.repeat(ctx, spec, repeat)
		}
	}
	if failure == harness.Quota || failure == harness.Auth {
		replaced, err := c.fallBack(spec, last)
		if err != nil {
			return false, err
		}
		if replaced {
			return true, c.repeat(ctx, spec, runfolder.Repeat{Why: runfolder.Fallback, Free: repeat.Free})
		}
	}
	if !mayWait {
		return false, nil
	}
	if resetsAt.IsZero() {
		waits += count(func(a runfolder.Attempt) bool { return a.Why == runfolder.Retry })
		if repeat.Until, ok = c.waits.Take(now, soonest, now.Add(wait.BackOff(waits))); ok {
			return true, c.repeat(ctx, spec, repeat)
		}
	}
	note := fmt.Sprintf("--wait %s is not long enough for %s (%s).", plain.Duration(c.options.Wait), last.Seat, last.Harness)
	return false, c.noteOnce(note)
}

// waitBeforeRetry gives a server that has just failed some time before the one automatic retry.
func (c *caller) waitBeforeRetry(ctx context.Context, spec callSpec) error {
	call := c.folder.Record().Call(spec.Key())
	if call.Attempts[len(call.Attempts)-1].Result.Failure != harness.Transport {
		return nil
	}
	return c.repeat(ctx, spec, runfolder.Repeat{Why: runfolder.Retry, Until: c.clock.Now().Add(wait.BackOff(0))})
}

// repeat journals that a call gets another attempt, and waits until it is due. If the wait is interrupted, the next
// process makes that attempt at once, or finds that the quota is still used up and decides again.
func (c *caller) repeat(ctx context.Context, spec callSpec, repeat runfolder.Repeat) error {
	if err := c.folder.Commit(runfolder.EventRepeat, spec.Key(), repeat); err != nil {
		return err
	}
	return c.clock.SleepUntil(ctx, repeat.Until)
}

// noteOnce adds a note that the run does not have yet.
func (c *caller) noteOnce(note string) error {
	if slices.Contains(c.folder.Record().AllNotes, note) {
		return nil
	}
	return c.folder.Append(runfolder.EventNote, "", note)
}
