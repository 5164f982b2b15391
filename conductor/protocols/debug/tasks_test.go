package debug

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
)

// secondRound is a hunt in which H1 has been through every step twice, H2 has no report and H3 is the user's.
func secondRound() *hunt {
	cited := []evidence.Citation{{File: "ledger/read.go", Line: 25, Quote: "if err == io.EOF {", Note: "returns without the line", Check: evidence.Verified}}
	whole := func() *turn {
		return &turn{
			report:      &Investigation{Finding: "The last line comes with EOF.", Stance: "supported", Confidence: 8, Evidence: cited},
			experiments: []runfolder.Runs{{{Line: "tail -c 1 south.jsonl | od -c", Status: checks.Passed, Output: "0000000   }\n"}}},
			challenges:  []Challenge{{Challenge: "Why does the north ledger work?"}},
			responses:   []Response{{Challenge: "the north ledger", Response: "It ends with a newline."}},
			standing:    Standing{Status: Active, Reason: "Every link is cited."},
		}
	}
	guess := &turn{report: &Investigation{Finding: "It may be so.", Stance: "unclear", Experiments: []string{"wc -l south.jsonl"}}, standing: Standing{Status: Weakened}}
	return &hunt{Input: Input{Experiments: true, Hypotheses: []string{"The upload is cut short."}}, round: 2, tiebreak: "Add a newline: H1 predicts 5 rows, and H3 4.", board: board{
		{id: "H1", turns: []*turn{whole(), whole()}, Hypothesis: Hypothesis{
			Title: "The reader", Claim: "Read drops a line that comes with EOF.", Prediction: "The file has no last newline.", Negation: "It has one.", Path: "ledger/read.go", Dimension: "data"}},
		{id: "H2", turns: []*turn{{standing: Standing{Status: NotInvestigated}}, {}}, Hypothesis: Hypothesis{
			Title: "The flush", Claim: "A partial batch stays in the buffer.", Prediction: "6 orders give 4 rows.", Negation: "CSV flushes last.", Path: "export/csv.go", Dimension: "logic"}},
		{id: "H3", turns: []*turn{guess, guess}, Hypothesis: Hypothesis{Claim: "The upload is cut short."}},
	}}
}

// The files show each task as an agent gets it, between the brief and the answer's form.
// Run with UPDATE_GOLDEN=1 to accept a changed prompt.
func TestPrompts(t *testing.T) {
	h := secondRound()
	first := &hunt{round: 1, board: board{{id: "H1", turns: []*turn{{}}, Hypothesis: h.board[0].Hypothesis}, {id: "H2", turns: []*turn{{}}, Hypothesis: h.board[2].Hypothesis}}}
	test := order{
		Try: 1, Tries: mostTries, Repeat: 20, Repro: "sh check.sh", Baseline: "$ go test ./...\n[it passed (exit 0; 5 tests)]",
		Cause: Verdict{RootCause: "Read drops a last line that has no newline", FixApproach: "Parse it first."}.describeCause("The last line comes with EOF."),
	}
	fix := test
	fix.Failure, fix.TestFiles = "$ go test ./ledger\n[it failed (exit 1; 1 of 3 tests failed)]", "ledger/newline_test.go"
	again := fix
	again.Try, again.Rejection, again.Transcript, again.Edits = 2, "the suite does not hold: new failures: TestBlank", "$ go test ./...", "diff --git a/ledger/read.go b/ledger/read.go"
	for name, prompt := range map[string]string{
		"hypothesize":       prompts.Render("hypothesize", h.Input),
		"investigate-first": prompts.Render("investigate", first.scene("investigate", first.board[1], first.board[1:])),
		"investigate":       prompts.Render("investigate", h.scene("investigate", h.board[0], h.board[:1])),
		"challenge":         prompts.Render("challenge", h.scene("challenge", nil, h.board.reported())),
		"respond":           prompts.Render("respond", h.scene("respond", h.board[0], h.board[:1])),
		"synthesize":        prompts.Render("synthesize", h.scene("synthesize", nil, h.board)),
		"write-test":        prompts.Render("write-test", test),
		"fix":               prompts.Render("fix", fix),
		"fix-again":         prompts.Render("fix", again),
	} {
		file := filepath.Join("testdata", name+".golden.md")
		if os.Getenv("UPDATE_GOLDEN") != "" {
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
