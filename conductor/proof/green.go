package proof

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// Fix is one try at turning a test green.
type Fix struct {
	// Result is complete only if the fix was accepted.
	Result Result
	// PassesTest is set if the test was green, even if a later check rejected the fix.
	PassesTest bool

	proof *Proof
	test  *Test
	// edits are those of the patch that do not belong to the test.
	edits []git.Edit
	// joined are the tests that [Proof.Join] has added, and testEdits are the edits of all tests together.
	joined    []*Test
	testEdits []git.Edit
	// stages are those that show that the fix works. The first is its own try.
	stages []*stage
	// pending becomes Result if the fix is accepted.
	pending Result
	// reproPasses is set once the user's own, unchanged command has gone from failing to passing.
	reproPasses bool
	// uncomparableSuite is the line of a suite that was already failing and gives only an exit code, if there is one.
	uncomparableSuite string
}

func (p *Proof) newFix(label Label, t *Test, edits []git.Edit) *Fix {
	return &Fix{
		proof: p, test: t, edits: edits, testEdits: t.edits, stages: []*stage{p.startStage(label)}, Result: t.Result(), pending: t.Result(),
	}
}

// Green accepts a fix. The patch must contain the test as well as the fix. Green returns the fix even with a [Rejection].
func (p *Proof) Green(ctx context.Context, label Label, t *Test, patch []byte) (*Fix, error) {
	f := p.newFix(label, t, nil)
	all, err := p.edits(ctx, patch)
	if err != nil {
		return f, p.endStage(err)
	}
	f.edits = lists.Filter(all, func(e git.Edit) bool { return !slices.Contains(t.Files(), e.Path) })
	if err := t.checkUnchangedIn(all); err != nil {
		return f, p.endStage(err)
	}
	return f, p.endStage(f.accept(ctx))
}

// GreenWith is [Proof.Green] for the code of an earlier fix, with another test in place of its own.
func (p *Proof) GreenWith(ctx context.Context, label Label, t *Test, earlier *Fix) (*Fix, error) {
	f := p.newFix(label, t, earlier.edits)
	return f, p.endStage(f.accept(ctx))
}

// Reject records that the caller rejects a fix that has passed [Proof.Green].
func (f *Fix) Reject(rejection *Rejection) { f.stages[0].rejection = rejection }

// Code returns the fix without any test, as a patch.
func (f *Fix) Code(ctx context.Context) ([]byte, error) { return git.Diff(ctx, f.edits, "--binary") }

// Patch returns the fix with its tests.
func (f *Fix) Patch(ctx context.Context) ([]byte, error) {
	return git.Diff(ctx, f.editsWithTest(), "--binary")
}

func (f *Fix) files() []string { return slices.Sorted(slices.Values(git.Paths(f.editsWithTest()))) }

func (f *Fix) accept(ctx context.Context) error {
	f.pending.Files = f.files()
	if err := f.checkEdits(); err != nil {
		return err
	}
	for _, check := range []func(context.Context) error{f.checkTest, f.checkSuite, f.checkRepro, f.checkFixIsTheReason} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	// This comes last, so that the user knows that the patch which is kept has passed every other check.
	if f.uncomparableSuite != "" {
		rejection := reject("the test and the suite pass with the fix, but the suite, `%s`, was already failing, "+
			"and its exit code alone cannot show that it still runs every test", f.uncomparableSuite)
		rejection.Final = true
		return rejection
	}
	f.Result = f.pending
	return nil
}

func (f *Fix) addCaveat(format string, args ...any) {
	f.pending.Caveats = lists.AppendNew(f.pending.Caveats, fmt.Sprintf(format, args...))
}

func (f *Fix) editsWithTest() []git.Edit { return slices.Concat(f.testEdits, f.edits) }

// checkTest requires the test to pass in every run with the fix.
func (f *Fix) checkTest(ctx context.Context) error {
	runs, err := f.proof.runCommand(ctx, "green", "The test, with the fix", f.proof.repeated(f.test.command), f.editsWithTest()...)
	if err != nil {
		return err
	}
	red := f.test.runs.Worst()
	if !maps.Equal(red.Recipes, runs[0].Recipes) {
		return reject("the fix changes the script behind the test's command")
	}
	for _, r := range runs {
		if rejection := f.rejectUnlessGreen(red, r); rejection != nil {
			return rejection.withTranscript(runs)
		}
	}
	f.PassesTest = true
	if !red.ByTest() {
		f.addCaveat("The test's runner gives no result for each test, so only its exit code counts.")
	}
	f.pending.After = Count{Runs: len(runs)}
	if f.Result.Before.isFlaky() {
		f.addCaveat("The test fails only sometimes: %d of %d runs without the fix, and 0 of %d with it. "+
			"A fix that did nothing would give this result by chance about 1 time in %.0f; a higher --repeat lowers that.",
			f.Result.Before.Failed, f.Result.Before.Runs, len(runs), oddsAgainstChance(f.Result.Before))
	}
	return nil
}

// rejectUnlessGreen returns nil if r, one run of the test with the fix, is a real pass. red is a run without the fix.
func (f *Fix) rejectUnlessGreen(red, r checks.Result) *Rejection {
	failed := r.Named(checks.Failed)
	mustPass := func(name string) bool { return slices.Contains(f.test.names, name) || !f.proof.failedBefore(name) }
	onlyOldFailures := r.Status == checks.Failed && len(failed) > 0 && !slices.ContainsFunc(failed, mustPass)

	passed := r.Named(checks.Passed)
	missing := lists.Filter(f.test.names, func(name string) bool { return !slices.Contains(passed, name) })
	looksSkipped := r.SaysSkipped() && !red.SaysSkipped() || red.HasSummaryLine() && !r.HasSummaryLine()
	switch {
	case r.Status != checks.Passed && r.Status != checks.NoTests && !onlyOldFailures:
		return reject("the test is not green: with the fix it %s", r.Summary())
	case len(missing) > 0:
		return reject("with the fix the test is skipped or never runs, which is not a pass: %s", checks.Names(missing))
	case r.Status == checks.NoTests, !r.ByTest() && looksSkipped:
		return reject("with the fix the test is skipped or never runs, which is not a pass")
	}
	return nil
}

// oddsAgainstChance returns 1/p for Fisher's exact test. If the fix changed nothing, each failure was as likely to
// happen in a run with the fix as in a run without it.
func oddsAgainstChance(before Count) float64 {
	odds := 1.0
	for i := range before.Failed {
		odds *= float64(2*before.Runs-i) / float64(before.Runs-i)
	}
	return odds
}

// checkSuite runs the suite twice. The first run has the project's original tests, so that no new test file can hide
// what the fix broke. The second has the whole patch, which is what the user will get.
func (f *Fix) checkSuite(ctx context.Context) error {
	for i, before := range f.proof.suiteBefore {
		if _, err := f.compareSuite(ctx, fmt.Sprint("old-suite-", i+1), "The suite as it was, with the fix", before, f.edits); err != nil {
			return err
		}
		if len(f.test.edits) > 0 {
			after, err := f.compareSuite(ctx, fmt.Sprint("suite-", i+1), "The suite, with the test and the fix", before, f.editsWithTest())
			if err != nil {
				return err
			}
			canTell := after.ByTest() && len(f.proof.suiteBefore) == 1 && len(f.test.names) > 0
			if canTell && !slices.Contains(after.Named(checks.Passed), f.test.names[0]) {
				f.addCaveat("The suite does not run the new test.")
			}
		}
		switch {
		case before.Status == checks.DoesNothing || before.Status == checks.NoTests:
			f.addCaveat("Before the fix the suite, `%s`, %s, so it says nothing about what else the fix changes.", before.Line, before.Summary())
		case !before.ByTest():
			f.addCaveat("The suite, `%s`, gives no result for each test, so only its exit code counts.", before.Line)
		}
	}
	if len(f.pending.OldFailures) > 0 && len(f.proof.missingFiles) > 0 {
		f.addCaveat("The old failures may hide what the fix breaks. %s", missing.Cause{Files: f.proof.missingFiles})
	}
	slices.Sort(f.pending.OldFailures)
	f.pending.OldFailures = slices.Compact(f.pending.OldFailures)
	return nil
}

// compareSuite runs one line of the suite with the edits applied, and rejects a result that is worse than before.
func (f *Fix) compareSuite(ctx context.Context, key, purpose string, before checks.Result, edits []git.Edit) (checks.Result, error) {
	runs, err := f.proof.runCommand(ctx, key, purpose, conductor.Command{Line: before.Line}, edits...)
	if err != nil {
		return checks.Result{}, err
	}
	after := runs[0]
	if !maps.Equal(before.Recipes, after.Recipes) {
		return after, reject("the patch changes the script behind the suite, `%s`", before.Line)
	}
	c := checks.Compare(before, after)
	if !c.NoWorse() {
		rejection := reject("the suite does not hold: %s", c).withTranscript(runs)
		// If the suite already failed in the same way, and no test is the reason, every other fix would get this result too.
		noTestExplainsIt := len(before.Named(checks.Failed, checks.Broken))+len(c.New)+len(c.Lost) == 0
		stillRunsNoTest := len(after.Named(checks.Passed, checks.Failed)) == 0 && checks.SameFailures(before, after)
		rejection.Final = before.Fails() && (noTestExplainsIt || stillRunsNoTest) && after.Status == before.Status
		return after, rejection
	}
	if before.Fails() && before.Status != checks.NoTests && !after.ByTest() {
		f.uncomparableSuite = before.Line
	}
	f.pending.OldFailures = append(f.pending.OldFailures, c.Old...)
	return after, nil
}

// checkRepro requires the fix to pass the user's repro, which is the only test of the bug that no model wrote.
func (f *Fix) checkRepro(ctx context.Context) error {
	switch {
	case f.proof.required.Repro == "":
		f.addCaveat("With no --repro, only a model's judgement says that the test shows the reported bug.")
		return nil
	case f.proof.reproBefore.Failures() == 0 || !f.proof.reproBefore[0].RunsCode:
		f.addCaveat("The repro did not fail in the project's code before the fix, so it says nothing about the fix.")
		return nil
	}
	runs, err := f.proof.runCommand(ctx, "repro", "The repro, with the fix", f.proof.repeated(f.proof.required.Repro), f.edits...)
	if err != nil {
		return err
	}
	before := f.proof.reproBefore.Worst()
	if !maps.Equal(before.Recipes, runs[0].Recipes) {
		return reject("the fix changes the script behind the user's repro")
	}
	for _, r := range runs {
		// A repro that is a whole suite may still fail for other reasons, so one test that starts to pass is enough.
		if c := checks.Compare(before, r); !c.NoWorse() || r.Status != checks.Passed && len(c.Fixed) == 0 {
			rejection := reject("the test passes, but the user's repro does not: with the fix, and with no network, it %s", runs.Summary())
			return rejection.withTranscript(runs)
		}
	}
	f.reproPasses = true
	return nil
}

// checkFixIsTheReason takes the fix out again, and requires the test to fail. A test proves nothing if it has started
// to pass whatever the code does, or if it passes as soon as some file exists.
func (f *Fix) checkFixIsTheReason(ctx context.Context) error {
	if !f.reproPasses && change.Risk(f.edits, nil).Level == change.Low {
		return reject("the fix changes only comments, documents or formatting, and no --repro says that this was the bug")
	}
	untilFailure := f.proof.repeated(f.test.command)
	untilFailure.UntilFailure = true
	if f.Result.Before.isFlaky() {
		untilFailure.Repeat *= 5 // A flaky test must not pass every run by chance, which would reject a good fix.
	}
	runs, err := f.proof.runCommand(ctx, "undone", "The test, with the fix taken out again", untilFailure, f.test.edits...)
	if err != nil {
		return err
	}
	if !f.showsTheBug(runs) {
		return reject("with the fix taken out again the test does not fail, so the fix is not why it passed").withTranscript(runs)
	}
	return f.checkAddedAndRemovedFiles(ctx, untilFailure)
}

// checkAddedAndRemovedFiles rejects a fix if the test may only be checking whether some files exist.
func (f *Fix) checkAddedAndRemovedFiles(ctx context.Context, untilFailure conductor.Command) error {
	addedOrRemoved := lists.Filter(f.edits, func(e git.Edit) bool { return !e.Old.Exists() || !e.New.Exists() })
	isWholeFix := len(addedOrRemoved) == len(f.edits)
	names := checks.Names(git.Paths(addedOrRemoved))
	switch {
	case len(addedOrRemoved) == 0, isWholeFix && f.reproPasses:
		return nil
	case isWholeFix:
		return reject("the fix only adds or removes files (%s), so the test may only be checking for them, and no --repro says otherwise", names)
	}
	edits := slices.Concat(f.test.edits, addedOrRemoved)
	runs, err := f.proof.runCommand(ctx, "files-only", "The test, with only the files that the fix adds or removes", untilFailure, edits...)
	if err != nil {
		return err
	}
	if !f.showsTheBug(runs) && runs[len(runs)-1].Status != checks.Broken {
		return reject("the test passes as soon as %s is added or removed, whatever the rest of the fix does", names).withTranscript(runs)
	}
	return nil
}

func (f *Fix) showsTheBug(runs runfolder.Runs) bool {
	if len(f.test.names) == 0 {
		return runs.Failures() > 0
	}
	return slices.ContainsFunc(failedTests(runs), func(name string) bool { return slices.Contains(f.test.names, name) })
}
