package tool

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/internal/secrets"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// Place says where a model's command lines run.
type Place struct {
	Work   *workspace.Workspace
	Shared *snapshot.Copy
	// Policy is the run's policy for commands. The throwaway copy closes the network and the home folder on top of it.
	Policy     sandbox.Policy
	Patches    [][]byte
	KeptBuilds func() string
	// Editable is the seat's copy in a step that writes, or nil.
	Editable *snapshot.Throwaway
	// Env is added to the environment, as NAME=value. It must be empty for a seat, which could print a value in a form that
	// Secrets does not find.
	Env []string
	// Secrets are removed from all that is recorded.
	Secrets secrets.Known
}

// Shell runs a model's lines, one at a time, in a throwaway copy that it makes for the first of them.
//
// That copy is never the one in which a CLI works. A command could otherwise leave a hook, a setting or a link there,
// which the CLI would use with its own login and network. In a step that writes, edits are carried both ways.
type Shell struct {
	place Place
	// seat watches Place.Editable.
	seat *snapshot.Watcher
	// changed lists the files that differ, or have differed, from the run's copy.
	changed []string

	prepare sync.Once
	// ready is closed when the fields below are set.
	ready     chan struct{}
	throwaway *snapshot.Throwaway
	watcher   *snapshot.Watcher
	removeDir func()
	err       error
}

// NewShell must be called before the seat starts to edit.
func NewShell(ctx context.Context, place Place) (s *Shell, err error) {
	s = &Shell{place: place, ready: make(chan struct{}), removeDir: func() {}}
	if place.Editable != nil {
		s.changed = place.Editable.Patched()
		s.seat, err = place.Editable.Watch(ctx)
	}
	return s, err
}

// Prepare starts making the copy, unless that has begun. The channel is closed when it is done.
func (s *Shell) Prepare(ctx context.Context) <-chan struct{} {
	s.prepare.Do(func() {
		go func() {
			defer close(s.ready)
			s.err = s.makeCopy(ctx)
		}()
	})
	return s.ready
}

func (s *Shell) makeCopy(ctx context.Context) error {
	dir, remove, err := s.place.Work.TempDir("commands-")
	if err != nil {
		return err
	}
	s.removeDir = remove
	s.throwaway, err = s.place.Shared.NewThrowaway(ctx, filepath.Join(dir, "project"), snapshot.ThrowawayOptions{
		Patches: s.place.Patches, Level: s.place.Policy.Level, KeptBuilds: s.place.KeptBuilds,
		ForCommands: true, Lasting: true, OwnCaches: true,
	})
	if err != nil {
		return err
	}
	s.watcher, err = s.throwaway.Watch(ctx)
	return err
}

// Close removes the copy. It waits for Prepare, so cancel the context of Prepare first.
func (s *Shell) Close() {
	s.prepare.Do(func() { close(s.ready) })
	<-s.ready
	if s.throwaway != nil {
		s.throwaway.Release()
	}
	s.removeDir()
}

// Result is a command that has run.
type Result struct {
	evidence.Command
	// Notes tell the seat what else it must know: a limit that was reached, or files that came into its own copy.
	Notes []string
}

// stoppedExit is the exit code of a command that conduct stopped for another reason than its time limit.
const stoppedExit = 143

// Run runs a line. If ctx ends meanwhile, the command is stopped, and the result says so. An error means that it did not run.
func (s *Shell) Run(ctx context.Context, line string, timeout time.Duration) (Result, error) {
	<-s.Prepare(ctx)
	if s.err != nil {
		return Result{}, s.err
	}
	if err := s.takeSeatEdits(ctx); err != nil {
		return Result{}, fmt.Errorf("copying the seat's edits: %w", err)
	}
	policy := s.place.Policy
	var printed output
	running, stop := untilShortage(ctx, s.throwaway.Dir)
	ended, err := s.throwaway.Command(running, policy, snapshot.Command{Line: line, Env: s.place.Env, Timeout: timeout, Output: &printed})
	stop()
	shortage, ranShort := errors.AsType[shortageError](context.Cause(running))
	result := Result{Command: evidence.Command{
		ID: newID(), Kind: evidence.KindRun, Line: s.place.Secrets.Remove(line), Output: printed.text(s.place.Secrets),
		Exit: ended.Exit, TimedOut: ended.TimedOut, Seconds: ended.Seconds,
	}}
	switch {
	case ended.TimedOut:
		result.Notes = append(result.Notes, fmt.Sprintf("The command was stopped at its time limit of %s.", timeout.Round(time.Second)))
	case errors.Is(err, errTooMuchOutput):
		result.Exit = stoppedExit
		result.Notes = append(result.Notes, fmt.Sprintf("The command was stopped, because it printed more than %d MiB.", maxPrinted>>20))
	case ranShort && err != nil:
		result.Exit = stoppedExit
		result.Notes = append(result.Notes, fmt.Sprintf("The command was stopped, because %v.", shortage))
	case ctx.Err() != nil && err != nil:
		result.Exit = stoppedExit
	case err != nil:
		return Result{}, err
	}
	if result.Exit != 0 {
		if hint := harness.ClosedPathHint(s.throwaway.Policy(policy), sandbox.BaseEnv(), result.Output); hint != "" {
			result.Notes = append(result.Notes, "Only the user can change this: "+hint)
		}
	}
	s.noteChanges(ctx, &result)
	return result, nil
}

// changesTimeout limits the search for changed files, which a command could block with a pipe named .gitignore.
const changesTimeout = 20 * time.Second

func (s *Shell) takeSeatEdits(ctx context.Context) error {
	if s.seat == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changesTimeout)
	defer cancel()
	edited, err := s.seat.Changed(ctx)
	if err != nil {
		return err
	}
	carried, err := s.seat.CarryTo(ctx, s.watcher, edited)
	s.changed = append(s.changed, carried...)
	return err
}

// noteChanges looks at the files after the command, so that a line cannot hide an edit by making it itself.
func (s *Shell) noteChanges(ctx context.Context, result *Result) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changesTimeout)
	defer cancel()
	written, err := s.watcher.Changed(ctx)
	if err != nil {
		s.changed = append(s.changed, "(they could not be listed)")
	}
	s.changed = slices.Concat(s.changed, written, s.watcher.EditedDependencies())
	slices.Sort(s.changed)
	s.changed = slices.Compact(s.changed)
	result.ChangedFiles = lists.Map(firstFew(s.changed), s.place.Secrets.Remove)
	if s.seat == nil {
		return
	}
	carried, carryErr := s.watcher.CarryTo(ctx, s.seat, written)
	if len(carried) > 0 {
		note := fmt.Sprintf("The command changed these files in your working folder, so they count as your edits: %q.", firstFew(carried))
		result.Notes = append(result.Notes, note)
	}
	if err := errors.Join(err, carryErr); err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("Not all that the command wrote has reached your working folder: %v.", err))
	}
}

func firstFew(names []string) []string {
	const few = 8
	if len(names) <= few {
		return names
	}
	return append(slices.Clone(names[:few]), fmt.Sprintf("and %d more", len(names)-few))
}

func newID() string {
	var id [5]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
