// Package conductor is the engine that runs every protocol.
//
// A command turns its flags into a [Request], and [NewPlan] turns that into a [Plan]. The protocol fills the plan's
// seats and states its bill. Once the user consents, [Plan.Start] writes the run folder and returns a [Runner], and
// [Runner.Execute] calls the protocol's function with a [Run].
//
// That function is plain Go. It gets answers from [Ask] and [AskAll], and wraps anything else that could differ the
// second time in [Once]. Each of these journals its result under a stable key before returning it, and returns the
// journalled result if there is one. So resuming a run means [Open] and calling the same function again. Time limits,
// retries, caps, validation, citation marks, files and progress are all handled inside Ask.
//
// A function that cannot continue returns a [runfolder.Pause]. The user answers it through [Runner.Decide].
package conductor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/sandbox/snapshot"
)

// Protocol is what the engine needs to know about a protocol.
type Protocol struct {
	Name string
	// Roles are all the roles that the protocol can seat. The keys of [seats] in settings, the seat flags of resume and
	// the seat names that [Run.Anonymize] removes all come from this list.
	Roles []Role
	// Flow runs the protocol from its start. Given the same journal, it must ask the same questions.
	Flow func(context.Context, *Run) (Outcome, error)
	// Reask says whether an invalid answer gets one more call, unless the user says otherwise.
	Reask bool
	// ShortTimeout, if set, is the default time limit of a call, unless the user asks for a high effort.
	ShortTimeout time.Duration
	// Extend is set if Flow supports [Run.MoreRounds]. It returns an error if this finished run cannot take more rounds.
	Extend func(*runfolder.Record) error
	// MoreBill returns the calls that this many more rounds add, not counting reasks. A protocol that sets Extend needs it.
	MoreBill func(record *runfolder.Record, rounds int) runfolder.Bill
	// Settle is set if Flow supports [Run.Settlements]. It checks the user's decisions on the items of a finished run, and
	// returns them with the calls that they add, not counting reasks.
	Settle func(*runfolder.Record, runfolder.Decision) (runfolder.Settlement, runfolder.Bill, error)
	// Relist lists the files of the copy when a resumed run needs a new one. A protocol that sets [Request.List] needs it.
	Relist func(context.Context, *runfolder.Record, snapshot.CopyOptions) (*snapshot.Listing, error)
}

// Role is a job in a protocol, which one or more seats do.
type Role struct {
	// Name is, for example, "solver". Flag is the flag that names its harnesses, without dashes: "solvers".
	Name, Flag string
	// Single means that the role has exactly one seat, whose name has no number. The counts below are then ignored.
	Single bool
	// Default is the number of seats if the user gives neither a count nor harnesses. With 0 the role is optional.
	Default int
	// Min and Max limit the number of seats. A Max of 0 means no limit.
	Min, Max int
	// Prefer is the position, from 1, of the default harness that the role takes if it is ready.
	// With 0, each seat takes the default harness that has the fewest seats so far.
	Prefer int
}

// numberedRoles returns the names of the roles whose seats have a number.
func (p Protocol) numberedRoles() []string {
	var names []string
	for _, role := range p.Roles {
		if !role.Single {
			names = append(names, role.Name)
		}
	}
	return names
}

// RegisterRoles lets settings files name the roles of these protocols. Call it at start-up, before settings are read.
func RegisterRoles(protocols ...Protocol) {
	for _, protocol := range protocols {
		for _, role := range protocol.Roles {
			settings.AllowRole(role.Flag, role.Single)
		}
	}
}

// Flow adapts a function that takes the input given to [Plan.Freeze], for use as a [Protocol.Flow].
func Flow[In any](flow func(context.Context, *Run, In) (Outcome, error)) func(context.Context, *Run) (Outcome, error) {
	return func(ctx context.Context, run *Run) (Outcome, error) {
		var in In
		if err := json.Unmarshal(run.folder.Record().Input, &in); err != nil {
			return Outcome{}, fmt.Errorf("reading the input in %s: %w", run.Path(runfolder.ManifestFile), err)
		}
		return flow(ctx, run, in)
	}
}

// Outcome is how a protocol finished.
type Outcome struct {
	// Name, Reason and Verdict become outcome, reason and verdict in result.json.
	Name, Reason string
	Verdict      any
	// Favourable decides between exit 0 and exit 1.
	Favourable bool
	// Report is the start of verdict.md and report.html. The engine adds the seats, the spend and the run's notes.
	// A terminal gets its first section, and the warnings of the others.
	Report report.Document
	// Next are the commands that the user may want to run now. Last is placed at the very end of the report.
	Next []string
	Last []report.Block
}
