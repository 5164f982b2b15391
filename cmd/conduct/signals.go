package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that is cancelled by the first Ctrl-C, SIGTERM or hang-up, with an [exit] as its cause.
// That lets a run stop its calls and keep the finished ones. A second Ctrl-C or SIGTERM exits at once.
func (a *app) watchSignals() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	a.hangUp = func() { cancel(exitInterrupted) }

	// With SIGPIPE caught, a write to a closed stdout or stderr fails instead of killing the process. The signal itself
	// is ignored, because it also arrives when an agent does not read its prompt.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		stopping := false
		for s := range signals {
			code := exitInterrupted
			if s == syscall.SIGTERM {
				code = exitTerminated
			}
			if stopping && s != syscall.SIGHUP {
				os.Exit(int(code))
			}
			stopping = true
			cancel(code)
		}
	}()
	return ctx
}

// untilInterrupted runs a read that takes no context, such as a read of stdin, and stops waiting for it when ctx ends.
func untilInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, zero T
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
		return zero, ctx.Err()
	}
}
