package debug_test

import (
	"fmt"
	"testing"

	"conduct/fixtures/contract"
	"conduct/fixtures/fakeapi"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
)

var sampleCauses = map[string]string{"exporter": "ledger/read.go", "invoices": "src/invoices/billing.py", "checkout": "src/checkout.js"}

// wantSampleFixed runs debug --fix with the repro, applies the patch, and checks that the sample then works.
func (s fixture) wantSampleFixed(sample samples.Sample, args ...string) *contract.Run {
	s.t.Helper()
	run, fix := s.debug(0, append([]string{sample.Problem, "--repro", sample.Repro}, args...)...)
	if run.Outcome != "fixed" || len(fix.Tests) != 1 || len(fix.Files) != 2 || len(fix.Rejections)+len(fix.Caveats) > 0 {
		s.t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(run.Stdout, `"old_failures": []`, `"caveats": []`, `"rejections": []`)
	if status := s.Project.Git("status", "--porcelain"); status != "" {
		s.t.Fatalf("the project changed before apply: %s", status)
	}
	s.wantIn(repo.Text(s.t, run.Dir, "proof.md"), sample.TestCommand, sample.Suite, "failed (exit 1", "passed (exit 0")
	s.Conduct("apply", "last").WantExit(0)
	s.Must(s.sh(sample.Suite + " && " + sample.TestCommand + " && " + sample.Repro))
	return run
}

func TestDebugFixesTheSamples(t *testing.T) {
	t.Parallel()
	for name, cause := range sampleCauses {
		t.Run(name, func(t *testing.T) {
			s, sample := newSampleFixture(t, name)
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
			s, sample := newSampleFixture(t, "checkout", lab.WithCLIs(cli))
			s.script(cause, nil, nil)
			s.API.On("Your task: write the test", fakeapi.Write(test, sampleFiles(t, "checkout", samples.Test)[test]),
				fakeapi.Fit(fmt.Sprintf(`{"command": %q}`, sample.TestCommand)))
			s.API.On("Your task: fix the cause", fakeapi.Read(cause), fakeapi.Write(cause, sampleFiles(t, "checkout", samples.Fix)[cause]),
				fakeapi.Fit(`{}`))
			calls := s.wantSampleFixed(sample, "--fixer", cli).Calls
			if last := calls[len(calls)-1]; last.Harness != cli || !s.API.Saw("2 !== 1") {
				t.Errorf("the fix was made by %+v, or without seeing the test's real failure", last)
			}
		})
	}
}
