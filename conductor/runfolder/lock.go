package runfolder

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/fault"
)

// lockRun takes the kernel's lock on the journal, which is released when the process dies. It waits briefly,
// because [IsRunning] holds the same lock while it checks.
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
	return nil, fmt.Errorf("locking run %s: %w", record.ID, err)
}

// IsRunning reports whether a process holds the run in dir.
func IsRunning(dir string) bool { return IsLocked(filepath.Join(dir, JournalFile)) }

// IsLocked reports whether a process holds an exclusive lock on the file.
func IsLocked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
