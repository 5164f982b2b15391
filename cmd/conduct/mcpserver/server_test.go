package mcpserver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
)

// agreeAtOnce scripts a verify of 6 calls at $0.10 each. A problem that says "hang" never gets its first answer.
const agreeAtOnce = `rules:
  - {prompt: please hang, doing: [reading auth.go], sleep: 1h}
  - {answer: {challenger_state: rational_consensus, proposal: the final design}, report: {cost_usd: 0.1}}
`

func TestMCPPlanNamesTheUsersFallbacks(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, agreeAtOnce)
	s.Must(lab.WriteFile(filepath.Join(s.Home, ".config/conduct/config.toml"), "fallback = ['gamma']"))
	plan := connect(t, s).call("debate", toolArgs{"problem": "Why?", "solvers": []string{"alpha", "beta"}, "judge": "alpha", "dry_run": true})
	if !strings.Contains(plan.text, "fallback: gamma") {
		t.Errorf("the plan is %s", plan.text)
	}
}

func TestMCPCapHoldsAcrossCallsAndRestarts(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, agreeAtOnce)
	design := toolArgs{"problem": "--a design that looks like a flag"}
	connect(t, s).refused("verify", design, "installed without a cap")
	connect(t, s, "--max-calls=99", "--vendors=alpha,beta").refused("verify", design, "--vendors allows only alpha, beta")
	s.Conduct("verify", "--yes", "--vendors=alpha,beta", "A design").WantExit(4)

	first := connect(t, s, "--max-calls=14")
	if plan := first.call("debate", toolArgs{"problem": "Why?", "dry_run": true}); plan.Run != "" || plan.CallsLeft != 14 {
		t.Errorf("a dry run: %s", plan.text)
	}
	first.refused("debate", toolArgs{"problem": "Why?", "rounds": 11}, "--rounds takes 0 to 10")
	run := first.call("verify", design).Run
	s.Must(first.Close())

	// The run outlives its server, and gives back what it did not use.
	second := connect(t, s, "--max-calls=14")
	second.await(run)
	result := second.call("result", toolArgs{"run": run})
	if result.Outcome != "consensus" || !strings.Contains(result.Report, "the final design") {
		t.Errorf("result: %s", result.text)
	}
	second.wantLeft(8)
	second.refused("debate", toolArgs{"problem": "Why?"}, "at least 10 calls, and 8 of the user's cap of 14 are left")

	// A run that could continue for longer pauses at what was left, whatever the agent asks for.
	s.Must(lab.WriteFile(filepath.Join(s.Root, "agent.yaml"), rig.SteadyArgument(5)))
	endless := second.call("verify", toolArgs{"problem": "A design", "max_calls": 1000})
	if end := second.await(endless.Run); end.Status != "paused" || !strings.Contains(end.text, `"calls_made":8`) {
		t.Errorf("an endless run: %s", end.text)
	}
	s.Must(os.RemoveAll(filepath.Join(s.Project.Dir, ".conduct")))
	connect(t, s, "--max-calls=14").wantLeft(0)
	connect(t, s, "--max-calls=14", "--per=1h").wantLeft(0)
	connect(t, s, "--max-calls=14", "--per=1ns").wantLeft(14)

	s.Must(lab.WriteFile(filepath.Join(s.Home, ".local/state/conduct/mcp-spend.json"), "{"))
	second.refused("verify", design, "cannot tell what is left")
}

func TestMCPCapOnCost(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.ScriptedEnv(t, agreeAtOnce), "--max-calls=99", "--max-cost=0.6")
	c.await(c.call("verify", toolArgs{"problem": "A design"}).Run)
	c.refused("verify", toolArgs{"problem": "A design"}, "nothing is left of the user's cap of $0.60")
}

// A run's first step has no known price, so a small max_cost must not let runs start in parallel.
func TestMCPRunHoldsAllTheDollarsLeft(t *testing.T) {
	t.Parallel()
	c := connect(t, rig.ScriptedEnv(t, agreeAtOnce), "--max-calls=99", "--max-cost=5")
	cheap := toolArgs{"problem": "please hang", "max_calls": 6, "max_cost": 0.01}
	run := c.call("verify", cheap).Run
	c.refused("verify", cheap, "nothing is left of the user's cap of $5.00")
	c.call("cancel", toolArgs{"run": run})

	cheap["problem"] = "A design"
	if end := c.await(c.call("verify", cheap).Run); end.Status != "paused" || !strings.Contains(end.text, "cap of $0.01") {
		t.Errorf("a run that passes its own max_cost: %s", end.text)
	}
}

func TestMCPServersShareTheCapAndCancel(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, agreeAtOnce)
	answers := make([]toolAnswer, 3)
	var group sync.WaitGroup
	for i := range answers {
		c := connect(t, s, "--max-calls=13")
		group.Go(func() { answers[i] = c.try("verify", toolArgs{"problem": "please hang", "max_calls": 6}) })
	}
	group.Wait()

	// The tool has returned while the first call hangs. A call that is interrupted is charged.
	c := connect(t, s, "--max-calls=13")
	started := 0
	for _, answer := range answers {
		if answer.failed {
			continue
		}
		started++
		for now := answer; now.Status == "running" && len(now.Working) == 0; {
			now = c.call("progress", toolArgs{"run": answer.Run, "wait_seconds": 1})
		}
		if early := c.call("result", toolArgs{"run": answer.Run}); early.Status != "running" || early.Outcome != "" {
			t.Errorf("result of a running run: %s", early.text)
		}
		if end := c.call("cancel", toolArgs{"run": answer.Run}); end.Status != "cancelled" {
			t.Errorf("cancel: %s", end.text)
		}
	}
	if started != 2 {
		t.Errorf("%d runs of 6 calls started under a cap of 13: %+v", started, answers)
	}
	c.wantLeft(11)

	own := strings.TrimSpace(s.Conduct("verify", "--yes", "--detach", "please hang").Stdout)
	c.refused("cancel", toolArgs{"run": own}, "the user's own")
	s.Conduct("resume", own, "--cancel").WantExit(0)
	if end := c.await(own); end.Status != "cancelled" {
		t.Errorf("after resume --cancel: %s", end.text)
	}
}

func TestMCPSendsOnlyWhatASeatCouldSee(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, agreeAtOnce)
	outside := filepath.Join(s.Home, "notes.md")
	s.Must(lab.WriteFile(outside, "private"))
	s.Must(lab.WriteFile(filepath.Join(s.Project.Dir, ".env"), "KEY=1"))
	c := connect(t, s, "--max-calls=99")
	c.refused("verify", toolArgs{"problem": "x", "attach": []string{".env"}}, "withheld")
	c.refused("verify", toolArgs{"file": outside}, "leaves the project")
	c.refused("debate", toolArgs{"bug": "../../notes.md"}, "leaves the project")
	c.refused("review", toolArgs{"spec": outside}, "leaves the project")
	c.refused("debug", toolArgs{"problem": "x", "repro": "true"}, "repro")
	c.wantLeft(99)

	other := s.Conduct("verify", "--yes", "--json", "-C", t.TempDir(), "Another project")
	c.refused("result", toolArgs{"run": filepath.Base(other.Dir)}, "this project has no run")
	c.refused("result", toolArgs{"run": other.Dir}, "this project has no run")
}

func TestMCPShowsOnlyThatARestrictedRunExists(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, strings.ReplaceAll(agreeAtOnce, "the final design", "SECRET"))
	s.Must(lab.WriteFile(filepath.Join(s.Project.Dir, "_reversa_bugs/auth/bugs/BUG-20261104-A7K2-SECRET/bug.md"),
		"---\ndisplay_number: 12\ntitle: SECRET\nvisibility: restricted\ntraceability: {specs: [SECRET.md]}\n---\nSECRET\n"))
	s.Must(lab.WriteFile(filepath.Join(s.Project.Dir, "_reversa_bugs/auth/bugs/BUG-20261104-B8L3-SECRET/bug.md"),
		"---\ndisplay_number: 14\nvisibility: SECRET\n---\nIts marking cannot be read.\n"))
	config := filepath.Join(s.Root, "local.toml")
	s.Must(lab.WriteFile(config, ""))
	c := connect(t, s, "--max-calls=99", "--config="+config)
	answers := []toolAnswer{
		c.try("debate", toolArgs{"bug": "12"}), c.try("debate", toolArgs{"bug": "13"}), c.try("debate", toolArgs{"bug": "14"}),
	}

	s.Must(lab.WriteFile(config, "[harness.alpha]\nlocality = 'local'\n"))
	for _, tool := range []string{"verify", "debate"} {
		if tool == "debate" {
			s.Must(lab.WriteFile(filepath.Join(s.Root, "agent.yaml"), "rules: [{stderr: SECRET, exit: 1}]"))
		}
		start := c.call(tool, toolArgs{"bug": "12"})
		end := c.await(start.Run)
		result := c.call("result", toolArgs{"run": start.Run})
		status := map[string]string{"verify": "done", "debate": "paused"}[tool]
		if want := fmt.Sprintf(`{"run":%q,"status":%q,"restricted":true}`, start.Run, status); result.text != want {
			t.Errorf("result: %s", result.text)
		}
		answers = append(answers, start, end, c.call("cancel", toolArgs{"run": start.Run}), c.call("runs", nil))
	}
	// An agent may read a local-only run only if an agent started it.
	s.Must(lab.WriteFile(filepath.Join(s.Root, "agent.yaml"), agreeAtOnce))
	own := s.Conduct("verify", "--yes", "--json", "--local-only", "--config="+config, "SECRET")
	own.WantExit(0)
	answers = append(answers, c.call("result", toolArgs{"run": filepath.Base(own.Dir)}), c.call("runs", nil))
	local := connect(t, s, "--max-calls=99", "--local-only", "--config="+config)
	if end := local.await(local.call("verify", toolArgs{"problem": "A design"}).Run); end.Outcome != "consensus" {
		t.Errorf("the agent's own local-only run: %s", end.text)
	}
	for _, answer := range answers {
		if strings.Contains(answer.text, "SECRET") {
			t.Errorf("the agent was told: %s", answer.text)
		}
	}
}

func TestMCPStartedInALocalOnlyFolderSeatsNoCloudHarness(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, agreeAtOnce)
	billing := filepath.Join(s.Project.Dir, "services/billing")
	s.Must(lab.WriteFile(filepath.Join(billing, "conduct.toml"), "local_only = true\n"))
	connectIn(t, s, billing, "--max-calls=99").refused("verify", toolArgs{"problem": "A design"}, "local-only")
}

// TestMCPArgumentsReachEveryCommand gives each tool all of its arguments, so a renamed flag is noticed.
func TestMCPArgumentsReachEveryCommand(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, "rules: [{exit: 1}]")
	s.Project.Commit("Add a spec", repo.Files{
		"spec.md": "The spec\n", "b.go": "package auth\n", "conduct.toml": "[checks]\nunit = 'test -f b.go'\n",
	})
	c := connect(t, s, "--max-calls=500")
	for tool, args := range map[string]toolArgs{
		"debate": {
			"problem": "x", "file": "spec.md", "attach": []string{"auth.go"}, "mode": "spec", "rounds": 0,
			"solvers": []string{"alpha", "beta"}, "judge": "gamma",
		},
		"debug":  {"bug": "spec.md", "error": "-1", "expected": "a", "actual": "b", "fix": true, "min_rounds": 1},
		"fix":    {"bug": "spec.md", "fixers": []string{"alpha", "beta"}},
		"verify": {"file": "spec.md", "rounds": 3, "min_rounds": 3, "max_calls": 20, "max_cost": 1.5},
		"review": {"commit": "HEAD", "spec": "spec.md", "fix": true},
	} {
		end := c.await(c.call(tool, args).Run)
		if end.Status != "paused" || !strings.Contains(end.text, `"protocol":"`+tool+`"`) || !strings.Contains(end.text, "conduct resume") {
			t.Errorf("%s, whose seats all fail: %s", tool, end.text)
		}
	}
	plan := c.call("debate", toolArgs{"problem": "x", "auto_rounds": true, "dry_run": true}).text
	if !strings.Contains(plan, "proposals agree") {
		t.Errorf("the plan has no likely calls of --rounds auto: %s", plan)
	}
	c.refused("debug", toolArgs{"issue": -3}, "neither a number nor a URL")
	c.refused("review", toolArgs{"staged": true}, "staged work")
	c.refused("review", toolArgs{"base": "no-such-branch"}, "no-such-branch")
}
