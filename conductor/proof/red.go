package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
)

// test is one that conduct saw fail.
type test struct {
	command string
	edits   []git.Edit
	runs    runfolder.Runs
	// names are the tests that the fix must turn green. There are none where only the exit code is known.
	names []string
}

// Red accepts a test if its command, with patch applied, really runs and fails.
func (p *Proof) Red(ctx context.Context, try int, command string, patch []byte) error {
	p.open(fmt.Sprint("test-", try), fmt.Sprint("The test, try ", try))
	return p.close(p.red(ctx, &test{command: command}, patch))
}

// Failure is the transcript of the accepted test, for the fixer's prompt.
func (p *Proof) Failure() string { return p.test.runs.Transcript() }

// TestFiles are the files of the accepted test.
func (p *Proof) TestFiles() []string { return git.Paths(p.test.edits) }

func (p *Proof) red(ctx context.Context, t *test, patch []byte) (err error) {
	if t.edits, err = p.run.Edits(ctx, patch); err != nil {
		return err
	}
	if err := t.checkEdits(); err != nil {
		return err
	}
	// Said now, while the test can still be rewritten, and again of whatever else the fix turns out to change.
	if i := slices.IndexFunc(p.cause, t.reads); i >= 0 {
		return readsSource(p.cause[i])
	}
	if t.runs, err = p.check(ctx, "red", "The test, without a fix", conductor.Command{Line: t.command, Repeat: p.terms.Repeat}, t.edits...); err != nil {
		return err
	}
	if rejection := p.judgeRed(t); rejection != nil {
		return rejection.shownBy(t.runs)
	}
	p.test = t
	p.Findings = Findings{Command: t.command, Tests: t.names, Before: Count{t.runs.Failures(), len(t.runs)}}
	return nil
}

// checkEdits holds the step to tests: a change to anything else could plant the failure that the fix then removes.
func (t *test) checkEdits() error {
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

func (p *Proof) judgeRed(t *test) *Rejection {
	first, last := t.runs.Worst(), t.runs[len(t.runs)-1]
	switch {
	case !first.RunsCode:
		return reject("the command runs none of the project's code: it only fails, or looks at files")
	case last.Status == checks.TimedOut:
		return reject("the test timed out; to show a hang, it must have a deadline of its own and fail when that passes")
	case last.Status != checks.Passed && last.Status != checks.Failed:
		return reject("the test is not red: it %s", last.Summary())
	case first.Status == checks.Passed && len(t.runs) > 1:
		return reject("the test passed all %d runs without any fix, so it does not show the bug", len(t.runs))
	case first.Status == checks.Passed:
		return reject("the test passes without any fix, so it does not show the bug")
	case !first.ByTest() && len(t.edits) == 0 && !p.isOldTest(first):
		return reject("no test was written, and the command is not one of the project's tests")
	case !first.ByTest():
		return nil
	}
	failed := failedIn(t.runs)
	t.names = slices.DeleteFunc(slices.Clone(failed), p.failedBefore)
	switch {
	case len(failed) == 0:
		return reject("the command fails, but none of its tests does")
	case len(t.edits) == 0:
		// The project already has a test of this bug, and the step named it.
		t.names = failed
	case len(t.names) == 0:
		return reject("the new test does not fail; all that fails was failing before: %s", checks.Names(failed))
	}
	return nil
}

// isOldTest reports whether a command that gives only an exit code runs a test that the project already has.
func (p *Proof) isOldTest(r checks.Result) bool {
	return slices.ContainsFunc(r.Entries, checks.IsTest) ||
		slices.ContainsFunc(p.suiteBefore, func(suite checks.Result) bool { return suite.Fails() && (!suite.ByTest() || suite.Line == r.Line) })
}

func failedIn(runs runfolder.Runs) []string {
	var names []string
	for _, r := range runs {
		names = append(names, r.Named(checks.Failed)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *Proof) failedBefore(name string) bool {
	return slices.ContainsFunc(p.suiteBefore, func(r checks.Result) bool {
		return slices.Contains(r.Tests, checks.Test{Name: name, Status: checks.Failed})
	})
}
