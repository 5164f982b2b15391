package verify_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/verify"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
)

// disagreeFor returns an agent that, in each of the first rounds, resolves one contradiction, upholds one and dismisses one.
// After those rounds it agrees.
func disagreeFor(rounds int) func(inprocess.Call) harness.Result {
	const contradictions = "[{id: V%[1]d, contradiction: %[2]s}, {id: W%[1]d, contradiction: %[2]s}]"
	text := strings.Repeat("This cannot hold. ", 12)
	return func(c inprocess.Call) harness.Result {
		switch disagrees := c.Round <= rounds; {
		case c.Step == "challenge" && disagrees:
			found := fmt.Sprintf(contradictions, c.Round, text)
			return c.Answer(fmt.Sprintf("{resolved_from_previous: [V%d], contradictions: %s}", c.Round-1, found))
		case c.Step == "challenge":
			return c.Answer(fmt.Sprintf("{resolved_from_previous: [V%d]}", rounds))
		case c.Step == "rule" && disagrees:
			return c.Answer(fmt.Sprintf("{rulings: [{id: V%[1]d, verdict: VALID}, {id: W%[1]d, verdict: WEAK}]}", c.Round))
		case c.Step == "rule":
			return c.Answer("{challenger_state: rational_consensus}")
		}
		return c.Answer("{}")
	}
}

// runVerify returns how a run ended, and each call's prompt by the call's name.
func runVerify(t *testing.T, e *inprocess.Env, options verify.Options) (*runfolder.End, map[string]string) {
	t.Helper()
	prepare := func(plan *conductor.Plan) error { return verify.Plan(t.Context(), plan, options) }
	record := e.Run(e.Request(verify.Protocol, "A design"), prepare)
	prompts := map[string]string{}
	for _, call := range e.TakeCalls() {
		prompts[call.Name()] = call.Prompt
	}
	if len(prompts) != len(record.Calls) || len(prompts) == 0 {
		t.Fatalf("%d prompts for %d calls", len(prompts), len(record.Calls))
	}
	return record.End, prompts
}

func TestPromptsDoNotGrow(t *testing.T) {
	lab.Slow(t)
	e := inprocess.New(t, repo.Files{"auth.go": "package auth\n"})
	e.Agent = disagreeFor(50)
	end, prompts := runVerify(t, e, verify.Options{})
	if end.Outcome != "max-rounds" || end.Favourable || len(prompts) != 153 {
		t.Fatalf("%+v after %d calls", end, len(prompts))
	}
	for early, late := range map[string]string{
		"challenge/5/challenger": "challenge/50/challenger",
		"rule/5/arbiter":         "rule/50/arbiter",
		"respond/5/executor":     "respond/49/executor",
		"challenge/1/challenger": "rule/50/arbiter",
	} {
		if size := len(prompts[late]); size == 0 || size > 2*len(prompts[early]) {
			t.Errorf("%s has %d bytes, and %s only %d", late, size, early, len(prompts[early]))
		}
	}
}

func TestArmsDifferOnlyInLensSix(t *testing.T) {
	e := inprocess.New(t, repo.Files{"auth.go": "package auth\n"})
	e.Agent = disagreeFor(2)
	standard, standardPrompts := runVerify(t, e, verify.Options{MinRounds: new(3)})
	placebo, placeboPrompts := runVerify(t, e, verify.Options{MinRounds: new(3), V1: true})
	if !standard.Favourable || !placebo.Favourable {
		t.Fatalf("the arms ended as %s and %s", standard.Outcome, placebo.Outcome)
	}
	if !strings.Contains(string(standard.Verdict), `"arm":"standard"`) || !strings.Contains(string(placebo.Verdict), `"arm":"v1"`) {
		t.Errorf("the arms are not recorded:\n%s\n%s", standard.Verdict, placebo.Verdict)
	}
	lens := regexp.MustCompile(`(?m)^6\. .*$`)
	for name, prompt := range standardPrompts {
		other := placeboPrompts[name]
		if !strings.HasPrefix(name, "challenge/") {
			if prompt != other {
				t.Errorf("%s differs between the arms", name)
			}
			continue
		}
		six, neutral := lens.FindString(prompt), lens.FindString(other)
		if lens.ReplaceAllString(prompt, "") != lens.ReplaceAllString(other, "") {
			t.Errorf("%s differs outside lens 6", name)
		}
		if !strings.Contains(six, "Frame shift") || strings.Contains(strings.ToLower(other), "frame shift") {
			t.Errorf("%s: lens 6 is %q, and the placebo's %q", name, six, neutral)
		}
		if 20*max(len(six)-len(neutral), len(neutral)-len(six)) > len(six) {
			t.Errorf("lens 6 has %d bytes, and the placebo %d", len(six), len(neutral))
		}
	}
}

func TestADecisionAfterMaxRoundsReachesTheExecutorWithTheOpenItems(t *testing.T) {
	e := inprocess.New(t, repo.Files{"auth.go": "package auth\n"})
	e.Agent = func(c inprocess.Call) harness.Result {
		answers := map[string]string{
			"challenge/1/challenger": "{contradictions: [{id: C1}, {id: C2}]}",
			"rule/1/arbiter":         "{rulings: [{id: C1, verdict: VALID, needs_human: true}, {id: C2, verdict: VALID}]}",
			"respond/1/executor":     "{proposal: Revised., responses: [{id: C2, response: I added a lock.}]}",
			"challenge/2/challenger": "{resolved_from_previous: [C2]}",
			"rule/2/arbiter":         "{challenger_state: rational_consensus}",
		}
		return c.Answer(cmp.Or(answers[c.Name()], "{}"))
	}
	prepare := func(plan *conductor.Plan) error {
		return verify.Plan(t.Context(), plan, verify.Options{Rounds: new(1)})
	}
	record := e.Run(e.Request(verify.Protocol, "A design"), prepare)
	if record.End.Outcome != verify.MaxRounds || !strings.Contains(record.End.Next[0], "--decide 'C1=") {
		t.Fatalf("%s, and then %q", record.End.Outcome, record.End.Next)
	}
	e.TakeCalls()
	record, err := e.Resume(verify.Protocol, record.Dir, runfolder.Decision{Items: []runfolder.ItemDecision{{ID: "C1", Text: "One replica"}}})
	prompts := map[string]string{}
	for _, call := range e.TakeCalls() {
		prompts[call.Step] += call.Prompt
	}
	if err != nil || record.CallsMade() != 6+3 || record.End.Outcome != verify.Consensus {
		t.Fatalf("%v: %+v", err, record)
	}
	both := regexp.MustCompile(`(?s)Decision: One replica.*\n\n## Follow each new decision.*\n\n## Answer each open item`)
	if !both.MatchString(prompts["respond"]) || !strings.Contains(prompts["challenge"], "I added a lock.") {
		t.Errorf("the executor, and then the challenger, were told:\n%s\n%s", prompts["respond"], prompts["challenge"])
	}
}
