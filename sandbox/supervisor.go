package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	// controlFD is the supervisor's end of its socket to conduct.
	controlFD = 3
	// gracePeriod is the time between SIGTERM and SIGKILL.
	gracePeriod = 2 * time.Second
	// killTimeout limits the wait for a process that SIGKILL does not end.
	killTimeout = 10 * time.Second

	killedExitCode = 128 + int(syscall.SIGKILL)
)

// descriptor is the number of a file that the supervisor inherits.
type descriptor int

func (d descriptor) String() string { return strconv.Itoa(int(d)) }

// execRequest tells the supervisor what to run. It is sent over the control socket and not as arguments, so that no
// other process can read a key in it.
type execRequest struct {
	Path, Dir string
	Argv, Env []string
	TTY       bool
	Buffer    int64
	// Forward is the address on which the supervisor listens for conduct, if there is one.
	Forward string
	// Ruleset is the Landlock ruleset to apply, or 0 for none.
	Ruleset          descriptor
	DropCapabilities bool
}

// execStatus is the supervisor's reply. The first has PID or Failure. The second has Code, and is sent when all
// processes have ended.
type execStatus struct {
	Failure string
	PID     int
	Code    int
}

// Supervise is the main function of the supervisor, which [Run] starts with [SuperviseArg]. The supervisor is the
// parent of one call's process. It confines that process and reaps its descendants. It ends them all when the process
// exits or the control socket closes, which also happens when conduct dies.
func Supervise() error {
	closeInheritedOnExec()
	stop := make(chan os.Signal, 1)
	// Without a handler, the SIGPIPE of a write to a dead conduct would end the supervisor before it has ended the process.
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	control, err := unixConn(os.NewFile(controlFD, "control"))
	if err != nil {
		return fmt.Errorf("opening the supervisor's socket: %w", err)
	}
	var request execRequest
	if err := gob.NewDecoder(control).Decode(&request); err != nil {
		return fmt.Errorf("reading the supervisor's request: %w", err)
	}
	if err := setUpSupervisor(); err != nil {
		return fmt.Errorf("setting up the supervisor: %w", err)
	}
	if request.Forward != "" {
		if err := sendListener(control, request.Forward); err != nil {
			return fmt.Errorf("forwarding %s: %w", request.Forward, err)
		}
	}
	statuses := gob.NewEncoder(control)
	output, err := startOutputBuffer(request)
	if err != nil {
		return fmt.Errorf("making the pipes of the process: %w", err)
	}
	pid, err := request.start(output)
	if err != nil {
		return statuses.Encode(execStatus{Failure: err.Error()})
	}
	_ = statuses.Encode(execStatus{PID: pid}) // if conduct has died, the read below notices it
	go func() {
		_, _ = io.Copy(io.Discard, control)
		stop <- syscall.SIGTERM
	}()
	code := waitAndTerminate(pid, stop)
	output.finish()
	return statuses.Encode(execStatus{Code: code})
}

// closeInheritedOnExec stops the process from inheriting any file but the standard streams, including those that
// conduct itself inherited.
func closeInheritedOnExec() {
	dir := "/proc/self/fd"
	if runtime.GOOS == "darwin" {
		dir = "/dev/fd"
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= controlFD {
			syscall.CloseOnExec(fd)
		}
	}
}

// unixConn turns a file into a connection, and closes the file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	control, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.New("it is not a Unix socket")
	}
	return control, nil
}

// start starts the process from a thread that is confined and then discarded. The supervisor therefore stays outside
// the Landlock domain of the process, which cannot signal it.
func (r execRequest) start(output *outputBuffer) (pid int, err error) {
	cmd := &exec.Cmd{
		Path: r.Path, Args: r.Argv, Dir: r.Dir, Env: append([]string{}, r.Env...),
		Stdin: os.Stdin, Stdout: output.stdout, Stderr: output.stderr,
		// In a session of its own, the process cannot type into the user's terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: r.TTY, Ctty: 1},
	}
	err = onDisposableThread(func() error {
		if err := r.confineThread(); err != nil {
			return err
		}
		return cmd.Start()
	})
	if err != nil {
		return 0, err
	}
	return cmd.Process.Pid, nil
}

// onDisposableThread calls f on a thread that ends afterwards. That is never the main thread, which cannot end, and
// whose credentials the kernel uses for the whole process.
func onDisposableThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if isMainThread() {
			// While this goroutine holds the main thread, the next one must get another.
			defer runtime.UnlockOSThread()
			done <- onDisposableThread(f)
			return
		}
		done <- f()
	}()
	return <-done
}

// waitAndTerminate waits for the process to exit or for a signal on stop. It then ends every process that is left,
// and returns the exit code.
func waitAndTerminate(pid int, stop <-chan os.Signal) int {
	exited := make(chan int, 1)
	noChildren := make(chan struct{})
	go reap(pid, exited, noChildren)
	select {
	case code := <-exited:
		terminateAll(pid, noChildren)
		return code
	case <-stop:
		terminateAll(pid, noChildren)
	}
	select {
	case code := <-exited:
		return code
	default:
		return killedExitCode
	}
}

// reap waits for every child. It sends the exit code of pid on exited, and closes noChildren when no child is left.
func reap(pid int, exited chan<- int, noChildren chan<- struct{}) {
	defer close(noChildren)
	for {
		var status syscall.WaitStatus
		switch reaped, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case reaped == pid:
			code := status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			exited <- code
			pid = 0 // a later child may get the same id
		}
	}
}

// terminateAll sends SIGTERM to the process group and to every other descendant. After the grace period it sends
// SIGKILL until they have ended or killTimeout has passed.
func terminateAll(group int, noChildren <-chan struct{}) {
	if allEndWithin(time.Millisecond, group, noChildren) {
		return
	}
	signalAll(group, syscall.SIGTERM)
	deadline := time.Now().Add(killTimeout)
	wait := gracePeriod
	for !allEndWithin(wait, group, noChildren) && time.Now().Before(deadline) {
		signalAll(group, syscall.SIGKILL)
		wait = 20 * time.Millisecond
	}
}

// allEndWithin reports whether, before the timeout, the supervisor has no child and the process group is empty.
func allEndWithin(timeout time.Duration, group int, noChildren <-chan struct{}) bool {
	const pollInterval = 5 * time.Millisecond
	deadline := time.Now().Add(timeout)
	for time.Now().Before(deadline) {
		select {
		case <-noChildren:
			if signalGroup(group, 0) != nil {
				return true
			}
			time.Sleep(pollInterval)
		case <-time.After(pollInterval):
		}
	}
	return false
}

func signalAll(group int, sig syscall.Signal) {
	others := descendants()
	_ = signalGroup(group, sig)
	for _, pid := range others {
		if pgid, _ := syscall.Getpgid(pid); pgid != group {
			_ = syscall.Kill(pid, sig)
		}
	}
}

// signalGroup signals a process group. It refuses the caller's own group, and the ids below 2, to which kill(2) gives
// special meanings such as every process.
func signalGroup(group int, sig syscall.Signal) error {
	if group < 2 || group == syscall.Getpgrp() {
		return fmt.Errorf("refusing to signal process group %d", group)
	}
	return syscall.Kill(-group, sig)
}
