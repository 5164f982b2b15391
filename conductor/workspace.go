package conductor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// workspace is a run's folder outside the project: its copy, and its calls' scratch folders. All workspaces
// share one parent, which is hidden from every seat, so that runs at the same time cannot read each other.
type workspace struct {
	dir  string
	lock *flock.Flock
	// A restricted workspace must not outlast this process, however that ends.
	restricted     bool
	dismissSweeper func()

	// mu guards the copy while it is made, and copies counts how often that was.
	mu     sync.Mutex
	copy   *snapshot.Copy
	copies int

	// removals counts what [workspace.later] has still to do, and hurry has it done now.
	removals sync.WaitGroup
	closing  context.Context
	hurry    context.CancelFunc
}

const workLock = "lock"

func workRoot() string { return filepath.Join(xdg.Cache(), "work") }

func newWorkspace(id string, restricted bool) *workspace {
	w := &workspace{dir: filepath.Join(workRoot(), id), restricted: restricted}
	w.closing, w.hurry = context.WithCancel(context.Background())
	return w
}

func (w *workspace) scratch() string { return filepath.Join(w.dir, "scratch") }

func (w *workspace) firstCopy() string { return filepath.Join(w.dir, "copy") }

// open claims the workspace against [Clean], and empties what a dead process left in its scratch folder.
func (w *workspace) open() error {
	if w.lock != nil {
		return nil
	}
	err := w.claim()
	if errors.Is(err, os.ErrNotExist) {
		err = w.claim() // the folder was swept away meanwhile
	}
	if err == nil && w.restricted {
		w.dismissSweeper, err = sandbox.SweepIfKilled(w.lock.Path())
	}
	if err != nil {
		return err
	}
	return errors.Join(tree.Remove(w.scratch()), os.Mkdir(w.scratch(), 0o700))
}

func (w *workspace) claim() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(w.dir, workLock))
	if err := lock.Lock(); err != nil {
		return err
	}
	if _, err := os.Stat(lock.Path()); err != nil {
		return errors.Join(err, lock.Close())
	}
	w.lock = lock
	return nil
}

// makeCopy makes the copy that calls get from now on. An earlier one stays, for the calls that are still in it.
func (w *workspace) makeCopy(ctx context.Context, listing *snapshot.Listing) (*snapshot.Copy, error) {
	dir := w.firstCopy()
	if w.copies++; w.copies > 1 {
		dir = filepath.Join(w.scratch(), fmt.Sprintf("copy-%d", w.copies))
	}
	if err := errors.Join(w.open(), tree.Remove(dir)); err != nil {
		return nil, err
	}
	made, err := listing.CopyTo(ctx, dir)
	if err == nil {
		w.adopt(made)
	}
	return made, err
}

// adopt keeps what a restricted run compiles out of the build cache that the user shares between runs.
func (w *workspace) adopt(shared *snapshot.Copy) {
	if w.copy = shared; w.restricted {
		shared.Cache = filepath.Join(w.dir, "build-cache")
	}
}

// spoil keeps later calls out of a copy that was changed.
func (w *workspace) spoil(changed *snapshot.Copy) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.copy == changed {
		w.copy = nil
	}
}

// setCopyAside has a run that goes on in this process take up its copy as a resumed one does, since the project may
// come to withhold more during a pause. No call may be under way.
func (w *workspace) setCopyAside() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.copy, w.copies = nil, 0
}

func (w *workspace) withThrowaway(ctx context.Context, shared *snapshot.Copy, patches [][]byte, use func(*snapshot.Throwaway) error) error {
	dir, err := os.MkdirTemp(w.scratch(), "throwaway-")
	if err != nil {
		return err
	}
	defer w.later(func() { _ = tree.Remove(dir) })
	throwaway, err := shared.Throwaway(ctx, filepath.Join(dir, "project"), patches...)
	if err != nil {
		return err
	}
	return use(throwaway)
}

// later tidies up while the run goes on, once the next step's calls have started. What that cannot remove,
// close tries again.
func (w *workspace) later(tidy func()) {
	w.removals.Go(func() {
		giveHeadStart(w.closing)
		tidy()
	})
}

// giveHeadStart leaves the processor to calls that are starting, unless ctx ends first.
func giveHeadStart(ctx context.Context) {
	select {
	case <-time.After(200 * time.Millisecond):
	case <-ctx.Done():
	}
}

func (w *workspace) close(remove bool) error {
	w.hurry()
	w.removals.Wait()
	doomed := w.scratch()
	if remove {
		doomed = w.dir
	}
	err := tree.Remove(doomed)
	if w.dismissSweeper != nil {
		w.dismissSweeper()
	}
	if w.lock != nil {
		err = errors.Join(err, w.lock.Close())
	}
	return err
}
