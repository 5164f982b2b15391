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

// secondRound returns an investigation in which H1 has been through every step twice, H2 has no report and H3 is the user's.
func secondRound() *investigation {
	cited := evidence.Citation{
		File: "ledger/read.go", Line: 25, Quote: "if err == io.EOF {", Note: "returns without the line", Check: evidence.Verified,
	}
	complete := &hypothesisRound{
		report: &InvestigatorReport{
			Finding: "The last line comes with EOF.", Stance: "supported", Confidence: 8, Evidence: []evidence.Citation{cited},
		},
		experiments: []runfolder.Runs{{{Line: "tail -c 1 south.jsonl | od -c", Status: checks.Passed, Output: "0000000   }\n"}}},
		challenges:  []Challenge{{Challenge: "Why does the north ledger work?"}},
		responses:   []Response{{Challenge: "the north ledger", Response: "It ends with a newline."}},
		assessment:  Assessment{Status: Active, Reason: "Every link is cited."},
	}
	unclear := &hypothesisRound{
		report:     &InvestigatorReport{Finding: "It may be so.", Stance: "unclear", Experiments: []string{"wc -l south.jsonl"}},
		assessment: Assessment{Status: Weakened},
	}
	reader := Hypothesis{
		Title: "The reader", Claim: "Read drops a line that comes with EOF.", Prediction: "The file has no last newline.",
		Negation: "It has one.", Path: "ledger/read.go", Dimension: "data",
	}
	flush := Hypothesis{
		Title: "The flush", Claim: "A partial batch stays in the buffer.", Prediction: "6 orders give 4 rows.",
		Negation: "CSV flushes last.", Path: "export/csv.go", Dimension: "logic",
	}
	const guess = "The upload is cut short."
	return &investigation{
		Input:    Input{Experiments: true, Hypotheses: []string{guess}},
		round:    2,
		tiebreak: "Add a newline: H1 predicts 5 rows, and H3 4.",
		board: board{
			{id: "H1", Hypothesis: reader, rounds: []*hypothesisRound{complete, complete}},
			{id: "H2", Hypothesis: flush, rounds: []*hypothesisRound{{assessment: Assessment{Status: NotInvestigated}}, {}}},
			{id: "H3", Hypothesis: Hypothesis{Claim: guess}, rounds: []*hypothesisRound{unclear, unclear}},
		},
	}
}

// The golden files show each task as an agent gets it, between the brief and the answer's schema.
// Run with CONDUCT_LAB_UPDATE=1 to accept a changed prompt.
func TestPrompts(t *testing.T) {
	second := secondRound()
	first := &investigation{round: 1, board: board{
		{id: "H1", Hypothesis: second.board[0].Hypothesis, rounds: []*hypothesisRound{{}}},
		{id: "H2", Hypothesis: second.board[2].Hypothesis, rounds: []*hypothesisRound{{}}},
	}}
	for name, prompt := range map[string]string{
		"hypothesize":       prompts.Render("hypothesize", second.Input),
		"investigate-first": prompts.Render("investigate", first.roundPrompt("investigate", first.board[1], first.board[1:])),
		"investigate":       prompts.Render("investigate", second.roundPrompt("investigate", second.board[0], second.board[:1])),
		"challenge":         prompts.Render("challenge", second.roundPrompt("challenge", nil, second.board.reported())),
		"respond":           prompts.Render("respond", second.roundPrompt("respond", second.board[0], second.board[:1])),
		"synthesize":        prompts.Render("synthesize", second.roundPrompt("synthesize", nil, second.board)),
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
