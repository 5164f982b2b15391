package conductor_test

import (
	"context"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

// loseQuorum pauses a run in round 0, in which only voter-1 answers. The other two fail until the test replaces the agent.
func (e *testEnv) loseQuorum() *runfolder.Record {
	e.t.Helper()
	quota := inprocess.Fail(harness.Quota)
	quota.ResetsAt = time.Now().Add(time.Hour)
	e.failWhen(quota, func(c inprocess.Call) bool { return c.Step == "vote" && c.Harness != "alpha" })
	record := e.run(runfolder.Paused)
	e.wantCallCount(3)
	return record
}

func answerAll(c inprocess.Call) harness.Result { return c.Answer("{}") }

func TestALostQuorumPausesAndAPlainResumeAsksNothing(t *testing.T) {
	e := newEnv(t)
	record := e.loseQuorum()
	wantText(t, record.End.Reason, "step vote of round 0 lost its quorum, with 1 of the 2 answers that it needs: voter-2 (beta)")
	wantEqual(t, "options", resumeFlags(record), []string{"--retry-failed", "--continue", "--voters alpha,HARNESS,HARNESS", "--cancel"})
	e.resume(record, runfolder.Decision{}, runfolder.Paused)
	e.wantCalls()
}

func TestARetryAsksOnlyTheFailedCallsEvenBeforeTheirQuotaResets(t *testing.T) {
	e := newEnv(t)
	record := e.loseQuorum()
	e.Agent = answerAll
	record = e.resume(record, runfolder.Decision{Retry: true}, runfolder.Done)
	e.wantCalls("close/1/chair", "vote/0/voter-2", "vote/0/voter-3", "vote/1/voter-1", "vote/1/voter-2", "vote/1/voter-3")
	wantEqual(t, "calls billed", record.CallsMade(), 9)
}

func TestContinuingBelowQuorumHoldsForLaterRounds(t *testing.T) {
	e := newEnv(t)
	record := e.resume(e.loseQuorum(), runfolder.Decision{Continue: true}, runfolder.Done)
	e.wantCalls("close/1/chair", "vote/1/voter-1")
	wantText(t, repo.Text(t, record.Dir, runfolder.VerdictFile), "below quorum, with 1 voter")
}

func TestReseatingKeepsTheAnswersAndIsReported(t *testing.T) {
	e := newEnv(t)
	record := e.loseQuorum()
	record = e.resume(record, record.ResumeOptions()[2].Reseat("alpha:big"), runfolder.Done)
	calls := e.wantCalls("close/1/chair", "vote/0/voter-2", "vote/0/voter-3", "vote/1/voter-1", "vote/1/voter-2", "vote/1/voter-3")
	wantEqual(t, "the new seat", calls[1].Harness+":"+calls[1].Model, "alpha:big")
	wantEqual(t, "seats", lists.Map(record.CurrentSeats, runfolder.Seat.Spec), []string{"alpha", "alpha:big", "alpha:big", "beta"})
	wantEqual(t, "the frozen seat", record.Seats[1].Harness, "beta")
	wantText(t, repo.Text(t, record.Dir, runfolder.VerdictFile), "voter-2 was reseated: alpha:big took over from beta.")
}

func TestOnlyAFailureThatNoLaterStepUsedIsRetried(t *testing.T) {
	for limit, retried := range map[int]bool{3: true, 6: false} {
		e := newEnv(t)
		e.req.Options.Caps.Calls = limit
		e.failWhen(inprocess.Fail(harness.Other), func(c inprocess.Call) bool { return c.Name() == "vote/0/voter-1" && c.Attempt == 1 })
		record := e.resume(e.run(runfolder.Paused), runfolder.Decision{Retry: true, Caps: runfolder.Caps{Calls: 9}}, runfolder.Done)
		wantEqual(t, "retried", len(record.Call("vote/0/voter-1").Attempts) == 2, retried)
	}
}

func TestAnotherVariantIsALaterStep(t *testing.T) {
	e := newEnv(t)
	e.failWhen(inprocess.Fail(harness.Other), func(inprocess.Call) bool { return true })
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		for i, variant := range []string{"try/1", "try/2", "try/2"} {
			question := votes(run, 0)[i]
			question.Variant = variant
			_, _ = conductor.Ask(ctx, run, question)
		}
		return &runfolder.Pause{Reason: "stop"}
	})
	wantEqual(t, "retryable", e.run(runfolder.Paused).Retryable(), []string{"vote/0/voter-2/try/2", "vote/0/voter-3/try/2"})
}

func TestADecisionThatDoesNotFitChangesNothing(t *testing.T) {
	e := newEnv(t)
	e.define("[harness.absent]\ncommand = ['no-such-program']")
	done := e.run(runfolder.Done)
	e.req.Options.Caps.Calls = 1
	paused := e.run(runfolder.Paused)
	cancelled := e.resume(e.run(runfolder.Paused), runfolder.Decision{Cancel: true}, runfolder.Cancelled)
	e.TakeCalls()
	reseat := func(flag string, specs ...string) runfolder.Decision {
		return runfolder.Decision{Seats: map[string][]string{flag: specs}, Caps: runfolder.Caps{Calls: 9}}
	}
	for _, c := range []struct {
		record   *runfolder.Record
		decision runfolder.Decision
		want     string
	}{
		{paused, runfolder.Decision{Continue: true}, "fewer answers"},
		{paused, runfolder.Decision{Pick: "voter-1"}, "cannot be picked"},
		{paused, runfolder.Decision{MoreRounds: 1}, "is not finished"},
		{paused, reseat("chair", "alpha", "beta"), "has 1 seat for --chair, not 2"},
		{paused, reseat("watchers", "alpha"), "has 0 seats for --watchers"},
		{paused, reseat("chair", "alpha:--flag"), "is not a seat"},
		{paused, reseat("voters", "alpha", "absent"), "absent is not installed"},
		{done, reseat("chair", "alpha"), "is done"},
		{cancelled, runfolder.Decision{Retry: true}, "was cancelled"},
	} {
		after, err := e.Resume(poll, c.record.Dir, c.decision)
		wantText(t, err, c.want)
		wantEqual(t, c.want+": events", after.Seq, c.record.Seq)
	}
	e.wantCalls()
}

func TestMoreRoundsKeepTheEarlierVerdictAndClearItsMark(t *testing.T) {
	e := newEnv(t)
	record := e.run(runfolder.Done)
	e.TakeCalls()
	first := repo.Text(t, record.Dir, runfolder.VerdictFile)
	runner := e.Open(poll, record.Dir)
	must(t, runner.SetMark(runfolder.Accepted))
	must(t, runner.Close())
	wantEqual(t, "mark", runner.Record().Mark, runfolder.Accepted)

	fixedLength := poll
	fixedLength.Extend = nil
	_, err := e.Resume(fixedLength, record.Dir, runfolder.Decision{MoreRounds: 1})
	wantText(t, err, "cannot be given more rounds")

	record = e.resume(record, runfolder.Decision{MoreRounds: 1}, runfolder.Done)
	e.wantCalls("close/2/chair", "vote/2/voter-1", "vote/2/voter-2", "vote/2/voter-3")
	wantEqual(t, "the earlier verdict", repo.Text(t, record.Dir, "verdict-1.md"), first)
	wantEqual(t, "mark", record.Mark, "")
}

func TestOnlyAVerdictCanBeMarked(t *testing.T) {
	e := newEnv(t)
	runner := e.Open(poll, e.loseQuorum().Dir)
	defer runner.Close()
	wantText(t, runner.SetMark(runfolder.Accepted), "no verdict to mark yet")
	must(t, runner.Decide(t.Context(), runfolder.Decision{Cancel: true}))
	wantText(t, runner.SetMark(runfolder.Accepted), "was cancelled")
}

func TestTheUsersPickReachesTheProtocol(t *testing.T) {
	e := newEnv(t)
	var picked string
	e.useFlow(func(_ context.Context, run *conductor.Run) error {
		if picked = run.Picked("winner"); picked == "" {
			return &runfolder.Pause{Reason: "a tie", Picks: []string{"voter-1", "voter-2"}, PickKey: "winner"}
		}
		return nil
	})
	record := e.run(runfolder.Paused)
	e.resume(record, *record.ResumeOptions()[1].Decision, runfolder.Done)
	wantEqual(t, "pick", picked, "voter-2")
}

func TestResumeIsRefusedIfTheConsentNoLongerFits(t *testing.T) {
	for want, change := range map[string]func(*testEnv){
		"now says local_only": func(e *testEnv) { e.Project.Write(repo.Files{"conduct.toml": "local_only = true"}) },
		"and is now of acquirer": func(e *testEnv) {
			e.define("[harness.beta]\nvendor = 'acquirer'\n[harness.gamma]\nvendor = 'acquirer'")
		},
	} {
		e := newEnv(t)
		e.define("")
		record := e.loseQuorum()
		change(e)
		_, err := e.Resume(poll, record.Dir, runfolder.Decision{Retry: true})
		wantText(t, err, want)
		wantEqual(t, "a refusal", fault.Is(err, fault.Refusal), true)
		e.wantCalls()
	}
}
