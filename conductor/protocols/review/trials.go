package review

import (
	"context"
	"fmt"
	"os"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/reach"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Trials is what conduct found out about the tests by running them on other versions of the code.
type Trials struct {
	// Reach says which of the changed files the tests load.
	Reach []reach.Finding `json:"reach"`
	// WithoutChange is the result of the new tests on the old code. It is nil if the trials were not needed.
	WithoutChange *WithoutChange `json:"without_change,omitempty"`
	// SwitchedOff names the tests that pass on the old side and still exist, but no longer run.
	SwitchedOff []string `json:"switched_off,omitempty"`
}

// WithoutChange says whether the tests notice the change.
type WithoutChange struct {
	Ran bool `json:"ran"`
	// Failed names the tests that pass with the change and fail without it.
	Failed  []string `json:"failed"`
	Summary string   `json:"summary"`
}

// facts returns the trials as lines for the assessor and the report.
func (t Trials) facts() []string {
	facts := lists.Map(t.Reach, reach.Finding.String)
	if t.WithoutChange != nil {
		facts = append(facts, t.WithoutChange.Summary)
	}
	if len(t.SwitchedOff) > 0 {
		facts = append(facts, "These tests pass on the old side, and no longer run: "+checks.Names(t.SwitchedOff))
	}
	return facts
}

// runTrials returns nil unless the risk asks for tests, and the checks have passed. Like the checks, the trials run one
// at a time.
func (in Input) runTrials(ctx context.Context, run *conductor.Run, v version, done []Check, risk change.Level) (*Trials, error) {
	passed := lists.Filter(done, func(c Check) bool { return c.passed() && c.Kind != checks.Lint })
	isBad := func(c Check) bool { return c.failed() || c.Status == checks.TimedOut }
	if !in.needsAssessment(risk) || len(passed) == 0 || slices.ContainsFunc(done, isBad) {
		return nil, nil
	}
	findings, err := v.tryUnloadable(ctx, run, passed)
	if err != nil {
		return nil, err
	}
	without, err := in.tryOldCode(ctx, run, v, passed)
	if err != nil {
		return nil, err
	}
	without.Failed = lists.OrEmpty(without.Failed)
	off, err := in.findSwitchedOff(ctx, run, v, passed)
	if err != nil {
		return nil, err
	}
	return &Trials{Reach: findings, WithoutChange: &without, SwitchedOff: off}, nil
}

// repeatsUnitTests reports whether c is a coverage check, and an earlier check has run its tests.
func repeatsUnitTests(c Check, passed []Check) bool {
	return c.Kind == checks.Coverage && passed[0].Kind == checks.Unit
}

// tryUnloadable finds out, for each package that the change touches, whether a test loads its changed files.
func (v version) tryUnloadable(ctx context.Context, run *conductor.Run, passed []Check) ([]reach.Finding, error) {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	// A file in which only comments change needs no test, unless somebody raised the risk of a change that has nothing else.
	edits := lists.Filter(v.edits, func(e git.Edit) bool { return change.Risk([]git.Edit{e}, nil).Level != change.Low })
	if len(edits) == 0 {
		edits = v.edits
	} else {
		edits = append(edits, lists.Filter(v.edits, change.IsDocument)...)
	}
	packages, unchecked := reach.Split(os.DirFS(shared.Dir), edits)
	var findings []reach.Finding
	for _, p := range packages {
		finding, err := v.tryPackage(ctx, run, p, passed)
		if err != nil {
			return nil, err
		}
		findings = append(findings, finding)
	}
	return append(findings, unchecked...), nil
}

// tryPackage runs the checks until one depends on the package, starting with those from its own manifest.
func (v version) tryPackage(ctx context.Context, run *conductor.Run, p reach.Package, passed []Check) (reach.Finding, error) {
	finding := reach.Finding{Files: git.Paths(p.Edits)}
	own := lists.Filter(passed, func(c Check) bool { return c.Source == p.Manifest })
	others := lists.Filter(passed, func(c Check) bool { return c.Source != p.Manifest })
	for _, c := range slices.Concat(own, others) {
		key := v.key("unloadable", fmt.Sprintf("%s/%+q", c.id, finding.Files[0]))
		unloadable := func(e git.Edit) git.Content { return reach.Unloadable(e, c.result) }
		result, err := v.runVariant(ctx, run, key, c, swap{p.Edits, unloadable, "with the changed files broken on purpose"})
		if result == nil {
			finding.Status, finding.Reason = reach.Unchecked, "these files could not be made unloadable"
			return finding, err
		}
		finding.Status, finding.Reason = reach.Judge(c.result, *result)
		if finding.Status != reach.NotLoaded {
			break
		}
	}
	return finding, nil
}

// tryOldCode runs the tests as the change leaves them on the code as it was, until a check notices the difference.
func (in Input) tryOldCode(ctx context.Context, run *conductor.Run, v version, passed []Check) (WithoutChange, error) {
	code := lists.Filter(v.edits, isCodeEdit)
	switch {
	case in.WholeFiles:
		return WithoutChange{Summary: "Whole files are reviewed, so there is no old code to run the tests on."}, nil
	case len(code) == 0:
		return WithoutChange{Summary: "The change edits no code outside the tests, so they were not run on the old code."}, nil
	case !slices.ContainsFunc(v.edits, func(e git.Edit) bool { return isTestEdit(e) && e.New.Exists() }):
		return WithoutChange{Summary: "The change adds or edits no test file, so the tests were not run on the old code."}, nil
	}
	for _, c := range passed {
		if repeatsUnitTests(c, passed) {
			continue
		}
		old, err := v.runVariant(ctx, run, v.key("old-code", c.id), c, swap{code, oldContent, "the new tests on the old code"})
		if old == nil {
			return WithoutChange{Summary: "The new tests could not be run on the old code."}, err
		}
		if without, noticed := c.compareWithOldCode(*old); noticed {
			return without, nil
		}
	}
	return WithoutChange{Ran: true, Summary: "No test fails without this change."}, nil
}

func (c Check) compareWithOldCode(old checks.Result) (without WithoutChange, noticed bool) {
	comparison := checks.Compare(c.result, old)
	broken := old.Named(checks.Broken)
	without = WithoutChange{Ran: true, Failed: lists.Filter(comparison.New, func(name string) bool { return !slices.Contains(broken, name) })}
	switch n := len(without.Failed); {
	case n == 1:
		without.Summary = fmt.Sprintf("1 test fails without this change: %s.", without.Failed[0])
	case n > 1:
		without.Summary = fmt.Sprintf("%s fail without this change: %s.", plain.Count(n, "test"), checks.Names(without.Failed))
	case old.Status == checks.Broken && !comparison.NoWorse():
		without.Summary = "Without this change the tests do not compile or load, which does not show that they check its behaviour."
	case old.Status != c.result.Status:
		without.Summary = fmt.Sprintf("Without this change the %s check %s.", c.Kind, old.Summary())
	}
	return without, without.Summary != ""
}
