// Package awake has a timer that counts only the time during which this process runs.
package awake

import (
	"context"
	"time"
)

// tick is the most that one stop of the process, however long, takes from a timer.
const tick = 100 * time.Millisecond

// AfterFunc calls f once this process has run for d, unless stop is called first. Time during which the process was
// stopped, as by Ctrl-Z, does not count: a ticker drops the ticks that nobody received.
func AfterFunc(d time.Duration, f func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticks := d/tick + 1
		ticker := time.NewTicker(max(d/ticks, time.Microsecond))
		defer ticker.Stop()
		for range ticks {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
		if ctx.Err() == nil {
			f()
		}
	}()
	return cancel
}
