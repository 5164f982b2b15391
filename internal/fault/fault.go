// Package fault holds the errors that decide conduct's exit code. Any layer may return one, wrapped or
// not; the command turns it into a message and a code in one place.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what a fault means for the user's money and for the run.
type Kind int

const (
	// BadInput is wrong usage, input or configuration. Nothing was spent.
	BadInput Kind = iota + 1
	// Refusal stops a run before any call: no consent, a seat that is not ready, a local-only rule.
	Refusal
)

// Error is a cause in one line, and the next step for the user.
type Error struct {
	Kind Kind
	Err  error
	Next string
}

// Usage reports bad usage, input or configuration.
func Usage(format string, args ...any) *Error {
	return &Error{Kind: BadInput, Err: fmt.Errorf(format, args...)}
}

// Refused reports that conduct will not start.
func Refused(format string, args ...any) *Error {
	return &Error{Kind: Refusal, Err: fmt.Errorf(format, args...)}
}

// Hint returns the fault with its next step set.
func (e *Error) Hint(format string, args ...any) *Error {
	return &Error{Kind: e.Kind, Err: e.Err, Next: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Is reports whether err holds a fault of the given kind.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}

// HintOf returns the next step that err carries, or "".
func HintOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Next
	}
	return ""
}
