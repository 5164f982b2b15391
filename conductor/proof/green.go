package proof

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
)

// fix is one try at turning the test green.
type fix struct {
	*Proof
	// edits are the fixer's own, without the test's.
	edits []git.Edit
	found Findings
	// reproPasses is set once the user's own, unchanged command has gone from failing to passing.
	reproPasses bool
	// blindSuite is a suite that was already failing, and gives only an exit code.
	blindSuite string
}

// Green accepts a fix. patch holds the accepted test too.
func (p *Proof) Green(ctx context.Context, try int, patch []byte) error {
	p.open(fmt.Sprint("fix-", try), fmt.Sprint("The fix, try ", try))
	all, err := p.run.Edits(ctx, patch)
	if err != nil {
		return err
	}
	f := &fix{Proof: p, found: Findings{Command: p.Command, Tests: p.Tests, Before: p.Before, Files: git.Paths(all)}}
	if err := f.takeEdits(all); err != nil {
		return p.close(err)
	}
	for _, step := range []func(context.Context) error{f.testPasses, f.suiteHolds, f.reproMended, f.fixIsTheReason} {
		if err := step(ctx); err != nil {
			return p.close(err)
		}
	}
	// Last, so that the user knows that the patch which is kept has passed all the rest.
	if f.blindSuite != "" {
		return p.close(&Rejection{Final: true, Reason: fmt.Sprintf(
			"the test and the suite pass with the fix, but the suite, `%s`, was already failing, and its exit code alone cannot show that it still runs every test", f.blindSuite)})
	}
	p.Findings = f.found
	return nil
}

func (f *fix) caveat(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(f.found.Caveats, text) {
		f.found.Caveats = append(f.found.Caveats, text)
	}
}

func (f *fix) withTest() []git.Edit { return slices.Concat(f.test.edits, f.edits) }

func (f *fix) testPasses(ctx context.Context) error {
	runs, err := f.check(ctx, "green", "The test, with the fix", conductor.Command{Line: f.test.command, Repeat: f.terms.Repeat}, f.withTest()...)
	if err != nil {
		return err
	}
	red := f.test.runs.Worst()
	if !maps.Equal(red.Recipes, runs[0].Recipes) {
		return reject("the fix changes the script behind the test's command")
	}
	for _, r := range runs {
		if why := f.notGreen(red, r); why != "" {
			return reject("%s", why).shownBy(runs)
		}
	}
	if !red.ByTest() {
		f.caveat("The test's runner gives no result test by test, so only its exit code counts.")
	}
	f.found.After = Count{Runs: len(runs)}
	if before := f.found.Before; before.Failed < before.Runs {
		f.caveat("The test fails only sometimes: %d of %d runs without the fix, and 0 of %d with it. A fix that did nothing would split so by luck about 1 time in %.0f; a higher --repeat lowers that.",
			before.Failed, before.Runs, len(runs), oddsAgainstLuck(before))
	}
	return nil
}

// notGreen says why one run of the test's command is no pass, or "".
func (f *fix) notGreen(red, r checks.Result) string {
	failed, passed := r.Named(checks.Failed), r.Named(checks.Passed)
	onlyOldFailures := r.Status == checks.Failed && len(failed) > 0 &&
		!slices.ContainsFunc(failed, func(name string) bool { return slices.Contains(f.test.names, name) || !f.failedBefore(name) })
	missing := slices.DeleteFunc(slices.Clone(f.test.names), func(name string) bool { return slices.Contains(passed, name) })
	switch {
	case r.Status != checks.Passed && r.Status != checks.NoTests && !onlyOldFailures:
		return "the test is not green: with the fix it " + r.Summary()
	case len(missing) > 0:
		return "with the fix the test is skipped or never runs, which is not a pass: " + checks.Names(missing)
	case r.Status == checks.NoTests, !r.ByTest() && (r.SaysSkipped() && !red.SaysSkipped() || red.HasTally() && !r.HasTally()):
		return "with the fix the test is skipped or never runs, which is not a pass"
	}
	return ""
}

// oddsAgainstLuck is the inverse of Fisher's exact test: if the fix changed nothing, each failure was as likely
// to fall on either side of it.
func oddsAgainstLuck(before Count) float64 {
	odds := 1.0
	for i := range before.Failed {
		odds *= float64(2*before.Runs-i) / float64(before.Runs-i)
	}
	return odds
}

// suiteHolds runs the suite twice. With the project's tests as they were, no new test file can hide what the
// fix broke; with the whole patch, it is what the user will have.
func (f *fix) suiteHolds(ctx context.Context) error {
	for i, before := range f.suiteBefore {
		_, err := f.compare(ctx, fmt.Sprint("old-suite-", i+1), "The suite as it was, with the fix", before, f.edits)
		if err != nil {
			return err
		}
		if len(f.test.edits) > 0 {
			after, err := f.compare(ctx, fmt.Sprint("suite-", i+1), "The suite, with the test and the fix", before, f.withTest())
			if err != nil {
				return err
			}
			if after.ByTest() && len(f.suiteBefore) == 1 && len(f.test.names) > 0 && !slices.Contains(after.Named(checks.Passed), f.test.names[0]) {
				f.caveat("The suite does not run the new test.")
			}
		}
		switch {
		case before.Status == checks.DoesNothing || before.Status == checks.NoTests:
			f.caveat("Before the fix the suite, `%s`, %s, so it says nothing of what else the fix changes.", before.Line, before.Summary())
		case !before.ByTest():
			f.caveat("The suite, `%s`, gives no result test by test, so only its exit code counts.", before.Line)
		}
	}
	slices.Sort(f.found.OldFailures)
	f.found.OldFailures = slices.Compact(f.found.OldFailures)
	return nil
}

func (f *fix) compare(ctx context.Context, key, purpose string, before checks.Result, edits []git.Edit) (checks.Result, error) {
	runs, err := f.check(ctx, key, purpose, conductor.Command{Line: before.Line}, edits...)
	if err != nil {
		return checks.Result{}, err
	}
	after := runs[0]
	if !maps.Equal(before.Recipes, after.Recipes) {
		return after, reject("the patch changes the script behind the suite, `%s`", before.Line)
	}
	c := checks.Compare(before, after)
	if !c.NoWorse() {
		rejection := reject("the suite does not hold: %s", c).shownBy(runs)
		// No fix can be told from a failure that was there before and belongs to no test.
		rejection.Final = before.Fails() && len(before.Named(checks.Failed, checks.Broken))+len(c.New)+len(c.Lost) == 0 && after.Status == before.Status
		return after, rejection
	}
	if before.Fails() && before.Status != checks.NoTests && !after.ByTest() {
		f.blindSuite = before.Line
	}
	f.found.OldFailures = append(f.found.OldFailures, c.Old...)
	return after, nil
}

// reproMended holds the fix to the one command that no model wrote.
func (f *fix) reproMended(ctx context.Context) error {
	switch {
	case f.terms.Repro == "":
		f.caveat("With no --repro, nothing but a model's judgement says that the test shows the reported bug.")
		return nil
	case f.reproBefore.Failures() == 0 || !f.reproBefore[0].RunsCode:
		f.caveat("The repro did not fail in the project's code before the fix, so it says nothing about the fix.")
		return nil
	}
	runs, err := f.check(ctx, "repro", "The repro, with the fix", conductor.Command{Line: f.terms.Repro, Repeat: f.terms.Repeat}, f.edits...)
	if err != nil {
		return err
	}
	before := f.reproBefore.Worst()
	if !maps.Equal(before.Recipes, runs[0].Recipes) {
		return reject("the fix changes the script behind the user's repro")
	}
	for _, r := range runs {
		// A repro that is a whole suite may go on failing for other reasons.
		if c := checks.Compare(before, r); !c.NoWorse() || r.Status != checks.Passed && len(c.Mended) == 0 {
			return reject("the test passes, but the user's repro does not: with the fix, and with no network, it %s", runs.Summary()).shownBy(runs)
		}
	}
	f.reproPasses = true
	return nil
}

// fixIsTheReason takes the fix away again. A test that passes by now whatever the code does, or as soon as some
// file exists, has shown nothing.
func (f *fix) fixIsTheReason(ctx context.Context) error {
	if !f.reproPasses && change.Risk(f.edits, nil).Level == change.Low {
		return reject("the fix changes only comments, documents or formatting, and no --repro says that this was the bug")
	}
	again := conductor.Command{Line: f.test.command, Repeat: f.terms.Repeat, UntilFailure: true}
	if f.found.Before.Failed < f.found.Before.Runs {
		again.Repeat *= 5 // so that a test which fails only sometimes is not doubted by chance
	}
	runs, err := f.check(ctx, "undone", "The test, with the fix taken out again", again, f.test.edits...)
	if err != nil {
		return err
	}
	if !f.showsTheBug(runs) {
		return reject("with the fix taken out again the test does not fail, so the fix is not why it passed").shownBy(runs)
	}

	presence := slices.DeleteFunc(slices.Clone(f.edits), func(e git.Edit) bool { return e.Old.Exists() && e.New.Exists() })
	names := checks.Names(git.Paths(presence))
	switch {
	case len(presence) == 0 || len(presence) == len(f.edits) && f.reproPasses:
		return nil
	case len(presence) == len(f.edits):
		return reject("the fix only adds or removes files (%s), so the test may only be checking for them, and no --repro says otherwise", names)
	}
	runs, err = f.check(ctx, "files-only", "The test, with only the files that the fix adds or removes", again, slices.Concat(f.test.edits, presence)...)
	if err == nil && !f.showsTheBug(runs) && runs[len(runs)-1].Status != checks.Broken {
		return reject("the test passes as soon as %s is added or removed, whatever the rest of the fix does", names).shownBy(runs)
	}
	return err
}

func (f *fix) showsTheBug(runs runfolder.Runs) bool {
	if len(f.test.names) == 0 {
		return runs.Failures() > 0
	}
	return slices.ContainsFunc(failedIn(runs), func(name string) bool { return slices.Contains(f.test.names, name) })
}
