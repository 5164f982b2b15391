package checks

import (
	"fmt"
	"slices"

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
	// Purpose says why the line was run, if its caller gave that.
	Purpose string `json:"purpose,omitempty"`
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
	// ChangedFiles names some of the files that the line wrote. It is known only for a line of a model.
	ChangedFiles []string `json:"changed_files,omitempty"`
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
