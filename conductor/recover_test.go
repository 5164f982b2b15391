package conductor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// recovering returns the plan of a poll whose voters are alpha and beta, so that it needs both, and whose chair is alpha.
func (e *testEnv) recovering(r conductor.Recovery) func(*conductor.Plan) error {
	if e.named["voters"] == nil {
		e.named["voters"] = []string{"alpha", "beta"}
	}
	e.named["chair"] = []string{"alpha"}
	return func(plan *conductor.Plan) error {
		if err := e.prepare(plan); err != nil {
			return err
		}
		return plan.AllowRecovery(e.t.Context(), r)
	}
}

func (e *testEnv) runRecovering(r conductor.Recovery, want runfolder.Status) *runfolder.Record {
	e.t.Helper()
	return e.wantStatus(e.Run(e.req, e.recovering(r)), want)
}

// failBeta makes the calls of beta fail for a time. With stated, the failure says when that ends.
func (e *testEnv) failBeta(failure harness.Failure, d time.Duration, stated bool) {
	result, end := inprocess.Fail(failure), time.Now().Add(d)
	if stated {
		result.ResetsAt = end
	}
	e.failWhen(result, func(c inprocess.Call) bool { return c.Harness == "beta" && e.Clock.Now().Before(end) })
}

func (e *testEnv) resumeWaiting(record *runfolder.Record, d runfolder.Decision, wait time.Duration) *runfolder.Record {
	e.t.Helper()
	runner := e.Open(poll, record.Dir)
	runner.Options.Wait = wait
	must(e.t, errors.Join(runner.Decide(e.t.Context(), d), runner.Execute(e.t.Context(), nil), runner.Close()))
	return runner.Record()
}

func (e *testEnv) wantSlept(least, most time.Duration) {
	e.t.Helper()
	if slept := e.Clock.Slept(); slept < least || slept > most {
		e.t.Errorf("the run slept %v, want %v to %v", slept, least, most)
	}
}

func harnessesOfVoter2(e *testEnv) []string {
	calls := lists.Filter(e.TakeCalls(), func(c inprocess.Call) bool { return c.Seat == "voter-2" })
	return lists.Map(calls, func(c inprocess.Call) string { return c.Harness })
}

func TestWaitingForAVendor(t *testing.T) {
	const hour, minute = time.Hour, time.Minute
	for name, c := range map[string]struct {
		failure      harness.Failure
		lasts, wait  time.Duration
		stated       bool
		want         runfolder.Status
		least, most  time.Duration
		mostAttempts int
	}{
		"a stated reset":            {harness.Quota, 5 * hour, 6 * hour, true, runfolder.Done, 5*hour - minute, 5*hour + minute, 2},
		"a reset that is too late":  {harness.Quota, 7 * hour, 6 * hour, true, runfolder.Paused, 0, 0, 1},
		"no stated reset":           {harness.Quota, hour, 6 * hour, false, runfolder.Done, hour - minute, hour + 15*minute, 12},
		"the wait runs out":         {harness.Quota, 9 * hour, hour, false, runfolder.Paused, hour - minute, hour, 12},
		"a long overload":           {harness.Transport, hour, 6 * hour, false, runfolder.Done, hour - minute, hour + 15*minute, 12},
		"an overload, with no wait": {harness.Transport, hour, 0, false, runfolder.Paused, 9 * time.Second, 10 * time.Second, 2},
		"a quota, with no wait":     {harness.Quota, hour, 0, true, runfolder.Paused, 0, 0, 1},
		"a login":                   {harness.Auth, hour, 6 * hour, false, runfolder.Paused, 0, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.req.Options.Caps.Calls = 5 // the bill
			e.failBeta(c.failure, c.lasts, c.stated)
			record := e.runRecovering(conductor.Recovery{Wait: &c.wait}, c.want)
			e.wantSlept(c.least, c.most)
			if n := len(record.Call("vote/0/voter-2").Attempts); n > c.mostAttempts {
				t.Errorf("the call was made %d times", n)
			}
			wantEqual(t, "attempts of the other voter", len(record.Call("vote/0/voter-1").Attempts), 1)
			gaveUp := strings.Contains(fmt.Sprint(record.Caveats()), "is not long enough for voter-2")
			wantEqual(t, "a note on the wait", gaveUp, c.want == runfolder.Paused && c.wait > 0 && c.failure != harness.Auth)
		})
	}
}

func TestSeatsThatWaitTogetherUseTheWaitOnce(t *testing.T) {
	e := newEnv(t)
	e.named["voters"] = []string{"beta", "beta"}
	e.failBeta(harness.Quota, 5*time.Hour, true)
	arrived := make(chan struct{})
	e.Clock.OnSleep = func() { // Neither moves the clock until both have got their wait.
		select {
		case arrived <- struct{}{}:
		case <-arrived:
		case <-time.After(time.Minute):
		}
	}
	e.runRecovering(conductor.Recovery{Wait: new(6 * time.Hour)}, runfolder.Done)
}

func TestAttemptsThatFailInTheMiddleAreBilledAndFew(t *testing.T) {
	e := newEnv(t)
	failure := inprocess.Fail(harness.Quota)
	failure.Worked = true
	e.failWhen(failure, func(c inprocess.Call) bool { return c.Harness == "beta" })
	record := e.runRecovering(conductor.Recovery{Wait: new(6 * time.Hour)}, runfolder.Paused)
	wantEqual(t, "billed calls", record.CallsMade(), 4)

	e.req.Options.Caps.Calls = 2
	record = e.runRecovering(conductor.Recovery{Wait: new(6 * time.Hour)}, runfolder.Paused)
	wantText(t, record.End.Reason, "past its cap of 2")
	record = e.runRecovering(conductor.Recovery{Fallbacks: []string{"gamma"}}, runfolder.Paused)
	wantEqual(t, "attempts under the cap, with a fallback", len(record.Call("vote/0/voter-2").Attempts), 1)
}

func TestAnInterruptedWaitPausesAndGoesOnAtResume(t *testing.T) {
	e := newEnv(t)
	e.failBeta(harness.Quota, 5*time.Hour, true)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	e.Clock.OnSleep = interrupt
	runner := e.Start(e.req, e.recovering(conductor.Recovery{Wait: new(6 * time.Hour)}))
	must(t, errors.Join(runner.Execute(ctx, nil), runner.Close()))
	wantEqual(t, "reason", runner.Record().End.Reason, runfolder.Interrupted)
	e.TakeCalls()

	e.wantStatus(e.resumeWaiting(runner.Record(), runfolder.Decision{}, 0), runfolder.Paused)
	wantEqual(t, "calls before the reset", len(harnessesOfVoter2(e)), 0)
	record := e.resume(runner.Record(), runfolder.Decision{}, runfolder.Done) // The run's own wait is the default.
	wantEqual(t, "calls after the reset", len(harnessesOfVoter2(e)), 2)
	wantEqual(t, "billed calls", record.CallsMade(), 5)
}

func TestTheSuggestedWaitReachesTheReset(t *testing.T) {
	e := newEnv(t)
	e.failBeta(harness.Quota, 150*time.Minute, true)
	record := e.runRecovering(conductor.Recovery{}, runfolder.Paused)
	wantEqual(t, "wait after the reset", record.SuggestedWait(time.Now().Add(3*time.Hour)), 0)
	wait := record.SuggestedWait(time.Now())
	wantEqual(t, "wait", wait, 3*time.Hour)
	e.wantStatus(e.resumeWaiting(record, runfolder.Decision{}, wait), runfolder.Done)
}

func TestAWaitAtResumeLeavesFailuresThatTheRunHasPassed(t *testing.T) {
	e := newEnv(t)
	e.failWhen(inprocess.Fail(harness.Quota), func(c inprocess.Call) bool {
		return c.Attempt == 1 && (c.Name() == "vote/0/voter-3" || c.Step == "close")
	})
	record := e.run(runfolder.Paused)
	e.TakeCalls()
	e.wantStatus(e.resumeWaiting(record, runfolder.Decision{}, time.Hour), runfolder.Done)
	e.wantCalls("close/1/chair")
}

func TestContinueDoesNotWaitForTheFailedCall(t *testing.T) {
	e := newEnv(t)
	e.failWhen(inprocess.Fail(harness.Quota), func(c inprocess.Call) bool { return c.Name() == "vote/0/voter-2" })
	record := e.runRecovering(conductor.Recovery{}, runfolder.Paused)
	e.wantStatus(e.resumeWaiting(record, runfolder.Decision{Continue: true}, time.Hour), runfolder.Done)
	e.wantSlept(0, 0)
}

func TestFallingBack(t *testing.T) {
	for name, c := range map[string]struct {
		failure   harness.Failure
		fallbacks []string
		wait      time.Duration
		asked     string
		note      string
	}{
		"after a quota":          {harness.Quota, []string{"gamma"}, 0, "beta gamma gamma", "from beta to gamma at step vote of round 0"},
		"after a login":          {harness.Auth, []string{"beta:small", "gamma"}, 0, "beta gamma gamma", "after: error (auth)"},
		"to another vendor":      {harness.Quota, []string{"alpha", "gamma"}, 0, "beta gamma gamma", "to gamma"},
		"to one vendor":          {harness.Quota, []string{"alpha"}, 0, "beta alpha alpha", "Every voter is now of one vendor (alpha)"},
		"past one that fails":    {harness.Quota, []string{"beta:small", "gamma"}, 0, "beta beta gamma gamma", "from beta:small to gamma"},
		"if the reset is late":   {harness.Quota, []string{"gamma"}, time.Minute, "beta gamma gamma", "to gamma"},
		"not if the wait does":   {harness.Quota, []string{"gamma"}, 6 * time.Hour, "beta beta beta", ""},
		"not after other errors": {harness.Other, []string{"gamma"}, 0, "beta", "gave no answer"},
		"not in a circle":        {harness.Quota, []string{"beta:small", "beta"}, 0, "beta beta", "gave no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.req.Options.Caps.Calls = 5 // the bill
			e.failBeta(c.failure, time.Hour, c.failure == harness.Quota)
			record := e.Run(e.req, e.recovering(conductor.Recovery{Wait: &c.wait, Fallbacks: c.fallbacks}))
			wantEqual(t, "asked", strings.Join(harnessesOfVoter2(e), " "), c.asked)
			wantEqual(t, "finished", record.Finished(), c.note != "gave no answer")
			wantText(t, record.Caveats(), c.note)
		})
	}
}

func TestAFallbackNamedAtResumeTakesTheFailedCall(t *testing.T) {
	e := newEnv(t)
	e.failBeta(harness.Auth, time.Hour, false)
	record := e.runRecovering(conductor.Recovery{}, runfolder.Paused)
	e.TakeCalls()
	e.resume(record, runfolder.Decision{Fallbacks: []string{"gamma"}}, runfolder.Done)
	e.wantCalls("close/1/chair", "vote/0/voter-2", "vote/1/voter-1", "vote/1/voter-2")
}

func TestAnAdoptedRunLosesWhatOnlyItsUserMayChoose(t *testing.T) {
	e := newEnv(t)
	record := e.runRecovering(conductor.Recovery{Fallbacks: []string{"gamma"}}, runfolder.Done)
	wantEqual(t, "fallbacks", len(record.Fallbacks), 1)
	record.Options.UseKeys, record.Options.Checks.Env, record.Tools.Commands = true, []string{"DATABASE_URL"}, true
	adopted := record.Adopted(runfolder.Adoption{Level: sandbox.Landlock})
	wantEqual(t, "fallbacks after an adoption", len(adopted.Fallbacks), 0)
	wantEqual(t, "--use-keys", adopted.Options.UseKeys, false)
	wantEqual(t, "--check-env", adopted.Options.Checks.Env, nil)
	wantEqual(t, "commands with an open network", adopted.Tools.Commands, false)

	runner := e.Start(e.req, func(plan *conductor.Plan) error {
		defer func() { plan.LocalOnly = true }()
		return e.prepare(plan)
	})
	defer runner.Close()
	_, err := runner.Adoption(t.Context(), e.Project.Dir, "copy", "")
	wantText(t, err, "needs the network closed")
}

func TestAFallbackWithoutToolsTakesNoStepThatEdits(t *testing.T) {
	e := newEnv(t)
	e.define("[harness.gamma]\nno_tools = true\n")
	e.failBeta(harness.Quota, time.Hour, false)
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, err := conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "edit", Seat: "voter-2", Writes: true})
		return err
	})
	e.runRecovering(conductor.Recovery{Fallbacks: []string{"gamma", "alpha"}}, runfolder.Done)
	wantEqual(t, "asked", harnessesOfVoter2(e), []string{"beta", "alpha"})
}

func TestTwoFailedCallsOfOneSeatUseOneFallback(t *testing.T) {
	e := newEnv(t)
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Harness != "beta" {
			return c.Answer("{}")
		}
		bothAsked.Done()
		bothAsked.Wait()
		return inprocess.Fail(harness.Quota)
	}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, err := conductor.AskAll(ctx, run, conductor.Quorum{Need: 2},
			conductor.Question[opinion]{Step: "vote", Seat: "voter-2", Variant: "a"},
			conductor.Question[opinion]{Step: "vote", Seat: "voter-2", Variant: "b"})
		return err
	})
	record := e.runRecovering(conductor.Recovery{Fallbacks: []string{"gamma", "alpha"}}, runfolder.Done)
	wantEqual(t, "the seat's harness", record.Seat("voter-2").Harness, "gamma")
}

func TestAFallbackFromTheSettingsIsSkippedWhereANamedOneIsRefused(t *testing.T) {
	e := newEnv(t)
	e.define("[harness.gone]\ncommand = ['no-such-program']\n")
	e.Home.Write(repo.Files{".config/conduct/config.toml": "wait = '2h'\nfallback = ['gone', 'unknown', 'gamma', 'alpha']\n"})
	plan, err := e.Plan(e.req, e.recovering(conductor.Recovery{Vendors: []string{"alpha", "beta", "gone"}}))
	must(t, err)
	wantEqual(t, "fallbacks", lists.Map(plan.Fallbacks, runfolder.Seat.Spec), []string{"alpha"})
	wantEqual(t, "wait", plan.Options.Wait, 2*time.Hour)
	for _, note := range []string{"gone, a fallback in config.toml, was skipped: it is not installed", "unknown, a", "does not allow gamma"} {
		wantText(t, plan.Notes, note)
	}

	plan, err = e.Plan(e.req, e.recovering(conductor.Recovery{Wait: new(time.Duration(0)), Fallbacks: []string{"none"}}))
	must(t, err)
	wantEqual(t, "with both turned off", fmt.Sprint(plan.Fallbacks, plan.Options.Wait), "[] 0s")
	_, err = e.Plan(e.req, e.recovering(conductor.Recovery{Fallbacks: []string{"gone"}}))
	wantText(t, err, "gone is not installed")
}

func TestNoFallbackWidensALocalOnlyRun(t *testing.T) {
	e := newEnv(t)
	e.Home.Write(repo.Files{".config/conduct/config.toml": "fallback = ['gamma']\n"})
	localOnly := func(r conductor.Recovery) (*conductor.Plan, error) {
		return e.Plan(e.req, func(plan *conductor.Plan) error {
			plan.LocalOnly = true
			return plan.AllowRecovery(t.Context(), r)
		})
	}
	plan, err := localOnly(conductor.Recovery{})
	must(t, err)
	if len(plan.Fallbacks) > 0 || !slices.Contains(plan.Notes, "gamma, a fallback in config.toml, was skipped: this run is local-only.") {
		t.Errorf("fallbacks %v, notes %q", plan.Fallbacks, plan.Notes)
	}
	_, err = localOnly(conductor.Recovery{Fallbacks: []string{"gamma"}})
	wantText(t, err, "local")
}
