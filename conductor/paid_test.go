package conductor_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"conduct/conductor"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

// executeUntil executes a run with an agent that can interrupt it, and closes the runner.
func (e *testEnv) executeUntil(runner *conductor.Runner, agent func(c inprocess.Call, interrupt func()) harness.Result) *runfolder.Record {
	ctx, interrupt := context.WithCancel(e.t.Context())
	defer interrupt()
	e.Agent = func(c inprocess.Call) harness.Result { return agent(c, interrupt) }
	must(e.t, errors.Join(runner.Execute(ctx, nil), runner.Close()))
	return runner.Record()
}

func TestTheReportCountsCallsThatWereCutOff(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Caps.Calls = 1
	e.askChair(conductor.Question[opinion]{})
	agent := func(c inprocess.Call, interrupt func()) harness.Result {
		if c.Attempt == 3 {
			return c.Answer("{}")
		}
		interrupt()
		return harness.Result{}
	}
	record := e.executeUntil(e.Start(e.req, e.prepare), agent)
	for range 2 {
		record = e.executeUntil(e.Open(e.req.Protocol, record.Dir), agent)
	}
	result := e.wantStatus(record, runfolder.Done).Result()
	wantEqual(t, "cut off", []int{result.CutOff, result.Calls[0].CutOff}, []int{2, 2})
	wantText(t, result.Notes, "2 of the 3 calls started got cut off")
	wantText(t, repo.Text(t, record.Path(runfolder.VerdictFile)), "3 calls (2 cut off)")
}

func TestEditsSurviveAnyChainOfAttempts(t *testing.T) {
	e := newEnv(t)
	e.req.Options.Reask = true
	reply := e.askChair(conductor.Question[opinion]{Writes: true})
	agent := func(c inprocess.Call, interrupt func()) harness.Result {
		if err := os.WriteFile(filepath.Join(c.Policy.Dir, fmt.Sprint("attempt-", c.Attempt)), []byte("x\n"), 0o666); err != nil {
			t.Error(err)
		}
		switch c.Attempt {
		case 1:
			return harness.Result{Status: harness.InvalidOutput}
		case 2:
			return inprocess.Fail(harness.Transport)
		case 3:
			interrupt()
			return harness.Result{}
		case 4:
			return harness.Result{Status: harness.Timeout}
		}
		wantText(t, c.Prompt, "already in the files")
		return c.Answer("{}")
	}
	record := e.executeUntil(e.Start(e.req, e.prepare), agent)
	e.resume(record, runfolder.Decision{}, runfolder.Paused)
	e.resume(record, runfolder.Decision{Retry: true}, runfolder.Done)
	for i := range 5 {
		wantText(t, string(reply.Patch), fmt.Sprint("+++ b/attempt-", i+1))
	}
}

func TestASeatsNameThatTheProjectUsesIsKept(t *testing.T) {
	e := newEnv(t)
	e.Project.Write(repo.Files{"voter-2.py": "import voter-31\n"})
	e.req.Brief.Text = "Why is host voter-1 down?"
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		got, err := run.Anonymize(ctx, []string{"Voter-1 runs voter-2.py, says voter-3."})
		wantEqual(t, "texts", got, []string{"Voter-1 runs voter-2.py, says [name removed]."})
		return err
	})
	e.run(runfolder.Done)
}

func filesIn(t *testing.T, dir string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func TestARunFolderIsMadeAgainWhateverVanishesAndWhenever(t *testing.T) {
	lab.Slow(t)
	remove := func(name string) func(string) error {
		return func(dir string) error { return os.RemoveAll(filepath.Join(dir, name)) }
	}
	for name, disturb := range map[string]func(dir string) error{
		"git clean":   remove("../.."),
		"the journal": remove(runfolder.JournalFile),
		"a round":     remove("round-0"),
		".gitignore":  remove(".gitignore"),
		"emptied":     func(dir string) error { return os.Truncate(filepath.Join(dir, runfolder.JournalFile), 0) },
		"git stash and pop": func(dir string) error {
			return errors.Join(os.CopyFS(dir+"~", os.DirFS(dir)), os.RemoveAll(dir), os.Rename(dir+"~", dir))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			e.askChair(conductor.Question[opinion]{})
			whole := e.run(runfolder.Done)
			want := filesIn(t, whole.Dir)
			for moment := 1; moment <= whole.Seq; moment++ {
				runner := e.Start(e.req, e.prepare)
				dir := runner.Record().Dir
				e.Agent = func(c inprocess.Call) harness.Result {
					wantEqual(t, "locked", runfolder.IsRunning(dir), true)
					return c.Answer("{}")
				}
				must(t, runner.Execute(t.Context(), func(event journal.Event) {
					if event.Seq == moment {
						wantEqual(t, "the error", disturb(dir), nil)
					}
				}))
				must(t, runner.Close())
				stored, err := runfolder.Load(dir)
				must(t, err)
				e.wantStatus(stored, runfolder.Done)
				wantEqual(t, fmt.Sprint("files after event ", moment), filesIn(t, dir), want)
			}
		})
	}
}

func TestARunWhoseFolderCannotBeMadeAgainPauses(t *testing.T) {
	e := newEnv(t)
	e.askChair(conductor.Question[opinion]{})
	runner := e.Start(e.req, e.prepare)
	dir := runner.Record().Dir
	must(t, runner.Execute(t.Context(), func(event journal.Event) {
		if event.Kind == runfolder.EventEnd {
			wantEqual(t, "the error", errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o666)), nil)
		}
	}))
	must(t, runner.Close())
	wantText(t, e.wantStatus(runner.Record(), runfolder.Paused).End.Reason, "cannot be made again")
}

func TestEditsThatDoNotFitANewCopyDoNotBlockTheRun(t *testing.T) {
	e := newEnv(t)
	e.askChair(conductor.Question[opinion]{Writes: true})
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Attempt > 1 {
			return c.Answer("{}")
		}
		wantEqual(t, "the error", os.WriteFile(filepath.Join(c.Policy.Dir, "main.go"), []byte("edited\n"), 0o666), nil)
		return harness.Result{Status: harness.Timeout}
	}
	record := e.run(runfolder.Paused)
	must(t, tree.Remove(e.Home.In(".cache").Dir))
	e.Project.Write(repo.Files{"main.go": "package other\n"})
	wantText(t, e.resume(record, runfolder.Decision{Retry: true}, runfolder.Done).AllNotes, "without its earlier edits")
}

func TestAnAnswerWhoseEditsCannotBeReadIsAFailure(t *testing.T) {
	e := newEnv(t)
	e.Agent = func(c inprocess.Call) harness.Result {
		must(t, os.Truncate(c.Policy.Dir+"/main.go", snapshot.DefaultMaxFileBytes+1))
		return c.Answer("{}")
	}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, err := conductor.Ask(ctx, run, conductor.Question[opinion]{Step: "edit", Seat: "voter-1", Writes: true})
		return err
	})
	wantText(t, e.run(runfolder.Paused).Attempts()[0].Result.Message, "its edits could not be read")
}
