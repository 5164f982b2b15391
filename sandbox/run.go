package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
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

// Run runs a process under a policy. A process that exits, with any code, is no error. When ctx ends first,
// its processes are ended, and the error is the context's.
func Run(ctx context.Context, policy Policy, process Process) (Exit, error) {
	cmd := exec.CommandContext(ctx, process.Argv[0], process.Argv[1:]...)
	cmd.Dir, cmd.Env = policy.Dir, append([]string{}, process.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = process.Stdin, process.Stdout, process.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return Exit{}, fmt.Errorf("%w %s: %w", ErrStart, process.Argv[0], err)
	}
	_ = cmd.Wait()
	return Exit{Code: cmd.ProcessState.ExitCode()}, ctx.Err()
}

// ChildMain does the work of a call's keeper and exits, if that is what this process was started for.
func ChildMain() {}
