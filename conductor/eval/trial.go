package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/eval/cases"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// Trial is one arm's answer to one case, scored.
type Trial struct {
	Case string `json:"case"`
	Arm  string `json:"arm"`
	// Run is the folder of the trial's run, relative to the evaluation's folder.
	Run string `json:"run"`
	// Blamed is nil if there was nothing to score, and Why then gives the reason.
	Blamed  *Place `json:"blamed"`
	Why     string `json:"why,omitempty"`
	Located bool   `json:"located"`
	// Fixed is nil without --fix. Test says how the hidden test ended.
	Fixed *bool  `json:"fixed"`
	Test  string `json:"test,omitempty"`
	Spent
}

// trial is one case and one arm, before it is scored.
type trial struct {
	*Evaluation
	bug *cases.Case
	arm arm
}

func (t trial) key() string { return t.bug.Name + "/" + t.arm.name }

// relativeDir is the folder of the trial's run, relative to the evaluation's folder.
func (t trial) relativeDir() string { return filepath.Join("runs", t.key()) }

func (t trial) runDir() string { return filepath.Join(t.Dir, t.relativeDir()) }

// runAndScore starts or resumes the trial's run, and scores it when it has finished.
func (t trial) runAndScore(ctx context.Context, skipRetry bool, watch Watcher) (Trial, error) {
	runner, err := t.open(ctx, skipRetry)
	if err != nil {
		return Trial{}, err
	}
	defer runner.Close() // "conduct clean" removes whatever this cannot.
	for !runner.Record().Finished() {
		if err := t.execute(ctx, runner, skipRetry, watch); err != nil {
			return Trial{}, err
		}
	}
	return t.score(ctx, runner.Record())
}

// execute runs the trial until it finishes or pauses, and answers the pause if it can.
func (t trial) execute(ctx context.Context, runner *conductor.Runner, skipRetry bool, watch Watcher) error {
	observe, stop := watch.Follow(t.runDir())
	err := runner.Execute(ctx, observe)
	stop()
	record := runner.Record()
	if err != nil || record.Finished() {
		return err
	}
	decision, err := t.decide(record, skipRetry)
	if err != nil {
		return err
	}
	return runner.Decide(ctx, decision)
}

// decide answers a pause that failed calls caused. The run continues with fewer answers if it can, and is cancelled
// otherwise. Any other pause is returned as the error, and pauses the evaluation. So is a failure that the model did not
// cause, unless skipRetry is set, because that must not count as a wrong answer.
func (t trial) decide(record *runfolder.Record, skipRetry bool) (runfolder.Decision, error) {
	pause := cmp.Or(record.End.Pause, &runfolder.Pause{Reason: record.End.Reason})
	if !pause.Raise.IsZero() {
		return runfolder.Decision{}, t.capPause("its next step would exceed the evaluation's cap")
	}
	hasOtherFailure := slices.ContainsFunc(record.Calls, func(c *runfolder.Call) bool {
		return slices.Contains(pause.Failed, c.Key) && !isModelFailure(c.Attempts[len(c.Attempts)-1].Result)
	})
	if len(pause.Failed) == 0 || hasOtherFailure && !skipRetry {
		return runfolder.Decision{}, pause
	}
	return runfolder.Decision{Continue: pause.Fewer > 0, Cancel: pause.Fewer == 0}, nil
}

// open starts the trial's run, or opens it if it exists. Its caps are what is left of the evaluation's.
func (t trial) open(ctx context.Context, skipRetry bool) (*conductor.Runner, error) {
	if _, err := os.Stat(filepath.Join(t.runDir(), runfolder.ManifestFile)); errors.Is(err, fs.ErrNotExist) {
		return t.start(ctx)
	}
	runner, err := conductor.Open(t.runDir(), t.protocol())
	if err != nil {
		return nil, err
	}
	if err := t.prepareResume(ctx, runner, skipRetry); err != nil {
		return nil, errors.Join(err, runner.Close())
	}
	return runner, nil
}

// prepareResume gives an unfinished run this process's options and the remaining caps.
func (t trial) prepareResume(ctx context.Context, runner *conductor.Runner, skipRetry bool) error {
	record := runner.Record()
	if record.Finished() {
		return nil
	}
	options := t.Process
	options.Config = cmp.Or(options.Config, runner.Options.Config)
	runner.Options = options
	caps, err := t.remainingCaps(1)
	if err != nil {
		return err
	}
	hasFailedCalls := len(record.CurrentPause().Failed) > 0
	return runner.Decide(ctx, runfolder.Decision{Caps: caps, Retry: hasFailedCalls && !skipRetry})
}

func (t trial) start(ctx context.Context) (*conductor.Runner, error) {
	caps, err := t.remainingCaps(t.Bills[t.arm.name].Min)
	if err != nil {
		return nil, err
	}
	// The folder has no run.json, so anything in it was left before the first call.
	if err := os.RemoveAll(t.runDir()); err != nil {
		return nil, fmt.Errorf("clearing the trial's folder: %w", err)
	}
	plan, err := t.plan(ctx, caps, false)
	if err != nil {
		return nil, err
	}
	defer plan.Discard()
	for _, seat := range plan.Seats {
		if !slices.Contains(runfolder.Vendors(t.Seats), seat.Vendor) {
			return nil, fault.Refused("%s now has the vendor %s, to which you did not consent", seat.Harness, seat.Vendor)
		}
	}
	if weaker := sandbox.Weaker(plan.Level, t.Level); weaker != t.Level {
		return nil, fault.Refused("the evaluation began at confinement level %s, and only %s works now", t.Level, weaker)
	}
	return plan.Start()
}

// protocol returns the arm's protocol. It lists the copy from the case's folder, because the run's project is empty.
func (t trial) protocol() conductor.Protocol {
	protocol := t.arm.protocol(t.Fix)
	protocol.Relist = func(ctx context.Context, _ *runfolder.Record, options snapshot.CopyOptions) (*snapshot.Listing, error) {
		return t.bug.List(ctx, options)
	}
	return protocol
}

// plan returns a plan that must end in Start or Discard.
func (t trial) plan(ctx context.Context, caps runfolder.Caps, dryRun bool) (*conductor.Plan, error) {
	project, err := t.bug.Settings()
	if err != nil {
		return nil, err
	}
	options := t.currentOptions()
	options.Reask = *cmp.Or(t.Reask, &t.arm.reask)
	plan, err := conductor.NewPlan(ctx, conductor.Request{
		Protocol:  t.protocol(),
		Project:   filepath.Join(t.Dir, projectDir),
		Out:       t.runDir(),
		Brief:     &brief.Brief{Text: prompts.Render("problem", t.bug.Symptom)},
		Options:   options,
		LocalOnly: t.LocalOnly,
		DryRun:    dryRun,
		Settings:  &project,
		List:      t.bug.List,
		Tools:     settings.ToolSwitches{Commands: &t.Commands, History: new(false)},
	})
	if err != nil {
		return nil, err
	}
	plan.Options.Caps = caps
	if err := t.fillPlan(ctx, plan); err != nil {
		plan.Discard()
		return nil, err
	}
	return plan, nil
}

// fillPlan adds the arm's seats and bill. If the fixer must write the fix, it adds that seat and its call too.
func (t trial) fillPlan(ctx context.Context, plan *conductor.Plan) error {
	if err := t.arm.plan(ctx, plan, &t.Manifest); err != nil {
		return err
	}
	if !t.Fix || t.arm.writesOwnFix {
		return nil
	}
	plan.Bill.Min++
	plan.Bill.Max++
	if plan.Options.Reask {
		plan.Bill.Max++
	}
	return plan.Seat(ctx, fixerRole.Seats(t.specs(fixerRole)))
}

func (t trial) score(ctx context.Context, record *runfolder.Record) (Trial, error) {
	scored := Trial{Case: t.bug.Name, Arm: t.arm.name, Run: t.relativeDir(), Spent: spentBy(record)}
	data := []byte(record.End.Verdict)
	if record.End.Status != runfolder.Done {
		data, _ = os.ReadFile(record.Path(diagnosisFile)) // The file is missing if the run ended before its diagnosis.
	}
	var found diagnosis
	if json.Unmarshal(data, &found) == nil {
		scored.Blamed, scored.Why = blamedPlace(found.Citations)
	} else {
		scored.Why = "no answer" + describeLastFailure(record)
	}
	scored.Located = scored.Blamed != nil && scored.Blamed.locates(t.bug.Lines, t.Within)
	if !t.Fix {
		return scored, nil
	}
	fixed, summary, err := t.testPatch(ctx, record.Path(runfolder.PatchFile))
	if err != nil {
		return Trial{}, err
	}
	scored.Fixed = &fixed
	scored.Test = summary
	return scored, nil
}

// testPatch runs the hidden test with the patch at path. A patch that is missing or cannot be used is not an error.
func (t trial) testPatch(ctx context.Context, path string) (fixed bool, summary string, err error) {
	patch, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, "", fmt.Errorf("reading the patch: %w", err)
	}
	if len(patch) == 0 {
		return false, "no patch", nil
	}
	tester, err := t.loadTester()
	if err != nil {
		return false, "", err
	}
	result, err := tester.Run(ctx, t.bug, patch)
	switch {
	case fault.Is(err, fault.BadInput) || errors.Is(err, cases.ErrCannotCopyTests):
		return false, plain.Line(err.Error()), nil
	case err != nil:
		return false, "", err
	case result.Status != checks.Passed:
		return false, result.Summary(), nil
	}
	// A patch can make the test runner succeed by exiting early or by skipping a test, so each test must have passed.
	passed := result.Named(checks.Passed)
	for _, name := range t.Cases[slices.Index(t.cases, t.bug)].Passes {
		if !slices.Contains(passed, name) {
			return false, "did not run " + name, nil
		}
	}
	return true, result.Summary(), nil
}

func describeLastFailure(record *runfolder.Record) string {
	for _, call := range slices.Backward(record.Result().Calls) {
		if call.Status != harness.OK {
			return fmt.Sprintf(" (%s: %s)", call.Seat, call.Status)
		}
	}
	return ""
}
