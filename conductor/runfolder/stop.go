package runfolder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// stopFile asks the process that holds a run to cancel it. Unlike a signal, a file needs no process id, which another
// program may have by now, and it reaches a process in another sandbox or container.
const stopFile = ".stop"

// ErrStopped is the cause of a context that [Stop] ended.
var ErrStopped = errors.New("cancelled from another process")

// Stop asks the process that holds the run in dir to end its calls and cancel the run, and waits for that. It returns
// no error if the process keeps the run, because [Open] then says that the run is in use.
func Stop(ctx context.Context, dir string) error {
	if !IsRunning(dir) {
		return nil
	}
	path := filepath.Join(dir, stopFile)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("asking the run to stop: %w", err)
	}
	defer os.Remove(path)
	deadline := time.Now().Add(30 * time.Second)
	for IsRunning(dir) && ctx.Err() == nil && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}

// WatchStop returns a context that [Stop] ends, and the function that stops watching.
func (w *Writer) WatchStop(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	path := w.record.Path(stopFile)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
				if os.Remove(path) == nil {
					cancel(ErrStopped)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
