package checks_test

import (
	"io"
	"strings"
	"testing"

	"conduct/conductor/checks"
)

// scripted returns the result of a command that prints output and ends with code.
func scripted(t *testing.T, code int, output string) checks.Result {
	t.Helper()
	result, err := checks.Run(checks.Place{Dir: t.TempDir(), SeenAs: "/project"}, "runner", func(_ string, w io.Writer) (checks.Exit, error) {
		_, err := io.WriteString(w, output)
		return checks.Exit{Code: code}, err
	})
	must(t, err)
	return result
}

func TestSummaryLinesAreAddedUp(t *testing.T) {
	for want, outputs := range map[checks.Status][]string{
		checks.Passed: {"10 examples, 0 failures", "  10 passing (4ms)", "No tests found, exiting with code 0\nTests:  3 passed, 3 total",
			"Ran 0 tests in 0.0s\nRan 2 tests in 0.1s\nOK (expected failures=1)", "ok  \ta\t0.1s\n?   \tb\t[no test files]",
			"✔ reports 2 failures\n1 passing", "2 errors", "Found 0 errors", "a test: No test files found\nb test:  Tests  2 passed (2)"},
		checks.Failed: {"Ran 2 tests in 0.1s\n\nFAILED (errors=1)", "1 passing\n1 failing", "FAIL\ta\t0.1s\nok  \tb\t0.1s",
			"Tests: 2, Assertions: 2, Failures: 1.",
			"Failed!  - Failed: 1, Passed: 2, Skipped: 0, Total: 3, Duration: 4 ms - A.dll (net8.0)"},
		checks.NoTests: {"0 examples, 0 failures", "2 examples, 0 failures, 2 pending", "ℹ tests 0", "No tests executed!",
			"No test matches the given testcase filter `x`", "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 1", "[INFO] No tests to run.",
			"collected 0 items\n=== no tests ran in 0.01s ===", "ok  \ta\t0.1s [no tests to run]"},
	} {
		for _, output := range outputs {
			if got := scripted(t, 0, output).Status; got != want {
				t.Errorf("%q: %s, want %s", output, got, want)
			}
			if scripted(t, 1, output).Status == checks.Passed {
				t.Errorf("%q passes with exit 1", output)
			}
		}
	}
}

func TestUnittestThatEndsBeforeAnyTestDoesNotPass(t *testing.T) {
	silent := func(string, io.Writer) (checks.Exit, error) { return checks.Exit{}, nil }
	result, err := checks.Run(checks.Place{Dir: t.TempDir(), SeenAs: "/project"}, "python3 -m unittest", silent)
	if err != nil || result.Status != checks.NoTests {
		t.Errorf("got %s, %v", result.Status, err)
	}
}

func TestAMessageChangesOnlyWithTheFailure(t *testing.T) {
	message := func(text string) string {
		return scripted(t, 101, "test a ... FAILED\n---- a stdout ----\n"+text+"\ntest result: FAILED. 0 filtered out\n").Tests[0].Message
	}
	first := message("thread 'a' (71) panicked at src/a.rs:3:5: /tmp/x1/f 0xc000012340 127.0.0.1:4001 (0.01s) got 1")
	second := message("thread 'a' (92) panicked at src/a.rs:9:5: /tmp/y2/f 0xc000099990 127.0.0.1:5002 (1.50s) got 1")
	if first != second || !strings.HasSuffix(first, "got 1") {
		t.Errorf("the same failure has two messages:\n%s\n%s", first, second)
	}
	long := strings.Repeat("word ", 1000)
	if one, two := message(long+"got 1"), message(long+"got 2"); one == two || len(one) > 2100 {
		t.Errorf("a long message must be cut and still differ: %d bytes", len(one))
	}
}
