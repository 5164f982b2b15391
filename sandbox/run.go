package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"

	"conduct/internal/tree"
)

// These first arguments tell the current executable which job it was started again for. They look like flags, so
// that a test binary that does not handle them exits with a usage error instead of running its tests again.
const (
	SuperviseArg = "-conduct.supervise" // for [Supervise]
	TryArg       = "-conduct.try"       // for [MakeAttempts]
	SweepArg     = "-conduct.sweep"     // for [Sweep]
)

// ErrStart is wrapped by the error of a process that never started.
var ErrStart = errors.New("could not start")

// Process is a program to run. Argv[0] is looked up in the PATH of Env, which is its whole environment.
type Process struct {
	Argv, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// TTY makes stdout a pseudo-terminal.
	TTY bool
	// Standby, if set, is where the process runs, provided that it is still the sandbox that Run would build.
	Standby *Standby
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal that ended the process.
	Code int
	// Tampered lists the [Policy.Settings] that changed during the call.
	Tampered []string
}

// Run runs a process under a policy, and returns when it and all that it started are gone. An exit, with
// any code, is no error. If ctx ends first, or a write to Stdout or Stderr fails, the processes get SIGTERM
// and soon after SIGKILL, and that error is returned.
func Run(ctx context.Context, policy Policy, process Process) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	o, err := newOrder(policy, process)
	if err != nil {
		return Exit{}, err
	}
	mayGraft := true
	for tries, covered := 1, []string(nil); ; tries++ {
		l := &launch{order: o, sockets: covered, mayGraft: mayGraft}
		exit, err := l.once(ctx, policy, process)
		covered = l.sockets
		switch {
		case tries == maxLaunches:
			return exit, err
		case l.lostMount, l.stoodBy && errors.Is(err, ErrStart):
		case l.order.Graft != nil && errors.Is(err, ErrStart):
			mayGraft = false // a setuid bwrap, or a security module, does not let the keeper mount
		default:
			return exit, err
		}
	}
}

func newOrder(policy Policy, process Process) (order, error) {
	if len(process.Argv) == 0 {
		return order{}, fmt.Errorf("%w an empty command", ErrStart)
	}
	env := policy.environment(process.Env)
	path, err := lookProgram(process.Argv[0], env)
	return order{Path: path, Argv: process.Argv, Env: env, Dir: cmp.Or(policy.WorkDir(), "/"), TTY: process.TTY}, err
}

// maxLaunches allows for things that vanish between being listed and being mounted, as sockets often do.
const maxLaunches = 5

func (l *launch) once(ctx context.Context, policy Policy, process Process) (Exit, error) {
	defer l.cleanUp()
	if err := l.prepare(policy); err != nil {
		return Exit{}, startError(process, err)
	}
	changed := policy.watchSettings()
	code, err := l.run(ctx, process)
	return Exit{Code: code, Tampered: changed()}, err
}

func startError(process Process, err error) error {
	return fmt.Errorf("%w %s: %w", ErrStart, process.Argv[0], err)
}

// launch is how one keeper is started. A back end adds to it what its level needs.
type launch struct {
	argv     []string
	order    order
	files    []*os.File
	cleanups []func()
	// ownNamespace is set where the keeper numbers its processes apart from the host.
	ownNamespace bool
	// sockets are the host's sockets that were covered, and lostMount is set if bwrap could not make a mount.
	sockets   []string
	lostMount bool
	// mayGraft lets the keeper make some of the mounts.
	mayGraft bool
	// ground identifies the files that the mounts were made of, and stoodBy is set if a [Standby] had them made.
	ground  string
	stoodBy bool
}

// pass has the keeper inherit a file, which the launch then owns.
func (l *launch) pass(file *os.File) descriptor {
	l.files = append(l.files, file)
	return descriptor(lineFD + len(l.files))
}

func (l *launch) cleanUp() {
	for _, file := range l.files {
		file.Close()
	}
	for _, cleanup := range l.cleanups {
		cleanup()
	}
}

func (l *launch) prepare(policy Policy) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	l.argv = []string{self, SuperviseArg}
	if policy.Forward != "" {
		if err := checkForward(policy.Forward); err != nil {
			return err
		}
	}
	if policy.Dir != "" && !tree.IsDir(policy.Dir) {
		return fmt.Errorf("its folder %s is gone", policy.Dir)
	}
	if policy.Level == CopyOnly {
		return nil
	}
	r := policy.ruling()
	r.openProgram(l.order.Path, l.order.Argv[1:], l.order.Env)
	switch policy.Level {
	case Bubblewrap:
		if r.at(r.realPath(self)) == hidden {
			r.open(self, readable)
		}
		r.openInstalled(self)
		return l.bubblewrap(r)
	case Landlock:
		return l.landlock(r)
	case Seatbelt:
		l.seatbelt(r)
		return nil
	default:
		return fmt.Errorf("there is no confinement level %q", policy.Level)
	}
}

func (l *launch) run(ctx context.Context, process Process) (code int, err error) {
	k := process.Standby.take(l, process.wiring())
	if l.stoodBy = k != nil; k == nil {
		if k, err = l.startKeeper(process.wiring()); err != nil {
			return 0, startError(process, err)
		}
	}
	defer context.AfterFunc(ctx, k.end)()
	code, started, err := l.converse(k.line, func() { k.settle(&process) })
	k.await()
	complaint := k.stderr.head.String()
	switch {
	case k.stdout.err != nil || k.stderr.err != nil:
		return code, cmp.Or(k.stdout.err, k.stderr.err)
	case ctx.Err() != nil:
		return code, ctx.Err()
	case !started && complaint != "":
		l.lostMount = strings.HasPrefix(complaint, "bwrap: Can't")
		return code, startError(process, errors.New(complaint))
	case !started:
		return code, startError(process, err)
	}
	return code, nil
}

// converse gives the keeper its order, and stays with it to the end. The error says why the process did not start.
func (l *launch) converse(line *net.UnixConn, onStart func()) (code int, started bool, err error) {
	if err := gob.NewEncoder(line).Encode(l.order); err != nil {
		return 0, false, err
	}
	if l.order.Forward != "" {
		listener, err := receiveListener(line)
		if err != nil {
			return 0, false, errors.Join(err, line.CloseWrite())
		}
		defer forward(listener, l.order.Forward)()
	}
	var first, last notice
	notices := gob.NewDecoder(line)
	if err := notices.Decode(&first); err != nil {
		return 0, false, fmt.Errorf("its keeper ended: %w", err)
	}
	if first.Failure != "" {
		return 0, false, errors.New(first.Failure)
	}
	onStart()
	if notices.Decode(&last) != nil {
		// The keeper was killed. With a namespace all went with it, and the id means nothing here.
		if !l.ownNamespace {
			_ = signalGroup(first.PID, syscall.SIGKILL)
		}
		return 128 + int(syscall.SIGKILL), true, nil
	}
	return last.Code, true, nil
}
