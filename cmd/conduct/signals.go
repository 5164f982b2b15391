package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that the first Ctrl-C, SIGTERM or hang-up ends, with the exit as its cause,
// so that a run can stop its calls and keep what is finished. A second Ctrl-C or SIGTERM exits at once.
func (a *app) watchSignals() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	a.hangUp = func() { cancel(exitInterrupted) }

	// Listening for SIGPIPE turns a closed stdout or stderr from sudden death into a failed write. The signal
	// itself says nothing, since it also comes when an agent leaves its prompt unread.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		asked := false
		for s := range signals {
			code := exitInterrupted
			if s == syscall.SIGTERM {
				code = exitTerminated
			}
			if asked && s != syscall.SIGHUP {
				os.Exit(int(code))
			}
			asked = true
			cancel(code)
		}
	}()
	return ctx
}

// untilInterrupted gives up on a read that knows no context, such as one of stdin, when ctx ends.
func untilInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
