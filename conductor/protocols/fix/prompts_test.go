package fix

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The golden files show each task as an agent gets it, between the brief and the answer's schema.
// Run with CONDUCT_LAB_UPDATE=1 to accept a changed prompt.
func TestPrompts(t *testing.T) {
	test := task{Try: 1, Tries: maxTries, Repeat: 20, Repro: "sh check.sh", Baseline: "$ go test ./...\n[it passed (exit 0; 5 tests)]"}
	test.HasRivals = true
	fix := test
	fix.TestTranscript = "$ go test ./ledger\n[it failed (exit 1; 1 of 3 tests failed)]"
	fix.TestFiles = "ledger/newline_test.go"
	again := fix
	again.Try = 2
	again.HasRivals = false
	again.Cause = "Read drops a last line that has no newline"
	again.Rejection = "the suite does not hold: new failures: TestBlank"
	again.Transcript = "$ go test ./..."
	again.RejectedPatch = "diff --git a/ledger/read.go b/ledger/read.go"
	withdraw := withdrawTask{
		Test: "diff --git a/ledger/newline_test.go b/ledger/newline_test.go", TestTranscript: fix.TestTranscript,
		Failures: []failure{{again.RejectedPatch, "the test is not green", fix.TestTranscript}},
	}
	for name, prompt := range map[string]string{
		"write-test": prompts.Render("write-test", test),
		"fix":        prompts.Render("fix", fix),
		"fix-again":  prompts.Render("fix", again),
		"withdraw":   prompts.Render("withdraw", withdraw),
	} {
		file := filepath.Join("testdata", name+".golden.md")
		if os.Getenv("CONDUCT_LAB_UPDATE") != "" {
			if err := os.WriteFile(file, []byte(prompt), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(file)
		if diff := cmp.Diff(string(want), prompt); err != nil || diff != "" {
			t.Errorf("%s (-want +got): %v\n%s", file, err, diff)
		}
	}
}
