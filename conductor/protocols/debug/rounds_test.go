package debug_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
)

// diagnose runs the rounds with the given answers, by the name of their call. Any other call gets the simplest answer.
func diagnose(t *testing.T, options debug.Options, answers map[string]string) (*runfolder.Record, debug.Verdict) {
	t.Helper()
	e := inprocess.New(t, repo.Files{"read.go": "return at EOF\n"})
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Step == "hypothesize" {
			return c.Answer("{hypotheses: [{dimension: data, claim: The first claim.}, {claim: The second claim.}, {}]}")
		}
		if answer, ok := answers[c.Name()]; ok {
			return c.Answer(answer)
		}
		return c.Answer("{}")
	}
	record := e.Run(e.Request(debug.Protocol, "why"), func(p *conductor.Plan) error { return debug.Plan(t.Context(), p, options) })
	var v debug.Verdict
	if err := json.Unmarshal(record.End.Verdict, &v); err != nil {
		t.Fatalf("%s: %s", record.End.Status, record.End.Reason)
	}
	return record, v
}

// synthesis gives H1 and H2 one number for all their marks, and eliminates H3. more has further keys.
func synthesis(first, second int, more string) string {
	const entry = "{hypothesis: H%d, evidence: %d, survival: %[2]d, completeness: %[2]d, parsimony: %[2]d, verifiability: %[2]d, " +
		"challenges_answered: true}"
	return fmt.Sprintf("{board: [%s, %s, {hypothesis: H3, status: ELIMINATED}], %s}",
		fmt.Sprintf(entry, 1, first), fmt.Sprintf(entry, 2, second), more)
}

const (
	citingReport = "{finding: The reader returns before it parses., evidence: [{file: read.go, line: 1, quote: return at EOF}]}"
	noCauseGiven = "root_cause: '', fix_approach: '', verification: ''"
)

func TestMinRoundsLetsOnlyADecisiveFirstRoundEndIt(t *testing.T) {
	for name, c := range map[string]struct {
		minRounds    *int
		report       string
		mark, rounds int
	}{
		"by default":        {nil, citingReport, 9, 2},
		"decisive":          {new(1), citingReport, 9, 1},
		"close":             {new(1), citingReport, 6, 2},
		"without any proof": {new(1), "{}", 9, 2},
	} {
		_, v := diagnose(t, debug.Options{MinRounds: c.minRounds}, map[string]string{
			"investigate/1/investigator-1": c.report,
			"synthesize/1/synthesizer":     synthesis(c.mark, 5, noCauseGiven),
			"investigate/2/investigator-1": citingReport,
			"synthesize/2/synthesizer":     synthesis(9, 5, noCauseGiven),
		})
		if v.Rounds != c.rounds || v.Stop != debug.Strong {
			t.Errorf("%s: %s after %d rounds", name, v.Stop, v.Rounds)
		}
	}
}

func TestALaterRoundKeepsWhatAnEarlierOneFound(t *testing.T) {
	record, v := diagnose(t, debug.Options{}, map[string]string{
		"investigate/1/investigator-1": citingReport,
		"synthesize/1/synthesizer":     synthesis(9, 2, "root_cause: The last line is dropped., fix_approach: Parse it first."),
		"investigate/2/investigator-1": "{finding: The chain is as before.}",
		"synthesize/2/synthesizer":     synthesis(9, 2, noCauseGiven),
	})
	if v.RootCause != "The last line is dropped." || v.FixApproach != "Parse it first." || len(v.Location) != 1 {
		t.Errorf("got %+v", v)
	}
	files := []string{"verdict.md", "round-2/raw/advocate-challenge.1.prompt.md", "round-2/raw/synthesizer-synthesize.1.prompt.md"}
	for _, file := range files {
		for _, want := range []string{"The reader returns before it parses.", "return at EOF", "The chain is as before."} {
			if !strings.Contains(repo.Text(t, record.Dir, file), want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
	}
}

func TestTheReportKeepsACauseToWhichALaterRoundOnlyRefers(t *testing.T) {
	record, _ := diagnose(t, debug.Options{}, map[string]string{
		"investigate/1/investigator-1": citingReport,
		"synthesize/1/synthesizer":     synthesis(9, 2, "root_cause: The last line is dropped., fix_approach: Parse it first."),
		"synthesize/2/synthesizer":     synthesis(9, 2, "root_cause: As before., fix_approach: As before."),
	})
	const want = "- The cause, in round 1: The last line is dropped.\n- The fix, in round 1: Parse it first.\n\n"
	if text := repo.Text(t, record.Dir, "verdict.md"); !strings.Contains(text, want) {
		t.Errorf("the report lacks round 1:\n%s", text)
	}
}

func TestTheCauseOfAnEarlierLeaderIsNotKept(t *testing.T) {
	for _, secondInRoundOne := range []int{4, 5} {
		_, v := diagnose(t, debug.Options{}, map[string]string{
			"synthesize/1/synthesizer":     synthesis(5, secondInRoundOne, "root_cause: About H1., fix_approach: Fix H1."),
			"investigate/2/investigator-2": citingReport,
			"synthesize/2/synthesizer":     synthesis(2, 9, noCauseGiven),
		})
		if v.Winner != "H2" || v.RootCause != "The second claim." || v.FixApproach != "" {
			t.Errorf("got %+v", v)
		}
	}
}
