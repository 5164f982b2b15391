package review

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/internal/lists"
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

// findCause runs a check that failed on the old side too, and looks for something that the copy lacks. earlier are the
// checks before it.
func (in Input) findCause(ctx context.Context, run *conductor.Run, v version, c *Check, earlier []Check) (err error) {
	c.Missing, err = conductor.Once(run, v.key("missing", c.id), func() (missing.Cause, error) {
		return missing.Find(ctx, run.Project(), run.Withheld, c.result), ctx.Err()
	})
	if err != nil || in.WholeFiles || len(v.edits) == 0 {
		return err
	}
	old, err := v.runOldSide(ctx, run, *c, "")
	if old == nil {
		return err
	}
	neverBuilt := func(other Check) bool { return other.Status == checks.Broken && other.OldSide == OldSame }
	if c.Kind == checks.Lint && slices.ContainsFunc(earlier, neverBuilt) && checks.SameOutput(*old, c.result) {
		c.OldSide = OldSame // A linter cannot pass code that builds on neither side, as when a generated file is ignored.
		return nil
	}
	editsTests := slices.ContainsFunc(v.edits, isTestEdit)
	now := c.withoutNewTestsThatLackFiles(*old)
	c.OldSide = c.compareWithOld(*old, now, editsTests)
	if comparison := checks.Compare(*old, now); c.OldSide != OldFails || len(comparison.New) > 0 || len(comparison.Old) == 0 {
		return nil
	}
	// The same tests fail with other messages. A second run shows which messages vary by themselves, as with a random id.
	again, err := v.runOldSide(ctx, run, *c, "/again")
	if again != nil {
		c.OldSide = c.compareWithOld(checks.MaskVarying(*old, *old, *again), checks.MaskVarying(now, *old, *again), editsTests)
	}
	return err
}

// runOldSide runs a check without the change. suffix tells a repeat from the first run. The result is nil if it could not be run.
func (v version) runOldSide(ctx context.Context, run *conductor.Run, c Check, suffix string) (*checks.Result, error) {
	// All versions have one old side. It runs once more for a model's versions, since those have no network.
	key := "old-side/" + c.id + suffix
	if len(v.patch) > 0 {
		key += "/offline"
	}
	return v.runVariant(ctx, run, key, c, swap{v.edits, oldContent, "without the change"})
}

// withoutNewTestsThatLackFiles returns the check's result without the tests that the change adds, and that fail only for what
// the copy lacks. The old side has nothing to compare them with.
func (c Check) withoutNewTestsThatLackFiles(old checks.Result) checks.Result {
	known := map[string]bool{}
	for _, t := range old.Tests {
		known[t.Name] = true
	}
	lacking := missing.Cause{Files: c.Missing.Files}
	now := c.result
	now.Tests = lists.Filter(now.Tests, func(t checks.Test) bool { return known[t.Name] || !lacking.Explains(t.Message) })
	return now
}

func (c Check) compareWithOld(old, now checks.Result, editsTests bool) OldSide {
	// Tests that vanish although no test file changed were stopped by something that the change did.
	stopsEarlier := !editsTests && len(checks.Compare(old, now).Lost) > 0
	switch {
	case old.Status == checks.Passed:
		return OldPasses
	case old.Status != checks.Failed && old.Status != checks.Broken:
		return ""
	case checks.SameFailures(old, now) && !stopsEarlier:
		return OldSame
	case len(c.Failures) == 0 && (now.Status == checks.Broken || c.Missing.Explains(now.Output)) && checks.SameOutput(old, now):
		// An exit code alone could hide a new failure behind an old one. Here the output says where the check stops: at code
		// that did not load before either, or at something that the copy lacks.
		return OldSame
	}
	return OldFails
}

// markPartsWithoutTests finds the detected checks that had nothing to run before the change either, such as those of the root of
// a monorepo. Whether the other checks are enough is then decided as if these had not been found.
func (in Input) markPartsWithoutTests(ctx context.Context, run *conductor.Run, v version, done []Check) error {
	for i, c := range done {
		isEmpty := c.Status == checks.NoTests && len(c.result.Tests) == 0 || c.Status == checks.DoesNothing && !c.result.RunsCode
		anotherPassed := slices.ContainsFunc(done, func(other Check) bool { return other.Kind == c.Kind && other.passed() })
		if !isEmpty || !anotherPassed || in.WholeFiles {
			continue
		}
		old, err := v.runOldSide(ctx, run, c, "")
		if err != nil {
			return err
		}
		done[i].neverHadTests = old != nil && old.Status == c.Status && old.RunsCode == c.result.RunsCode
	}
	return nil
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
