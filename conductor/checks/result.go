package checks

import (
	"fmt"
	"slices"
	"strings"

	"conduct/internal/plain"
)

// Status is the outcome of a check, or of a single test.
type Status string

// The statuses. Only Passed is a pass, and only Failed is a red test.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	// Broken means that code did not compile or load, so some test could not run.
	Broken      Status = "does-not-compile"
	CannotStart Status = "cannot-start"
	TimedOut    Status = "timed-out"
	// NoTests means that the runner ran no test, or skipped them all.
	NoTests Status = "no-tests"
	// DoesNothing means that the line succeeded and could not have failed.
	DoesNothing Status = "does-nothing"
	// Skipped is the status of a single test only.
	Skipped Status = "skipped"
)

// Test is one test's result. A package or file that did not compile is a Test too, with status Broken.
type Test struct {
	// Name is the same from one run to the next, wherever the project is. It need not be unique.
	Name   string `json:"name"`
	Status Status `json:"status"`
	// File is the test's file, relative to the project, if the runner gives it or it can be derived.
	File string `json:"file,omitempty"`
	// Message is the text of a failure, cut to a limit. It is for comparing two runs, so it lacks what varies between
	// them: durations, temporary paths, addresses and line numbers. It is empty if the runner gives no text.
	Message string `json:"message,omitempty"`
}

// Exit is how a command ended.
type Exit struct {
	Code     int     `json:"exit"`
	TimedOut bool    `json:"timed_out,omitempty"`
	Seconds  float64 `json:"seconds"`
}

// Result is one run of a shell line.
type Result struct {
	// Line is the shell line as the caller gave it, without the changes that [Run] makes.
	Line string `json:"line"`
	Exit
	Status Status `json:"status"`
	// Formats names the report formats that Tests was read from. If it is empty, only the exit code is known.
	Formats []string `json:"formats,omitempty"`
	Tests   []Test   `json:"tests,omitempty"`
	// Recipes and Entries come from the line's [Script] at the time of this run.
	Recipes map[string]string `json:"recipes,omitempty"`
	Entries []string          `json:"entries,omitempty"`
	// RunsCode is the result of [Script.RunsCode].
	RunsCode bool `json:"runs_code"`
	// Output is what a person would have seen. The middle of a long one is replaced by a note.
	Output string `json:"output"`
}

// ByTest reports whether the results were read test by test.
func (r Result) ByTest() bool { return len(r.Formats) > 0 }

// Fails reports whether the command reported a failure, by its exit code or by a test.
func (r Result) Fails() bool { return r.Code != 0 || r.Status == Failed || r.Status == Broken }

// Redact passes every text that the command wrote through replace.
func (r *Result) Redact(replace func(string) string) {
	r.Output = replace(r.Output)
	for i, t := range r.Tests {
		r.Tests[i] = Test{Name: replace(t.Name), Status: t.Status, File: replace(t.File), Message: replace(t.Message)}
	}
}

// Named returns the names of the tests that have one of the statuses, in order.
func (r Result) Named(statuses ...Status) []string {
	var names []string
	for _, t := range r.Tests {
		if slices.Contains(statuses, t.Status) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Summary says what happened in words that can follow the command, such as "failed (exit 1; 2 of 9 tests failed)".
func (r Result) Summary() string {
	what := map[Status]string{
		Passed: "passed", Failed: "failed", Broken: "did not compile or load", CannotStart: "could not start",
		TimedOut: "timed out", NoTests: "ran no test", DoesNothing: "does nothing that could fail",
	}[r.Status]
	failed := len(r.Named(Failed))
	ran := plain.Count(len(r.Named(Passed, Failed)), "test")
	switch {
	case r.Status == TimedOut:
		return what
	case r.Status == Passed && r.ByTest():
		return fmt.Sprintf("%s (exit %d; %s)", what, r.Code, ran)
	case failed > 0:
		return fmt.Sprintf("%s (exit %d; %d of %s failed)", what, r.Code, failed, ran)
	}
	return fmt.Sprintf("%s (exit %d)", what, r.Code)
}

// Programs print these texts when they stop before any test. They are used only when no test has a result.
var (
	cannotStartSigns = []string{"No module named pytest", "Missing script:", "No rule to make target", "can't open file",
		"Could not find '", "file or directory not found:", "error: unrecognized arguments", "cannot find main module",
		"does not contain main module", "npx canceled due to missing packages", "could not determine executable to run",
		"sh: 0: cannot open", "sh: 0: Can't open", "go: download go", "Executable doesn't exist"}
	noDownloadSigns = []string{"read-only file system", "permission denied", "operation not permitted", "dial tcp", "module lookup disabled"}
	brokenSigns     = []string{"SyntaxError", "IndentationError", "ModuleNotFoundError", "ImportError", "Cannot find module",
		"ERR_MODULE_NOT_FOUND", "Syntax error", "syntax error", "[build failed]", "[setup failed]", "could not compile",
		"error TS", "COMPILATION ERROR", "Compilation failed", "Test suite failed to run", "# command-line-arguments",
		"undefined reference to", "error generated.", "errors generated."}
	noTestsSigns = []string{"No tests found", "No test files found", "no tests ran", "collected 0 items\n", "Ran 0 tests", "NO TESTS RAN",
		"  0 passing", "[no test files]", "[no tests to run]", "ℹ tests 0", "0 examples, 0 failures", "No tests to run"}
)

// classify returns the status that follows from the exit code, the tests, the output and the line's script.
func (r *Result) classify(script Script, expectsTests bool) Status {
	ran := len(r.Named(Passed, Failed)) > 0
	switch {
	case r.TimedOut:
		return TimedOut
	case r.Code == 0 && script.Idle():
		return DoesNothing
	case r.Code != 0 && len(r.Named(Failed)) == 0 && r.outputHasAny("go: downloading ") && r.outputHasAny(noDownloadSigns...):
		return CannotStart // Go reports a module that it could not fetch as a package that does not compile.
	case len(r.Named(Broken)) > 0:
		return Broken
	case len(r.Named(Failed)) > 0:
		return Failed // This also applies when `|| true` hid the failure from the exit code.
	case r.Code != 0 && failedAssertions().MatchString(r.Output):
		return Failed // This comes first, because an assertion's message may quote one of the errors below.
	case r.Code == 126 || r.Code == 127 || r.Code != 0 && !ran && r.outputHasAny(cannotStartSigns...):
		return CannotStart
	case r.Code != 0 && !ran && r.outputHasAny(brokenSigns...):
		return Broken
	case !ran && r.Code == 0 && (r.ByTest() || expectsTests || skippedAll(r.Output)):
		return NoTests
	case !ran && r.outputHasAny(noTestsSigns...) && !goRanATest(r.Output) && !r.outputHasAny(" failing", "FAIL"):
		return NoTests
	case r.Code != 0:
		return Failed
	case script.Masked && !r.ByTest():
		return DoesNothing
	}
	return Passed
}

func (r *Result) outputHasAny(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(r.Output, text) })
}

// goRanATest reports whether the plain output of go test shows a package whose tests ran. The same output may also
// list packages without tests.
func goRanATest(output string) bool {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "ok  \t") && !strings.Contains(line, "[no tests to run]") {
			return true
		}
	}
	return false
}
