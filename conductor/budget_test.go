package conductor_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/harness"
)

func TestACallCapPausesBeforeTheStepThatWouldPassIt(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Caps.Calls = 5
	record := e.run(runfolder.Paused)
	e.wantCalls("vote/0/voter-1", "vote/0/voter-2", "vote/0/voter-3")
	wantText(t, record.End.Reason, "step vote of round 1 would bring the run to 6 calls, past its cap of 5")
	wantEqual(t, "options", resumeFlags(record), []string{"--max-calls 7", "--cancel"})

	e.resume(record, runfolder.Decision{}, runfolder.Paused)
	e.wantCalls()
	record = e.resume(record, runfolder.Decision{Caps: runfolder.Caps{Calls: 6}}, runfolder.Paused)
	e.wantCalls("vote/1/voter-1", "vote/1/voter-2", "vote/1/voter-3")
	record = e.resume(record, *record.ResumeOptions()[0].Decision, runfolder.Done)
	e.wantCalls("close/1/chair")
	wantEqual(t, "the frozen cap", record.Options.Caps.Calls, 5)
}

func TestACostCapUsesThePricesSoFar(t *testing.T) {
	const reportsCost = "[harness.alpha]\nreports_cost = true\n[harness.beta]\nreports_cost = true\n"
	for name, c := range map[string]struct {
		cap, calls    float64
		chair, reason string
	}{
		"the first step has no price": {0.05, 2, "alpha", "$0.20 is spent"},
		"a step that would pass it":   {0.35, 2, "alpha", "step vote of round 1 would bring that to about $0.40"},
		"a new harness is not free":   {0.45, 4, "beta", "step close of round 1 would bring that to about $0.50"},
		"an exact fit":                {0.5, 5, "alpha", ""},
		"a harness that has no price": {0.45, 5, "gamma", ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.define(reportsCost)
			e.named = map[string][]string{"voters": {"alpha", "alpha"}, "chair": {c.chair}}
			e.req.Options.Caps.Cost = c.cap
			e.Agent = func(call inprocess.Call) harness.Result {
				result := call.Answer("{}")
				if call.Harness != "gamma" {
					result.CostUSD = new(0.1)
				}
				return result
			}
			record := e.Run(e.req, e.prepare)
			e.wantCallCount(int(c.calls))
			wantEqual(t, "finished", record.Finished(), c.reason == "")
			if c.reason != "" {
				wantText(t, record.End.Reason, c.reason)
				wantText(t, resumeFlags(record), "--max-cost ")
				e.resume(record, *record.ResumeOptions()[0].Decision, runfolder.Done)
			}
		})
	}
}

func TestAReaskCountsAgainstTheCapAndARetryDoesNot(t *testing.T) {
	firstAttempt := func(c inprocess.Call) bool { return c.Name() == "vote/0/voter-1" && c.Attempt == 1 }
	e := newEnv(t)
	e.req.Options.Caps.Calls = 7
	e.req.Options.Reask = true
	e.failWhen(inprocess.Fail(harness.Transport), firstAttempt)
	wantEqual(t, "calls billed", e.run(runfolder.Done).CallsMade(), 7)
	e.wantCallCount(8)

	e.req.Options.Caps.Calls = 3
	e.failWhen(harness.Result{Status: harness.InvalidOutput}, firstAttempt)
	wantText(t, e.run(runfolder.Paused).End.Reason, "step vote of round 0 would bring the run to 4 calls")
	e.wantCallCount(3)
}

func TestStepsAtTheSameTimeShareTheCap(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Caps.Calls = 5
	// The second step asks for room while the calls of the first are running, and so are not in the journal yet.
	started, secondEnded := make(chan struct{}, 6), make(chan struct{})
	e.Agent = func(c inprocess.Call) harness.Result {
		started <- struct{}{}
		if c.Round == 0 {
			<-secondEnded
		}
		return c.Answer("{}")
	}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		step := func(round int) error {
			_, err := conductor.AskAll(ctx, run, conductor.Quorum{}, votes(run, round)...)
			return err
		}
		return conductor.Parallel(func() error { return step(0) }, func() error {
			<-started
			defer close(secondEnded)
			return step(1)
		})
	})
	e.run(runfolder.Paused)
	e.wantCallCount(3)
}

func TestLimitsOnCallsAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		jobs       int
		definition string
	}{"--jobs": {jobs: 2}, "max_parallel": {definition: "[harness.alpha]\nmax_parallel = 2"}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.define(c.definition)
			e.named["voters"] = slices.Repeat([]string{"alpha"}, 6)
			// The first two calls wait for each other, so the limit must allow two. They then give a third time to start.
			var pair sync.WaitGroup
			pair.Add(2)
			arrivals := make(chan struct{}, 2)
			e.Agent = func(call inprocess.Call) harness.Result {
				select {
				case arrivals <- struct{}{}:
					pair.Done()
					pair.Wait()
					time.Sleep(20 * time.Millisecond)
				default:
				}
				return call.Answer("{}")
			}
			runner := e.Start(e.req, e.prepare)
			defer runner.Close()
			runner.Options.Jobs = c.jobs
			running, peak := 0, 0
			must(t, runner.Execute(t.Context(), func(event journal.Event) {
				running += map[string]int{runfolder.EventStart: 1, runfolder.EventAttempt: -1}[event.Kind]
				peak = max(peak, running)
			}))
			wantEqual(t, "calls at once", peak, 2)
		})
	}
}
