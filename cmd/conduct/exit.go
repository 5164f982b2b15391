package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// exit is the error of a command that has said all there is to say, and only sets the exit code.
type exit int

const (
	exitUnfavourable exit = 1
	exitUsage        exit = 2
	exitPaused       exit = 3
	exitRefused      exit = 4
	exitInterrupted  exit = 130
	exitTerminated   exit = 143
)

func (e exit) Error() string { return fmt.Sprint("exit ", int(e)) }

// exitOf gives the exit of a run that ended so. A cancelled run has earned no pass.
func exitOf(end *runfolder.End) error {
	switch {
	case end.Status == runfolder.Paused:
		return exitPaused
	case !end.Favourable:
		return exitUnfavourable
	}
	return nil
}

// exitCode prints a command's error, and gives its code. An interrupt outranks whatever it made fail.
func (a *app) exitCode(ctx context.Context, err error) int {
	code, said := errors.AsType[exit](err)
	interrupt, interrupted := errors.AsType[exit](context.Cause(ctx))
	switch {
	case err == nil:
		return 0
	case interrupted && code != exitUnfavourable:
		return int(interrupt)
	case said:
		return int(code)
	}
	a.printError(err)
	if fault.Is(err, fault.Refusal) {
		return int(exitRefused)
	}
	// An error inside a run pauses it, so any other came before anything was spent.
	return int(exitUsage)
}

// printError gives bad input one line. A refusal's hint may hold commands to copy, so it has lines of its own.
func (a *app) printError(err error) {
	cause, hint := plain.Line(err.Error()), strings.TrimSpace(plain.Text(fault.HintOf(err)))
	switch {
	case hint == "":
		fmt.Fprintf(a.stderr, "conduct: %s\n", cause)
	case fault.Is(err, fault.BadInput) && !strings.Contains(hint, "\n"):
		fmt.Fprintf(a.stderr, "conduct: %s; %s\n", cause, hint)
	default:
		fmt.Fprintf(a.stderr, "conduct: %s\nhint: %s\n", cause, hint)
	}
}
