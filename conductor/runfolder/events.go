package runfolder

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"conduct/conductor/report"
	"conduct/harness"
	"conduct/sandbox"
)

// The kinds of journal events, with the type of each one's data.
const (
	EventOpen     = "open"     // none: a process started to execute the run
	EventStart    = "start"    // Attempt, without its result
	EventActivity = "activity" // string: what the call is doing now
	EventAttempt  = "attempt"  // Attempt
	EventReused   = "reused"   // Reused: an earlier run's answer stands in for the call
	EventEdits    = "edits"    // []byte: the patch of a writing attempt that was cut off
	EventRetry    = "retry"    // []string: the keys of failed calls that the user wants made again
	EventRepeat   = "repeat"   // Repeat
	EventFallback = "fallback" // []Seat: they replace the run's fallbacks
	EventCommand  = "command"  // string: a shell line that is starting; its Runs follow as a step with the same key
	EventTool     = "tool"     // evidence.Command: what the tool did for the call or step with this key
	EventStep     = "step"     // the result of a conductor.Once, or the user's pick at a pause
	EventFewer    = "fewer"    // int: the user lets the role in the key continue with this many answers
	EventSeat     = "seat"     // Seat: it replaces the seat of that name
	EventCaps     = "caps"     // Caps
	EventExtend   = "extend"   // int: rounds added to a finished run
	EventSettle   = "settle"   // Settlement
	EventUserNote = "told"     // string: a fact or a decision that the user gives to every later call
	EventNote     = "note"     // string: something that the report must say
	EventMark     = "mark"     // string: Accepted, Rejected or Escaped
	EventAdopt    = "adopt"    // Adoption
	EventEnd      = "end"      // End
)

// The marks with which a user records what became of a verdict. A later mark replaces an earlier one, and a new
// verdict has none.
const (
	Accepted = "accepted"
	Rejected = "rejected"
	Escaped  = "escaped"
)

// CallID identifies a call within its run.
type CallID struct {
	Step  string
	Round int
	Seat  string
	// Variant separates calls that share the three fields above, such as the tries of a fix.
	Variant string
}

// Key returns the key of the call's events. If a released key changed, paused runs would pay for that call again.
func (id CallID) Key() string {
	return strings.TrimSuffix(fmt.Sprintf("%s/%d/%s/%s", id.Step, id.Round, id.Seat, id.Variant), "/")
}

// Cause says why a call got another attempt. It is "" for the first attempt.
type Cause string

const (
	// Retry follows a start or transport failure. It is not billed.
	Retry Cause = "retry"
	// Reask follows an invalid answer.
	Reask Cause = "reask"
	// Wait follows a wait for a quota or an overloaded server.
	Wait Cause = "wait"
	// Fallback follows a change of the seat's harness.
	Fallback Cause = "fallback"
)

// Attempt is one process that was started for a call, and its result.
type Attempt struct {
	Step  string `json:"step"`
	Seat  string `json:"seat"`
	Round int    `json:"round"`
	// Number counts the call's attempts from 1, including those that were interrupted.
	Number int   `json:"attempt"`
	Why    Cause `json:"why,omitempty"`

	Harness     string         `json:"harness"`
	Vendor      string         `json:"vendor"`
	AskedModel  string         `json:"asked_model,omitempty"`
	Effort      harness.Effort `json:"effort,omitempty"`
	Confinement sandbox.Level  `json:"confinement"`
	PromptBytes int            `json:"prompt_bytes"`
	Started     time.Time      `json:"started"`
	// Basis is a digest of what the question depends on, beyond the run's terms.
	Basis string `json:"basis,omitempty"`

	Finished time.Time `json:"finished,omitzero"`
	// Result holds the answer, with its citations marked.
	Result AttemptResult `json:"result,omitzero"`
	// Patch holds the edits that a writing step made to the copy.
	Patch []byte `json:"patch,omitempty"`
	// Skipped means that no process was started, because the seat's quota was known to be used up.
	Skipped bool `json:"skipped,omitempty"`
	// Free means that the attempt is not billed, because it stands in for a billed one that the vendor refused.
	Free bool `json:"free,omitempty"`
}

// AttemptResult is the stored form of a [harness.Result], which documents the fields. It is a separate type so
// that a change there cannot change the journal.
type AttemptResult struct {
	Status    harness.Status  `json:"status"`
	Failure   harness.Failure `json:"failure,omitempty"`
	Message   string          `json:"message,omitempty"`
	Answer    json.RawMessage `json:"answer,omitempty"`
	Model     string          `json:"model,omitempty"`
	TokensIn  *int64          `json:"tokens_in"`
	TokensOut *int64          `json:"tokens_out"`
	CostUSD   *float64        `json:"cost_usd"`
	ResetsAt  time.Time       `json:"resets_at,omitzero"`
	Worked    bool            `json:"worked,omitempty"`
	UsedKey   bool            `json:"used_key,omitempty"`
	Denied    []string        `json:"denied,omitempty"`
	Tampered  []string        `json:"tampered,omitempty"`
}

// callID returns the call that the attempt belongs to. The journal stores a call's variant only in its key.
func (a Attempt) callID(key string) CallID {
	id := CallID{Step: a.Step, Round: a.Round, Seat: a.Seat}
	if variant, ok := strings.CutPrefix(key, id.Key()+"/"); ok {
		id.Variant = variant
	}
	return id
}

// OK reports whether the attempt gave a valid answer.
func (a Attempt) OK() bool { return a.Result.Status == harness.OK }

// FailureText says in one line why the attempt gave no answer.
func (a Attempt) FailureText() string {
	text := string(a.Result.Status)
	if a.Result.Failure != "" {
		text += fmt.Sprintf(" (%s)", a.Result.Failure)
	}
	if a.Result.Message != "" {
		text += ": " + a.Result.Message
	}
	if !a.Result.ResetsAt.IsZero() {
		text += "; the vendor expects the quota to reset at " + a.Result.ResetsAt.Local().Format("2006-01-02 15:04 MST")
	}
	return text
}

// Status is the state of a run.
type Status string

// The statuses. result.json never holds Running.
const (
	Done      Status = "done"
	Paused    Status = "paused"
	Cancelled Status = "cancelled"
	Running   Status = "running"
)

// End is the state in which a process left the run.
type End struct {
	Status     Status          `json:"status"`
	Outcome    string          `json:"outcome,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Favourable bool            `json:"favourable,omitempty"`
	Verdict    json.RawMessage `json:"verdict,omitempty"`
	Pause      *Pause          `json:"pause,omitempty"`
	// Summary and Next are what a terminal shows of a run that is done. The first release stored neither.
	Summary *report.Summary `json:"summary,omitempty"`
	Next    []string        `json:"next,omitempty"`
}
