package review

import (
	"context"
	"errors"

	"conduct/conductor"
)

// Patch is a patch that a model wrote in another protocol's run, for [OfPatch].
type Patch struct {
	// Data applies to the run's copy, and Aim says what it is meant to do.
	Data []byte
	Aim  string
	// OldFailures are the tests that also fail without the patch. They do not fail the gate.
	OldFailures []string
	// Round and Variant are part of the keys of the calls. The pair must differ for each patch of a run.
	Round   int
	Variant string
}

// OfPatch reviews a patch inside the caller's run, which must have seated [Reviewers]. The patch passed if the
// verdict's Outcome is [Nice]. If the outcome is [Naughty], [Verdict.DescribeFailures] says why.
func OfPatch(ctx context.Context, run *conductor.Run, required Requirements, patch Patch) (Verdict, error) {
	edits, err := run.Edits(ctx, patch.Data)
	if err != nil {
		return Verdict{}, err
	}
	if len(edits) == 0 {
		return Verdict{}, errors.New("the patch to review is empty")
	}
	in := Input{Requirements: required, Title: "the fix", Aim: patch.Aim, inProof: true, oldFailures: patch.OldFailures}
	result, err := in.reviewVersion(ctx, run, version{round: patch.Round, variant: patch.Variant, edits: edits, patch: patch.Data})
	if err != nil {
		return Verdict{}, err
	}
	return in.verdict(ctx, run, result, result, nil)
}

// DescribeFailures returns the issues and the failed checks as text for a prompt.
func (v Verdict) DescribeFailures() string { return describeFailures(v.Issues, v.Checks) }
