package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"conduct/harness/answer"
	"conduct/internal/awake"
	"conduct/sandbox"
)

// The default limits of a call.
const (
	DefaultTimeout   = 10 * time.Minute
	DefaultMaxOutput = 64 << 20
)

// Call is one question to one agent.
type Call struct {
	// Model is empty for the harness's default.
	Model string
	// Effort is given to the CLI if it is a level.
	Effort Effort
	// Images go with the prompt, if the CLI takes them.
	Images []Image
	// Prompt must already include the schema. Run adds only the instructions that the harness itself needs.
	Prompt string
	Schema *answer.Schema
	// Vars are NAME=value entries. Run adds CONDUCT_SCHEMA and CONDUCT_OUT.
	Vars []string
	// Tool, if it has a path, becomes CONDUCT_TOOL, and is offered to the agent as [Definition.ToolAccess] says.
	Tool Tool
	// Policy gives the level, the copy and the paths to hide. Its DirWritable marks a step that may write. Run adds
	// the harness's own state, the outbox, scratch space and the network rules.
	Policy sandbox.Policy
	// Dir is an empty folder that only this call uses. The caller removes it.
	Dir string
	// Stdout and Stderr are the files that the output is streamed to, by default inside Dir. What the agent
	// left in its outbox is kept as Stdout+[OutboxSuffix].
	Stdout, Stderr       string
	Timeout              time.Duration
	MaxOutput, MaxAnswer int64
	UseKeys, LocalOnly   bool
	// Activity, if set, is called with what the agent is doing, such as "reading export/csv.go". The text is one line
	// that is safe to print.
	Activity func(string)
}

// The reasons for which Run stops a process. A *classifiedError can also be such a reason.
var (
	errTimeout  = errors.New("time limit reached")
	errLingered = errors.New("lingered after its answer")
)

// Run makes one attempt at the call. It returns an error only if there is no valid answer and either ctx has ended
// or conduct's own files could not be written.
func (d *Definition) Run(ctx context.Context, call Call) (Result, error) {
	call.Model = cmp.Or(call.Model, d.Model)
	call.Effort = d.EffortFor(call.Effort)
	call.Timeout = cmp.Or(call.Timeout, DefaultTimeout)
	call.MaxOutput = cmp.Or(call.MaxOutput, DefaultMaxOutput)
	call.MaxAnswer = cmp.Or(call.MaxAnswer, answer.DefaultLimit)
	call.Stdout = cmp.Or(call.Stdout, filepath.Join(call.Dir, "stdout"))
	call.Stderr = cmp.Or(call.Stderr, filepath.Join(call.Dir, "stderr"))

	l := &launch{Definition: d, call: call}
	policy, process, err := l.build(ctx)
	if classified, ok := errors.AsType[*classifiedError](err); ok {
		return l.errorResult(Result{}, classified), nil
	}
	if err != nil {
		return Result{}, fmt.Errorf("preparing a call of %s: %w", d.Name, err)
	}

	turn := l.waitForRenewal(ctx)
	if turn != nil {
		defer turn.lock.Close()
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stopTimer := awake.AfterFunc(call.Timeout, func() { stop(errTimeout) })
	defer stopTimer()
	o, err := newOutput(l, running.Done(), stop)
	if err != nil {
		return Result{}, fmt.Errorf("creating the output files of %s: %w", d.Name, err)
	}
	if turn != nil {
		go turn.hold(running, o.hasReplied)
	}
	process.Stdout, process.Stderr = o.writers()
	exit, runErr := sandbox.Run(running, policy, process)
	cause := context.Cause(running)
	diskErr := o.close(runErr != nil)
	if l.setup.Finish != nil {
		diskErr = errors.Join(diskErr, l.setup.Finish())
	}
	stopReason := o.stopReason
	if runErr != nil {
		stopReason = cmp.Or(cause, runErr)
	}

	result := o.result(exit, stopReason)
	result.Answer = l.longKeys().RemoveFromJSON(result.Answer)
	result.UsedKey = l.withKeys
	if result.Status == Error || result.Status == InvalidOutput {
		result.Message = withClosedPathHint(result.Message, policy, process.Env, l.withoutKeys(o.stderr.tail.String()))
	}
	switch {
	case result.Status == OK:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	case diskErr != nil:
		return result, fmt.Errorf("saving the files of a call of %s: %w", d.Name, diskErr)
	default:
		return result, nil
	}
}
