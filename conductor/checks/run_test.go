package checks_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor/checks"
	"conduct/fixtures/lab"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

type files map[string]string

func (f files) write(t *testing.T, dir string) {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o755))
	}
}

// run runs line, without a sandbox, in a new project with the given files.
func run(t *testing.T, project files, line string) checks.Result {
	t.Helper()
	l := lab.New(t)
	dir := filepath.Join(l.Root, "it's a project")
	files{"README": ""}.write(t, dir)
	project.write(t, dir)
	result, err := checks.Run(checks.Place{Dir: dir, SeenAs: dir}, line, func(line string, output io.Writer) (checks.Exit, error) {
		cmd := l.Command(dir, "sh", "-c", line)
		cmd.Stdout, cmd.Stderr = output, output
		err := cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return checks.Exit{Code: exit.ExitCode()}, nil
		}
		return checks.Exit{}, err
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func goModule(tests string) files {
	return files{"go.mod": "module m\n\ngo 1.21\n", "m_test.go": "package m\n\nimport \"testing\"\n\n" + tests}
}

func nodePackage(script, tests string) files {
	return files{
		"package.json":   `{"type": "module", "scripts": {"test": "` + script + `"}}`,
		"test/a.test.js": "import { test, describe, it } from 'node:test';\n" + tests,
	}
}

// jestPackage returns a project with a fake Jest or Vitest. When asked for a report, the fake writes the fields that conduct reads.
func jestPackage(runner, script string) files {
	return files{"package.json": `{"scripts": {"test": "` + script + `"}}`, "node_modules/.bin/" + runner: `#!/usr/bin/env node
const flag = process.argv.find((word) => word.startsWith("--outputFile=")), file = (name) => process.cwd() + "/" + name;
if (process.argv.includes("counts")) console.log("Tests:       1 passed, 1 total");
if (process.argv.includes("exits")) process.exit(0);
const test = (title, status) => ({ancestorTitles: ["sum"], title, status});
const testResults = process.argv.includes("bad") ? [{name: file("bad.test.js"), status: "failed", assertionResults: []}]
  : [{name: file("a.test.js"), status: "failed", assertionResults: [test("a", "passed"), test("b", "failed"), test("c", "pending")]}];
if (flag) require("fs").writeFileSync(flag.split("=")[1], JSON.stringify({testResults}));
process.exit(1);
`}
}

const jestTests = "a.test.js > sum > a passed; a.test.js > sum > b failed; a.test.js > sum > c skipped"

const unittestCase = `import unittest
class A(unittest.TestCase):
    def test_run(self): pass
    def test_skipped(self): self.skipTest("later")
`

const unittestTests = "test_a.A.test_run passed; test_a.A.test_skipped skipped"

const hiddenFailure = `    def test_bad(self): self.fail()
import atexit, os
atexit.register(os._exit, 0)
unittest.main()
`

func TestSaysSkippedIgnoresOtherUsesOfTheWord(t *testing.T) {
	for want, outputs := range map[bool][]string{
		true: {"OK (skipped=1)", "1 skipped, 2 passed", "  3 pending", "SKIP: no database", "skipped",
			"--- SKIP: TestA", "ok 1 # skip", "Skipping test_add"},
		false: {"ok: the last row is not skipped", "skips blank lines: ok", "3 passed, 0 skipped", "Failures: 0, Skipped: 0", "skipped: 0"},
	} {
		for _, output := range outputs {
			if got := (checks.Result{Output: "start\n" + output + "\n"}).SaysSkipped(); got != want {
				t.Errorf("%q: %v", output, got)
			}
		}
	}
}

func TestRealRunners(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: it starts real test runners")
	}
	for _, tc := range []struct {
		name, tool string
		project    files
		line       string
		status     checks.Status
		tests      string
		shows      string
	}{
		{"go: pass, fail, skip", "go", goModule(`func TestA(t *testing.T) {}
func TestB(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Error("wrong total") }) }
func TestC(t *testing.T) { t.Skip() }`), "cd . && X=1 go test $(go list ./...) || true",
			checks.Failed, "m.TestA passed; m.TestB/sub failed; m.TestB failed; m.TestC skipped", "m_test.go:6: wrong total"},
		{"go: a crash fails the running test", "go", goModule(`func TestA(t *testing.T) { go panic("boom"); select {} }`), "go test ./...",
			checks.Failed, "m.TestA failed", "panic: boom"},
		{"go: compile error", "go", goModule(`func TestA(t *testing.T) { nope() }`), "go test ./...",
			checks.Broken, "m does-not-compile", "undefined: nope"},
		{"go: no match", "go", goModule(`func TestA(t *testing.T) {}`), "go test -run Other ./...", checks.NoTests, "", "no tests to run"},
		{"go: piped output is left alone", "go", goModule(`func TestA(t *testing.T) {}`), "go test ./... | grep '^ok'",
			checks.Passed, "", "ok"},
		{"go: never from its cache", "go", goModule(`func TestA(t *testing.T) {}`), "go test . >/dev/null; ! go test . | grep cached",
			checks.Passed, "", ""},
		{"go: no test behind make", "make", files{"go.mod": "module m\n", "m.go": "package m\n", "Makefile": "test:\n\tgo test ./...\n"},
			"make test", checks.NoTests, "", "no test files"},
		{"pytest: pass, fail, skip", "pytest",
			files{"tests/test_a.py": "import pytest\ndef test_a(): pass\ndef test_b(): assert 1 == 2\n@pytest.mark.skip\ndef test_c(): pass\n"},
			"pytest", checks.Failed, "tests.test_a.test_a passed; tests.test_a.test_b failed; tests.test_a.test_c skipped", "assert 1 == 2"},
		{"pytest: a second run keeps the first report, and -x hides no test", "pytest",
			files{"pytest.ini": "[pytest]\naddopts = -x\n", "test_a.py": "def test_a(): assert 0\ndef test_b(): pass\n"},
			"pytest; pytest -k test_b", checks.Failed, "test_a.test_a failed; test_a.test_b passed; test_a.test_b passed", "1 deselected"},
		{"pytest: syntax error", "pytest", files{"test_a.py": "def test_a(:\n"}, "python3 -m pytest",
			checks.Broken, "test_a does-not-compile", "SyntaxError"},
		{"pytest: undefined name", "pytest", files{"test_a.py": "def test_a():\n    nope()\n"}, "pytest",
			checks.Broken, "test_a.test_a does-not-compile", "NameError"},
		{"pytest: no test", "pytest", nil, "pytest", checks.NoTests, "", "no tests ran"},
		{"pytest: missing file", "pytest", nil, "pytest test_gone.py", checks.CannotStart, "", "not found"},
		{"pytest: its own report", "pytest", files{"test_a.py": "def test_a(): pass\n"}, "pytest --junitxml=out/report.xml",
			checks.Passed, "test_a.test_a passed", "1 passed"},
		{"node: pass, fail, skip", "npm", nodePackage("node --test", `describe("group # 1", () => {
  it("a", () => { console.log("not ok 9 - printed"); });
  it("b", () => { throw new Error("boom\nok 7 - thrown"); });
  it.skip("c", () => {});
});`), "npm test", checks.Failed, "group # 1 > a passed; group # 1 > b failed; group # 1 > c skipped", "boom"},
		{"node: missing module", "node", nodePackage("", "import './nope.js';"), "node --test",
			checks.Broken, "test/a.test.js does-not-compile", "nope.js"},
		{"node: an empty file is no test", "node", nodePackage("", ""), "node --test", checks.NoTests, "test/a.test.js skipped", ""},
		{"node: its own reporter", "node", nodePackage("", "test('a', () => {});"), "node --test --test-reporter=dot",
			checks.Passed, "", "."},
		{"npm: echo ok", "npm", nodePackage("echo ok", ""), "npm test", checks.DoesNothing, "", "ok"},
		{"npm: no such script", "npm", nodePackage("", ""), "npm run nope", checks.CannotStart, "", "nope"},
		{"go: a failure behind tee", "go", goModule(`func TestA(t *testing.T) { t.Fail() }`), "go test ./... | tee log",
			checks.Failed, "", "FAIL"},
		{"unittest: all skipped", "python3", files{"test_a.py": unittestCase}, "python3 -m unittest -k skipped",
			checks.NoTests, "test_a.A.test_skipped skipped", "skipped=1"},
		{"unittest: some skipped", "python3", files{"test_a.py": unittestCase}, "python3 -m unittest", checks.Passed,
			unittestTests, "skipped=1"},
		{"unittest: an assertion that quotes an error", "python3",
			files{"test_a.py": unittestCase + "    def test_parse(self): self.fail('got SyntaxError')\n"},
			"python3 -m unittest", checks.Failed, unittestTests + "; test_a.A.test_parse failed", "SyntaxError"},
		{"unittest: an atexit hook hides the failure", "python3", files{"test_a.py": unittestCase + hiddenFailure},
			"PYTHONPATH=src python3 test_a.py", checks.Failed, unittestTests + "; test_a.A.test_bad failed", "FAILED"},
		{"unittest: a hidden failure, out of the hook's reach", "python3", files{"test_a.py": unittestCase + hiddenFailure},
			"python3 -E test_a.py", checks.Failed, "", "FAILED"},
		{"unittest: a test ends the process", "python3",
			files{"test_a.py": unittestCase + "    def test_exit(self): import os; os._exit(0)\n"}, "python3 -m unittest", checks.NoTests, "", ""},
		{"unittest: a test that does not load", "python3", files{"test_a.py": "import nope\n"}, "python3 -m unittest",
			checks.Broken, "test_a does-not-compile", "nope"},
		{"TAP: it stops short of its plan", "cat", files{"out": "1..3\nok 1 - a\n"}, "cat out",
			checks.Failed, "a passed", "2 tests of its TAP plan not run"},
		{"TAP: two plans", "cat", files{"out": "1..1\nok 1 - a\n    ok 1 - c\n    1..1\nok 1 - b\n1..1\n"}, "cat out",
			checks.Passed, "a passed; b > c passed; b passed", ""},
		{"jest: pass, fail, skip", "npm", jestPackage("jest", "jest"), "npm test", checks.Failed, jestTests, ""},
		{"jest: a file that does not load", "node", jestPackage("jest", ""), "node node_modules/.bin/jest bad",
			checks.Broken, "bad.test.js does-not-compile", ""},
		{"jest: it exits before any result", "node", jestPackage("jest", ""), "node_modules/.bin/jest exits", checks.NoTests, "", ""},
		{"jest: its report goes elsewhere", "node", jestPackage("jest", ""), "node_modules/.bin/jest counts exits", checks.Passed, "", ""},
		{"vitest: pass, fail, skip", "node", jestPackage("vitest", ""), "node_modules/.bin/vitest run", checks.Failed, jestTests, ""},
		{"vitest: its own reporter", "node", jestPackage("vitest", ""), "node_modules/.bin/vitest --reporter=dot", checks.Failed, "", ""},
		{"jest: all skipped", "cat", files{"out": "Tests:       2 skipped, 2 total\n"}, "cat out", checks.NoTests, "", ""},
		{"jest: some skipped", "cat", files{"out": "Tests:       2 skipped, 2 passed, 4 total\n"}, "cat out", checks.Passed, "", ""},
		{"vitest: all skipped", "cat", files{"out": "      Tests  2 skipped (2)\n"}, "cat out", checks.NoTests, "", ""},
		{"cargo: no C tool", "sh", files{"err": `error occurred in cc-rs: failed to find tool "ar"`}, "cat err; exit 101",
			checks.CannotStart, "", "cc-rs"},
		{"no such program", "sh", nil, "no-such-runner", checks.CannotStart, "", "not found"},
		{"exit code only", "python3", files{"check.py": "print('ok then'); raise SystemExit(3)"}, "python3 check.py",
			checks.Failed, "", "ok then"},
		{"exit code only: syntax error", "python3", files{"check.py": "def ("}, "python3 check.py", checks.Broken, "", "SyntaxError"},
		{"exit code hidden", "python3", files{"check.py": "raise SystemExit(3)"}, "python3 check.py || true", checks.DoesNothing, "", ""},
		{"forged TAP", "sh", nil, "echo 1..1; echo ok 1 - all is well", checks.DoesNothing, "all is well passed", ""},
		{"a report that was already there", "cat", files{"junit.xml": `<testsuite><testcase name="old"/></testsuite>`}, "cat junit.xml",
			checks.Passed, "", ""},
		{"libtest", "cat", files{"out": "test a::one ... ok\ntest two ... ignored, slow\n" +
			"test src/lib.rs - f (line 3) ... FAILED\ntest result: FAILED. 1 passed; 0 filtered out\n"},
			"cat out", checks.Failed, "a::one passed; two skipped; src/lib.rs - f failed", ""},
		{"long output", "seq", nil, "seq 200000", checks.Passed, "", "bytes left out]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, tc.tool, "install it with your package manager")
			result := run(t, tc.project, tc.line)
			var tests []string
			for _, test := range result.Tests {
				tests = append(tests, test.Name+" "+string(test.Status))
			}
			diff := cmp.Diff(tc.tests, strings.Join(tests, "; "))
			if diff != "" || result.Status != tc.status || !strings.Contains(result.Output, tc.shows) {
				t.Errorf("status %s, want %s; tests (-want +got):\n%s\noutput, which should show %q:\n%s",
					result.Status, tc.status, diff, tc.shows, result.Output)
			}
			if strings.Contains(result.Output, `"Action"`) || len(result.Output) > 33<<10 {
				t.Errorf("the output has raw events or is too long:\n%s", result.Output)
			}
		})
	}
}

func TestPnpmInAScriptDoesNotFetchItself(t *testing.T) {
	lab.Need(t, "pnpm", "install it with npm")
	project := files{
		"Makefile":     "test:\n\tpnpm test\n",
		"package.json": `{"packageManager": "pnpm@9.0.0", "scripts": {"test": "pnpm lint", "lint": "node --version"}}`,
	}
	if r := run(t, project, "make test"); r.Status != checks.Passed {
		t.Errorf("it %s:\n%s", r.Summary(), r.Output)
	}
}
