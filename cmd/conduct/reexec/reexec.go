// Package reexec runs the jobs for which conduct starts its own executable again.
//
// A test binary that starts a sandbox in its own process is that executable too, so its TestMain must call [Dispatch]
// first, as conduct's main does. The tests of a package that is imported here put TestMain in their external test
// package, which avoids an import cycle.
package reexec

import (
	"fmt"
	"os"
	"syscall"

	"conduct/conductor/tool/program"
	"conduct/fixtures/agent"
	"conduct/harness"
	"conduct/sandbox"
)

// Dispatch runs the job that a hidden first argument names, and exits. It returns if there is no such argument.
func Dispatch() {
	if len(os.Args) < 2 {
		return
	}
	switch job, args := os.Args[1], os.Args[2:]; {
	case job == sandbox.SuperviseArg:
		exit(sandbox.Supervise())
	case job == sandbox.TryArg:
		exit(sandbox.MakeAttempts())
	case job == sandbox.SweepArg && len(args) == 2:
		exit(sandbox.Sweep(args[0], args[1]))
	case job == program.Arg:
		os.Exit(program.Main(args, os.Stdin, os.Stdout, os.Stderr))
	case job == harness.ChatCommand:
		os.Exit(harness.ChatMain(args))
	case job == agent.Command && len(args) == 1:
		os.Exit(agent.Main(args[0]))
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	syscall.Exit(0) // os.Exit(0) waits for a second under the race detector
}
