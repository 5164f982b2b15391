package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// exit is the error of a command that has already printed everything. It only sets the exit code.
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

// exitOf returns the exit for the end of a run, or nil for exit 0. A cancelled run counts as unfavourable.
func exitOf(end *runfolder.End) error {
	switch {
	case end.Status == runfolder.Paused:
		return exitPaused
	case !end.Favourable:
		return exitUnfavourable
	}
	return nil
}

// exitCode prints a command's error, and returns the exit code. After an interrupt, the interrupt's code is used
// instead of the error that it caused.
func (a *app) exitCode(ctx context.Context, err error) int {
	code, isExit := errors.AsType[exit](err)
	interrupt, interrupted := errors.AsType[exit](context.Cause(ctx))
	switch {
	case err == nil:
		return 0
	case interrupted && code != exitUnfavourable:
		return int(interrupt)
	case isExit:
		return int(code)
	}
	if a.redacted {
		err = redactError(err)
	}
	printError(a.unredacted.stderr, err)
	if fault.Is(err, fault.Refusal) {
		return int(exitRefused)
	}
	// An error inside a run pauses it, so any other error came before anything was spent.
	return int(exitUsage)
}

// printError prints bad input on one line. A refusal's hint may hold commands to copy, so it starts on a new line.
func printError(w io.Writer, err error) {
	cause := plain.Line(err.Error())
	hint := strings.TrimSpace(plain.Text(fault.HintOf(err)))
	switch {
	case hint == "":
		fmt.Fprintf(w, "conduct: %s\n", cause)
	case fault.Is(err, fault.BadInput) && !strings.Contains(hint, "\n"):
		fmt.Fprintf(w, "conduct: %s; %s\n", cause, hint)
	default:
		fmt.Fprintf(w, "conduct: %s\nhint: %s\n", cause, hint)
	}
}
