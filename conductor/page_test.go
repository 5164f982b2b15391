package conductor_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
)

func TestThePageHasEveryAnswerAlsoFromBeforeAPause(t *testing.T) {
	e := newEnv(t)
	answer := func(c inprocess.Call) harness.Result { return c.Answer("text: What I said in " + c.Name()) }
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Step == "close" {
			return inprocess.Fail(harness.Auth)
		}
		return answer(c)
	}
	paused := e.run(runfolder.Paused)
	e.Agent = answer
	record := e.resume(paused, runfolder.Decision{Retry: true}, runfolder.Done)

	rest := repo.Text(t, record.Path(runfolder.ReportFile))
	for _, want := range []string{
		"Round 0: vote", `<details class="folded"><summary>voter-1 (alpha)`, "in vote/0/voter-1", "in vote/0/voter-2", "in vote/0/voter-3",
		"Round 1: vote", "in vote/1/voter-1", "in vote/1/voter-3", "Round 1: close", "in close/1/chair",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("the page has no %q at its place", want)
		}
	}
	if verdict := repo.Text(t, record.Path(runfolder.VerdictFile)); strings.Contains(verdict, "Round 0") {
		t.Errorf("the answers are in the verdict too:\n%s", verdict)
	}
}

func TestThePageHasNoPathOfTheMachine(t *testing.T) {
	e := newEnv(t)
	e.Agent = func(c inprocess.Call) harness.Result {
		return c.Answer("text: I " + c.Step + " in " + c.Policy.Dir + "/main.go")
	}
	e.req.Brief.Text = "Why?\n\nIt fails in " + e.Project.Dir + "/main.go"
	e.req.Out = t.TempDir() + "/out"
	e.req.Protocol.Flow = func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		outcome, err := pollFlow(ctx, run, 1)
		must(t, err)
		_, err = conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "edit", Seat: "chair", Task: "Edit.", Writes: true})
		must(t, err)
		runs, err := run.Check(ctx, "where", conductor.Command{Line: `echo "in $PWD/a, with $TMPDIR/b"; cat ` + e.Home.Dir + "/c"})
		outcome.Report.Section("Output", report.Code{Text: runs.Transcript()})
		outcome.Next = []string{"cat " + run.Path("d")}
		return outcome, err
	}
	record := e.run(runfolder.Done)

	page := repo.Text(t, record.Path(runfolder.ReportFile))
	for _, want := range []string{
		"close in [project]/main.go", "edit in [project]/main.go", "fails in [project]/main.go", "with [scratch]/", "cat ~/c", "cat [run]/d",
	} {
		wantText(t, page, want)
	}
	for _, path := range []string{e.Project.Dir, e.Home.Dir, record.Dir, "/tmp/"} {
		if strings.Contains(page, path) {
			t.Errorf("the page has %s", path)
		}
	}
	wantText(t, repo.Text(t, record.Path(runfolder.VerdictFile)), record.Dir)
}

func TestThePageNamesTheCommitAlsoWithoutHistory(t *testing.T) {
	e := newEnv(t)
	project := repo.New(t, repo.Files{"a.txt": "a"})
	e.req.Project = project.Dir
	e.req.Tools.History = new(false)
	page := repo.Text(t, e.run(runfolder.Done).Path(runfolder.ReportFile))
	wantText(t, page, fmt.Sprintf("based on commit %.8s<", project.Git("rev-parse", "HEAD")))
}

func TestTheTimeOfARunHasItsChecks(t *testing.T) {
	e := newEnv(t)
	wait := conductor.Command{Line: "sleep 0.2"}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, err := run.Check(ctx, "wait", wait)
		return err
	})
	done := e.Run(e.req, func(plan *conductor.Plan) error {
		must(t, e.prepare(plan))
		_, err := plan.Check(t.Context(), wait)
		return err
	})
	record, err := runfolder.Load(done.Dir)
	must(t, err)
	if record.Waited() < 400*time.Millisecond || record.Busy() != 0 {
		t.Errorf("the user waited %s, and %s for calls", record.Waited(), record.Busy())
	}
}
