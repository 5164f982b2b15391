package mcpserver_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
)

const failsTheChange = `rules:
  - step: review
    answer:
      verdict: FAIL
      read: [{file: auth.go, line: 1, quote: package auth // the code of tomorrow}]
      critical_issues: [{title: It is wrong, evidence: [{file: auth.go, line: 1, quote: package auth}]}]
      checks: [{criterion: functionality}, {criterion: no-invention}, {criterion: security},
        {criterion: consistency}, {criterion: correctness}, {criterion: error-handling}]
`

func TestMCPOffersTheOptionsOfReviewButNoPostOrDismissal(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, failsTheChange)
	s.Project.Commit("Tomorrow", repo.Files{"auth.go": "package auth // the code of tomorrow\n"})
	c := connect(t, s, "--max-calls=40")
	tools, err := c.ListTools(t.Context(), nil)
	s.Must(err)
	if offered, _ := json.Marshal(tools); strings.Contains(string(offered), `"post"`) || strings.Contains(string(offered), `"dismiss"`) {
		t.Errorf("the tools are %s", offered)
	}
	c.refused("review", toolArgs{"pr": "7", "post": true}, "post")
	c.refused("review", toolArgs{"effort": "high --post"}, "--effort takes low, medium, high or max")
	c.refused("review", toolArgs{"pr": "7 --post"}, "neither a number nor a URL")

	calls := func(args toolArgs) (run string, made bool) {
		args["commit"] = "HEAD~1..HEAD"
		end := c.await(c.call("review", args).Run)
		if end.Outcome != "naughty" {
			t.Fatalf("%v: %s", args, end.text)
		}
		return end.Run, strings.Contains(end.text, "calls_made")
	}
	first, _ := calls(toolArgs{"no_cross_check": true})
	if _, made := calls(toolArgs{"since": first}); made {
		t.Error("a review since the same commit made calls")
	}
	if _, made := calls(toolArgs{"fresh": true}); !made {
		t.Error("a fresh review made no call")
	}

	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'",
		filepath.Join(s.Root, "agent.yaml")))
	s.Conduct("review", "--yes", "--commit=HEAD", "--local-only").WantExit(1)
	c.refused("review", toolArgs{"commit": "HEAD", "since": "last"}, "cannot continue a local-only review")
	c.refused("review", toolArgs{"commit": "HEAD", "since": ".conduct/runs/" + first}, "has no run")
	s.Must(os.Remove(filepath.Join(s.Home, ".local/state/conduct/runs", first+".json")))
	c.refused("review", toolArgs{"commit": "HEAD", "since": first}, "own runs")
}

func TestMCPCapLowersThePartsOfALargeReview(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, failsTheChange)
	s.Project.Write(repo.Files{"notes.md": strings.Repeat("A line of notes.\n", 6000)})
	c := connect(t, s, "--max-calls=3")
	if end := c.await(c.call("review", toolArgs{}).Run); end.Outcome != "naughty" {
		t.Error(end.text)
	}
}

func TestMCPStartsNoRunThatMayNeedCallsOnceTheCapIsSpent(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, failsTheChange)
	s.Project.Write(repo.Files{"auth.go": "package auth // the code of tomorrow\n"})
	c := connect(t, s, "--max-calls=2")
	c.await(c.call("review", toolArgs{}).Run)
	c.wantLeft(0)
	// The reviewers' answers would be reused, so the bill starts at 0, but a cross-check could follow.
	c.refused("review", toolArgs{}, "none of the user's cap of 2 is left")
}
