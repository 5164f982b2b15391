package conductor_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/fault"
)

const restrictedMarking = "---\nvisibility: restricted\n---\n"

// newPrivateEnv has a bug, an attached log and an instruction file, and a committed note that only the copy has.
func newPrivateEnv(t *testing.T) *testEnv {
	e := newEnv(t)
	e.Project = repo.New(t, repo.Files{"main.go": "package main\n", "hole.md": "A bug.", "app.log": "A log.", "AGENTS.md": "Be brief."})
	e.Project.Commit("Write the PRIVATE note", repo.Files{"docs/note.md": "PRIVATE"})
	e.req.Project = e.Project.Dir
	var err error
	e.req.Brief, err = brief.Read(brief.Source{Project: e.Project.Dir, Bug: "hole.md", Attach: []string{e.Project.In("app.log").Dir}})
	must(t, err)
	return e
}

// changeAt makes a change to the project at one moment of a run. It returns everything that seats could read afterwards,
// and why the run stopped, if it did.
func (e *testEnv) changeAt(moment string, change repo.Files) (seen string, stopped error) {
	var mu sync.Mutex
	changed := false
	apply := func() {
		e.Project.Write(change)
		changed = true
	}
	e.Agent = func(c inprocess.Call) harness.Result {
		mu.Lock()
		defer mu.Unlock()
		if changed {
			seen += c.Prompt + fmt.Sprint(repo.Read(e.t, c.Policy.Dir))
		}
		return c.Answer("{}")
	}
	var record *runfolder.Record
	switch moment {
	case "consent":
		plan, err := e.Plan(e.req, e.prepare)
		must(e.t, err)
		_, err = plan.Environment(e.t.Context()) // This waits for the copy.
		must(e.t, err)
		apply()
		runner, err := plan.Start()
		if err != nil {
			wantEqual(e.t, "a run folder is left", repo.Exists(plan.Dir), false)
			return seen, err
		}
		must(e.t, runner.Release())
		record, stopped = e.Resume(poll, plan.Dir, runfolder.Decision{})
	case "pause":
		e.req.Options.Caps.Calls = 3
		record = e.run(runfolder.Paused)
		apply()
		record, stopped = e.Resume(poll, record.Dir, runfolder.Decision{Caps: runfolder.Caps{Calls: 7}})
	default:
		e.useFlow(func(ctx context.Context, run *conductor.Run) error {
			_, err := conductor.AskAll(ctx, run, conductor.TwoThirds(3), votes(run, 0)...)
			must(e.t, err)
			apply()
			_, err = conductor.AskAll(ctx, run, conductor.TwoThirds(3), votes(run, 1)...)
			return err
		})
		record = e.Run(e.req, e.prepare)
	}
	if stopped == nil && !record.Finished() {
		wantEqual(e.t, "answers kept", len(record.Attempts()), 3)
		stopped = errors.New(record.End.Reason)
	}
	return seen, stopped
}

func TestAStricterRuleIsHonouredAtEveryMoment(t *testing.T) {
	lab.Slow(t)
	for name, c := range map[string]struct {
		change repo.Files
		// stops is a part of the reason, or "" if the run goes on without the note.
		stops string
	}{
		"local_only":           {repo.Files{"conduct.toml": "local_only = true"}, "now says local_only"},
		"its own bug":          {repo.Files{"hole.md": restrictedMarking}, "now marked restricted"},
		"an attachment":        {repo.Files{"conduct.toml": "withhold = ['*.log']"}, "quote app.log"},
		"an instruction file":  {repo.Files{"conduct.toml": "withhold = ['AGENTS.md']"}, "quote AGENTS.md"},
		"a local-only folder":  {repo.Files{"docs/conduct.toml": "local_only = true"}, ""},
		"another marked a bug": {repo.Files{"docs/note.md": restrictedMarking + "PRIVATE"}, ""},
	} {
		for _, moment := range []string{"consent", "pause", "step"} {
			t.Run(name+" at "+moment, func(t *testing.T) {
				seen, stopped := newPrivateEnv(t).changeAt(moment, c.change)
				if c.stops != "" {
					wantText(t, stopped, c.stops)
					wantEqual(t, "sent afterwards", seen, "")
					return
				}
				must(t, stopped)
				wantText(t, seen, "package main")
				wantEqual(t, "the note or its commit was sent", strings.Contains(seen, "PRIVATE"), false)
			})
		}
	}
}

func TestAFileInAFrozenDiffStopsTheRunOnceItIsWithheld(t *testing.T) {
	e := newPrivateEnv(t)
	e.req.Options.Caps.Calls = 3
	record := e.Run(e.req, func(plan *conductor.Plan) error {
		must(t, plan.AwaitListing())
		plan.Attach("recent.diff", plan.Listing.RecentDiff(t.Context(), 1<<20))
		return e.prepare(plan)
	})
	wantText(t, e.TakeCalls()[0].Prompt, "+PRIVATE")
	e.Project.Write(repo.Files{"conduct.toml": "withhold = ['docs']"})
	_, err := e.Resume(poll, record.Dir, runfolder.Decision{Caps: runfolder.Caps{Calls: 7}})
	wantText(t, err, "quote docs/note.md")
	e.wantCalls()
}

func TestAFileOfARunWhoseBugWasRestrictedLaterIsRestricted(t *testing.T) {
	e := newPrivateEnv(t)
	record := e.run(runfolder.Done)
	e.Project.Write(repo.Files{"hole.md": restrictedMarking})
	attached, err := brief.Read(brief.Source{Project: e.Project.Dir, File: record.Path(runfolder.VerdictFile)})
	must(t, err)
	var fromRun brief.Brief
	must(t, fromRun.InheritRun(record.Dir))
	wantEqual(t, "restricted", []bool{attached.Restricted, fromRun.Restricted}, []bool{true, true})
}

func TestAFileOfALocalOnlyRunMakesARunLocalOnly(t *testing.T) {
	e := newEnv(t)
	e.Home.Write(repo.Files{"run/run.json": `{"local_only": true, "brief": {}}`, "run/journal.jsonl": "", "run/verdict.md": "So."})
	var err error
	e.req.Brief, err = brief.Read(brief.Source{Project: e.Project.Dir, Text: "Why?", Attach: []string{e.Home.In("run/verdict.md").Dir}})
	must(t, err)
	_, err = e.Plan(e.req, e.prepare)
	wantText(t, err, "local-only")
	wantEqual(t, "a refusal", fault.Is(err, fault.Refusal), true)
}

func TestThePlanWarnsOfSettingsThatHaveNoEffect(t *testing.T) {
	e := newEnv(t)
	e.define("[harness.alpha]\nhide = ['notes.md']")
	e.req.Options.Include = []string{"*.go", "gen/**"}
	plan, err := e.Plan(e.req, e.prepare)
	must(t, err)
	wantText(t, plan.Warnings(), `alpha does not hide "notes.md"`)
	wantText(t, plan.Warnings(), "--include 'gen/**' matches no file")
	wantEqual(t, "a warning about *.go", strings.Contains(fmt.Sprint(plan.Warnings()), "*.go"), false)
}

func TestARunInAProjectWhosePathIsNotUTF8IsFound(t *testing.T) {
	e := newEnv(t)
	e.req.Project = e.Project.In("caf\xe9").Dir
	if err := os.Mkdir(e.req.Project, 0o755); err != nil {
		t.Skip("this file system takes only UTF-8 names")
	}
	e.req.Out = e.Home.In("out\xff").Dir
	e.run(runfolder.Done)
	dir, err := runfolder.Find(e.req.Project, "last")
	must(t, err)
	record, err := runfolder.Load(dir)
	must(t, err)
	wantEqual(t, "project", record.Project, e.req.Project)
}

func TestAPassedVariableIsInNoPartOfACommandsResult(t *testing.T) {
	e := newEnv(t)
	t.Setenv("TOKEN", "Qx7Lm2Vb9Zt4\\Rk8Wd3\nHy6Np1Gs5Jc0")
	e.req.Options.Checks.Env = []string{"TOKEN"}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		line := `printf 'TAP version 13\nnot ok 1 - login %.12s\n  ---\n  error: got %.12s\n  ...\n1..1\n' "$TOKEN" "$TOKEN"
			printf '%s\n' "$TOKEN" | sed 's/^/E  /'`
		_, err := run.Check(ctx, "check", conductor.Command{Line: line})
		return err
	})
	journal := repo.Text(t, e.run(runfolder.Done).Path(runfolder.JournalFile))
	wantText(t, journal, `"name":"login $TOKEN"`)
	wantText(t, journal, `got $TOKEN"`) // This is the end of the test's message.
	for _, part := range []string{"Qx7L", "Rk8W", "Hy6N"} {
		wantEqual(t, part+" is in the journal", strings.Contains(journal, part), false)
	}
}

func TestNoPieceOfAPassedVariableIsLeftWhereLongOutputIsCut(t *testing.T) {
	e := newEnv(t)
	t.Setenv("TOKEN", "Qx7Lm2Vb9Zt4 Rk8Wd3Hy6Np1Gs5Jc0")
	e.req.Options.Checks.Env = []string{"TOKEN"}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		// The first 8 KiB end with seven bytes of the value, and the last 24 KiB start with seven.
		line := `printf '%8185s%s%9000s%s%24569s' . "$TOKEN" . "$TOKEN" .`
		_, err := run.Check(ctx, "check", conductor.Command{Line: line})
		return err
	})
	journal := repo.Text(t, e.run(runfolder.Done).Path(runfolder.JournalFile))
	wantText(t, journal, `$TOKEN…\n[9048 bytes left out]\n…$TOKEN`)
}

func TestAWithholdPatternCoversWhatItsWriterMeant(t *testing.T) {
	for pattern, file := range map[string]string{
		"app/[id]/": "app/[id]/page.tsx", `data\private`: "data/private/a", "keys/, *.sql": "dump.sql", " keys ": "keys/a",
		"Customers/": "customers/a", "donn\u00e9es/": "donne\u0301es/a", "PROJECT/keys": "keys/a",
	} {
		e := newEnv(t)
		e.Project.Write(repo.Files{file: "", "conduct.toml": "withhold = ['" + strings.Replace(pattern, "PROJECT", e.Project.Dir, 1) + "']"})
		e.req.DryRun = true
		plan, err := e.Plan(e.req, e.prepare)
		must(t, err)
		wantEqual(t, "what "+pattern+" withholds", plan.Copy.Withheld, []string{file})
	}
}

func TestAWithholdPatternAboveTheProjectCoversTheSameFiles(t *testing.T) {
	e := newEnv(t)
	top := repo.Plain(t, repo.Files{"conduct.toml": "withhold = ['{sub/a,other/c}', 'Sub/b']", "sub/a": "", "sub/b": "", "sub/c": ""})
	e.req.Project = top.In("sub").Dir
	plan, err := e.Plan(e.req, e.prepare)
	must(t, err)
	wantEqual(t, "withheld", plan.Copy.Withheld, []string{"a", "b"})
}

func TestInstructionFilesAreDecodedAndBounded(t *testing.T) {
	e := newEnv(t)
	large := strings.Repeat("x", 200<<10)
	e.Project.Write(repo.Files{"AGENTS.md": "\xFF\xFEa\x00\r\x00\xE9\x00", "a/deep/AGENTS.md": large, "b/AGENTS.md": large})
	plan, err := e.Plan(e.req, e.prepare)
	must(t, err)
	wantEqual(t, "instructions", len(plan.Copy.Instructions), 2)
	wantEqual(t, "the root's", plan.Copy.Instructions[0].Text, "a\né")
	wantText(t, plan.Warnings(), "left out: a/deep/AGENTS.md.")
}

func TestAFileThatTheProtocolReadsCanMakeARunLocalOnly(t *testing.T) {
	e := newEnv(t)
	e.Home.Write(repo.Files{"other/conduct.toml": "local_only = true", "other/fix.patch": ""})
	var err error
	e.req.Brief, err = brief.Read(brief.Source{Project: e.Project.Dir, Text: "Why?", OtherInputs: []string{e.Home.In("other/fix.patch").Dir}})
	must(t, err)
	_, err = e.Plan(e.req, e.prepare)
	wantText(t, err, "local-only")
}

func TestTheRestOfAWorkspaceKeepsItsRules(t *testing.T) {
	e := newEnv(t)
	top := repo.New(t, repo.Files{
		"package.json": `{"workspaces": ["p/*"]}`, ".gitignore": ".env", "conduct.toml": "withhold = ['*.csv']", "customers/2024/a.csv": "",
		"p/web/a.js": "", "p/web/a.csv": "", "p/api/a.js": "", "p/billing/conduct.toml": "local_only = true", "hole.md": restrictedMarking,
	})
	top.Write(repo.Files{"p/api/.env": ""})
	e.req.Project = top.In("p/web").Dir
	e.run(runfolder.Done)
	hide := e.TakeCalls()[0].Policy.Hide
	for name, want := range map[string]bool{
		"customers": true, "hole.md": true, "p/api/.env": true, "p/billing": true, "p/api": false, "p/api/a.js": false, "p": false, ".": false,
	} {
		wantEqual(t, name+" is hidden", slices.Contains(hide, top.In(name).Dir), want)
	}
}

func TestABugIsStillWatchedAfterItsProjectHasMoved(t *testing.T) {
	const bug = "_reversa_bugs/shop/bugs/BUG-1/bug.md" // No copy has it, so only the brief's sources lead to it.
	e := newEnv(t)
	e.Project.Write(repo.Files{bug: "A bug."})
	var err error
	e.req.Brief, err = brief.Read(brief.Source{Project: e.Project.Dir, Bug: bug})
	must(t, err)
	done := e.run(runfolder.Done)
	e.req.Options.Caps.Calls = 3
	paused := e.run(runfolder.Paused)
	moved := e.Home.In("moved")
	must(t, os.Rename(e.Project.Dir, moved.Dir))
	moved.Write(repo.Files{bug: restrictedMarking})
	_, err = e.Resume(poll, runfolder.DefaultDir(moved.Dir, paused.ID), runfolder.Decision{Caps: runfolder.Caps{Calls: 7}})
	wantText(t, err, "now marked restricted")

	earlier, err := runfolder.Load(runfolder.DefaultDir(moved.Dir, done.ID))
	must(t, err)
	next := conductor.Request{Project: moved.Dir, Brief: &brief.Brief{}}
	must(t, next.Inherit(earlier))
	wantEqual(t, "a run from it is restricted", next.Brief.Restricted, true)
}

func TestTheTextOfARunObeysTheRulesOfWhereItIsUsed(t *testing.T) {
	e := newPrivateEnv(t)
	e.Agent = func(c inprocess.Call) harness.Result {
		return c.Answer("{evidence: [{file: docs/note.md, line: 1, quote: PRIVATE}]}")
	}
	record := e.run(runfolder.Done)
	clone := repo.Plain(t, repo.Files{"conduct.toml": "withhold = ['docs']"})
	next := conductor.Request{Project: clone.Dir, Brief: &brief.Brief{}}
	wantText(t, next.Inherit(record), "quotes docs/note.md")
	next.Options.Include = []string{"docs/note.md"}
	must(t, next.Inherit(record))
	clone.Write(repo.Files{"conduct.toml": "local_only = true"})
	must(t, next.Inherit(record))
	wantEqual(t, "local-only", next.Brief.LocalOnly, true)

	// This is the check before a post.
	runner := e.Open(poll, record.Dir)
	defer runner.Close()
	must(t, runner.CheckPrivacy())
	e.Project.Write(repo.Files{"conduct.toml": "withhold = ['docs']"})
	wantText(t, runner.CheckPrivacy(), "quotes docs/note.md")
}

func TestAFileIsQuotedByACommandThatShowedIt(t *testing.T) {
	e := newPrivateEnv(t)
	e.Agent = func(c inprocess.Call) harness.Result {
		output, _ := c.UseTool("blame", "docs/note.md")
		id := regexp.MustCompile(`command:\w+`).FindString(output)
		return c.Answer("{evidence: [{file: '" + id + "', line: 0, quote: PRIVATE}]}")
	}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		_, err := conductor.Ask(ctx, run, votes(run, 0)[0])
		return err
	})
	record := e.run(runfolder.Done)
	must(t, e.req.Inherit(record))
	e.Project.Write(repo.Files{"conduct.toml": "withhold = ['docs']"})
	wantText(t, e.req.Inherit(record), "quotes docs/note.md")
}

func TestOnlyTheUsersOwnIncludeLetsARunQuoteAWithheldFile(t *testing.T) {
	e := newEnv(t)
	e.Project.Write(repo.Files{".env": "PRIVATE"})
	e.req.Options.Include = []string{".env"}
	e.Agent = func(c inprocess.Call) harness.Result {
		return c.Answer("{evidence: [{file: .env, line: 1, quote: PRIVATE}]}")
	}
	record := e.run(runfolder.Done)
	next := e.Request(poll, "And now?")
	must(t, next.Inherit(record))
	e.Home.Remove(".local/state") // The run is now somebody else's.
	wantText(t, next.Inherit(record), "quotes .env")
}

func TestHistoryObeysARuleThatIsSavedDuringTheCall(t *testing.T) {
	for rule, want := range map[string]string{"withhold = ['docs']": "no such path", "local_only = true": "its history is closed"} {
		e := newPrivateEnv(t)
		var output string
		e.Agent = func(c inprocess.Call) harness.Result {
			e.Project.Write(repo.Files{"conduct.toml": rule})
			output, _ = c.UseTool("blame", "docs/note.md")
			return c.Answer("{}")
		}
		e.useFlow(func(ctx context.Context, run *conductor.Run) error {
			_, err := conductor.Ask(ctx, run, votes(run, 0)[0])
			return err
		})
		e.Run(e.req, e.prepare)
		wantText(t, output, want)
	}
}

func TestAModelsLineGetsAPassedVariableOnlyIfItsProtocolAsks(t *testing.T) {
	e := newEnv(t)
	t.Setenv("DATABASE_URL", "postgres://private")
	e.req.Options.Checks.Env = []string{"DATABASE_URL"}
	e.useFlow(func(ctx context.Context, run *conductor.Run) error {
		for _, asks := range []bool{false, true} {
			command, err := run.RunLine(ctx, fmt.Sprint(asks), conductor.Line{Text: `test -n "$DATABASE_URL"`, CheckEnv: asks})
			if err != nil {
				return err
			}
			wantEqual(t, "the line has the variable", command.Exit == 0, asks)
		}
		return nil
	})
	e.run(runfolder.Done)
}
