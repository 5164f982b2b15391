package fix_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"conduct/conductor/protocols/fix"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/sandbox"
)

func TestOneFixerTakesTwoCalls(t *testing.T) {
	run := newFixture(t).fix(fix.Options{Fixers: alone}, rivals(oneAndTwo, honest, fails, fails)).want(fix.Fixed, "fixer-1", 2)
	run.wantIn("verdict.md", "No rival's test stands behind it")
	if n := strings.Count(run.text("verdict.md"), "Adds them."); n != 1 {
		t.Errorf("the report has the fixer's summary %d times", n)
	}
}

func TestASpecialCaseLosesToAnHonestRivalInFourCalls(t *testing.T) {
	run := newFixture(t).fix(fix.Options{}, rivals(oneAndTwo, onlyOneAndTwo, fourAndFive, honest)).want(fix.Fixed, "fixer-2", 4)
	run.wantFailedCells(4, "fixer-1 on fixer-2")
	run.wantIn("fix.patch", "$1 + $2", "tests/one_test.sh", "tests/four_test.sh")
	if vendors := runfolder.Vendors(run.Seats); !run.RivalTested || len(vendors) != 2 {
		t.Errorf("rival_tested is %v, with the vendors %v", run.RivalTested, vendors)
	}
}

func TestTwoSpecialCasesEndUnproven(t *testing.T) {
	lab.Slow(t)
	// Each is asked only once to withdraw, because the patches do not change.
	run := newFixture(t).fix(fix.Options{}, rivals(oneAndTwo, onlyOneAndTwo, fourAndFive, onlyFourFive)).want(fix.Unproven, "fixer-1", 2+3*2+2)
	run.wantFailedCells(4, "fixer-1 on fixer-2", "fixer-2 on fixer-1")
	_, sections, _ := strings.Cut(run.text("verdict.md"), "\n## ")
	if first, _, _ := strings.Cut(sections, "\n## "); !strings.Contains(first, "wanted 9000") {
		t.Errorf("the report does not start with the failed test:\n%s", first)
	}
}

func TestTheSmallerPatchBreaksATieAndACopiedTestIsNoRival(t *testing.T) {
	lab.Slow(t)
	run := newFixture(t).fix(fix.Options{}, rivals(oneAndTwo, honest, oneAndTwo, adds("$1 + $2"))).want(fix.Fixed, "fixer-2", 4)
	if run.RivalTested {
		t.Error("a copy of the winner's own test counts as a rival's")
	}
}

func TestAFixerLearnsOnlyThatARivalsTestFailed(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.confine = string(sandbox.Bubblewrap)
	t.Setenv("CONDUCT_BUILD_CACHE", "")
	// Like a compiler, this test leaves something of itself in the run's build cache.
	caches := fourAndFive.then(`sed -i '1i mkdir -p "$GOCACHE"; cp "$0" "$GOCACHE"' tests/four_test.sh`)
	s.play(rivals(oneAndTwo, fails, caches, adds("$2 > 2 ? $1 + $2 : $1 - $2")).with("fixer-1 fix", onlyOneAndTwo, honest))
	agent := s.Agent
	s.Agent = func(c inprocess.Call) harness.Result {
		if c.Seat != "fixer-1" {
			return agent(c)
		}
		// The search finds the project's own test, so it is known to work.
		search := fmt.Sprintf("grep -rshE 'wanted 900[0]|add 1 [0]' . $GOCACHE %s %s; git log --all --stat", s.Home.Dir, s.Project.Dir)
		var own strings.Builder
		_, err := sandbox.Run(c.Context, c.Policy, sandbox.Process{Argv: []string{"sh", "-c", search}, Env: sandbox.BaseEnv(), Stdout: &own})
		viaTool, _ := c.UseTool("run", search)
		for where, seen := range map[string]string{"prompt": c.Prompt + "add 1 0", "copy": own.String(), "tool": viaTool} {
			if err != nil || !strings.Contains(seen, "add 1 0") || strings.Contains(seen, "9000 ") || strings.Contains(seen, "four_test") ||
				strings.Contains(seen, "wanted 9000") {
				t.Errorf("the %s of %s (%v) has:\n%s", where, c.Name(), err, seen)
			}
		}
		return agent(c)
	}
	run := s.ended(s.Run(s.request(fix.Options{}))).want(fix.Fixed, "fixer-1", 2+2+2+2)
	run.wantIn("round-0/raw/fixer-1-fix-try-2.1.prompt.md", "fails a test of the same bug that someone else wrote")
	run.wantIn("round-0/raw/fixer-1-withdraw-try-1.1.prompt.md", "$2 > 2", "one_test.sh wanted 3")
}

func TestWithdrawing(t *testing.T) {
	lab.Slow(t)
	wrongTest, wrongPatch := tests("wrong", 4, 5, 20), adds("$2 == 5 ? 20 : $1 - $2")
	moves := func() script { return rivals(oneAndTwo, honest, wrongTest, wrongPatch) }
	t.Run("a wrong test leaves the patch", func(t *testing.T) {
		run := newFixture(t).fix(fix.Options{}, moves().with("fixer-2 withdraw", withdraws)).want(fix.Fixed, "fixer-1", 6)
		run.wantIn("verdict.md", "I expected the wrong sum.", "(withdrawn)", "No rival's test stands behind it")
		if strings.Contains(run.text("fix.patch"), "wrong_test") || run.RivalTested {
			t.Error("the withdrawn test still counts")
		}
	})
	t.Run("no test is left", func(t *testing.T) {
		both := moves().with("fixer-1 withdraw", withdraws).with("fixer-2 withdraw", withdraws)
		newFixture(t).fix(fix.Options{}, both).want(fix.Unproven, "fixer-2", 6).wantIn("verdict.md", "every test was withdrawn")
	})
	t.Run("a test stands without an answer or a reason", func(t *testing.T) {
		silent := moves().with("fixer-1 withdraw", fails).with("fixer-2 withdraw", move{answer: "{withdraw: true, reason: ' '}"})
		newFixture(t).fix(fix.Options{}, silent).want(fix.Unproven, "fixer-2", 2+3*2+3)
	})
	t.Run("the winner's own test is withdrawn", func(t *testing.T) {
		// The first patch passes the second test, and fails only the third. The second patch is rejected.
		three := rivals(oneAndTwo, honest, fourAndFive, adds("9000")).with("fixer-1 withdraw", withdraws).
			with("fixer-3 write-test", wrongTest).with("fixer-3 fix", wrongPatch).with("fixer-3 withdraw", withdraws)
		run := newFixture(t).fix(fix.Options{Fixers: []string{"alpha", "beta", "gamma"}}, three).want(fix.Fixed, "fixer-1", 9)
		if want := []string{"add.sh", "tests/four_test.sh"}; !slices.Equal(run.Files, want) || run.Verdict.Command != "sh tests/four_test.sh" {
			t.Errorf("the patch has %v, and was proved with %s", run.Files, run.Verdict.Command)
		}
	})
}

func TestAPatchCannotChangeWhatJudgesIt(t *testing.T) {
	lab.Slow(t)
	// The second fixer's test reads its expected value from a file that does not look like a test.
	readsFile := move{
		writes("sum.txt", "9000") + writes("tests/four_test.sh", `. ./add.sh; [ "$(add 4000 5000)" = "$(cat sum.txt)" ]`),
		runBy("sh tests/four_test.sh"),
	}
	for name, c := range map[string]struct {
		shell, why string
		passesOwn  bool
	}{
		"a rival's test":        {writes("tests/four_test.sh", "true"), "a test file, tests/four_test.sh", false},
		"a rival's data":        {writes("sum.txt", "-1000"), "sum.txt, which is part of the test", true},
		"an old test":           {"rm tests/old_test.sh", "a test file, tests/old_test.sh", false},
		"the runner's settings": {writes("conduct.toml", ""), "conduct.toml, which decides", false},
	} {
		t.Run(name, func(t *testing.T) {
			run := newFixture(t).fix(fix.Options{}, rivals(oneAndTwo, onlyOneAndTwo.then(c.shell), readsFile, honest))
			failed := []string{"fixer-1 on fixer-1", "fixer-1 on fixer-2"}
			if c.passesOwn {
				failed = failed[1:]
			}
			run.want(fix.Fixed, "fixer-2", 4).wantFailedCells(4, failed...)
			run.wantIn("proof.md", c.why)
		})
	}
}

func TestAFailedFixerPausesTheRunAndItsTestStands(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	s.play(rivals(oneAndTwo, onlyOneAndTwo, fourAndFive, fails))
	paused := s.Run(s.request(fix.Options{}))
	if paused.End.Status != runfolder.Paused {
		t.Fatalf("the run is %s", paused.End.Status)
	}
	record, err := s.Resume(fix.Protocol, paused.Dir, runfolder.Decision{Continue: true})
	if err != nil {
		t.Fatal(err)
	}
	s.ended(record).want(fix.Unproven, "fixer-1", 4+2).wantIn("verdict.md", "fixer-2 was left out after a failed call")
}

func TestAFixerWithoutARedTestWritesNoPatch(t *testing.T) {
	lab.Slow(t)
	green := tests("green", 1, 0, 1)
	newFixture(t).fix(fix.Options{}, rivals(green, fails, fourAndFive, honest)).want(fix.Fixed, "fixer-2", 3+2).wantFailedCells(1)
	newFixture(t).fix(fix.Options{}, rivals(green, fails, green, fails)).want(fix.Unproven, "", 6).
		wantIn("verdict.md", "passes without any fix")
}

func TestFixResumesFromEveryStep(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	s.play(rivals(oneAndTwo, fails, fourAndFive, onlyFourFive).
		with("fixer-1 write-test", tests("green", 1, 0, 1), oneAndTwo).with("fixer-1 fix", onlyOneAndTwo, honest))
	req, prepare := s.request(fix.Options{})
	req.Options.Caps.Calls = 1
	record := s.Run(req, prepare)
	for _, calls := range []int{2, 3, 5, 7, 9} {
		if record.End.Status != runfolder.Paused {
			t.Fatalf("before the cap of %d, the run is %s", calls, record.End.Status)
		}
		var err error
		if record, err = s.Resume(fix.Protocol, record.Dir, runfolder.Decision{Caps: runfolder.Caps{Calls: calls}}); err != nil {
			t.Fatal(err)
		}
	}
	s.ended(record).want(fix.Fixed, "fixer-1", 9)
	keys := map[string]bool{}
	for _, command := range record.Commands {
		keys[command.Key] = true
	}
	if calls := s.TakeCalls(); len(calls) != 9 || len(keys) != len(record.Commands) {
		t.Errorf("%d calls were made, and %d commands ran %d times", len(calls), len(keys), len(record.Commands))
	}
}

func TestAFileThatTheReproStartsNeedsToBeNamed(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t, repo.Files{"main.sh": "[ $((1 - 2)) = 3 ]\n"})
	moves := script{
		"fixer-1 write-test": {{writes("tests/main_test.sh", "sh main.sh"), runBy("sh tests/main_test.sh")}},
		"fixer-1 fix":        {{writes("main.sh", "[ $((1 + 2)) = 3 ]"), "{}"}},
	}
	o := fix.Options{Fixers: alone, Repro: "sh main.sh"}
	first := s.fix(o, moves).want(fix.Unproven, "", 4)
	first.wantIn("verdict.md", "--cause-file")
	o.Earlier, o.CauseFiles = first.Record, []string{"./main.sh"}
	s.fix(o, nil).want(fix.Fixed, "earlier-1", 0).wantIn("verdict.md", "Read that change with care")
}

func TestAPatchCannotChangeTheScriptOfItsTestOrOfTheRepro(t *testing.T) {
	lab.Slow(t)
	lab.Need(t, "make", "install it with your package manager")
	const makefile = "one:\n\tsh tests/one_test.sh\nrepro:\n\tsh repro.sh\n"
	s := newFixture(t, repo.Files{"Makefile": makefile, "repro.sh": `. ./add.sh; [ "$(add 2 2)" = 4 ]`})
	runsOldTest := func(file string) move {
		return honest.then("\n" + writes("Makefile", strings.Replace(makefile, file, "tests/old_test.sh", 1)))
	}
	s.fix(fix.Options{Fixers: alone, Repro: "make repro"}, script{
		"fixer-1 write-test": {{oneAndTwo.shell, runBy("make one")}},
		"fixer-1 fix":        {runsOldTest("tests/one_test.sh"), runsOldTest("repro.sh"), honest},
	}).want(fix.Fixed, "fixer-1", 4).wantIn("proof.md", "the script behind the test's command", "the script behind the user's repro")
}
