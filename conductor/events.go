package conductor

import (
	"encoding/json"
	"fmt"
	"time"

	"conduct/harness"
	"conduct/sandbox"
)

// The kinds of journal events, and the type of each one's data.
const (
	EventOpen     = "open"     // none: a process took up the run
	EventStart    = "start"    // Attempt, without its result
	EventActivity = "activity" // string: what the call is doing now
	EventAttempt  = "attempt"  // Attempt
	EventRetry    = "retry"    // []string: keys of failed calls that are to be asked afresh
	EventCommand  = "command"  // string: a shell line is starting; its Runs follow as a step with the same key
	EventStep     = "step"     // the result of a Once, or the user's choice at a pause
	EventFewer    = "fewer"    // int: the user lets the role in the key go on with this many answers
	EventSeat     = "seat"     // Seat: it replaces the one of that name
	EventCaps     = "caps"     // Caps
	EventExtend   = "extend"   // int: rounds added to a finished run
	EventNote     = "note"     // string: something that the report must say
	EventEnd      = "end"      // End
)

// Attempt is one process started for a call, and what came of it.
type Attempt struct {
	Step  string `json:"step"`
	Seat  string `json:"seat"`
	Round int    `json:"round"`
	// Number counts the call's attempts from 1, those that were interrupted too.
	Number int `json:"attempt"`
	// Why is "" for a call's first attempt, "retry" after a start or transport failure, and "reask" after an invalid answer.
	Why string `json:"why,omitempty"`

	Harness     string        `json:"harness"`
	Vendor      string        `json:"vendor"`
	AskedModel  string        `json:"asked_model,omitempty"`
	Confinement sandbox.Level `json:"confinement"`
	PromptBytes int           `json:"prompt_bytes"`
	Started     time.Time     `json:"started"`

	Finished time.Time `json:"finished,omitzero"`
	// Result holds the answer with its citations marked.
	Result harness.Result `json:"result,omitzero"`
	// Patch is the difference from the copy that a writing step left.
	Patch []byte `json:"patch,omitempty"`
	// Skipped means that no process was started, because the seat's quota was known to be used up.
	Skipped bool `json:"skipped,omitempty"`
}

const (
	whyRetry = "retry"
	whyReask = "reask"
)

// OK reports whether the attempt gave a valid answer.
func (a Attempt) OK() bool { return a.Result.Status == harness.OK }

// Trouble says in a line why the attempt gave no answer.
func (a Attempt) Trouble() string {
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

// Status is where a run stands.
type Status string

// The statuses. result.json never holds Running.
const (
	Done      Status = "done"
	Paused    Status = "paused"
	Cancelled Status = "cancelled"
	Running   Status = "running"
)

// End is how a process left the run.
type End struct {
	Status     Status          `json:"status"`
	Outcome    string          `json:"outcome,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Favourable bool            `json:"favourable,omitempty"`
	Verdict    json.RawMessage `json:"verdict,omitempty"`
	Pause      *Pause          `json:"pause,omitempty"`
}
