package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// Patch is a patch that a model wrote in another protocol's run, for [OfPatch].
type Patch struct {
	// Data applies to the run's copy, and Aim says what it is meant to do.
	Data []byte
	Aim  string
	// OldFailures are the tests that fail without the patch too. They do not fail the gate.
	OldFailures []string
	// Round and Variant key the calls, and must differ for each patch of a run.
	Round   int
	Variant string
}

// Bill is the calls that reviewing one version takes, with so many reviewers.
func (t Terms) Bill(reviewers int) runfolder.Bill {
	if t.NoGate {
		return runfolder.Bill{Min: reviewers, Max: reviewers}
	}
	return runfolder.Bill{Min: reviewers, Max: reviewers + 1}
}

// OfPatch reviews a patch inside the caller's run, which must have seated [Reviewers]. The patch passed if the
// verdict's Outcome is [Nice]. If that is [Naughty], [Verdict.Faults] says why.
func OfPatch(ctx context.Context, run *conductor.Run, terms Terms, patch Patch) (Verdict, error) {
	edits, err := run.Edits(ctx, patch.Data)
	if err != nil {
		return Verdict{}, err
	}
	if len(edits) == 0 {
		return Verdict{}, errors.New("the patch to review is empty")
	}
	in := Input{Terms: terms, Title: "the fix", Aim: patch.Aim, oldFailures: patch.OldFailures}
	e, err := in.examine(ctx, run, version{round: patch.Round, variant: patch.Variant, edits: edits, patch: patch.Data})
	if err != nil {
		return Verdict{}, err
	}
	return in.conclude(ctx, run, e, e, nil)
}

// Faults gives the issues and the failed checks as text for a prompt.
func (v Verdict) Faults() string { return describeFaults(v.Issues, v.Checks) }

// VerdictOf reads the verdict of a finished review.
func VerdictOf(record *runfolder.Record) (Verdict, error) {
	result := record.Result()
	switch {
	case result.Protocol != Protocol.Name:
		return Verdict{}, fault.Usage("run %s is a %s, not a review", result.Run, result.Protocol).Hint(`"conduct runs" lists the runs`)
	case result.Status != runfolder.Done:
		return Verdict{}, fault.Usage("review %s is %s, and has no verdict", result.Run, result.Status).Hint("see: conduct show %s", result.Run)
	}
	v := Verdict{Outcome: result.Outcome}
	return v, json.Unmarshal(result.Verdict, &v)
}

// Findings gives what a finished review found wrong with the change as it came, as the problem of another run.
// A review that found no fault is a usage fault.
func Findings(record *runfolder.Record) (string, error) {
	v, err := VerdictOf(record)
	if err != nil {
		return "", err
	}
	faults := describeFaults(v.FirstIssues, v.FirstChecks)
	if faults == "" {
		return "", fault.Usage("review %s ended as %s, with no issue and no failed check", record.ID, v.Outcome).Hint("name a review that failed")
	}
	return fmt.Sprintf("A review of %s found these faults.\n\n%s", v.Change, faults), nil
}
