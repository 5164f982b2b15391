package debug

import (
	"testing"

	"conduct/conductor/evidence"
)

// scored returns a hypothesis with verified evidence. All its marks are n, so its score is n too.
func scored(n float64, answered bool) *hypothesisState {
	report := &InvestigatorReport{Evidence: []evidence.Citation{{Check: evidence.Verified}}}
	h := &hypothesisState{rounds: []*hypothesisRound{{report: report}}}
	h.assess(Judgement{Marks: Marks{n, n, n, n, n}, Status: Active, ChallengesAnswered: answered})
	return h
}

func TestTheStoppingRulesAtTheirLimits(t *testing.T) {
	for name, tc := range map[string]struct {
		board board
		round int
		want  string
		close bool
	}{
		"never after one round":  {board{scored(10, true), scored(0, true)}, 1, "", false},
		"8 is strong":            {board{scored(7.9, true), scored(8, true)}, 2, Strong, true},
		"7.99 is not":            {board{scored(7.99, true), scored(7, true)}, 2, "", true},
		"nor is 8, unanswered":   {board{scored(8, false), scored(6, true)}, 2, "", false},
		"3 is a lead":            {board{scored(7.1, false), scored(4.1, true)}, 2, Lead, false},
		"2.99 is not":            {board{scored(7.1, false), scored(4.11, true)}, 3, Forced, false},
		"a sole survivor with 6": {board{scored(6, false)}, 2, Lead, false},
		"but not with less":      {board{scored(5.99, true)}, 3, Forced, false},
	} {
		if got := tc.board.stopRule(tc.round, defaultMinRounds); got != tc.want || tc.board.isClose() != tc.close {
			t.Errorf("%s: stop is %q, want %q; close is %v", name, got, tc.want, tc.board.isClose())
		}
	}
}

func TestOnlyACommandThatDoesSomethingLiftsTheEvidenceCap(t *testing.T) {
	for _, tc := range []struct {
		kind, line string
		capped     bool
	}{
		{evidence.KindRun, "go test ./...", false},
		{evidence.KindRun, `echo "rows: $(sh count.sh)"`, false},
		{evidence.KindRun, "echo FAIL", true},
		{evidence.KindRun, `sh -c 'printf FAIL; exit 1'`, true},
		{evidence.KindRun, `python3 -c 'print("FAIL")'`, true},
		{evidence.KindHistory, "blame read.go", true},
	} {
		cited := []evidence.Citation{{Check: evidence.Verified, Command: &evidence.Command{Kind: tc.kind, Line: tc.line}}}
		round := &hypothesisRound{report: &InvestigatorReport{Evidence: cited}, responses: []Response{{Evidence: cited}}}
		h := &hypothesisState{rounds: []*hypothesisRound{round}}
		h.assess(Judgement{Marks: Marks{Evidence: 10}, Status: Active})
		if h.assessment().Capped != tc.capped {
			t.Errorf("%s: capped should be %v", tc.line, tc.capped)
		}
	}
}

func TestASetOfHypothesesIsChecked(t *testing.T) {
	set := func(dimensions ...string) *Hypotheses {
		var a Hypotheses
		for _, d := range dimensions {
			a.Hypotheses = append(a.Hypotheses, Hypothesis{Claim: "c", Prediction: "p", Negation: "n", Path: "a.go", Dimension: d})
		}
		return &a
	}
	unfalsifiable := set("logic", "data", "state")
	unfalsifiable.Hypotheses[2].Negation = " "
	for i, bad := range []*Hypotheses{
		set("logic", "data"),
		set("logic", "data", "data", "data", "data", "data"),
		set("data", "data", "data"),
		unfalsifiable,
	} {
		if bad.check() == nil {
			t.Errorf("set %d was accepted", i)
		}
	}
	if err := set("logic", "data", "data", "data", "data").check(); err != nil {
		t.Error(err)
	}
}
