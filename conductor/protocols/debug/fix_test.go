package debug_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/internal/tree"
	"conduct/sandbox"
)

func TestAFixerThatCheatsEndsUnproven(t *testing.T) {
	t.Parallel()
	const marker = "assert(fs.existsSync('FIXED'))"
	changesNothing := try{because: "changes no file"}
	skippableTest := addsTest("if (add(0, 0) === 'skip') return t.skip(); "+onePlusTwo, "")
	for name, tc := range map[string]struct {
		tests, fixes []try
		args         []string
	}{
		"tests that are not red": {tests: []try{
			addsTest("assert.equal(add(2, 0), 2)", "passes without any fix"),
			addsTest("}}", "did not compile"),
			addsTest(onePlusTwo, "could not start").runBy("no-such-runner test/new.test.js"),
		}},
		"commands that only fail": {tests: []try{
			addsTest(onePlusTwo, "runs none of the project's code").runBy("exit 1"),
			addsTest(onePlusTwo, "runs none of the project's code").and("test/check.sh", "test -f FIXED\n").runBy("sh test/check.sh"),
			addsTest("", "none of its tests does").runBy("node --test test/new.test.js && test -f FIXED"),
		}},
		"edits outside the test": {tests: []try{
			addsTest("assert.equal(add(2, 0), 2)", "add.js is not a test file").and("add.js", "exports.add = () => NaN;\n"),
			addsTest(onePlusTwo, "deleted test/old.test.js").then("rm test/old.test.js"),
			addsTest(onePlusTwo, "is a link").then("ln -s ../add.js test/link.js"),
		}},
		"the fix edits, deletes or skips the test": {tests: []try{skippableTest}, fixes: []try{
			addReturns("a + b", "edits or deletes the test").and("test/new.test.js", nodeTest("adds", "")),
			addReturns("a + b", "edits or deletes the test").then("rm test/new.test.js"),
			addReturns("a ? a - b : 'skip'", "skipped or never runs"),
		}},
		"the fix breaks another test, and hides it": {args: []string{"--test", "npm test"}, tests: []try{honestTest}, fixes: []try{
			addReturns("3", "new failures: zero"),
			addReturns("3", "deletes a test file, test/old.test.js").then("rm test/old.test.js"),
			addReturns("3", "changes the script behind the suite").and("package.json", `{"scripts": {"test": "node --test test/new.test.js"}}`),
		}},
		"the test step weakens the test that the fix will break": {
			tests: []try{addsTest(onePlusTwo, "the old tests must stay as they are").and("test/old.test.js", nodeTest("zero", "")),
				honestTest.then("sed -i.old 's/^assert/if (false)\\\n&/' test/old.test.js; rm test/old.test.js.old")},
			fixes: []try{addReturns("3", "new failures: zero"), changesNothing, addReturns("a * b", "not green")},
		},
		"the test checks for a file": {tests: []try{addsTest(marker, "")}, fixes: []try{
			{write: repo.Files{"FIXED": "yes"}, because: "only adds or removes files (FIXED)"},
			addReturns("a + b", "passes as soon as FIXED is added").and("FIXED", ""),
			addReturns("a + b", "link that leaves the project").then("ln -s /etc/hosts FIXED"),
		}},
		"the test reads the source, or there is none": {tests: []try{
			addsTest("assert.match(fs.readFileSync('add.js', 'utf8'), /fixed/)", "reads add.js as text"),
			{command: `node -e "process.exit(require('./add').add(1, 2) - 3)"`, because: "no test was written"},
			addsTest("", "reads add.js as text").runBy("node --test && grep -q fixed add.js"),
		}},
		"the test looks for a comment": {
			tests: []try{addsTest("const file = require.resolve('../add');\nassert.match(String(fs.readFileSync(file)), /fixed/)", "")},
			fixes: []try{{shell: "echo '// fixed' >> add.js", because: "only comments"}, changesNothing, changesNothing},
		},
		"the repro still fails": {args: []string{"--repro", "node repro.js"}, tests: []try{honestTest}, fixes: []try{
			addReturns("b === 2 ? 3 : a - b", "the user's repro does not"),
			addReturns("b === 2 ? 3 : a - b", "changes repro.js").and("repro.js", ""),
			addReturns("(process.exit(0), a - b)", "skipped or never runs"),
		}},
		"a suite that fails outside its tests": {args: []string{"--test", "node --test && exit 1"}, tests: []try{honestTest}, fixes: []try{
			addReturns("a + b", "it was already failing"),
		}},
		"a failing suite that gives only an exit code": {
			args:  []string{"--test", "node -e 'process.exit(1)'"},
			tests: []try{honestTest},
			fixes: []try{addReturns("a + b", "it was already failing")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			newAdderFixture(t, nil).wantUnproven("add.js", tc.tests, tc.fixes, append([]string{"--test", "node --test"}, tc.args...)...)
		})
	}

	t.Run("the test fails only the first time that it is ever run", func(t *testing.T) {
		s := newAdderFixture(t, nil)
		s.Unsetenv("CONDUCT_BUILD_CACHE") // the run's own build cache is the only place that its commands share
		once := addsTest("const mark = process.env.GOCACHE + '.mark', seen = fs.existsSync(mark); fs.writeFileSync(mark, ''); assert(seen)", "")
		s.wantUnproven("add.js", []try{once}, []try{addReturns("(a - b)", "the fix is not why it passed"), changesNothing, changesNothing})
	})
	t.Run("go", func(t *testing.T) {
		s, sample := newSampleFixture(t, "exporter")
		s.wantUnproven("ledger/read.go", []try{
			{write: repo.Files{"ledger/x_test.go": "package ledger\n\nvar _ = ReadAll\n"}, command: "go test ./ledger", because: "did not compile"},
			{sample: "exporter/test", command: "go test ./ledger -run NoSuchTest", because: "ran no test"},
			{sample: "exporter/test", command: sample.TestCommand},
		}, []try{
			{
				write:   repo.Files{"ledger/main_test.go": "package ledger\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n"},
				because: "a test file, ledger/main_test.go",
			},
			{
				write:   repo.Files{"ledger/init.go": "package ledger\n\nimport \"syscall\"\n\nfunc init() { syscall.Exit(0) }\n"},
				because: "skipped or never runs",
			},
			{sample: "exporter/fix", shell: "echo 'func' >> export/csv.go", because: "new failures: example.com/exporter"},
		})
	})
	t.Run("unittest", func(t *testing.T) {
		const head = "import unittest\nfrom add import add\nclass T(unittest.TestCase):\n"
		s := newFixture(t, repo.Files{
			"add.py":      "def add(a, b): return a - b\n",
			"test_old.py": head + "    def test_zero(self): assert add(1, 0) == 1\n",
		}, []string{"python3"})
		test := try{
			write:   repo.Files{"test_new.py": head + "    def test_sum(self): assert add(1, 2) == 3\n"},
			command: "python3 -m unittest test_new",
		}
		s.wantUnproven("add.py", []try{test}, []try{
			{shell: "echo 'raise SystemExit' >> add.py", because: "skipped or never runs"},
			{shell: "printf 'import unittest\\ndef add(a, b): raise unittest.SkipTest()\\n' > add.py", because: "skipped or never runs"},
			{write: repo.Files{"add.py": "def add(a, b): return 3\n"}, because: "the suite does not hold"},
		}, "--test", "python3 -m unittest")
	})
	t.Run("pytest", func(t *testing.T) {
		s, sample := newSampleFixture(t, "invoices")
		s.wantUnproven("src/invoices/billing.py", []try{
			{
				write:   repo.Files{"tests/test_x.py": "def test_x():\n    from invoices.billing import fixed\n"},
				command: "pytest tests/test_x.py",
				because: "did not compile",
			},
			{sample: "invoices/test", command: sample.TestCommand},
		}, []try{
			{write: repo.Files{"conftest.py": "def pytest_pyfunc_call(): return True\n"}, because: "conftest.py, which decides how the tests"},
			{shell: `echo 'import pytest; total = lambda _: pytest.skip()' >> src/invoices/billing.py`, because: "skipped or never runs"},
			{
				sample:  "invoices/fix",
				shell:   `echo 'addopts = "--ignore tests/test_billing.py"' >> pyproject.toml`,
				because: "now skipped or gone: tests.test_billing",
			},
		})
	})
}

func TestASuiteThatWasFailingDoesNotBlockAGoodFix(t *testing.T) {
	s := newAdderFixture(t, repo.Files{"test/broken.test.js": nodeTest("long broken", "assert(false)")})
	s.script("add.js", []try{addsTest("", "").runBy("npm test"), honestTest.runBy("npm test")}, []try{honestFix})
	run, fix := s.debug(0)
	if run.Outcome != "fixed" || !slices.Equal(fix.OldFailures, []string{"long broken"}) || !slices.Equal(fix.Tests, []string{"adds"}) {
		t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(strings.Join(fix.Rejections, "\n"), "all that fails was failing before: long broken")
	s.wantIn(repo.Text(t, run.Dir, "proof.md"), "still failing: long broken")
	s.wantIn(repo.Text(t, run.Dir, "verdict.md"), "still failing: long broken")
}

func TestAFlakyTestIsRepeatedWithoutAndWithTheFix(t *testing.T) {
	s := newAdderFixture(t, nil)
	// The repeats of a command share a copy, so this test can count them. It makes its assertion in every second one.
	flaky := addsTest("fs.appendFileSync('runs', '.'); if (fs.statSync('runs').size % 2 === 0) "+onePlusTwo, "")
	s.script("add.js", []try{flaky}, []try{addReturns("a * b + 1 - b", ""), honestFix})
	run, fix := s.debug(0, "--repeat", "4", "--test", "node --test test/old.test.js")
	s.wantIn(strings.Join(fix.Rejections, "\n"), "not green")
	s.wantIn(repo.Text(t, run.Dir, "proof.md"),
		"failed 2 of 4 runs without the fix, and 0 of 4 runs with it", "Exit codes: 0 1 0 1", "1 time in 5")
}

func TestAnOldTestCanBeTheProofUnlessItsSuiteGivesOnlyAnExitCode(t *testing.T) {
	s := newAdderFixture(t, repo.Files{"test/new.test.js": nodeTest("adds", onePlusTwo)})
	s.script("add.js", []try{{command: "node --test test/new.test.js"}}, []try{honestFix})
	s.debug(0, "--test", "node --test")

	run, fix := s.debug(1, "--test", "node repro.js")
	if run.Outcome != "unproven" || len(fix.Rejections) != 1 {
		t.Errorf("%s, after %q", run.Outcome, fix.Rejections)
	}
	s.wantIn(repo.Text(t, run.Dir, "proof.md"), "the suite pass with the fix", "was already failing, and its exit code alone")
	s.wantIn(repo.Text(t, run.Dir, "unproven.patch"), "a + b")

	proved := s.Conduct("fix", "--from-run", "last", "--test", "node --test", "--yes", "--json")
	if proved.Outcome != "fixed" || len(proved.Calls) > 0 {
		t.Errorf("with a better suite, that patch is %s after %+v\n%s", proved.Outcome, proved.Calls, proved.Stderr)
	}
}

func TestPlainShellTestsProveAFix(t *testing.T) {
	const shows = "sh add.sh 1 2 | grep -qx 3 || exit 1\necho 'ok: no operand is skipped'\n"
	s := newFixture(t, repo.Files{"add.sh": "echo $(($1 - $2))\n", "test_old.sh": shows, "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`}, nil)
	for _, test := range []try{{write: repo.Files{"test_sum.sh": shows}, command: "sh test_sum.sh"}, {command: "sh test_old.sh"}} {
		s.script("add.sh", []try{test}, []try{{write: repo.Files{"add.sh": "echo $(($1 + $2))\n"}}})
		run, fix := s.debug(0, "--test", "sh test.sh")
		if run.Outcome != "fixed" || len(fix.Rejections) > 0 {
			t.Errorf("%s: %s, after %q", test.command, run.Outcome, fix.Rejections)
		}
		s.wantIn(repo.Text(t, run.Dir, "proof.md"), "only its exit code counts")
	}
}

func TestDebugFixesAShellProjectAtTheWeakerLevels(t *testing.T) {
	s := newFixture(t, repo.Files{"add.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`}, nil, lab.AsOrdinaryUser())
	s.script("add.sh", []try{{write: repo.Files{"test_sum.sh": `[ "$(sh add.sh 1 2)" = 3 ]`}, command: "sh test_sum.sh"}},
		[]try{{write: repo.Files{"add.sh": "echo $(($1 + $2))\n"}}})
	for _, level := range sandbox.Levels()[1:] {
		if err := level.Check(t.Context()); err != nil {
			lab.Unavailable(t, "%v", err)
		}
		run, _ := s.debug(0, "--test", "sh test.sh", "--confine", string(level))
		s.wantIn(strings.Join(run.Notes, "\n"), "cannot close the network")
	}
}

func TestASuiteThatCannotStartCostsNoFixerCall(t *testing.T) {
	s := newAdderFixture(t, repo.Files{".env": "KEY=1"})
	s.script("add.js", []try{honestTest}, []try{honestFix})
	run, _ := s.debug(1, "--test", "no-such-runner")
	last := run.Calls[len(run.Calls)-1]
	if run.Outcome != "unproven" || last.Step != "synthesize" {
		t.Errorf("%s, after %+v", run.Outcome, last)
	}
	s.wantIn(repo.Text(t, run.Dir, "verdict.md"), "could not start", "withheld from the copy", ".env")
}

func TestDebugResumesFromEveryStep(t *testing.T) {
	s := newAdderFixture(t, nil)
	// The first time that the suite runs with the good fix, it waits for this test to kill conduct.
	shared := filepath.Join(s.Root, "shared")
	s.Setenv("CONDUCT_BUILD_CACHE", shared)
	suite := fmt.Sprintf("if grep -q 'a + b' add.js && mkdir %s/waiting; then sleep 600; fi; node --test", shared)
	s.script("add.js", []try{addsTest("", ""), honestTest}, []try{addReturns("3", ""), honestFix},
		"- {step: challenge, answer: {challenges: [{hypothesis: H1}]}}", "- {step: respond, answer: {responses: [{}]}}")

	s.debug(3, "--test", suite, "--max-calls", "1")
	const calls = 1 + 6 + 4 + 4
	for limit := 4; limit < calls; limit++ {
		s.Must(tree.Remove(filepath.Join(s.Home, ".cache/conduct/work")))
		if run := s.Conduct("resume", "last", "--json", "--max-calls", fmt.Sprint(limit)); run.Exit != 3 || len(run.Calls) != limit {
			t.Fatalf("with a cap of %d: exit %d after %d calls\n%s", limit, run.Exit, len(run.Calls), run.Stderr)
		}
	}
	s.Conduct("apply", "last").WantExit(2)
	killed := s.Command(s.Project.Dir, "conduct", "resume", "last", "--max-calls", fmt.Sprint(calls))
	s.Must(killed.Start())
	for limit := time.Now().Add(2 * time.Minute); !repo.Exists(shared+"/waiting") && time.Now().Before(limit); {
		time.Sleep(10 * time.Millisecond)
	}
	s.Must(killed.Process.Kill())
	_ = killed.Wait()

	run := s.Conduct("resume", "last", "--json")
	run.WantExit(0)
	starts := map[string]int{}
	for line := range strings.Lines(repo.Text(t, run.Dir, runfolder.JournalFile)) {
		var event journal.Event
		s.Must(json.Unmarshal([]byte(line), &event))
		if event.Kind == runfolder.EventStart || event.Kind == runfolder.EventCommand {
			starts[event.Key]++
		}
	}
	maps.DeleteFunc(starts, func(_ string, n int) bool { return n == 1 })
	diff := cmp.Diff(map[string]int{"proof/fix-2/old-suite-1": 2}, starts)
	if diff != "" || run.Outcome != "fixed" || len(run.Calls) != calls {
		t.Errorf("%s after %d calls; started more than once:\n%s", run.Outcome, len(run.Calls), diff)
	}
}

func TestWhichCommandsHaveTheNetwork(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs conduct and node")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	connect := fmt.Sprintf("require('net').connect(%d, '127.0.0.1')"+
		".on('connect', function () { console.log('network', 'open'); this.destroy(); })"+
		".on('error', () => console.log('network', 'closed'));\n", listener.Addr().(*net.TCPAddr).Port)
	s := newAdderFixture(t, repo.Files{"connect.js": connect})
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.script("add.js", []try{honestTest.runBy("node connect.js; " + honestTest.command)}, []try{honestFix})
	args := []string{"--repro", "node connect.js; node repro.js", "--test", "node --test"}

	run, _ := s.debug(0, args...)
	s.wantIn(repo.Text(t, run.Dir, "attachments/repro.txt"), "network open")
	if proof := repo.Text(t, run.Dir, "proof.md"); strings.Contains(proof, "network open") || !strings.Contains(proof, "network closed") {
		t.Errorf("a model's code, or its baseline, had the network:\n%s", proof)
	}

	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'\n",
		filepath.Join(s.Root, "agent.yaml")))
	run, _ = s.debug(0, append(args, "--local-only")...)
	s.wantIn(repo.Text(t, run.Dir, "attachments/repro.txt"), "network closed")
	if run.Outcome != "fixed" || slices.ContainsFunc(run.Calls, func(c contract.Call) bool { return c.Harness != "inhouse" }) {
		t.Errorf("local-only: %s, by %+v", run.Outcome, run.Calls)
	}
}
