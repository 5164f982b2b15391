package debate_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

// judgesSay gives each judge's agreement by its seat. A judge with none answers as a harness that does not know the key.
func judgesSay(t *testing.T, agreements map[string]string) *inprocess.Env {
	e := inprocess.New(t, repo.Files{"a.txt": "text\n"})
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Step != "judge" {
			return c.Answer("{position: a guess}")
		}
		result := c.Answer("{winner: A, synthesis: The words of the judge.}")
		var answer map[string]any
		if err := json.Unmarshal(result.Answer, &answer); err != nil {
			t.Error(err)
		}
		if _, asked := answer["agreement"]; asked != strings.HasPrefix(c.Name(), "judge/0/") {
			t.Errorf("%s: asked for an agreement: %t", c.Name(), asked)
		}
		delete(answer, "agreement")
		if agreement := agreements[c.Seat]; agreement != "" {
			answer["agreement"] = agreement
		}
		result.Answer, _ = json.Marshal(answer)
		return result
	}
	return e
}

func verdictOf(t *testing.T, record *runfolder.Record) (v debate.Verdict) {
	t.Helper()
	if err := json.Unmarshal(record.End.Verdict, &v); err != nil {
		t.Fatalf("%s: %s: %v", record.End.Status, record.End.Reason, err)
	}
	return v
}

func TestAutoRoundsEndOnlyWhenEveryJudgeFindsAgreement(t *testing.T) {
	for name, c := range map[string]struct {
		says          []string
		finding       string
		rounds, calls int
	}{
		"agreed":          {[]string{"agree"}, "agree", 0, 4},
		"conflict":        {[]string{"conflict"}, "conflict", 2, 11},
		"unknown key":     {[]string{""}, "unsure", 2, 11},
		"a divided panel": {[]string{"agree", "unsure", "agree"}, "unsure", 2, 15},
	} {
		t.Run(name, func(t *testing.T) {
			says := map[string]string{}
			for i, agreement := range c.says {
				says["judge-"+string(rune('1'+i))] = agreement
			}
			e := judgesSay(t, says)
			options := debate.Options{Auto: true, Judges: slices.Repeat([]string{"alpha"}, len(c.says))}
			record := e.Run(e.Request(debate.Protocol, "why"), func(p *conductor.Plan) error { return debate.Plan(t.Context(), p, options) })
			if picks := record.CurrentPause().Picks; len(picks) > 0 { // The panel's random orders can give a tie.
				record, _ = e.Resume(debate.Protocol, record.Dir, runfolder.Decision{Pick: picks[0]})
			}
			v := verdictOf(t, record)
			if calls := len(e.TakeCalls()); v.Agreement.Finding != c.finding || v.Rounds != c.rounds || calls != c.calls {
				t.Errorf("%v after %d rounds and %d calls", v.Agreement, v.Rounds, calls)
			}
			if bill := record.Bill; bill.Min != 3+len(c.says) || bill.Max != 9+2*len(c.says) {
				t.Errorf("the bill is %s", bill)
			}
			if c.rounds > 0 && strings.Contains(repo.Text(t, record.Dir, "round-1/raw/solver-1.1.prompt.md"), "The words of the judge") {
				t.Error("a solver read the judge's first answer")
			}
		})
	}
}

func TestAnAgreedDebateTakesOnlyTheRoundsThatAreAdded(t *testing.T) {
	e := judgesSay(t, map[string]string{"judge-1": "agree"})
	record := runDebate(t, e, debate.Options{Auto: true, N: new(2)})
	if !strings.Contains(repo.Text(t, record.Dir, "verdict.md"), "held no round of revision") {
		t.Error("the report does not say that nobody argued")
	}
	e.TakeCalls()
	more, err := e.Resume(debate.Protocol, record.Dir, runfolder.Decision{MoreRounds: 1})
	calls := lists.Map(e.TakeCalls(), inprocess.Call.Name)
	if want := []string{"judge/1/judge-1", "revise/1/solver-1", "revise/1/solver-2"}; err != nil || !slices.Equal(calls, want) {
		t.Fatalf("got %q and %v", calls, err)
	}
	if v := verdictOf(t, more); v.Rounds != 1 {
		t.Errorf("%d rounds", v.Rounds)
	}
}

func TestAFailedFirstJudgePausesBeforeAnyRound(t *testing.T) {
	e := judgesSay(t, map[string]string{"judge-1": "conflict"})
	working := e.Agent
	e.Agent = func(c inprocess.Call) harness.Result {
		if c.Step == "judge" {
			return inprocess.Fail(harness.Auth)
		}
		return working(c)
	}
	options := debate.Options{Auto: true}
	record := e.Run(e.Request(debate.Protocol, "why"), func(p *conductor.Plan) error { return debate.Plan(t.Context(), p, options) })
	if calls := len(e.TakeCalls()); record.End.Status != runfolder.Paused || calls != 4 {
		t.Fatalf("%s after %d calls", record.End.Status, calls)
	}
	e.Agent = working
	resumed, err := e.Resume(debate.Protocol, record.Dir, runfolder.Decision{Retry: true})
	if calls := len(e.TakeCalls()); err != nil || verdictOf(t, resumed).Rounds != 2 || calls != 8 {
		t.Errorf("%v after %d more calls", err, calls)
	}
}
