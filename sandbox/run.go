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
	"os/exec"
	"runtime"
	"strings"
	"syscall"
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
	if len(process.Argv) == 0 {
		return Exit{}, fmt.Errorf("%w an empty command", ErrStart)
	}
	env := policy.environment(process.Env)
	path, err := lookProgram(process.Argv[0], env)
	if err != nil {
		return Exit{}, err
	}
	o := order{Path: path, Argv: process.Argv, Env: env, Dir: cmp.Or(policy.WorkDir(), "/"), TTY: process.TTY}
	mayGraft := true
	for tries, covered := 1, []string(nil); ; tries++ {
		l := &launch{order: o, sockets: covered, mayGraft: mayGraft}
		exit, err := l.once(ctx, policy, process)
		covered = l.sockets
		switch {
		case tries == maxLaunches:
			return exit, err
		case l.lostMount:
		case l.order.Graft != nil && errors.Is(err, ErrStart):
			mayGraft = false // a setuid bwrap, or a security module, does not let the keeper mount
		default:
			return exit, err
		}
	}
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
	gate     *gate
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
	l.argv = []string{self, keeperCommand}
	if policy.Forward != "" {
		if err := checkForward(policy.Forward); err != nil {
			return err
		}
	}
	if policy.Dir != "" && !isFolder(policy.Dir) {
		return fmt.Errorf("its folder %s is gone", policy.Dir)
	}
	if policy.Level == CopyOnly {
		return nil
	}
	r := policy.ruling()
	r.openProgram(l.order.Path, l.order.Argv[1:], l.order.Env)
	switch policy.Level {
	case Bubblewrap:
		if r.at(realPath(self)) == hidden {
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

func (l *launch) run(parent context.Context, process Process) (int, error) {
	ctx, end := context.WithCancel(parent)
	defer end()
	l.gate = &gate{settled: make(chan struct{})}
	stdout, stderr := process.drains(l.gate, end)
	cmd := exec.CommandContext(ctx, l.argv[0], l.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{}, stdout, stderr
	if process.Stdin != nil {
		cmd.Stdin = gatedReader{l.gate, process.Stdin}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C goes to conduct alone
	cmd.WaitDelay = patience + grace
	code, started, err := l.attend(cmd)
	switch {
	case stdout.err != nil || stderr.err != nil:
		return code, cmp.Or(stdout.err, stderr.err)
	case parent.Err() != nil:
		return code, parent.Err()
	case !started && stderr.head.String() != "":
		l.lostMount = strings.HasPrefix(stderr.head.String(), "bwrap: Can't")
		return code, startError(process, errors.New(stderr.head.String()))
	case !started:
		return code, startError(process, err)
	}
	return code, nil
}

// attend starts the keeper and stays with it to the end. The error says why the process did not start.
func (l *launch) attend(cmd *exec.Cmd) (code int, started bool, err error) {
	if l.order.TTY {
		finish, err := throughTerminal(cmd)
		if err != nil {
			return 0, false, err
		}
		defer finish()
	}
	line, far, err := newLine()
	if err != nil {
		return 0, false, err
	}
	defer line.Close()
	cmd.ExtraFiles, cmd.Cancel = append([]*os.File{far}, l.files...), line.CloseWrite
	runtime.LockOSThread() // bwrap dies with the thread that started it
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	far.Close()
	if err != nil {
		return 0, false, err
	}
	defer cmd.Wait() //nolint:errcheck // the keeper's notices say how the process ended
	defer l.gate.settle(false)
	return l.converse(line)
}

func (l *launch) converse(line *net.UnixConn) (code int, started bool, err error) {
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
	l.gate.settle(true)
	if notices.Decode(&last) != nil {
		// The keeper was killed. With a namespace all went with it, and the id means nothing here.
		if !l.ownNamespace {
			_ = signalGroup(first.PID, syscall.SIGKILL)
		}
		return 128 + int(syscall.SIGKILL), true, nil
	}
	return last.Code, true, nil
}

func newLine() (near *net.UnixConn, far *os.File, err error) {
	syscall.ForkLock.RLock() // a sibling call must not inherit it
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	far = os.NewFile(uintptr(fds[1]), "line")
	if near, err = unixConn(os.NewFile(uintptr(fds[0]), "line")); err != nil {
		far.Close()
		return nil, nil, err
	}
	return near, far, nil
}
