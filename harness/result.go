package harness

import (
	"encoding/json"
	"time"
)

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

// The classes of an error. Only Start and Transport are worth retrying.
const (
	Start     Failure = "start"
	Transport Failure = "transport"
	Auth      Failure = "auth"
	Quota     Failure = "quota"
	TooLarge  Failure = "too-large"
	Other     Failure = "other"
)

// Result is the outcome of one attempt. A number that the CLI did not report is nil. It is stored in the journal, so
// its JSON keys and values must not change.
type Result struct {
	Status  Status  `json:"status"`
	Failure Failure `json:"failure,omitempty"`
	// Message is the CLI's own error text, or the validation errors, as one line that is safe to print.
	Message string          `json:"message,omitempty"`
	Answer  json.RawMessage `json:"answer,omitempty"`
	// Model is the model that the CLI reported.
	Model     string   `json:"model,omitempty"`
	TokensIn  *int64   `json:"tokens_in"`
	TokensOut *int64   `json:"tokens_out"`
	CostUSD   *float64 `json:"cost_usd"`
	// ResetsAt is when the vendor expects an exhausted quota to reset.
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Worked is true if an attempt with no answer had got some output from the model, or may have. The vendor may bill that.
	Worked bool `json:"worked,omitempty"`
	// UsedKey is true if the call was given an API key from the environment.
	UsedKey bool `json:"used_key,omitempty"`
	// Denied names the tool calls that the CLI refused.
	Denied []string `json:"denied,omitempty"`
	// Tampered names the CLI's settings that changed during the call.
	Tampered []string `json:"tampered,omitempty"`
}
