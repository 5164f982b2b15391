package runfolder

import (
	"sync"
	"time"

	"conduct/internal/plain"
)

// activityInterval is the minimum time between two activity events of one call.
const activityInterval = 500 * time.Millisecond

// ActivityLog journals what a call is doing, for the live view. Of several reports within one interval, it keeps the last.
type ActivityLog struct {
	mu      sync.Mutex
	latest  chan string
	stopped chan struct{}
	writer  sync.WaitGroup
}

// StartActivityLog starts the log of the call with this key. The caller must stop it.
func (w *Writer) StartActivityLog(key string) *ActivityLog {
	l := &ActivityLog{latest: make(chan string, 1), stopped: make(chan struct{})}
	l.writer.Go(func() {
		for {
			select {
			case text := <-l.latest:
				// Activity is only for watching. It must not use the disk space that is reserved for answers.
				if !w.DiskFull() {
					_ = w.Append(EventActivity, key, plain.Truncate(text, 120))
				}
			case <-l.stopped:
				return
			}
			select {
			case <-time.After(activityInterval):
			case <-l.stopped:
				return
			}
		}
	})
	return l
}

// Report replaces the text that is waiting to be journalled. It never blocks.
func (l *ActivityLog) Report(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.latest:
	default:
	}
	l.latest <- text
}

// Stop returns when no more events will be written.
func (l *ActivityLog) Stop() {
	close(l.stopped)
	l.writer.Wait()
}
