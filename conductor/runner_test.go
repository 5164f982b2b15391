package conductor_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

// The run has a retry, a reask and a failed call, so the cuts also fall between the attempts of one call.
func TestAJournalCutAnywhereResumesWithNoAttemptRepeated(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Reask = true
	e.Agent = func(c inprocess.Call) harness.Result {
		record, err := runfolder.Load(filepath.Dir(filepath.Dir(filepath.Dir(c.Stdout))))
		if err != nil {
			t.Error(err)
		}
		switch first := len(record.Call(c.Name()).Attempts) == 0; {
		case first && c.Name() == "vote/0/voter-1":
			return inprocess.Fail(harness.Transport)
		case first && c.Name() == "close/1/chair":
			return harness.Result{Status: harness.InvalidOutput}
		case c.Name() == "vote/1/voter-2":
			return inprocess.Fail(harness.Other)
		}
		return c.Answer("{text: the answer}")
	}
	whole := e.run(runfolder.Done)
	all := lists.Map(e.TakeCalls(), inprocess.Call.Name)
	wantEqual(t, "attempts", len(all), 9)

	inprocess.CutJournalEverywhere(t, whole.Dir, func(cut *runfolder.Record) {
		resumed := e.resume(cut, runfolder.Decision{}, runfolder.Done)
		attempts := lists.Map(e.TakeCalls(), inprocess.Call.Name)
		for _, call := range cut.Calls {
			attempts = append(attempts, slices.Repeat([]string{call.Key}, len(call.Attempts))...)
		}
		wantEqual(t, "the attempts kept and made", slices.Sorted(slices.Values(attempts)), all)
		wantEqual(t, "verdict", string(resumed.End.Verdict), string(whole.End.Verdict))
	})
}

func TestAnInterruptKeepsTheAnswersThatArrive(t *testing.T) {
	e := newEnv(t)
	ctx, interrupt := context.WithCancel(t.Context())
	var started sync.WaitGroup
	started.Add(3)
	e.Agent = func(c inprocess.Call) harness.Result {
		started.Done()
		started.Wait()
		interrupt()
		if c.Seat == "voter-1" {
			return c.Answer("{}")
		}
		return harness.Result{}
	}
	runner := e.Start(e.req, e.prepare)
	must(t, errors.Join(runner.Execute(ctx, nil), runner.Close()))
	record := e.wantStatus(runner.Record(), runfolder.Paused)
	wantEqual(t, "reason", record.End.Reason, "interrupted")
	e.TakeCalls()

	e.Agent = answerAll
	e.resume(record, runfolder.Decision{}, runfolder.Done)
	calls := e.wantCalls("close/1/chair", "vote/0/voter-2", "vote/0/voter-3", "vote/1/voter-1", "vote/1/voter-2", "vote/1/voter-3")
	wantEqual(t, "the number of a repeated attempt", calls[1].Attempt, 2)
}

func TestAnErrorIsReturnedOnlyIfNothingWasSpent(t *testing.T) {
	for _, c := range []struct {
		askFirst bool
		err      error
		reason   string
		returned bool
	}{
		{false, fault.Refused("not allowed").Hint("ask first"), "not allowed; ask first", true},
		{true, fault.Refused("not allowed"), "not allowed", false},
		{false, errors.New("a bug"), "a bug", false},
		{true, syscall.ENOSPC, "the disk is full (no space left on device); make room before you resume", false},
	} {
		e := newEnv(t)
		e.useFlow(func(ctx context.Context, run *conductor.Run) error {
			if c.askFirst {
				_, _ = conductor.Ask(ctx, run, votes(run, 0)[0])
			}
			return c.err
		})
		runner := e.Start(e.req, e.prepare)
		wantEqual(t, c.reason+": returned", runner.Execute(t.Context(), nil) != nil, c.returned)
		must(t, runner.Close())
		wantEqual(t, "reason", e.wantStatus(runner.Record(), runfolder.Paused).End.Reason, c.reason)
	}
}

func TestAnotherProcessCanCancelARun(t *testing.T) {
	e := newEnv(t)
	e.askChair(conductor.Question[opinion]{})
	runner := e.Start(e.req, e.prepare)
	dir := runner.Record().Dir
	stopped := make(chan error)
	e.Agent = func(c inprocess.Call) harness.Result {
		go func() { stopped <- runfolder.Stop(t.Context(), dir) }()
		<-c.Context.Done()
		return harness.Result{}
	}
	must(t, errors.Join(runner.Execute(t.Context(), nil), runner.Close(), <-stopped))
	e.wantStatus(runner.Record(), runfolder.Cancelled)
}

func TestOptionsOfOneProcessAreNotStored(t *testing.T) {
	e := newEnv(t)
	e.req.Options.SetProcess(runfolder.ProcessOptions{Timeout: time.Minute, MaxAnswer: 99})
	e.req.Options.Caps.Calls = 3
	record := e.run(runfolder.Paused)
	wantEqual(t, "the first timeout", e.TakeCalls()[0].Timeout, time.Minute)

	runner := e.Open(poll, record.Dir)
	runner.Options.Timeout = time.Hour
	must(t, runner.Decide(t.Context(), runfolder.Decision{Caps: runfolder.Caps{Calls: 6}}))
	must(t, errors.Join(runner.Execute(t.Context(), nil), runner.Close()))
	call := e.TakeCalls()[0]
	wantEqual(t, "the given timeout", call.Timeout, time.Hour)
	wantEqual(t, "the limit that was not given", call.MaxAnswer, 99)

	e.resume(record, runfolder.Decision{Caps: runfolder.Caps{Calls: 7}}, runfolder.Done)
	wantEqual(t, "the next timeout", e.TakeCalls()[0].Timeout, time.Minute)
}

func TestOpenRefuses(t *testing.T) {
	e := newEnv(t)
	dir := e.run(runfolder.Done).Dir
	_, err := conductor.Open(dir)
	wantText(t, err, `is a run of "poll", which this conduct does not know`)
	_, err = conductor.Open(e.Project.Dir, poll)
	wantText(t, err, "is not a run folder")
	t.Setenv("CONDUCT_SEAT", "voter-1")
	_, err = conductor.Open(dir, poll)
	wantText(t, err, "from inside a seat")
}

func TestTheCopyOfAPausedRun(t *testing.T) {
	for name, c := range map[string]struct {
		clean    bool
		withhold string
		want     string
	}{
		"is kept":                           {want: "old"},
		"is made again if it is gone":       {clean: true, want: "new"},
		"loses a file that is now withheld": {withhold: "withhold = ['notes.txt']", want: ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.Project.Write(repo.Files{"notes.txt": "old"})
			e.req.Options.Caps.Calls = 6
			record := e.run(runfolder.Paused)
			e.Project.Write(repo.Files{"notes.txt": "new", "conduct.toml": c.withhold})
			cleaned, err := workspace.Clean(c.clean)
			must(t, err)
			wantEqual(t, "kept by clean", slices.Contains(cleaned.Paused, record.ID), !c.clean)

			var read []byte
			e.Agent = func(call inprocess.Call) harness.Result {
				read, _ = os.ReadFile(filepath.Join(call.Policy.Dir, "notes.txt"))
				return call.Answer("{}")
			}
			record = e.resume(record, runfolder.Decision{Caps: runfolder.Caps{Calls: 7}}, runfolder.Done)
			wantEqual(t, "notes.txt", string(read), c.want)
			wantEqual(t, "noted", strings.Contains(strings.Join(record.Caveats(), ""), "The project changed"), c.want != "old")
			wantEqual(t, "a copy is left", repo.Exists(e.Home.In(".cache/conduct/work/"+record.ID).Dir), false)
		})
	}
}

func TestACommandRunsOnceInTheLifeOfARun(t *testing.T) {
	e := newEnv(t)
	t.Setenv("TOKEN", "a-long-secret")
	log := e.Home.In("log").Dir
	e.req.Options.Checks.Env = []string{"TOKEN"}
	var runs runfolder.Runs
	e.useFlow(func(ctx context.Context, run *conductor.Run) (err error) {
		edits, err := run.Edits(ctx, []byte(addFilePatch))
		must(t, err)
		wantEqual(t, "edits", len(edits), 1)
		line := "echo ran >>" + log + "; cat new.txt; echo $TOKEN; exit 1"
		runs, err = run.Check(ctx, "test", conductor.Command{Line: line, Patches: [][]byte{[]byte(addFilePatch)}, Repeat: 2, ByModel: true})
		must(t, err)
		return &runfolder.Pause{Reason: "stop"}
	})
	record := e.resume(e.run(runfolder.Paused), runfolder.Decision{}, runfolder.Paused)
	wantEqual(t, "runs", repo.Text(t, log), "ran\nran\n")
	wantEqual(t, "status", runs.Worst().Status, checks.Failed)
	wantText(t, runs.Transcript(), "failed 2 of 2 runs")
	wantText(t, runs.Worst().Output, "patched\n$TOKEN")
	wantEqual(t, "the secret is journalled", strings.Contains(repo.Text(t, record.Dir, runfolder.JournalFile), "a-long-secret"), false)
}
