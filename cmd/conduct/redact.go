package main

import (
	"errors"
	"os"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/internal/fault"
)

// redactIfRestricted closes the ordinary streams if the brief is restricted and a CI log or a cloud agent may read the
// output. A command calls it as soon as it has a brief or a run's record. config is the run's file of harnesses.
//
// From then on, writes to a.stdout and a.stderr are dropped, and the command's error is replaced by [redactError].
// Only what is written to a.unredacted, or marked with [showable], is still printed.
func (a *app) redactIfRestricted(b *brief.Brief, config string) {
	if b.Restricted && !a.redacted && othersMayRead(config) {
		a.redacted = true
	}
}

// othersMayRead reports whether conduct runs in CI or in an agent's session. If it cannot tell, it reports true.
func othersMayRead(config string) bool {
	catalog, err := conductor.LoadCatalog(config)
	return os.Getenv("CI") != "" || err != nil || catalog.InAgentSession()
}

// closableOutput writes to a file until it is closed, and then drops every write.
type closableOutput struct {
	file   *os.File
	closed *bool
}

func (o closableOutput) Write(data []byte) (int, error) {
	if *o.closed {
		return len(data), nil
	}
	return o.file.Write(data)
}

// Fd lets package view detect a terminal. A closed output is not one, so nobody is asked a question that they cannot see.
func (o closableOutput) Fd() uintptr {
	if *o.closed {
		return ^uintptr(0) // the value that a closed os.File returns
	}
	return o.file.Fd()
}

// showable marks an error that cannot quote restricted text, such as one about a flag. It returns nil for nil.
func showable(err error) error {
	if err == nil {
		return nil
	}
	return showableError{err}
}

type showableError struct{ error }

func (e showableError) Unwrap() error { return e.error }

// redactError returns what may be printed of an error when the output is redacted. An error may quote the run's
// material, for example a repro or a patch, so it is replaced unless it is [showable] or a refusal. Refusals are only
// about seats, consent and confinement.
func redactError(err error) error {
	// Only the marked error is kept, because whatever wraps it may have added text.
	if marked, ok := errors.AsType[showableError](err); ok {
		return marked.error
	}
	if fault.Is(err, fault.Refusal) {
		return err
	}
	return fault.Usage("the command failed, and its input is restricted, so the cause is not printed here").
		Hint("run it in your own terminal, outside CI and any agent's session")
}
