package conductor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/harness"
	"conduct/harness/answer"
	"conduct/internal/plain"
)

// Question asks one seat for an answer of type T. Step, Round, Seat and Variant together must be unique in a run.
type Question[T any] struct {
	Step  string
	Seat  string
	Round int
	// Variant tells apart questions that share the three above, such as the tries of a fix.
	Variant string
	// Task is the protocol's part of the prompt. The engine puts the brief before it, and the answer's form after.
	Task string
	// Schema replaces T's own, to narrow it.
	Schema *answer.Schema
	// Check holds an answer to more than its schema, after its citations are marked. An error makes it
	// invalid-output, and is what a reask is told. What Check changes in the answer is journalled.
	Check func(*T) error
	// Writes gives the call a writable throwaway copy, with Patches applied. Patches alone give it a
	// patched copy to read.
	Writes  bool
	Patches [][]byte
	// File names the answer's file in its round's folder, without ".md". The default is seat, step and variant.
	File string
}

// Reply is what a question came to: its last attempt, and the answer if that is OK.
type Reply[T any] struct {
	Attempt
	Answer T
}

// Quorum says how many answers a step needs.
type Quorum struct {
	Need int
	// Waivable lets the user go on with fewer.
	Waivable bool
}

// TwoThirds is the quorum of n peers: two thirds, and two at least unless there is only one.
func TwoThirds(n int) Quorum {
	return Quorum{Need: min(n, max(2, (2*n+2)/3)), Waivable: true}
}

// Ask puts one question, and pauses the run if it gets no valid answer.
func Ask[T any](ctx context.Context, run *Run, q Question[T]) (Reply[T], error) {
	replies, err := AskAll(ctx, run, Quorum{Need: 1}, q)
	return replies[0], err
}

// AskAll puts questions at once, and returns a reply for each, in order. Below the quorum it returns the
// replies and a [Pause]. Any other error may leave replies empty, with no Status.
func AskAll[T any](ctx context.Context, run *Run, quorum Quorum, questions ...Question[T]) ([]Reply[T], error) {
	replies := make([]Reply[T], len(questions))
	asks := make([]ask, len(questions))
	due := map[string]string{}
	for i, q := range questions {
		asks[i] = q.erased()
		if why, again := run.nextAttempt(asks[i]); again && why != whyRetry && run.quotaWall(q.Seat) == nil {
			due[asks[i].key()] = q.Seat
		}
	}
	if len(questions) == 0 {
		return replies, nil
	}
	if err := run.admit(asks[0].title(), due); err != nil {
		return replies, err
	}
	parts := make([]func() error, len(asks))
	for i, a := range asks {
		parts[i] = func() (err error) {
			defer run.release(a.key())
			reply := &replies[i]
			if reply.Attempt, err = run.settleCall(ctx, a, due[a.key()] != ""); err != nil {
				return err
			}
			if reply.OK() {
				if err := json.Unmarshal(reply.Result.Answer, &reply.Answer); err != nil {
					return fmt.Errorf("the answer to %s in the journal: %w", a.key(), err)
				}
			}
			return run.writeAnswer(a, reply.Attempt, reply.Answer)
		}
	}
	if err := Together(parts...); err != nil {
		return replies, err
	}
	attempts := make([]Attempt, len(replies))
	for i, reply := range replies {
		attempts[i] = reply.Attempt
	}
	return replies, run.checkQuorum(quorum, asks, attempts)
}

// Answered keeps the replies that have an answer.
func Answered[T any](replies []Reply[T]) []Reply[T] {
	return slices.DeleteFunc(slices.Clone(replies), func(r Reply[T]) bool { return !r.OK() })
}

func (r *Run) checkQuorum(quorum Quorum, asks []ask, attempts []Attempt) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	pause, answers := &Pause{}, 0
	var troubles []string
	for i, a := range attempts {
		if a.OK() {
			answers++
			continue
		}
		pause.Failed = append(pause.Failed, asks[i].key())
		troubles = append(troubles, fmt.Sprintf("%s (%s): %s", a.Seat, a.Harness, plain.Brief(a.Trouble(), 400)))
	}
	need := quorum.Need
	if quorum.Waivable {
		pause.Role, pause.Fewer = r.seat(asks[0].seat).Role, answers
		need = min(need, cmp.Or(r.fewer[pause.Role], need))
	}
	if answers >= need {
		return nil
	}
	pause.Reason = asks[0].title() + " got no answer"
	if len(asks) > 1 {
		pause.Reason = fmt.Sprintf("%s lost its quorum, with %d of the %d answers that it needs", asks[0].title(), answers, need)
	}
	pause.Reason += ": " + strings.Join(troubles, "; ")
	return pause
}

// ask is a Question without its type.
type ask struct {
	step, seat, variant, task, file string
	round                           int
	schema                          *answer.Schema
	writes                          bool
	patches                         [][]byte
	// accept marks an answer's citations with mark, checks it, and returns it as it is to be journalled.
	accept func(raw json.RawMessage, mark func([]*evidence.Citation)) (json.RawMessage, error)
}

func (q Question[T]) erased() ask {
	a := ask{step: q.Step, seat: q.Seat, variant: q.Variant, task: q.Task, file: q.File, round: q.Round, schema: q.Schema, writes: q.Writes, patches: q.Patches}
	if a.schema == nil {
		a.schema = answer.SchemaFor[T]()
	}
	if a.file == "" {
		a.file = strings.TrimSuffix(q.Seat+"-"+q.Step+"-"+q.Variant, "-")
	}
	a.accept = func(raw json.RawMessage, mark func([]*evidence.Citation)) (json.RawMessage, error) {
		var value T
		if err := json.Unmarshal(raw, &value); err != nil {
			return nil, err
		}
		mark(evidence.Within(&value))
		if q.Check != nil {
			if err := q.Check(&value); err != nil {
				return nil, err
			}
		}
		return json.Marshal(value)
	}
	return a
}

func (a ask) key() string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%d/%s/%s", a.step, a.round, a.seat, a.variant), "/")
}

func (a ask) title() string { return fmt.Sprintf("step %s of round %d", a.step, a.round) }

// nextAttempt says whether a call needs another attempt, and why. It reads only the journal, so a run that
// was killed between two attempts takes the second at resume.
func (r *Run) nextAttempt(a ask) (why string, again bool) {
	standing := r.standing(a)
	if len(standing) == 0 {
		return "", true
	}
	switch last := standing[len(standing)-1].Result; {
	case last.Failure == harness.Start || last.Failure == harness.Transport:
		why = whyRetry
	case last.Status == harness.InvalidOutput && r.Options.Reask:
		why = whyReask
	default:
		return "", false
	}
	return why, !slices.ContainsFunc(standing, func(earlier Attempt) bool { return earlier.Why == why })
}

func (r *Run) standing(a ask) []Attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls[a.key()].standing()
}

// settleCall makes attempts until the call needs no more, and returns the last. admitted is whether the
// caps have already let the next one through.
func (r *Run) settleCall(ctx context.Context, a ask, admitted bool) (Attempt, error) {
	for ; ; admitted = false {
		why, again := r.nextAttempt(a)
		if !again {
			standing := r.standing(a)
			return standing[len(standing)-1], nil
		}
		if !admitted && why != whyRetry && r.quotaWall(a.seat) == nil {
			if err := r.admit(a.title(), map[string]string{a.key(): a.seat}); err != nil {
				return Attempt{}, err
			}
		}
		if err := r.attempt(ctx, a, why); err != nil {
			return Attempt{}, err
		}
	}
}
