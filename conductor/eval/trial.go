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
	// Run is the folder of its run, from the evaluation's.
	Run string `json:"run"`
	// Blamed is nil if there was nothing to score, and Why then says so.
	Blamed  *Place `json:"blamed"`
	Why     string `json:"why,omitempty"`
	Located bool   `json:"located"`
	// Fixed is nil without --fix. Test says how the hidden test ended.
	Fixed *bool  `json:"fixed"`
	Test  string `json:"test,omitempty"`
	Spent
}

// trial is one that is yet to be scored.
type trial struct {
	*Evaluation
	bug *cases.Case
	arm arm
}

func (t trial) key() string { return t.bug.Name + "/" + t.arm.name }

func (t trial) folder() string { return filepath.Join("runs", t.key()) }

// take runs the trial, or goes on with it, and scores it.
func (t trial) take(ctx context.Context, giveUp bool, watch Watcher) (Trial, error) {
	run, err := t.open(ctx, giveUp)
	if err != nil {
		return Trial{}, err
	}
	defer run.Close() // What cannot be removed now, "conduct clean" removes.
	for !run.Record().Finished() {
		observe, stop := watch.Follow(run.Record().Dir)
		err := run.Execute(ctx, observe)
		stop()
		if err == nil && !run.Record().Finished() {
			err = t.settle(ctx, run, giveUp)
		}
		if err != nil {
			return Trial{}, err
		}
	}
	return t.score(ctx, run.Record())
}

// settle does with a paused run what a patient user would: it goes on with fewer answers where it can, and
// otherwise ends it. But it stops for a failure that is not the model's, which must not count as a wrong answer.
func (t trial) settle(ctx context.Context, run *conductor.Runner, giveUp bool) error {
	record := run.Record()
	pause := cmp.Or(record.End.Pause, &runfolder.Pause{Reason: record.End.Reason})
	if !pause.Raise.IsZero() {
		return &runfolder.Pause{Reason: "its next step would pass the evaluation's cap", Raise: t.raise()}
	}
	blameless := slices.ContainsFunc(record.Calls, func(c *runfolder.Call) bool {
		return slices.Contains(pause.Failed, c.Key) && !modelsFault(c.Attempts[len(c.Attempts)-1].Result)
	})
	if len(pause.Failed) == 0 || blameless && !giveUp {
		return pause
	}
	return run.Decide(ctx, runfolder.Decision{Continue: pause.Fewer > 0, Cancel: pause.Fewer == 0})
}

// open starts the trial's run, or takes it up, with what is left of the evaluation's caps.
func (t trial) open(ctx context.Context, giveUp bool) (*conductor.Runner, error) {
	dir := filepath.Join(t.Dir, t.folder())
	if _, err := os.Stat(filepath.Join(dir, "run.json")); errors.Is(err, fs.ErrNotExist) {
		return t.start(ctx, dir)
	}
	run, err := conductor.Open(dir, t.protocol())
	if err != nil || run.Record().Finished() {
		return run, err
	}
	options := t.Process
	options.Config = cmp.Or(options.Config, run.Options.Config)
	run.Options = options
	caps, err := t.capsLeft(1)
	if err == nil {
		failed := len(run.Record().CurrentPause().Failed) > 0
		err = run.Decide(ctx, runfolder.Decision{Caps: caps, Retry: failed && !giveUp})
	}
	if err != nil {
		return nil, errors.Join(err, run.Close())
	}
	return run, nil
}

func (t trial) start(ctx context.Context, dir string) (*conductor.Runner, error) {
	caps, err := t.capsLeft(t.Bills[t.arm.name].Min)
	if err != nil {
		return nil, err
	}
	// Without a run.json, whatever is there was left before the first call.
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	plan, err := t.plan(ctx, caps, false)
	if err != nil {
		return nil, err
	}
	defer plan.Discard()
	for _, seat := range plan.Seats {
		if !slices.Contains(runfolder.Vendors(t.Seats), seat.Vendor) {
			return nil, fault.Refused("%s is now of the vendor %s, to which you did not consent", seat.Harness, seat.Vendor)
		}
	}
	if weaker := sandbox.Weaker(plan.Level, t.Level); weaker != t.Level {
		return nil, fault.Refused("the evaluation began at confinement level %s, and only %s works now", t.Level, weaker)
	}
	return plan.Start()
}

// protocol lists the copy from the case's folder, since the run's own project is only a name.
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
		Protocol: t.protocol(), Project: filepath.Join(t.Dir, projectDir), Out: filepath.Join(t.Dir, t.folder()),
		Brief: &brief.Brief{Text: prompts.Render("problem", t.bug.Symptom)}, Options: options,
		LocalOnly: t.LocalOnly, DryRun: dryRun, Settings: &project, List: t.bug.List,
	})
	if err != nil {
		return nil, err
	}
	plan.Options.Caps = caps
	if err = t.arm.plan(ctx, plan, &t.Manifest); err == nil && t.Fix && !t.arm.fixes {
		err = plan.Seat(ctx, fixerRole.Seats(t.specs(fixer)))
		plan.Bill.Min, plan.Bill.Max = plan.Bill.Min+1, plan.Bill.Max+1
		if options.Reask {
			plan.Bill.Max++
		}
	}
	if err != nil {
		plan.Discard()
		return nil, err
	}
	return plan, nil
}

// capsLeft returns the caps less what the scored trials spent, or a pause if they leave no room for that many
// calls. A CLI tells a price only afterwards, so a call is taken to cost the mean so far.
func (t trial) capsLeft(calls int) (runfolder.Caps, error) {
	caps, spent := t.caps, t.scoredSpend()
	if caps.Calls > 0 {
		if caps.Calls -= spent.Calls; caps.Calls < calls {
			return caps, &runfolder.Pause{
				Reason: fmt.Sprintf("%s are made, and it would pass the cap of %d", plain.Count(spent.Calls, "call"), t.caps.Calls), Raise: t.raise(),
			}
		}
	}
	if caps.Cost > 0 && spent.CostUSD != nil {
		const slack = 1e-9 // sums of prices carry rounding errors
		if caps.Cost -= *spent.CostUSD; caps.Cost < slack || caps.Cost+slack < float64(calls)**spent.CostUSD/float64(max(spent.Calls, 1)) {
			limit := runfolder.Spend{CostUSD: &t.caps.Cost}
			return caps, &runfolder.Pause{Reason: fmt.Sprintf("%s is spent, and it would pass the cap of %s", spent.Cost(), limit.Cost()), Raise: t.raise()}
		}
	}
	return caps, nil
}

// raise suggests higher caps: the whole bill, and twice the cost.
func (e *Evaluation) raise() runfolder.SuggestedCaps {
	var higher runfolder.SuggestedCaps
	caps := e.caps
	calls := 0
	for _, bill := range e.Bills {
		calls += bill.Max * len(e.cases)
	}
	if caps.Calls > 0 {
		higher.Calls = max(calls, caps.Calls+caps.Calls/2+1)
	}
	if caps.Cost > 0 {
		higher.Cost = max(2*caps.Cost, 0.01)
	}
	return higher
}

func (t trial) score(ctx context.Context, record *runfolder.Record) (Trial, error) {
	scored := Trial{Case: t.bug.Name, Arm: t.arm.name, Run: t.folder(), Spent: spentBy(record)}
	data := []byte(record.End.Verdict)
	if record.End.Status != runfolder.Done {
		data, _ = os.ReadFile(record.Path(diagnosisFile))
	}
	var found diagnosis
	if json.Unmarshal(data, &found) == nil {
		scored.Blamed, scored.Why = blamed(found.Citations)
	} else {
		scored.Why = "no answer" + lastTrouble(record)
	}
	scored.Located = scored.Blamed != nil && scored.Blamed.locates(t.bug.Lines, t.Within)
	if !t.Fix {
		return scored, nil
	}
	patch, err := os.ReadFile(record.Path(runfolder.PatchFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return scored, err
	}
	if scored.Fixed, scored.Test = new(false), "no patch"; len(patch) == 0 {
		return scored, nil
	}
	tester, err := t.tester()
	if err != nil {
		return scored, err
	}
	result, err := tester.Run(ctx, t.bug, patch)
	if fault.Is(err, fault.BadInput) || errors.Is(err, cases.ErrObstructed) {
		scored.Test = plain.Line(err.Error())
		return scored, nil
	}
	scored.Fixed, scored.Test = new(result.Status == checks.Passed), result.Summary()
	// Code that exits early, or has a test skipped, can make a runner succeed.
	passed := result.Named(checks.Passed)
	for _, name := range t.Cases[slices.Index(t.cases, t.bug)].Passes {
		if *scored.Fixed && !slices.Contains(passed, name) {
			scored.Fixed, scored.Test = new(false), "did not run "+name
		}
	}
	return scored, err
}

func lastTrouble(record *runfolder.Record) string {
	for _, call := range slices.Backward(record.Result().Calls) {
		if call.Status != harness.OK {
			return fmt.Sprintf(" (%s: %s)", call.Seat, call.Status)
		}
	}
	return ""
}
