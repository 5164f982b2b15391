package review

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
)

// OldSide says how a check that failed does without the change.
type OldSide string

// The values of [OldSide].
const (
	OldPasses OldSide = "passes"
	// OldFails means that the check fails there too, but in another way, or in a way that cannot be compared.
	OldFails OldSide = "fails"
	// OldSame means that the change is not the cause of the failure.
	OldSame OldSide = "same-failures"
)

// findCause runs a check that failed on the old side too, and looks for something that the copy lacks.
func (in Input) findCause(ctx context.Context, run *conductor.Run, v version, c *Check) (err error) {
	c.Missing, err = conductor.Once(run, v.key("missing", c.id), func() (missing.Cause, error) {
		return missing.Find(ctx, run.Project(), run.Withheld, c.result), ctx.Err()
	})
	if err != nil || in.WholeFiles || len(v.edits) == 0 {
		return err
	}
	// All versions have one old side. It runs once more for a model's versions, since those have no network.
	key := "old-side/" + c.id
	if len(v.patch) > 0 {
		key += "/offline"
	}
	old, err := v.runVariant(ctx, run, key, *c, v.edits, oldContent)
	if old != nil {
		c.OldSide = c.compareWithOld(*old, slices.ContainsFunc(v.edits, isTestEdit))
	}
	return err
}

func (c Check) compareWithOld(old checks.Result, editsTests bool) OldSide {
	// Tests that vanish although no test file changed were stopped by something that the change did.
	stopsEarlier := !editsTests && len(checks.Compare(old, c.result).Lost) > 0
	switch {
	case old.Status == checks.Passed:
		return OldPasses
	case old.Status != checks.Failed && old.Status != checks.Broken:
		return ""
	case checks.SameFailures(old, c.result) && !stopsEarlier:
		return OldSame
	case len(c.Failures) == 0 && c.Missing.Explains(c.result.Output) && checks.SameOutput(old, c.result):
		// An exit code alone could hide a new failure behind an old one. Here the check stops at something that the copy
		// lacks, which no fixer could repair.
		return OldSame
	}
	return OldFails
}

// describeOldSide returns a sentence about the old side of a check that failed, or "".
func (c Check) describeOldSide() string {
	switch {
	case c.OldSide == OldSame:
		return "It fails in the same way on the old side, so the change is not the cause."
	case c.OldSide == OldFails && len(c.Failures) == 0:
		return "It fails on the old side too, but with only an exit code a new failure looks the same as an old one."
	case c.OldSide == OldFails:
		return "It fails on the old side too, but not in the same way."
	case c.OldSide == OldPasses:
		return "It passes on the old side."
	}
	return ""
}

const otherCauses = "Probably it was already failing, or it needs something that a confined check lacks, such as a service, " +
	"a variable (`--check-env`) or an ignored file (`--include`). Run it by hand on the old side to see which."
