package conductor_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

// askChair makes the run one question to the chair, and returns where its reply will be.
func (e *testEnv) askChair(q conductor.Question[opinion]) *conductor.Reply[opinion] {
	var reply conductor.Reply[opinion]
	q.Step, q.Seat = "close", "chair"
	e.useFlow(func(ctx context.Context, run *conductor.Run) (err error) {
		reply, err = conductor.Ask(ctx, run, q)
		return err
	})
	return &reply
}

func TestWhichFailuresGetAnotherAttempt(t *testing.T) {
	invalid := harness.Result{Status: harness.InvalidOutput, Message: "no JSON"}
	transport := inprocess.Fail(harness.Transport)
	for name, c := range map[string]struct {
		reask bool
		// results are those of the first attempts. Any later attempt would succeed.
		results []harness.Result
		causes  []runfolder.Cause
		status  runfolder.Status
	}{
		"transport":             {false, []harness.Result{transport}, []runfolder.Cause{"", "retry"}, runfolder.Done},
		"start":                 {false, []harness.Result{inprocess.Fail(harness.Start)}, []runfolder.Cause{"", "retry"}, runfolder.Done},
		"transport twice":       {true, []harness.Result{transport, transport}, []runfolder.Cause{"", "retry"}, runfolder.Paused},
		"invalid without reask": {false, []harness.Result{invalid}, []runfolder.Cause{""}, runfolder.Paused},
		"invalid twice":         {true, []harness.Result{invalid, invalid}, []runfolder.Cause{"", "reask"}, runfolder.Paused},
		"one of each":           {true, []harness.Result{invalid, transport}, []runfolder.Cause{"", "reask", "retry"}, runfolder.Done},
		"timeout":               {true, []harness.Result{{Status: harness.Timeout}}, []runfolder.Cause{""}, runfolder.Paused},
		"auth":                  {true, []harness.Result{inprocess.Fail(harness.Auth)}, []runfolder.Cause{""}, runfolder.Paused},
		"quota":                 {true, []harness.Result{inprocess.Fail(harness.Quota)}, []runfolder.Cause{""}, runfolder.Paused},
		"too large":             {true, []harness.Result{inprocess.Fail(harness.TooLarge)}, []runfolder.Cause{""}, runfolder.Paused},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.req.Options.Reask = c.reask
			e.askChair(conductor.Question[opinion]{})
			e.Agent = func(call inprocess.Call) harness.Result {
				if call.Attempt <= len(c.results) {
					return c.results[call.Attempt-1]
				}
				return call.Answer("{}")
			}
			attempts := e.run(c.status).Attempts()
			wantEqual(t, "causes", lists.Map(attempts, func(a runfolder.Attempt) runfolder.Cause { return a.Why }), c.causes)
			e.wantCallCount(len(c.causes))
		})
	}
}

func TestACheckSeesMarkedCitationsAndItsErrorReachesTheReask(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Reask = true
	reply := e.askChair(conductor.Question[opinion]{Check: func(o *opinion) error {
		if o.Evidence[0].Check == evidence.Unfound {
			return errors.New("cite a real line")
		}
		o.Text = "checked"
		return nil
	}})
	e.Agent = func(c inprocess.Call) harness.Result {
		quote := map[int]string{1: "func other()", 2: "func main()"}[c.Attempt]
		return c.Answer(fmt.Sprintf("{evidence: [{file: main.go, line: 1, quote: %q}]}", quote))
	}
	record := e.run(runfolder.Done)
	wantText(t, e.wantCalls("close/0/chair", "close/0/chair")[1].Prompt, "cite a real line")
	wantEqual(t, "text", reply.Answer.Text, "checked")
	wantText(t, reply.Answer.Evidence[0], "[moved] main.go:3")
	wantText(t, repo.Text(t, record.Dir, "round-0/chair-close.md"), "## Text\n\nchecked")
}

func TestTwoThirds(t *testing.T) {
	for peers, need := range map[int]int{1: 1, 2: 2, 3: 2, 4: 3, 6: 4, 12: 8} {
		wantEqual(t, fmt.Sprint("the quorum of ", peers), conductor.TwoThirds(peers).Need, need)
	}
}

func TestAStepContinuesWithItsQuorum(t *testing.T) {
	e := newEnv(t)
	e.failWhen(inprocess.Fail(harness.Other), func(c inprocess.Call) bool { return c.Name() == "vote/0/voter-3" })
	record := e.run(runfolder.Done)
	e.wantCallCount(7)
	wantText(t, record.Caveats(), "voter-3 gave no answer to vote in round 0: error (other)")
	wantText(t, repo.Text(t, record.Dir, "round-0/voter-3-vote.md"), "status: error")
}

func TestParallelStepsPauseTogetherAndAnErrorComesFirst(t *testing.T) {
	pause := func(reason string) func() error {
		return func() error { return &runfolder.Pause{Reason: reason, Failed: []string{reason}} }
	}
	merged, _ := errors.AsType[*runfolder.Pause](conductor.Parallel(pause("a"), func() error { return nil }, pause("b"), pause("c")))
	wantEqual(t, "pause", *merged, runfolder.Pause{Reason: "a; b; c", Failed: []string{"a", "b", "c"}})
	if err := conductor.Parallel(pause("a"), func() error { return os.ErrClosed }); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestASeatIsNotAskedUntilItsQuotaResets(t *testing.T) {
	for name, c := range map[string]struct {
		resetsAt time.Time
		calls    int
	}{"later": {time.Now().Add(time.Hour), 6}, "already": {time.Now().Add(-time.Hour), 7}, "not said": {time.Time{}, 7}} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.req.Options.Caps.Calls = c.calls
			quota := inprocess.Fail(harness.Quota)
			quota.ResetsAt = c.resetsAt
			e.failWhen(quota, func(call inprocess.Call) bool { return call.Name() == "vote/0/voter-3" })
			record := e.run(runfolder.Done)
			e.wantCallCount(c.calls)
			wantEqual(t, "skipped", record.Call("vote/1/voter-3").Attempts[0].Skipped, c.calls == 6)
		})
	}
}

func TestAWritingCallKeepsItsEditsForTheReask(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Reask = true
	reply := e.askChair(conductor.Question[opinion]{Writes: true})
	e.Agent = func(c inprocess.Call) harness.Result {
		if err := os.WriteFile(filepath.Join(c.Policy.Dir, fmt.Sprint("attempt-", c.Attempt)), []byte("x\n"), 0o666); err != nil {
			t.Error(err)
		}
		if c.Attempt == 1 {
			return harness.Result{Status: harness.InvalidOutput}
		}
		return c.Answer("{}")
	}
	e.run(runfolder.Done)
	wantText(t, string(reply.Patch), "+++ b/attempt-1")
	wantText(t, string(reply.Patch), "+++ b/attempt-2")
	wantEqual(t, "the project was written", repo.Exists(e.Project.In("attempt-1").Dir), false)
}

const addFilePatch = "diff --git a/new.txt b/new.txt\nnew file mode 100644\n--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+patched\n"

func TestACallCanReadAPatchedCopy(t *testing.T) {
	e := newEnv(t)
	reply := e.askChair(conductor.Question[opinion]{Patches: [][]byte{[]byte(addFilePatch)}})
	e.Agent = func(c inprocess.Call) harness.Result {
		return c.Answer("{evidence: [{file: new.txt, line: 1, quote: patched}]}")
	}
	e.run(runfolder.Done)
	wantEqual(t, "mark", reply.Answer.Evidence[0].Check, evidence.Verified)
	wantEqual(t, "writable", e.TakeCalls()[0].Policy.DirWritable, false)
}

func TestACallThatChangesTheSharedCopyFailsAndTheNextGetsANewOne(t *testing.T) {
	e := newEnv(t)
	var second string
	e.Agent = func(c inprocess.Call) harness.Result {
		path := filepath.Join(c.Policy.Dir, "main.go")
		if c.Round == 1 {
			second = repo.Text(t, path)
		} else if err := errors.Join(os.Chmod(path, 0o600), os.WriteFile(path, []byte("changed"), 0o600)); err != nil {
			t.Error(err)
		}
		return c.Answer("{}")
	}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, _ = conductor.Ask(ctx, run, votes(run, 0)[0])
		_, err := conductor.Ask(ctx, run, votes(run, 1)[0])
		return err
	})
	wantText(t, e.run(runfolder.Done).Caveats(), "the copy was changed during the call: main.go")
	wantText(t, second, "package main")
}

func TestWhatACallIsGiven(t *testing.T) {
	e := newEnv(t)
	e.Project.Write(repo.Files{"AGENTS.md": "Use tabs.\n", ".env": "KEY=1\n", "other.go": "package other\n"})
	e.define("[harness.beta]\nno_tools = true\n[harness.alpha]\nwritable = ['~/.alpha']\n")
	e.named["chair"] = []string{"beta:big"}
	e.req.Options.Lang = "Portuguese"
	e.req.Brief.Attachments = []brief.Attachment{
		{Name: "log.txt", Kind: brief.KindEvidence, Data: []byte("a short log")},
		{Name: "shot.png", Kind: brief.KindEvidence, Data: []byte("\x89PNG"), Binary: true},
	}
	e.askChair(conductor.Question[opinion]{Task: "Look at main.go."})
	var files repo.Files
	e.Agent = func(c inprocess.Call) harness.Result {
		files = repo.Read(t, c.Policy.Dir)
		return c.Answer("{}")
	}
	record := e.run(runfolder.Done)

	call := e.TakeCalls()[0]
	rest := call.Prompt
	for _, part := range []string{"Use tabs.", "Why?", "a short log", "brief/shot.png", "Look at", "3  func main", "other.go", "Portuguese"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, call.Prompt)
		}
	}
	wantEqual(t, "the stored prompt", repo.Text(t, record.Dir, "round-0/raw/chair-close.1.prompt.md"), call.Prompt)
	wantEqual(t, "model", call.Model, "big")
	wantEqual(t, "files", slices.Sorted(maps.Keys(files)), []string{".conduct-brief/shot.png", "main.go", "other.go"})
	for _, hidden := range []string{record.Dir, e.Home.In(".cache/conduct/work").Dir, e.Home.In(".alpha").Dir} {
		if !slices.Contains(call.Policy.Hide, hidden) {
			t.Errorf("%s is not hidden", hidden)
		}
	}
}

func TestActivityIsJournalled(t *testing.T) {
	e := newEnv(t)
	e.askChair(conductor.Question[opinion]{})
	seen := make(chan string, 1)
	var activity string
	e.Agent = func(c inprocess.Call) harness.Result {
		c.Activity("reading \x1b[31mmain.go")
		activity = <-seen
		return c.Answer("{}")
	}
	runner := e.Start(e.req, e.prepare)
	defer runner.Close()
	must(t, runner.Execute(t.Context(), func(event journal.Event) {
		if event.Kind == runfolder.EventActivity {
			seen <- string(event.Data)
		}
	}))
	wantEqual(t, "activity", activity, `"reading main.go"`)
}

func TestAnonymizeRemovesTheProtocolsSeatsAndUnusedNames(t *testing.T) {
	e := newEnv(t)
	e.Project.Write(repo.Files{"client.go": "// talks to gamma\n"})
	e.req.Brief.Text = "Is beta too slow?"
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		got, err := run.Anonymize(ctx, []string{"As Gamma, I agree with voter-2 and alpha.", "The chair saw beta, gamma and solver-2."})
		wantEqual(t, "texts", got, []string{"I agree with [name removed] and [name removed].", "The chair saw beta, gamma and solver-2."})
		return err
	})
	e.run(runfolder.Done)
}
