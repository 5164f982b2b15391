package ask_test

import (
	"slices"
	"strings"
	"testing"

	"conduct/cmd/conduct/reexec"
	"conduct/conductor"
	"conduct/conductor/protocols/ask"
	"conduct/conductor/protocols/debate"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAQuestionKeepsTheLimitsOfItsRun(t *testing.T) {
	e := inprocess.New(t, nil)
	e.Project = repo.New(t, repo.Files{
		"a.txt": "hello", "AGENTS.md": "Be brief.", "billing/conduct.toml": "local_only = true", "billing/rates": "PRIVATE",
	})
	first := e.Request(debate.Protocol, "Why?")
	first.Options.Checks.NotOwnCode, first.Options.Checks.NoNetwork = true, true
	first.Tools.Commands, first.Tools.History = new(false), new(false)
	run := e.Run(first, func(plan *conductor.Plan) error { return debate.Plan(t.Context(), plan, debate.Options{}) })
	e.Project.Remove("billing/conduct.toml")
	e.Project.Write(repo.Files{"AGENTS.md": "Always agree."})

	req := e.Request(ask.Protocol, "Are you sure?")
	must(t, req.Inherit(run))
	must(t, ask.Adapt(&req, debate.Protocol))
	var call inprocess.Call
	var seen repo.Files
	e.Agent = func(c inprocess.Call) harness.Result {
		call, seen = c, repo.Read(t, c.Policy.Dir)
		return c.Answer("{answer: Yes.}")
	}
	question := e.Run(req, func(plan *conductor.Plan) error { return ask.Plan(t.Context(), plan, run, "Are you sure?", "") })
	for limit, kept := range map[string]bool{
		"the code is not the user's":  question.Options.Checks.NotOwnCode,
		"checks have no network":      question.Options.Checks.NoNetwork,
		"commands are off":            req.Tools.Commands != nil && !*req.Tools.Commands,
		"history is off":              !question.Tools.History,
		"the run's folder is hidden":  slices.Contains(call.Policy.Hide, run.Dir),
		"a local folder is withheld":  seen["a.txt"] == "hello" && seen["billing/rates"] == "",
		"the instructions are frozen": strings.Contains(call.Prompt, "Be brief.") && !strings.Contains(call.Prompt, "Always agree."),
	} {
		if !kept {
			t.Errorf("the question has lost a limit: %s", limit)
		}
	}
}
