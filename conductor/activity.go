package conductor

import (
	"sync"
	"time"

	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// activityInterval is the minimum time between two activity events of one call.
const activityInterval = 500 * time.Millisecond

// activityLog journals what a call is doing, for the live view. Of several reports within one interval, it keeps the last.
type activityLog struct {
	mu      sync.Mutex
	latest  chan string
	stopped chan struct{}
	writer  sync.WaitGroup
}

func startActivityLog(folder *runfolder.Writer, key string) *activityLog {
	l := &activityLog{latest: make(chan string, 1), stopped: make(chan struct{})}
	l.writer.Go(func() {
		for {
			select {
			case text := <-l.latest:
				// Activity is only for watching. It must not use the disk space that is reserved for answers.
				if !folder.DiskFull() {
					_ = folder.Append(runfolder.EventActivity, key, plain.Truncate(text, 120))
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

// report replaces the text that is waiting to be journalled. It never blocks.
func (l *activityLog) report(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.latest:
	default:
	}
	l.latest <- text
}

// stop returns when no more events will be written.
func (l *activityLog) stop() {
	close(l.stopped)
	l.writer.Wait()
}
