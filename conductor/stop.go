package conductor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// stopFile asks the process that holds a run to let go of it. A file needs no process id, which may by now be
// another program's, and reaches a process in another sandbox or container.
const stopFile = ".stop"

var errStopped = errors.New("cancelled from another process")

// Stop has the process that holds the run in dir end its calls and cancel it, and waits for that. It returns
// without an error if the process does not let go, since [Open] then says that the run is in use.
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
		return err
	}
	defer os.Remove(path)
	for deadline := time.Now().Add(30 * time.Second); IsRunning(dir) && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}

// untilStopped returns a context that [Stop] ends, with errStopped as its cause.
func (r *Run) untilStopped(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	path := r.Path(stopFile)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
				if os.Remove(path) == nil {
					cancel(errStopped)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
