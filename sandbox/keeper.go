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

// The keeper is conduct started again, as the parent of one call's process. It confines the process, reaps
// what that leaves behind, and ends them all when its line to conduct closes, as it does when conduct dies.
const (
	lineFD = 3
	// grace is the time between SIGTERM and SIGKILL.
	grace = 2 * time.Second
	// patience bounds the wait for a process that SIGKILL does not end.
	patience = 10 * time.Second
)

// descriptor is the number of a file that the keeper inherits.
type descriptor int

func (d descriptor) String() string { return strconv.Itoa(int(d)) }

// order is what the keeper is to run. It comes down the line, so no other process can read a key in it.
type order struct {
	Path, Dir        string
	Argv, Env        []string
	TTY              bool
	Forward          string
	Ruleset          descriptor
	DropCapabilities bool
	Graft            *graft
}

// graft lists the entries of the home folder that the keeper mounts in bwrap's stead.
type graft struct {
	Home  string
	Names []string
	// Seal makes Home itself read-only afterwards.
	Seal bool
}

// notice goes up the line: once when the process has started or failed to, and once when all have ended.
type notice struct {
	Failure string
	PID     int
	Code    int
}

// Supervise is the main function of the process that [Run] starts with [SuperviseArg].
func Supervise() error {
	sealDescriptors()
	line, err := unixConn(os.NewFile(lineFD, "line"))
	if err != nil {
		return err
	}
	var o order
	if err := gob.NewDecoder(line).Decode(&o); err != nil {
		return err
	}
	// Until here a signal ends the keeper. One that a standby kept for later would end the call that comes to it.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if err := errors.Join(adoptOrphans(), sendListener(line, o.Forward)); err != nil {
		return err
	}
	notices := gob.NewEncoder(line)
	pid, err := o.start()
	if err != nil {
		return notices.Encode(notice{Failure: err.Error()})
	}
	_ = notices.Encode(notice{PID: pid}) // if conduct is gone, the closed line says so next
	go func() {
		_, _ = io.Copy(io.Discard, line)
		stop <- syscall.SIGTERM
	}()
	return notices.Encode(notice{Code: supervise(pid, stop)})
}

// sealDescriptors keeps from the process any file that conduct itself inherited.
func sealDescriptors() {
	dir := "/proc/self/fd"
	if runtime.GOOS == "darwin" {
		dir = "/dev/fd"
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd >= lineFD {
			syscall.CloseOnExec(fd)
		}
	}
}

func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	line, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.New("the keeper's line is not a Unix socket")
	}
	return line, nil
}

// start starts the process from a thread that is confined and then thrown away. The keeper so stays outside
// the process's Landlock domain, where its signals do not reach.
func (o order) start() (pid int, err error) {
	cmd := &exec.Cmd{
		Path: o.Path, Args: o.Argv, Dir: o.Dir, Env: append([]string{}, o.Env...),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		// In a session of its own, the process cannot type into the user's terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Setctty: o.TTY, Ctty: 1},
	}
	err = onDisposableThread(func() error {
		if err := o.confineThread(); err != nil {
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

// supervise waits for the process to exit or for stop, ends all that is left, and returns the exit code.
func supervise(pid int, stop <-chan os.Signal) int {
	exited, childless := make(chan int, 1), make(chan struct{})
	go reap(pid, exited, childless)
	select {
	case code := <-exited:
		endAll(pid, childless)
		return code
	case <-stop:
		endAll(pid, childless)
	}
	select {
	case code := <-exited:
		return code
	default:
		return 128 + int(syscall.SIGKILL)
	}
}

func reap(pid int, exited chan<- int, childless chan<- struct{}) {
	defer close(childless)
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
			pid = 0
		}
	}
}

func endAll(group int, childless <-chan struct{}) {
	gone := func(within time.Duration) bool {
		const step = 5 * time.Millisecond
		for deadline := time.Now().Add(within); time.Now().Before(deadline); {
			select {
			case <-childless:
				if signalGroup(group, 0) != nil {
					return true
				}
				time.Sleep(step)
			case <-time.After(step):
			}
		}
		return false
	}
	if gone(time.Millisecond) {
		return
	}
	signalAll(group, syscall.SIGTERM)
	for wait, deadline := grace, time.Now().Add(patience); !gone(wait) && time.Now().Before(deadline); wait = 20 * time.Millisecond {
		signalAll(group, syscall.SIGKILL)
	}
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

// signalGroup refuses the ids by which kill(2) means every process, or the caller's own group.
func signalGroup(group int, sig syscall.Signal) error {
	if group < 2 || group == syscall.Getpgrp() {
		return fmt.Errorf("refusing to signal process group %d", group)
	}
	return syscall.Kill(-group, sig)
}
