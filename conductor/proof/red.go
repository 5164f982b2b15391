package proof

import (
	"context"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// Test is a fixer's test of the bug, with its results without a fix.
type Test struct {
	command string
	edits   []git.Edit
	runs    runfolder.Runs
	// names are the tests that the fix must turn green. It is empty if the runner gives only an exit code.
	names []string
	stage *stage
}

// Red accepts a test if its command, with patch applied, really runs and fails.
func (p *Proof) Red(ctx context.Context, label Label, command string, patch []byte) (*Test, error) {
	t := &Test{command: command, stage: p.startStage(label)}
	if err := p.endStage(p.acceptTest(ctx, t, patch)); err != nil {
		return nil, err
	}
	return t, nil
}

// Transcript returns the test's command and its failing output.
func (t *Test) Transcript() string { return t.runs.Transcript() }

// Files returns the files that the test adds or extends.
func (t *Test) Files() []string { return git.Paths(t.edits) }

// Result returns what is known before there is a fix.
func (t *Test) Result() Result {
	return Result{Command: t.command, Tests: t.names, Before: Count{Failed: t.runs.Failures(), Runs: len(t.runs)}}
}

// SameAs reports whether two tests are the same code, and so say no more together than one of them does.
func (t *Test) SameAs(other *Test) bool {
	sameText := func(a, b git.Edit) bool { return a.New.Equal(b.New) }
	return slices.EqualFunc(t.edits, other.edits, sameText) && (len(t.edits) > 0 || slices.Equal(t.names, other.names))
}

func (p *Proof) acceptTest(ctx context.Context, t *Test, patch []byte) (err error) {
	if t.edits, err = p.edits(ctx, patch); err != nil {
		return err
	}
	if err := t.checkEdits(); err != nil {
		return err
	}
	if p.required.KeepOldTests {
		if err := t.checkOnlyAdds(ctx); err != nil {
			return err
		}
	}
	// Green makes this check for every file that the fix changes. Here the fixer can still rewrite the test.
	if i := slices.IndexFunc(p.causeFiles, t.readsAsText); i >= 0 {
		return rejectReadingSource(p.causeFiles[i])
	}
	t.runs, err = p.runCommand(ctx, "red", "The test, without a fix", p.repeated(t.command), t.edits...)
	if err != nil {
		return err
	}
	names, rejection := p.redTests(t)
	if rejection != nil {
		return rejection.withTranscript(t.runs)
	}
	t.names = names
	if p.required.KeepOldTests {
		return t.checkNewName(p.suiteBefore)
	}
	return nil
}

// checkEdits allows only changes to tests. A change to anything else could cause the failure that the fix then removes.
func (t *Test) checkEdits() error {
	for _, e := range t.edits {
		standalone := !e.Old.Exists() && (!checks.IsSource(e.Path) || strings.Contains(t.command, e.Path))
		switch {
		case e.New.Mode == git.Symlink:
			return reject("%s is a link, so the test could change without its file changing", e.Path)
		case checks.IsRunnerSetting(e.Path):
			return reject("%s decides how tests are run and reported, and must stay as it is", e.Path)
		case !e.New.Exists():
			return reject("the step deleted %s; it may only add to the tests", e.Path)
		case !checks.IsTest(e.Path) && !standalone:
			return reject("%s is not a test file; this step may add tests, and change nothing else", e.Path)
		}
	}
	return nil
}

// redTests returns the names of the tests that the fix must turn green, or a rejection if the runs do not show the bug.
func (p *Proof) redTests(t *Test) ([]string, *Rejection) {
	worst := t.runs.Worst()
	last := t.runs[len(t.runs)-1]
	switch {
	case !worst.RunsCode:
		return nil, reject("the command runs none of the project's code: it only fails, or looks at files")
	case last.Status == checks.TimedOut:
		return nil, reject("the test timed out; to show a hang, it must have a deadline of its own and fail when that passes")
	case last.Status != checks.Passed && last.Status != checks.Failed:
		return nil, reject("the test is not red: it %s", last.Summary())
	case worst.Status == checks.Passed && len(t.runs) > 1:
		return nil, reject("the test passed all %d runs without any fix, so it does not show the bug", len(t.runs))
	case worst.Status == checks.Passed:
		return nil, reject("the test passes without any fix, so it does not show the bug")
	case !worst.ByTest() && len(t.edits) == 0 && !p.isExistingTest(worst):
		return nil, reject("no test was written, and the command is not one of the project's tests")
	case !worst.ByTest():
		return nil, nil
	}
	failed := failedTests(t.runs)
	newlyFailed := lists.Filter(failed, func(name string) bool { return !p.failedBefore(name) })
	switch {
	case len(failed) == 0:
		return nil, reject("the command fails, but none of its tests does")
	case len(t.edits) == 0:
		// The project already has a test of this bug, and the fixer named it.
		return failed, nil
	case len(newlyFailed) == 0:
		return nil, reject("the new test does not fail; all that fails was failing before: %s", checks.Names(failed))
	}
	return newlyFailed, nil
}

// isExistingTest reports whether a command that gives only an exit code runs a test that the project already has.
func (p *Proof) isExistingTest(r checks.Result) bool {
	if slices.ContainsFunc(r.Entries, checks.IsTest) {
		return true
	}
	return slices.ContainsFunc(p.suiteBefore, func(suite checks.Result) bool {
		return suite.Fails() && (!suite.ByTest() || suite.Line == r.Line)
	})
}

// failedTests returns the sorted names of the tests that failed in any of the runs.
func failedTests(runs runfolder.Runs) []string {
	var names []string
	for _, r := range runs {
		names = append(names, r.Named(checks.Failed)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *Proof) failedBefore(name string) bool {
	return slices.ContainsFunc(p.suiteBefore, func(r checks.Result) bool {
		return slices.Contains(r.Named(checks.Failed), name)
	})
}
