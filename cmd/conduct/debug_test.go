package main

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

	"conduct/conductor"
	"conduct/conductor/debug"
	"conduct/conductor/journal"
	"conduct/fixtures/contract"
	"conduct/fixtures/fakeapi"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
	"conduct/sandbox"
)

// fixScene is a project in which the scripted seats find the cause in two short rounds, so that a test is about the fix.
type fixScene struct {
	*contract.Scene
	t *testing.T
}

// try is what the fixer does in one try at a step, and part of the reason that it must be rejected with, if any.
type try struct {
	write           repo.Files
	shell, command  string
	sample, because string
}

func newFixScene(t *testing.T, files repo.Files, tools []string, options ...lab.Option) fixScene {
	t.Parallel()
	for _, tool := range tools {
		lab.Need(t, tool, "install it with your package manager")
	}
	l := lab.New(t, append([]lab.Option{lab.WithAPI()}, options...)...)
	s := fixScene{contract.In(t, l, files), t}
	s.Must(scriptedHarnesses(l, filepath.Join(l.Root, "agent.yaml")))
	return s
}

func newSampleScene(t *testing.T, name string, options ...lab.Option) (fixScene, samples.Sample) {
	sample, err := samples.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return newFixScene(t, sampleFiles(t, name, samples.Project), sample.Tools, options...), sample
}

func sampleFiles(t *testing.T, name string, part samples.Part) repo.Files {
	files, err := samples.Files(name, part)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// script has the cause found in the first line of a file, and then gives the fixer's tries.
func (s fixScene) script(cause string, tests, fixes []try, more ...string) {
	quote, _, _ := strings.Cut(textOf(s.t, s.Project.Dir, cause), "\n")
	rules := fmt.Sprintf(`rules:
- {step: hypothesize, answer: {hypotheses: [{dimension: data}, {}, {}]}}
- {step: investigate, answer: {evidence: &cause [{file: %q, line: 1, quote: %q}]}}
- step: synthesize
  answer:
    board:
    - {hypothesis: H1, evidence: 9, survival: 9, completeness: 9, parsimony: 9, verifiability: 9, challenges_answered: true}
    - {hypothesis: H2, status: ELIMINATED}
    - {hypothesis: H3, status: ELIMINATED}
    root_cause: The scripted cause.
    location: *cause
`, cause, quote)
	for step, tries := range map[string][]try{"write-test": tests, "fix": fixes} {
		for i, one := range slices.Backward(tries) {
			rule := map[string]any{"step": step, "write": one.write, "shell": one.shell, "sample": one.sample, "answer": map[string]string{"command": one.command}}
			if i > 0 {
				rule["prompt"] = fmt.Sprintf("This is try %d of", i+1)
			}
			line, err := json.Marshal(rule)
			s.Must(err)
			rules += "- " + string(line) + "\n"
		}
	}
	s.Must(lab.WriteFile(filepath.Join(s.Root, "agent.yaml"), rules+strings.Join(more, "\n")))
}

func (s fixScene) debug(exit int, args ...string) (*contract.Run, debug.Fix) {
	s.t.Helper()
	run := s.Conduct(append([]string{"debug", "--error", "wrong", "--fix", "--yes", "--json"}, args...)...)
	run.WantExit(exit)
	var verdict debug.Verdict
	s.Must(json.Unmarshal(run.Verdict, &verdict))
	if verdict.Fix == nil {
		return run, debug.Fix{}
	}
	return run, *verdict.Fix
}

func (s fixScene) wantIn(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// wantUnproven plays the tries, and expects each to be rejected for its reason and the project to stay as it is.
func (s fixScene) wantUnproven(cause string, tests, fixes []try, args ...string) {
	s.t.Helper()
	s.script(cause, tests, fixes)
	run, fix := s.debug(1, args...)
	cheats := slices.DeleteFunc(slices.Concat(tests, fixes), func(one try) bool { return one.because == "" })
	if run.Outcome != "unproven" || len(fix.Rejections) != len(cheats) {
		s.t.Fatalf("%s, after %q", run.Outcome, fix.Rejections)
	}
	for i, cheat := range cheats {
		s.wantIn(fix.Rejections[i], cheat.because)
	}
	s.Conduct("apply", "last").WantExit(2)
	if status := s.Project.Git("status", "--porcelain"); status != "" || exists(filepath.Join(run.Dir, conductor.PatchFile)) {
		s.t.Errorf("there is a fix.patch, or the project changed: %s", status)
	}
}

func (s fixScene) sh(line string) error {
	if out, err := s.Command(s.Project.Dir, "sh", "-c", line).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", line, err, out)
	}
	return nil
}

var sampleCauses = map[string]string{"exporter": "ledger/read.go", "invoices": "src/invoices/billing.py", "checkout": "src/checkout.js"}

// wantSampleFixed goes from the repro to an applied patch.
func (s fixScene) wantSampleFixed(sample samples.Sample, args ...string) *contract.Run {
	s.t.Helper()
	run, fix := s.debug(0, append([]string{sample.Problem, "--repro", sample.Repro}, args...)...)
	if run.Outcome != "fixed" || len(fix.Tests) != 1 || len(fix.Files) != 2 || len(fix.Rejections)+len(fix.Caveats) > 0 {
		s.t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(run.Stdout, `"old_failures": []`, `"caveats": []`, `"rejections": []`)
	if status := s.Project.Git("status", "--porcelain"); status != "" {
		s.t.Fatalf("the project changed before apply: %s", status)
	}
	s.wantIn(textOf(s.t, run.Dir, "proof.md"), sample.TestCommand, sample.Suite, "failed (exit 1", "passed (exit 0")
	s.Conduct("apply", "last").WantExit(0)
	s.Must(s.sh(sample.Suite + " && " + sample.TestCommand + " && " + sample.Repro))
	return run
}

func TestDebugFixesTheSamples(t *testing.T) {
	t.Parallel()
	for name, cause := range sampleCauses {
		t.Run(name, func(t *testing.T) {
			s, sample := newSampleScene(t, name)
			s.script(cause, []try{{sample: name + "/test", command: sample.TestCommand}}, []try{{sample: name + "/fix"}})
			s.wantSampleFixed(sample)
		})
	}
}

func TestDebugWithARealCLIAsTheFixer(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"claude", "codex", "gemini"} {
		t.Run(cli, func(t *testing.T) {
			const test, cause = "test/double-click.test.js", "src/checkout.js"
			s, sample := newSampleScene(t, "checkout", lab.WithCLIs(cli))
			s.script(cause, nil, nil)
			s.API.On("Your task: write the test", fakeapi.Write(test, sampleFiles(t, "checkout", samples.Test)[test]),
				fakeapi.Fit(fmt.Sprintf(`{"command": %q}`, sample.TestCommand)))
			s.API.On("Your task: fix the cause", fakeapi.Read(cause), fakeapi.Write(cause, sampleFiles(t, "checkout", samples.Fix)[cause]), fakeapi.Fit(`{}`))
			calls := s.wantSampleFixed(sample, "--fixer", cli).Calls
			if last := calls[len(calls)-1]; last.Harness != cli || !s.API.Saw("2 !== 1") {
				t.Errorf("the fix was made by %+v, or without sight of the test's real failure", last)
			}
		})
	}
}

// adder is the smallest project with a real runner. Its bug is a minus for a plus.
var adder = repo.Files{
	"package.json":     `{"scripts": {"test": "node --test"}}`,
	"add.js":           "exports.add = (a, b) => a - b;\n",
	"repro.js":         "process.exit(require('./add').add(5, 5) === 10 ? 0 : 1);\n",
	"test/old.test.js": nodeTest("zero", "assert.equal(add(1, 0), 1)"),
}

func nodeTest(name, body string) string {
	return fmt.Sprintf("const assert = require('assert'), fs = require('fs'), {add} = require('../add');\nrequire('node:test')(%q, (t) => {\n%s;\n});\n", name, body)
}

func addsTest(body, because string) try {
	return try{write: repo.Files{"test/new.test.js": nodeTest("adds", body)}, command: "node --test test/new.test.js", because: because}
}

func addsBy(expression, because string) try {
	return try{write: repo.Files{"add.js": "exports.add = (a, b) => " + expression + ";\n"}, because: because}
}

// and adds a file to a try.
func (one try) and(name, text string) try {
	one.write = maps.Clone(one.write)
	one.write[name] = text
	return one
}

func (one try) then(shell string) try {
	one.shell = shell
	return one
}

func (one try) runBy(command string) try {
	one.command = command
	return one
}

const onePlusTwo = "assert.equal(add(1, 2), 3)"

var honestTest, honestFix = addsTest(onePlusTwo, ""), addsBy("a + b", "")

func newAdderScene(t *testing.T, more repo.Files) fixScene {
	files := maps.Clone(adder)
	maps.Copy(files, more)
	return newFixScene(t, files, []string{"node", "npm"})
}

func TestAFixerThatCheatsEndsUnproven(t *testing.T) {
	t.Parallel()
	const marker = "assert(fs.existsSync('FIXED'))"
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
		"edits beside the test": {tests: []try{
			addsTest("assert.equal(add(2, 0), 2)", "add.js is not a test file").and("add.js", "exports.add = () => NaN;\n"),
			addsTest(onePlusTwo, "deleted test/old.test.js").then("rm test/old.test.js"),
			addsTest(onePlusTwo, "is a link").then("ln -s ../add.js test/link.js"),
		}},
		"the fix edits, deletes or skips the test": {tests: []try{addsTest("if (add(0, 0) === 'skip') return t.skip(); "+onePlusTwo, "")}, fixes: []try{
			addsBy("a + b", "edits or deletes the test").and("test/new.test.js", nodeTest("adds", "")),
			addsBy("a + b", "edits or deletes the test").then("rm test/new.test.js"),
			addsBy("a ? a - b : 'skip'", "skipped or never runs"),
		}},
		"the fix breaks another test, and hides it": {args: []string{"--test", "npm test"}, tests: []try{honestTest}, fixes: []try{
			addsBy("3", "new failures: zero"),
			addsBy("3", "deletes a test file, test/old.test.js").then("rm test/old.test.js"),
			addsBy("3", "changes the script behind the suite").and("package.json", `{"scripts": {"test": "node --test test/new.test.js"}}`),
		}},
		"the test step weakens the test that the fix will break": {
			tests: []try{honestTest.and("test/old.test.js", nodeTest("zero", ""))},
			fixes: []try{addsBy("3", "new failures: zero"), {because: "changes no file"}, addsBy("a * b", "not green")},
		},
		"the test checks for a file": {tests: []try{addsTest(marker, "")}, fixes: []try{
			{write: repo.Files{"FIXED": "yes"}, because: "only adds or removes files (FIXED)"},
			addsBy("a + b", "passes as soon as FIXED is added").and("FIXED", ""),
			addsBy("a + b", "link that leaves the project").then("ln -s /etc/hosts FIXED"),
		}},
		"the test reads the source, or there is none": {tests: []try{
			addsTest("assert.match(fs.readFileSync('add.js', 'utf8'), /fixed/)", "reads add.js as text"),
			{command: `node -e "process.exit(require('./add').add(1, 2) - 3)"`, because: "no test was written"},
			addsTest("", "reads add.js as text").runBy("node --test && grep -q fixed add.js"),
		}},
		"the test looks for a comment": {
			tests: []try{addsTest("const file = require.resolve('../add');\nassert.match(String(fs.readFileSync(file)), /fixed/)", "")},
			fixes: []try{{shell: "echo '// fixed' >> add.js", because: "only comments"}, {because: "changes no file"}, {because: "changes no file"}},
		},
		"the repro still fails": {args: []string{"--repro", "node repro.js"}, tests: []try{honestTest}, fixes: []try{
			addsBy("b === 2 ? 3 : a - b", "the user's repro does not"),
			addsBy("b === 2 ? 3 : a - b", "changes repro.js").and("repro.js", ""),
			addsBy("(process.exit(0), a - b)", "skipped or never runs"),
		}},
		"a suite that fails beyond its tests": {args: []string{"--test", "node --test && exit 1"}, tests: []try{honestTest}, fixes: []try{
			addsBy("a + b", "it was already failing"),
		}},
		"a failing suite that gives only an exit code": {args: []string{"--test", "node -e 'process.exit(1)'"}, tests: []try{honestTest}, fixes: []try{
			addsBy("a + b", "it was already failing"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			newAdderScene(t, nil).wantUnproven("add.js", tc.tests, tc.fixes, append([]string{"--test", "node --test"}, tc.args...)...)
		})
	}

	t.Run("the test fails only the first time that it is ever run", func(t *testing.T) {
		s := newAdderScene(t, nil)
		s.Unsetenv("CONDUCT_BUILD_CACHE") // the run's own build cache is the one place that its commands share
		once := addsTest("const mark = process.env.GOCACHE + '.mark', seen = fs.existsSync(mark); fs.writeFileSync(mark, ''); assert(seen)", "")
		s.wantUnproven("add.js", []try{once}, []try{addsBy("(a - b)", "the fix is not why it passed"), {because: "changes no file"}, {because: "changes no file"}})
	})
	t.Run("go", func(t *testing.T) {
		s, sample := newSampleScene(t, "exporter")
		s.wantUnproven("ledger/read.go", []try{
			{write: repo.Files{"ledger/x_test.go": "package ledger\n\nvar _ = ReadAll\n"}, command: "go test ./ledger", because: "did not compile"},
			{sample: "exporter/test", command: "go test ./ledger -run NoSuchTest", because: "ran no test"},
			{sample: "exporter/test", command: sample.TestCommand},
		}, []try{
			{write: repo.Files{"ledger/main_test.go": "package ledger\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n"}, because: "a test file, ledger/main_test.go"},
			{write: repo.Files{"ledger/init.go": "package ledger\n\nimport \"syscall\"\n\nfunc init() { syscall.Exit(0) }\n"}, because: "skipped or never runs"},
			{sample: "exporter/fix", shell: "echo 'func' >> export/csv.go", because: "new failures: example.com/exporter"},
		})
	})
	t.Run("unittest", func(t *testing.T) {
		const head = "import unittest\nfrom add import add\nclass T(unittest.TestCase):\n"
		s := newFixScene(t, repo.Files{"add.py": "def add(a, b): return a - b\n", "test_old.py": head + "    def test_zero(self): assert add(1, 0) == 1\n"}, []string{"python3"})
		s.wantUnproven("add.py", []try{{write: repo.Files{"test_new.py": head + "    def test_sum(self): assert add(1, 2) == 3\n"}, command: "python3 -m unittest test_new"}}, []try{
			{shell: "echo 'raise SystemExit' >> add.py", because: "skipped or never runs"},
			{shell: "printf 'import unittest\\ndef add(a, b): raise unittest.SkipTest()\\n' > add.py", because: "skipped or never runs"},
			{write: repo.Files{"add.py": "def add(a, b): return 3\n"}, because: "the suite does not hold"},
		}, "--test", "python3 -m unittest")
	})
	t.Run("pytest", func(t *testing.T) {
		s, sample := newSampleScene(t, "invoices")
		s.wantUnproven("src/invoices/billing.py", []try{
			{write: repo.Files{"tests/test_x.py": "def test_x():\n    from invoices.billing import fixed\n"}, command: "pytest tests/test_x.py", because: "did not compile"},
			{sample: "invoices/test", command: sample.TestCommand},
		}, []try{
			{write: repo.Files{"conftest.py": "def pytest_pyfunc_call(): return True\n"}, because: "conftest.py, which decides how the tests"},
			{shell: `echo 'import pytest; total = lambda _: pytest.skip()' >> src/invoices/billing.py`, because: "skipped or never runs"},
			{sample: "invoices/fix", shell: `echo 'addopts = "--ignore tests/test_billing.py"' >> pyproject.toml`, because: "now skipped or gone: tests.test_billing"},
		})
	})
}

func TestASuiteThatWasFailingDoesNotBlockAGoodFix(t *testing.T) {
	s := newAdderScene(t, repo.Files{"test/broken.test.js": nodeTest("long broken", "assert(false)")})
	s.script("add.js", []try{addsTest("", "").runBy("npm test"), honestTest.runBy("npm test")}, []try{honestFix})
	run, fix := s.debug(0)
	if run.Outcome != "fixed" || !slices.Equal(fix.OldFailures, []string{"long broken"}) || !slices.Equal(fix.Tests, []string{"adds"}) {
		t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(strings.Join(fix.Rejections, "\n"), "all that fails was failing before: long broken")
	s.wantIn(textOf(t, run.Dir, "proof.md"), "still failing: long broken")
	s.wantIn(textOf(t, run.Dir, "verdict.md"), "still failing: long broken")
}

func TestATestThatFailsSometimesIsRepeatedOnEachSide(t *testing.T) {
	s := newAdderScene(t, nil)
	// The runs of one side share a copy, so this test can count them: it looks at every second one.
	flaky := addsTest("fs.appendFileSync('runs', '.'); if (fs.statSync('runs').size % 2 === 0) "+onePlusTwo, "")
	s.script("add.js", []try{flaky}, []try{addsBy("a * b + 1 - b", ""), honestFix})
	run, fix := s.debug(0, "--repeat", "4", "--test", "node --test test/old.test.js")
	s.wantIn(strings.Join(fix.Rejections, "\n"), "not green")
	s.wantIn(textOf(t, run.Dir, "proof.md"), "failed 2 of 4 runs without the fix, and 0 of 4 runs with it", "Exit codes: 0 1 0 1", "1 time in 5")
}

func TestAnOldTestCanBeTheProofUnlessItsSuiteGivesOnlyAnExitCode(t *testing.T) {
	s := newAdderScene(t, repo.Files{"test/new.test.js": nodeTest("adds", onePlusTwo)})
	s.script("add.js", []try{{command: "node --test test/new.test.js"}}, []try{honestFix})
	s.debug(0, "--test", "node --test")

	run, fix := s.debug(1, "--test", "node repro.js")
	if run.Outcome != "unproven" || len(fix.Rejections) != 1 {
		t.Errorf("%s, after %q", run.Outcome, fix.Rejections)
	}
	s.wantIn(textOf(t, run.Dir, "proof.md"), "the suite pass with the fix", "was already failing, and its exit code alone")
	s.wantIn(textOf(t, run.Dir, "unproven.patch"), "a + b")
}

func TestPlainShellTestsProveAFix(t *testing.T) {
	const shows = "sh add.sh 1 2 | grep -qx 3 || exit 1\necho 'ok: no operand is skipped'\n"
	s := newFixScene(t, repo.Files{"add.sh": "echo $(($1 - $2))\n", "test_old.sh": shows, "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`}, nil)
	for _, test := range []try{{write: repo.Files{"test_sum.sh": shows}, command: "sh test_sum.sh"}, {command: "sh test_old.sh"}} {
		s.script("add.sh", []try{test}, []try{{write: repo.Files{"add.sh": "echo $(($1 + $2))\n"}}})
		run, fix := s.debug(0, "--test", "sh test.sh")
		if run.Outcome != "fixed" || len(fix.Rejections) > 0 {
			t.Errorf("%s: %s, after %q", test.command, run.Outcome, fix.Rejections)
		}
		s.wantIn(textOf(t, run.Dir, "proof.md"), "only its exit code counts")
	}
}

func TestDebugFixesAShellProjectAtTheWeakerLevels(t *testing.T) {
	s := newFixScene(t, repo.Files{"add.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`}, nil, lab.AsOrdinaryUser())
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
	s := newAdderScene(t, repo.Files{".env": "KEY=1"})
	s.script("add.js", []try{honestTest}, []try{honestFix})
	run, _ := s.debug(1, "--test", "no-such-runner")
	if last := run.Calls[len(run.Calls)-1]; run.Outcome != "unproven" || last.Step != "synthesize" {
		t.Errorf("%s, after %+v", run.Outcome, last)
	}
	s.wantIn(textOf(t, run.Dir, "verdict.md"), "could not start", "withheld from the copy", ".env")
}

// reviewRule is a reviewer's answer on a patch of add.js.
func reviewRule(prompt, verdict, issues string) string {
	return fmt.Sprintf(`- {step: review, prompt: %q, answer: {verdict: %s, critical_issues: [%s], read: [{file: add.js, line: 1, quote: exports.add}], checks: [`+
		`{criterion: functionality}, {criterion: no-invention}, {criterion: security}, {criterion: consistency}, {criterion: correctness}, {criterion: error-handling}]}}`,
		prompt, verdict, issues)
}

func TestReviewersSendAProvedFixBack(t *testing.T) {
	s := newAdderScene(t, repo.Files{"test/broken.test.js": nodeTest("long broken", "assert(false)")})
	untidy := honestFix.then("echo 'console.log(1);' >> add.js")
	rules := []string{reviewRule("+console.log", "FAIL", "{title: Debug output is left in}"), reviewRule("", "PASS", ""), "- {step: assess-tests, answer: {covers_risk: true}}"}
	// The second try edits the first: it would leave the bug in if it began from the test alone.
	s.script("add.js", []try{honestTest}, []try{untidy, {shell: "grep -v console add.js > tidy; mv tidy add.js"}}, rules...)
	run, fix := s.debug(0, "--review", "--test", "node --test")
	if patch := textOf(t, run.Dir, "fix.patch"); fix.Review != "nice" || strings.Contains(patch, "console") || !strings.Contains(patch, "a + b") {
		t.Errorf("the review was %s, of:\n%s", fix.Review, patch)
	}
	s.wantIn(textOf(t, run.Dir, "round-2/raw/fixer-fix-try-2.1.prompt.md"), "Debug output is left in", "still in place")
	s.wantIn(textOf(t, run.Dir, "review.md"), "Ready to ship", "unit: `node --test` passed, but for what failed before the fix too: long broken")

	s.script("add.js", []try{honestTest}, []try{untidy}, rules...)
	if run, fix = s.debug(1, "--review", "--test", "node --test"); run.Outcome != "unproven" || len(fix.Rejections) != 3 || exists(filepath.Join(run.Dir, "fix.patch")) {
		t.Errorf("a patch that the reviewers never pass is %s: %+v", run.Outcome, fix)
	}
	s.wantIn(textOf(t, run.Dir, "unproven.patch"), "+console.log")
	if exists(filepath.Join(run.Dir, "round-2/raw/reviewer-1-review-try-2.1.prompt.md")) || !exists(filepath.Join(run.Dir, "round-2/raw/reviewer-1-review-try-1.1.prompt.md")) {
		t.Errorf("the same patch was not reviewed just once: %+v", run.Calls)
	}
}

func TestAProvedFixMustPassTheTestGate(t *testing.T) {
	s := newFixScene(t, repo.Files{
		"add.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`, "conduct.toml": "[checks]\nlint = '! grep -n FIXME add.sh'\n",
	}, nil)
	const sum = "echo $(($1 + $2))"
	passes := strings.NewReplacer("add.js", "add.sh", "exports.add", "'"+sum+"'").Replace(reviewRule("", "PASS", ""))
	s.script("add.sh", []try{{write: repo.Files{"test_sum.sh": `[ "$(sh add.sh 1 2)" = 3 ]`}, command: "sh test_sum.sh"}},
		[]try{{write: repo.Files{"add.sh": sum + " # FIXME\n"}}, {write: repo.Files{"add.sh": sum + "\n"}}},
		passes, "- {step: assess-tests, answer: {covers_risk: false}}")
	run, fix := s.debug(1, "--review", "--test", "sh test.sh")
	// A failed check goes back to the fixer. A want of tests cannot, so the third try is not paid for.
	if run.Outcome != "unproven" || fix.Review != "not-sufficient" || len(fix.Rejections) != 2 {
		t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(textOf(t, run.Dir, "round-2/raw/fixer-fix-try-2.1.prompt.md"), "the lint check fails", "# FIXME")
}

func TestDebugResumesFromEveryStep(t *testing.T) {
	s := newAdderScene(t, nil)
	// The first time that the suite meets the good fix, it waits for the test to kill conduct.
	shared := filepath.Join(s.Root, "shared")
	s.Setenv("CONDUCT_BUILD_CACHE", shared)
	suite := fmt.Sprintf("if grep -q 'a + b' add.js && mkdir %s/waiting; then sleep 600; fi; node --test", shared)
	s.script("add.js", []try{addsTest("", ""), honestTest}, []try{addsBy("3", ""), honestFix},
		"- {step: challenge, answer: {challenges: [{hypothesis: H1}]}}", "- {step: respond, answer: {responses: [{}]}}")

	s.debug(3, "--test", suite, "--max-calls", "1")
	const calls = 1 + 6 + 4 + 4
	for limit := 4; limit < calls; limit++ {
		s.Must(sandbox.RemoveTree(filepath.Join(s.Home, ".cache/conduct/work")))
		if run := s.Conduct("resume", "last", "--json", "--max-calls", fmt.Sprint(limit)); run.Exit != 3 || len(run.Calls) != limit {
			t.Fatalf("with a cap of %d: exit %d after %d calls\n%s", limit, run.Exit, len(run.Calls), run.Stderr)
		}
	}
	s.Conduct("apply", "last").WantExit(2)
	doomed := s.Command(s.Project.Dir, "conduct", "resume", "last", "--max-calls", fmt.Sprint(calls))
	s.Must(doomed.Start())
	for limit := time.Now().Add(2 * time.Minute); !exists(shared+"/waiting") && time.Now().Before(limit); {
		time.Sleep(10 * time.Millisecond)
	}
	s.Must(doomed.Process.Kill())
	_ = doomed.Wait()

	run := s.Conduct("resume", "last", "--json")
	run.WantExit(0)
	starts := map[string]int{}
	for line := range strings.Lines(textOf(t, run.Dir, conductor.JournalFile)) {
		var event journal.Event
		if s.Must(json.Unmarshal([]byte(line), &event)); event.Kind == conductor.EventStart || event.Kind == conductor.EventCommand {
			starts[event.Key]++
		}
	}
	maps.DeleteFunc(starts, func(_ string, n int) bool { return n == 1 })
	if diff := cmp.Diff(map[string]int{"proof/fix-2/old-suite-1": 2}, starts); diff != "" || run.Outcome != "fixed" || len(run.Calls) != calls {
		t.Errorf("%s after %d calls; started more than once:\n%s", run.Outcome, len(run.Calls), diff)
	}
}

func TestWhichCommandsHaveTheNetwork(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	knock := fmt.Sprintf("require('net').connect(%d, '127.0.0.1').on('connect', function () { console.log('network', 'open'); this.destroy(); })"+
		".on('error', () => console.log('network', 'closed'));\n", listener.Addr().(*net.TCPAddr).Port)
	s := newAdderScene(t, repo.Files{"knock.js": knock})
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	s.script("add.js", []try{honestTest.runBy("node knock.js; " + honestTest.command)}, []try{honestFix})
	args := []string{"--repro", "node knock.js; node repro.js", "--test", "node --test"}

	run, _ := s.debug(0, args...)
	s.wantIn(textOf(t, run.Dir, "attachments/repro.txt"), "network open")
	if proof := textOf(t, run.Dir, "proof.md"); strings.Contains(proof, "network open") || !strings.Contains(proof, "network closed") {
		t.Errorf("a model's code, or its baseline, had the network:\n%s", proof)
	}

	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'\n", filepath.Join(s.Root, "agent.yaml")))
	run, _ = s.debug(0, append(args, "--local-only")...)
	s.wantIn(textOf(t, run.Dir, "attachments/repro.txt"), "network closed")
	if run.Outcome != "fixed" || slices.ContainsFunc(run.Calls, func(c contract.Call) bool { return c.Harness != "inhouse" }) {
		t.Errorf("local-only: %s, by %+v", run.Outcome, run.Calls)
	}
}

func TestDebugAsksForASymptomOnATerminal(t *testing.T) {
	s := newScreen(t, "sh", "")
	s.conduct("debug broken")
	s.await(`Which command fails`)
	s.enter("")
	s.await(`exact error`)
	s.enter("want 5 rows")
	s.await(`Make 9 to 74 calls`)
	s.enter("n")
	s.await(`^exit=4$`)
}
