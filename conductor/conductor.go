// Package conductor is the engine that every protocol stands on.
//
// A command turns its flags into a [Request], and [NewPlan] into a [Plan]. The protocol fills the plan's
// seats and states its bill. Once the user consents, [Plan.Start] freezes the inputs into a run folder, and
// [Run.Execute] calls the protocol's function.
//
// That function is plain Go. It gets answers from [Ask] and [AskAll], and wraps anything else that could
// come out differently a second time in [Once]. Each of them journals its result under a stable key before
// returning it, and returns the journalled result if there is one. So to resume a run is to [Open] it and
// call the same function again. Time limits, retries, caps, validation, citation marks, files and progress
// all happen inside Ask.
//
// A function that cannot go on returns a [Pause], which [Run.Decide] settles.
package conductor

import (
	"context"
	"encoding/json"
	"fmt"

	"conduct/conductor/report"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Protocol is what the engine needs to know of one.
type Protocol struct {
	Name string
	// Flow runs the protocol from its start. Given the same journal, it must ask the same questions.
	Flow func(context.Context, *Run) (Outcome, error)
	// Reask is whether an invalid answer earns one more call, unless the user says otherwise.
	Reask bool
	// Extend is set where Flow honours [Run.MoreRounds]. It says why a finished run can take no more, or nil.
	Extend func(*Run) error
	// Relist lists the copy again when it is gone at resume. It is for a protocol that sets [Request.List].
	Relist func(context.Context, *Run, snapshot.CopyOptions) (*snapshot.Listing, error)
}

// Flow makes a [Protocol.Flow] of a function that takes the input given to [Plan.Freeze].
func Flow[In any](flow func(context.Context, *Run, In) (Outcome, error)) func(context.Context, *Run) (Outcome, error) {
	return func(ctx context.Context, run *Run) (Outcome, error) {
		var in In
		if err := json.Unmarshal(run.Input, &in); err != nil {
			return Outcome{}, fmt.Errorf("the input in %s: %w", run.Path(manifestFile), err)
		}
		return flow(ctx, run, in)
	}
}

// Outcome is how a protocol finished.
type Outcome struct {
	// Name is result.json's outcome, and Reason its reason.
	Name, Reason string
	// Favourable decides between exit 0 and exit 1.
	Favourable bool
	// Verdict is result.json's verdict.
	Verdict any
	// Report opens verdict.md and report.html. The engine adds who was who, the spend and the run's notes.
	Report report.Document
	// Next are the commands that the user may want to run now, and Last is what must end the report.
	Next []string
	Last []report.Block
}

// Bill is the least and the most calls that a run can take. Automatic retries are outside it.
type Bill struct {
	Min int `json:"calls_min"`
	Max int `json:"calls_max"`
}

func (b Bill) String() string {
	if b.Min == b.Max {
		return plain.Count(b.Max, "call")
	}
	return fmt.Sprintf("%d to %d calls", b.Min, b.Max)
}
