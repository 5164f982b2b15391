package conductor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness/answer"
	"conduct/internal/digest"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Question asks one seat for an answer of type T. Step, Round, Seat and Variant together must be unique in a run.
type Question[T any] struct {
	Step  string
	Seat  string
	Round int
	// Variant separates questions that share the three fields above, such as the tries of a fix.
	Variant string
	// Task is the protocol's part of the prompt. The engine puts the brief before it, and the form of the answer after it.
	Task string
	// IfCommands is added to the task for a seat that can run commands, and IfHistory for one that can read history.
	IfCommands, IfHistory string
	// Schema, if set, replaces the schema of T with a stricter one.
	Schema *answer.Schema
	// Check validates an answer beyond its schema, after its citations are marked. If it returns an error, the answer is
	// invalid-output, and a reask is told that error. Changes that Check makes to the answer are journalled.
	Check func(*T) error
	// Writes gives the call a writable throwaway copy, with Patches applied. Patches alone give it a patched copy to read.
	Writes  bool
	Patches [][]byte
	// OwnCaches keeps a call that writes out of the run's shared build caches, where other seats' code may have been compiled.
	OwnCaches bool
	// Basis, if set, stands for Task when the engine decides whether an earlier run's answer fits; see [Plan.Reuse]. It lists
	// what the answer depends on, for a task that also has text which differs in every run, such as a command's output.
	Basis []any
	// File names the answer's file in its round's folder, without ".md". The default is made of seat, step and variant.
	File string
}

// WithAdvice returns the question with the IfCommands and IfHistory that the templates have for its step.
func (q Question[T]) WithAdvice(templates prompt.Templates) Question[T] {
	q.IfCommands, q.IfHistory = templates.Advice(q.Step)
	return q
}

// Reply is the result of a question: its last attempt, and the answer if that attempt is OK.
type Reply[T any] struct {
	runfolder.Attempt
	Answer T
	// Commands are what the seat ran and read through the tool, in all its attempts, with their output.
	Commands []evidence.Command
}

// Quorum says how many answers a step needs.
type Quorum struct {
	Need int
	// Waivable lets the user continue with fewer.
	Waivable bool
}

// TwoThirds returns the quorum for n peers: two thirds of them, and at least two unless there is only one.
func TwoThirds(n int) Quorum {
	return Quorum{Need: min(n, max(2, (2*n+2)/3)), Waivable: true}
}

// Ask asks one question. If it gets no valid answer, the error is a [runfolder.Pause].
func Ask[T any](ctx context.Context, run *Run, q Question[T]) (Reply[T], error) {
	replies, err := AskAll(ctx, run, Quorum{Need: 1}, q)
	return replies[0], err
}

// AskAll asks questions at the same time, and returns a reply for each, in order. With fewer answers than the quorum, it
// returns the replies and a [runfolder.Pause]. After any other error, some replies may be empty.
func AskAll[T any](ctx context.Context, run *Run, quorum Quorum, questions ...Question[T]) ([]Reply[T], error) {
	replies := make([]Reply[T], len(questions))
	if len(questions) == 0 {
		return replies, nil
	}
	specs := lists.Map(questions, Question[T].spec)
	if err := run.caller.reserve(specs...); err != nil {
		return replies, err
	}
	parts := make([]func() error, len(specs))
	for i, spec := range specs {
		parts[i] = func() (err error) {
			replies[i], err = getReply[T](ctx, run, spec)
			return err
		}
	}
	if err := Parallel(parts...); err != nil {
		return replies, err
	}
	attempts := lists.Map(replies, func(r Reply[T]) runfolder.Attempt { return r.Attempt })
	return replies, checkQuorum(run.folder.Record(), quorum, specs, attempts)
}

// getReply completes a call, decodes its answer and writes its file.
func getReply[T any](ctx context.Context, run *Run, spec callSpec) (Reply[T], error) {
	attempt, err := run.caller.complete(ctx, spec)
	reply := Reply[T]{Attempt: attempt, Commands: run.folder.Record().ToolCommandsOf(spec.Key())}
	if err != nil {
		return reply, err
	}
	if attempt.OK() {
		if err := json.Unmarshal(attempt.Result.Answer, &reply.Answer); err != nil {
			return reply, fmt.Errorf("reading the answer to %s from the journal: %w", spec.Key(), err)
		}
	}
	return reply, run.folder.WriteAnswer(spec.file, attempt, reply.Answer)
}

// Answered returns the replies that have an answer.
func Answered[T any](replies []Reply[T]) []Reply[T] { return lists.Filter(replies, Reply[T].OK) }

// checkQuorum returns a pause if too few of a step's calls gave an answer. attempts holds the last attempt of each call.
func checkQuorum(record *runfolder.Record, quorum Quorum, specs []callSpec, attempts []runfolder.Attempt) error {
	pause := &runfolder.Pause{}
	var failures []string
	for i, a := range attempts {
		if !a.OK() {
			pause.Failed = append(pause.Failed, specs[i].Key())
			failures = append(failures, fmt.Sprintf("%s (%s): %s", a.Seat, a.Harness, plain.Truncate(a.FailureText(), 400)))
		}
	}
	answers := len(attempts) - len(failures)
	need := quorum.Need
	if quorum.Waivable {
		pause.Role = record.Seat(specs[0].Seat).Role
		pause.Fewer = answers
		need = min(need, cmp.Or(record.LowerQuorum(pause.Role), need))
	}
	if answers >= need {
		return nil
	}
	pause.Reason = specs[0].stepTitle() + " got no answer"
	if len(specs) > 1 {
		pause.Reason = fmt.Sprintf("%s lost its quorum, with %d of the %d answers that it needs", specs[0].stepTitle(), answers, need)
	}
	pause.Reason += ": " + strings.Join(failures, "; ")
	return pause
}

// callSpec is a [Question] without its type parameter.
type callSpec struct {
	runfolder.CallID
	task, file, basis     string
	ifCommands, ifHistory string
	schema                *answer.Schema
	writes, ownCaches     bool
	patches               [][]byte
	// spare is the number of calls for which the caps must still have room after this one.
	spare int
	// accept marks an answer's citations with mark, checks the answer, and returns it in the form that is journalled.
	accept func(raw json.RawMessage, mark func([]*evidence.Citation)) (json.RawMessage, error)
}

func (s callSpec) stepTitle() string { return fmt.Sprintf("step %s of round %d", s.Step, s.Round) }

func (q Question[T]) spec() callSpec {
	schema := q.Schema
	if schema == nil {
		schema = answer.SchemaFor[T]()
	}
	basis := q.Basis
	if basis == nil {
		basis = []any{q.Task}
	}
	return callSpec{
		CallID:     runfolder.CallID{Step: q.Step, Round: q.Round, Seat: q.Seat, Variant: q.Variant},
		task:       q.Task,
		basis:      digest.Of(basis, q.Patches),
		ifCommands: q.IfCommands,
		ifHistory:  q.IfHistory,
		file:       cmp.Or(q.File, strings.TrimSuffix(q.Seat+"-"+q.Step+"-"+q.Variant, "-")),
		schema:     schema,
		writes:     q.Writes,
		ownCaches:  q.OwnCaches,
		patches:    q.Patches,
		accept:     q.accept,
	}
}

func (q Question[T]) accept(raw json.RawMessage, mark func([]*evidence.Citation)) (json.RawMessage, error) {
	var value T
	if err := json.Unmarshal(raw, &value); err != nil {
		return nil, err
	}
	mark(evidence.CitationsIn(&value))
	if q.Check != nil {
		if err := q.Check(&value); err != nil {
			return nil, err
		}
	}
	return json.Marshal(value)
}
