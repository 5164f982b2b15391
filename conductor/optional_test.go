package conductor_test

import (
	"context"
	"testing"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/harness"
)

// newOptionalEnv has a flow with a required call, three optional votes, and one more required call.
func newOptionalEnv(t *testing.T) *testEnv {
	e := newEnv(t)
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		if _, err := conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "begin", Seat: "chair"}); err != nil {
			return err
		}
		if _, err := conductor.AskOptional(ctx, run, 1, votes(run, 0)...); err != nil {
			return err
		}
		_, err := conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "close", Seat: "chair"})
		return err
	})
	return e
}

func TestOptionalCallsLeaveRoomForTheRequiredOnes(t *testing.T) {
	e := newOptionalEnv(t)
	e.req.Options.Caps.Calls = 3
	record := e.run(runfolder.Done)
	e.wantCalls("begin/0/chair", "close/0/chair", "vote/0/voter-1")
	wantText(t, record.Caveats(), "step vote of round 0 was skipped for voter-2")
}

func TestOptionalCallsLeaveRoomUnderACostCap(t *testing.T) {
	e := newOptionalEnv(t)
	e.named = map[string][]string{"voters": {"alpha", "alpha"}, "chair": {"alpha"}}
	e.req.Options.Caps.Cost = 0.3
	e.Agent = func(c inprocess.Call) harness.Result {
		result := c.Answer("{}")
		result.CostUSD = new(0.1)
		return result
	}
	e.run(runfolder.Done)
	e.wantCalls("begin/0/chair", "close/0/chair", "vote/0/voter-1")
}

func TestAnOptionalCallIsNotAskedAgainInTheRoomOfARequiredReask(t *testing.T) {
	e := newOptionalEnv(t)
	e.req.Options.Caps.Calls = 4
	e.req.Options.Reask = true
	e.failWhen(harness.Result{Status: harness.InvalidOutput}, func(c inprocess.Call) bool { return c.Step != "begin" && c.Attempt == 1 })
	e.run(runfolder.Done)
	e.wantCalls("begin/0/chair", "close/0/chair", "close/0/chair", "vote/0/voter-1")
}

func TestOptionalCallsThatFailedOrWereSkippedAreNotMadeAtResume(t *testing.T) {
	e := newOptionalEnv(t)
	e.req.Options.Caps.Calls = 3
	e.failWhen(inprocess.Fail(harness.Other), func(c inprocess.Call) bool { return c.Step != "begin" && c.Attempt == 1 })
	record := e.run(runfolder.Paused)
	e.wantCalls("begin/0/chair", "close/0/chair", "vote/0/voter-1")
	e.resume(record, runfolder.Decision{Retry: true, Caps: runfolder.Caps{Calls: 20}}, runfolder.Done)
	e.wantCalls("close/0/chair")
}
