package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"conduct/harness/answer"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// The limits of a call that sets none.
const (
	DefaultTimeout   = 10 * time.Minute
	DefaultMaxOutput = 64 << 20
)

// Call is one question to one agent.
type Call struct {
	// Model is empty for the harness's default.
	Model string
	// Prompt already shows the schema. Run adds only what the harness itself needs said.
	Prompt string
	Schema *answer.Schema
	// Vars are NAME=value entries. Run adds CONDUCT_SCHEMA and CONDUCT_OUT.
	Vars []string
	// Policy has the level, the copy and what to hide; DirWritable marks a writing step. Run adds the
	// harness's own state, the outbox, scratch space and the network rules.
	Policy sandbox.Policy
	// Dir is an empty folder that is the call's alone. The caller removes it.
	Dir string
	// Stdout and Stderr are the files that the output is streamed to, by default inside Dir. What the agent
	// left in its outbox is kept as Stdout+".outbox".
	Stdout, Stderr       string
	Timeout              time.Duration
	MaxOutput, MaxAnswer int64
	UseKeys, LocalOnly   bool
	// Activity is told what the agent is doing, in one safe line such as "reading export/csv.go".
	Activity func(string)
}

// Status is how a call ended.
type Status string

// The statuses of a call.
const (
	OK            Status = "ok"
	Timeout       Status = "timeout"
	Error         Status = "error"
	InvalidOutput Status = "invalid-output"
)

// Failure is the class of an [Error].
type Failure string

// The classes of an error. Only Start and Transport are worth another attempt.
const (
	Start     Failure = "start"
	Transport Failure = "transport"
	Auth      Failure = "auth"
	Quota     Failure = "quota"
	TooLarge  Failure = "too-large"
	Other     Failure = "other"
)

// Result is what came of one attempt. A figure that the CLI did not report is nil.
type Result struct {
	Status  Status  `json:"status"`
	Failure Failure `json:"failure,omitempty"`
	// Message is one safe line: the CLI's own complaint, or the validation errors.
	Message string          `json:"message,omitempty"`
	Answer  json.RawMessage `json:"answer,omitempty"`
	// Model is the one that the CLI says it used.
	Model     string   `json:"model,omitempty"`
	TokensIn  *int64   `json:"tokens_in"`
	TokensOut *int64   `json:"tokens_out"`
	CostUSD   *float64 `json:"cost_usd"`
	// ResetsAt is when the vendor expects a spent quota to come back.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// UsedKey says that the call was given a key from the environment.
	UsedKey bool `json:"used_key,omitempty"`
	// Denied names the tool calls that the CLI refused.
	Denied []string `json:"denied,omitempty"`
	// Tampered names the CLI's settings that changed during the call.
	Tampered []string `json:"tampered,omitempty"`
}

// The reasons for which Run ends a process itself. A *verdict is one too.
var (
	errTimeout  = errors.New("time limit reached")
	errLingered = errors.New("lingered after its answer")
)

// verdict is a failure whose class is known.
type verdict struct {
	failure Failure
	message string
}

func (v *verdict) Error() string { return v.message }

// Run makes one attempt. It returns an error only if ctx ended with no valid answer in hand, or if
// conduct's own files could not be written.
func (d *Definition) Run(ctx context.Context, call Call) (Result, error) {
	call.Model = cmp.Or(call.Model, d.Model)
	call.Timeout = cmp.Or(call.Timeout, DefaultTimeout)
	call.MaxOutput = cmp.Or(call.MaxOutput, DefaultMaxOutput)
	call.MaxAnswer = cmp.Or(call.MaxAnswer, answer.DefaultLimit)
	call.Stdout = cmp.Or(call.Stdout, filepath.Join(call.Dir, "stdout"))
	call.Stderr = cmp.Or(call.Stderr, filepath.Join(call.Dir, "stderr"))

	l := &launch{Definition: d, call: call}
	policy, process, err := l.build(ctx)
	if v, ok := errors.AsType[*verdict](err); ok {
		return d.failed(Result{}, v), nil
	}
	if err != nil {
		return Result{}, err
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	running, cancel := context.WithTimeoutCause(running, call.Timeout, errTimeout)
	defer cancel()
	o, err := newOutput(l, running.Done(), stop)
	if err != nil {
		return Result{}, err
	}
	process.Stdout, process.Stderr = o.writers()
	exit, runErr := sandbox.Run(running, policy, process)
	cause := context.Cause(running)
	diskErr := o.close(runErr != nil)
	if l.setup.Finish != nil {
		diskErr = errors.Join(diskErr, l.setup.Finish())
	}
	ending := o.endedBy
	if runErr != nil {
		ending = cmp.Or(cause, runErr)
	}

	result := o.result(exit, ending)
	result.Message, result.UsedKey = l.hideKeys(result.Message), l.withKeys
	switch {
	case result.Status == OK:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	default:
		return result, diskErr
	}
}

func (d *Definition) failed(r Result, v *verdict) Result {
	r.Status, r.Failure, r.Message = Error, v.failure, oneLine(v.message)
	if v.failure == Auth && d.LoginHint != "" {
		r.Message += fmt.Sprintf(" (%s)", plain.Line(d.LoginHint))
	}
	if v.failure != Quota {
		r.ResetsAt = time.Time{}
	}
	return r
}

func oneLine(message string) string { return plain.Brief(message[:min(len(message), 8<<10)], 800) }

// hideKeys keeps a key that the CLI quoted in its complaint out of the journal and the report.
func (l *launch) hideKeys(message string) string {
	const shortestKey = 8
	for name, value := range l.env {
		if len(value) >= shortestKey && (l.catalog.isKey(name) || matchesAny([]string{"*_KEY", "*_TOKEN", "*_SECRET"}, name)) {
			message = strings.ReplaceAll(message, value, "$"+name)
		}
	}
	return message
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
