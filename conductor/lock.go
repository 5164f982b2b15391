package conductor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/fault"
)

// lockRun takes the kernel's lock on the journal, which a process holds no longer than it lives. It waits
// a moment, since [IsRunning] holds that lock while it looks.
func lockRun(record *Record) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	lock := flock.New(record.Path(JournalFile), flock.SetPermissions(0o666))
	locked, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	switch {
	case locked:
		return lock, nil
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fault.Refused("run %s is in use by another conduct process", record.ID).Hint("follow it with: conduct watch %s", record.ID)
	}
	return nil, err
}

// IsRunning reports whether a process holds the run in dir.
func IsRunning(dir string) bool { return held(filepath.Join(dir, JournalFile)) }

func held(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// RefuseNesting stops whatever would make a call from inside a seat.
func RefuseNesting() error {
	if seat := os.Getenv("CONDUCT_SEAT"); seat != "" {
		return fault.Refused("conduct will not start from inside a seat of another run (%s)", seat).
			Hint("an agent that calls conduct again could spend without end; run it from your own shell")
	}
	return nil
}
