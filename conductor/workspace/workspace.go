// Package workspace manages a run's folder outside the project, which holds its copies and scratch space.
//
// All workspaces share one parent folder. It is hidden from every seat, so that runs at the same time cannot read each other.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"conduct/harness"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

const lockFile = "lock"

func root() string { return filepath.Join(xdg.Cache(), "work") }

// PrivatePaths lists conduct's own files, which no seat or command may read: all workspaces, kept builds and temporary
// folders, the index of runs, and the user's harness definitions, which may hold a key.
func PrivatePaths() []string {
	return []string{root(), buildsRoot(), snapshot.ShortTempRoot(), xdg.State(), harness.UserFile()}
}

// Privacy says what a run must not leave behind when its process ends, even if that is killed.
type Privacy struct {
	// LocalOnly covers what its seats and commands wrote, and Restricted also its copy.
	LocalOnly, Restricted bool
}

// Workspace is the folder of one run. After [Workspace.Open], only TempDir, WithThrowaway and KeptBuilds are safe
// for concurrent use.
type Workspace struct {
	dir         string
	lock        *flock.Flock
	privacy     Privacy
	stopSweeper func()
	// copies counts the copies that were made or reopened since the last [Workspace.MarkCopiesUnused].
	copies int
	// removals counts the temporary folders that are being removed in the background.
	removals sync.WaitGroup
	builds   keptBuilds
}

// New returns the workspace of a run. It creates nothing yet.
func New(id string, privacy Privacy) *Workspace {
	return &Workspace{dir: filepath.Join(root(), id), privacy: privacy}
}

// Scratch returns the folder for temporary files. It is emptied by Open and removed by Close.
func (w *Workspace) Scratch() string { return filepath.Join(w.dir, "scratch") }

func (w *Workspace) mainCopyDir() string { return filepath.Join(w.dir, "copy") }

// Open creates the workspace, locks it against [Clean], and removes a dead process's temporary files.
// If it is already open, Open does nothing.
func (w *Workspace) Open() error {
	if w.lock != nil {
		return nil
	}
	if err := w.open(); err != nil {
		return fmt.Errorf("preparing the run's work folder: %w", err)
	}
	return nil
}

func (w *Workspace) open() error {
	err := w.acquireLock()
	if errors.Is(err, os.ErrNotExist) {
		err = w.acquireLock() // another process removed the folder in the meantime
	}
	if err != nil {
		return err
	}
	switch {
	case w.privacy.Restricted:
		w.stopSweeper, err = sandbox.SweepIfKilled(w.lock.Path(), w.dir)
	case w.privacy.LocalOnly:
		w.stopSweeper, err = sandbox.SweepIfKilled(w.lock.Path(), w.Scratch())
	}
	if err != nil {
		return err
	}
	if err := tree.Remove(w.Scratch()); err != nil {
		return err
	}
	return os.Mkdir(w.Scratch(), 0o700)
}

func (w *Workspace) acquireLock() error {
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(w.dir, lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	if _, err := os.Stat(lock.Path()); err != nil {
		return errors.Join(err, lock.Close())
	}
	w.lock = lock
	return nil
}

// MakeCopy makes a copy of the project. An earlier copy stays in place for the calls that are still using it.
func (w *Workspace) MakeCopy(ctx context.Context, listing *snapshot.Listing) (*snapshot.Copy, error) {
	if err := w.Open(); err != nil {
		return nil, err
	}
	w.copies++
	dir := w.mainCopyDir()
	if w.copies > 1 {
		dir = filepath.Join(w.Scratch(), fmt.Sprintf("copy-%d", w.copies))
	}
	if err := tree.Remove(dir); err != nil {
		return nil, fmt.Errorf("removing the earlier copy: %w", err)
	}
	made, err := listing.CopyTo(ctx, dir)
	if err != nil {
		return nil, err
	}
	w.isolateBuildCache(made)
	return made, nil
}

// ReopenCopy returns the copy that was kept during a pause. It returns nil if that copy is gone or changed, has been
// used since the pause, or holds a file that options withhold.
func (w *Workspace) ReopenCopy(options snapshot.CopyOptions) *snapshot.Copy {
	if w.copies > 0 {
		return nil
	}
	kept, err := snapshot.OpenCopy(w.mainCopyDir())
	if err != nil || kept.ContainsWithheld(options) {
		return nil
	}
	w.copies = 1
	w.isolateBuildCache(kept)
	return kept
}

// MarkCopiesUnused tells the workspace that the run has paused, so that no call is using any copy.
func (w *Workspace) MarkCopiesUnused() { w.copies = 0 }

// isolateBuildCache keeps what a restricted run compiles out of the build cache that the user shares between runs.
func (w *Workspace) isolateBuildCache(shared *snapshot.Copy) {
	if w.privacy.Restricted {
		shared.Cache = filepath.Join(w.dir, "build-cache")
	}
}

// TempDir makes an empty folder. The returned function removes it in the background, because a folder with a project's
// dependencies can take seconds to remove. Close removes whatever that left.
func (w *Workspace) TempDir(prefix string) (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(w.Scratch(), prefix)
	if err != nil {
		return "", nil, fmt.Errorf("making a temporary folder: %w", err)
	}
	return dir, func() { w.removals.Go(func() { _ = tree.Remove(dir) }) }, nil
}

// WithThrowaway calls use with a writable copy of shared, and removes that copy afterwards.
func (w *Workspace) WithThrowaway(
	ctx context.Context, shared *snapshot.Copy, options snapshot.ThrowawayOptions, use func(*snapshot.Throwaway) error,
) error {
	dir, remove, err := w.TempDir("throwaway-")
	if err != nil {
		return err
	}
	defer remove()
	throwaway, err := shared.NewThrowaway(ctx, filepath.Join(dir, "project"), options)
	if err != nil {
		return err
	}
	defer throwaway.Release()
	return use(throwaway)
}

// Close removes the temporary files and releases the workspace. The copy stays, for a later process.
func (w *Workspace) Close() error { return w.close(w.Scratch()) }

// Remove is Close, but removes the copy too.
func (w *Workspace) Remove() error { return w.close(w.dir) }

func (w *Workspace) close(unwanted string) error {
	w.builds.close()
	w.removals.Wait()
	err := tree.Remove(unwanted)
	if w.stopSweeper != nil {
		w.stopSweeper()
	}
	if w.lock != nil {
		err = errors.Join(err, w.lock.Close())
	}
	if err != nil {
		return fmt.Errorf("cleaning up the run's work folder: %w", err)
	}
	return nil
}
