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
	"slices"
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

// Process is a program to run. Env is its whole environment, and Argv[0] is looked up in the PATH of Env.
type Process struct {
	Argv, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// TTY makes stdout a pseudo-terminal.
	TTY bool
	// Buffer is how many bytes the process can write to each output, except a terminal, while conduct is not reading.
	// With a Buffer, the order between the two outputs is not kept.
	Buffer int64
}

// Exit is how a process ended.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal that ended the process.
	Code int
	// Tampered lists the [Policy.Settings] that changed during the call.
	Tampered []string
}

// maxLaunches limits how often Run tries to start one process. A launch fails if a path disappears between being
// listed and being mounted, as sockets often do.
const maxLaunches = 5

// Run runs a process under a policy, and returns when it and all of its descendants have ended. A non-zero exit code
// is not an error. If ctx ends first, or a write to Stdout or Stderr fails, the processes get SIGTERM and soon
// afterwards SIGKILL, and that error is returned.
func Run(ctx context.Context, policy Policy, process Process) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	if len(process.Argv) == 0 {
		return Exit{}, fmt.Errorf("%w an empty command", ErrStart)
	}
	closeKeyring, err := policy.openKeyring()
	if err != nil {
		return Exit{}, startError(process, err)
	}
	defer closeKeyring()
	env := policy.environment(process.Env)
	path, err := findProgram(process.Argv[0], env)
	if err != nil {
		return Exit{}, err
	}
	request := execRequest{Path: path, Argv: process.Argv, Env: env, Dir: cmp.Or(policy.WorkDir(), "/"), TTY: process.TTY}
	request.Buffer = process.Buffer
	var sockets []string
	for launches := 1; ; launches++ {
		l := &launch{request: request, sockets: sockets}
		exit, err := l.prepareAndRun(ctx, policy, process)
		if !l.mountFailed || launches == maxLaunches {
			return exit, err
		}
		sockets = l.sockets
	}
}

// launch is one attempt to start the supervisor. The level's back end adds what that level needs.
type launch struct {
	// argv is the command line that starts the supervisor.
	argv     []string
	request  execRequest
	files    []*os.File
	cleanups []func()
	// ownPIDNamespace is set if the process ids that the supervisor sees are not those of the host.
	ownPIDNamespace bool
	// sockets are the host's sockets that this launch hides.
	sockets []string
	// mountFailed is set if bwrap could not make a mount.
	mountFailed bool
}

func (l *launch) prepareAndRun(ctx context.Context, policy Policy, process Process) (Exit, error) {
	defer l.cleanUp()
	if err := l.prepare(policy); err != nil {
		return Exit{}, startError(process, err)
	}
	changedSettings := policy.watchSettings()
	code, err := l.run(ctx, process)
	return Exit{Code: code, Tampered: changedSettings()}, err
}

func startError(process Process, err error) error {
	return fmt.Errorf("%w %s: %w", ErrStart, process.Argv[0], err)
}

// passFile makes the supervisor inherit a file, and returns its number there. The launch closes the file.
func (l *launch) passFile(file *os.File) descriptor {
	l.files = append(l.files, file)
	return descriptor(controlFD + len(l.files))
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
	r := policy.resolve()
	r.allowProgram(l.request.Path, l.request.Argv[1:], l.request.Env)
	r.closeHome(l.request.Env)
	env, err := r.avoidClosedFiles()
	if err != nil {
		return fmt.Errorf("making its home folder: %w", err)
	}
	l.request.Env = slices.Concat(l.request.Env, env)
	switch policy.Level {
	case Bubblewrap:
		// At this level the supervisor is inside the sandbox too, so its executable must be visible there.
		if r.accessAt(RealPath(self)) == hidden {
			r.allow(self, readable)
		}
		r.allowInstalled(self)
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

// run runs the prepared launch, and returns the exit code of the process.
func (l *launch) run(parent context.Context, process Process) (int, error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	cmd := exec.CommandContext(ctx, l.argv[0], l.argv[1:]...)
	cmd.Dir = "/"
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // only conduct itself gets Ctrl-C
	cmd.WaitDelay = gracePeriod + killTimeout
	gate := newStartGate()
	stdout, stderr := process.attachStreams(cmd, gate, cancel)

	code, startErr := l.startAndWait(cmd, gate)
	if err := cmp.Or(stdout.err, stderr.err, parent.Err()); err != nil {
		return code, err
	}
	if startErr == nil {
		return code, nil
	}
	// If bwrap or the supervisor printed a reason, it says more than the broken connection does.
	if printed := stderr.head.String(); printed != "" {
		l.mountFailed = strings.HasPrefix(printed, "bwrap: Can't")
		startErr = errors.New(printed)
	}
	return code, startError(process, startErr)
}

// startAndWait starts the supervisor, and waits until it has ended and its output has been copied. It returns an error
// only if the process did not start.
func (l *launch) startAndWait(cmd *exec.Cmd, gate *startGate) (code int, err error) {
	if l.request.TTY {
		finish, err := attachTerminal(cmd)
		if err != nil {
			return 0, fmt.Errorf("opening a terminal: %w", err)
		}
		defer finish()
	}
	control, supervisorEnd, err := newControlSocket()
	if err != nil {
		return 0, fmt.Errorf("creating the supervisor's socket: %w", err)
	}
	defer control.Close()
	cmd.ExtraFiles = append([]*os.File{supervisorEnd}, l.files...)
	cmd.Cancel = control.CloseWrite

	runtime.LockOSThread() // bwrap is killed when the thread that started it ends
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	supervisorEnd.Close()
	if err != nil {
		return 0, err
	}
	code, err = l.exchange(control, gate)
	gate.release(false) // this has no effect if the process has started
	_ = cmd.Wait()      // the supervisor has already reported how the process ended
	return code, err
}

// exchange sends the request to the supervisor, and reads its replies until the process has ended. It returns an error
// only if the process did not start.
func (l *launch) exchange(control *net.UnixConn, gate *startGate) (code int, err error) {
	if err := gob.NewEncoder(control).Encode(l.request); err != nil {
		return 0, err
	}
	if l.request.Forward != "" {
		listener, err := receiveListener(control)
		if err != nil {
			_ = control.CloseWrite() // this tells the supervisor to stop, if it still runs
			return 0, err
		}
		stopForwarding := forward(listener, l.request.Forward)
		defer stopForwarding()
	}
	var started, ended execStatus
	statuses := gob.NewDecoder(control)
	if err := statuses.Decode(&started); err != nil {
		return 0, fmt.Errorf("its supervisor ended: %w", err)
	}
	if started.Failure != "" {
		return 0, errors.New(started.Failure)
	}
	gate.release(true)
	if statuses.Decode(&ended) != nil {
		// The supervisor was killed. In a PID namespace its descendants died with it, and started.PID is not an id of the host.
		if !l.ownPIDNamespace {
			_ = signalGroup(started.PID, syscall.SIGKILL)
		}
		return killedExitCode, nil
	}
	return ended.Code, nil
}

// newControlSocket returns the two ends of the connection between conduct and a supervisor.
func newControlSocket() (ownEnd *net.UnixConn, supervisorEnd *os.File, err error) {
	syscall.ForkLock.RLock() // a call that starts at the same time must not inherit the socket
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	supervisorEnd = os.NewFile(uintptr(fds[1]), "control")
	ownEnd, err = unixConn(os.NewFile(uintptr(fds[0]), "control"))
	if err != nil {
		supervisorEnd.Close()
		return nil, nil, err
	}
	return ownEnd, supervisorEnd, nil
}
