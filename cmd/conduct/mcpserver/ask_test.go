package mcpserver_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/rig"
)

func TestMCPAsksWithinTheCapAndNeverAboutAPrivateRun(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, "rules: [{step: ask, answer: {answer: Because of the reader.}}]")
	s.Conduct("debate", "--yes", "--rounds=0", "-n2", "Why?").WantExit(0)
	c := connect(t, s, "--max-calls=12")
	question := c.call("ask", toolArgs{"run": "last", "question": "--why so?", "seat": "solver-1"}).Run
	c.await(question)
	for _, run := range []string{question, "last"} {
		if result := c.call("result", toolArgs{"run": run}); !strings.Contains(result.Report, "Because of the reader.") {
			t.Errorf("the result of %s: %s", run, result.text)
		}
	}
	c.wantLeft(11)
	c.call("debate", toolArgs{"from_run": "last", "dry_run": true})
	connect(t, s, "--max-calls=1").refused("ask", toolArgs{"run": "last", "question": "And?"}, "0 of the user's cap")

	s.Define(fmt.Sprintf("[harness.inhouse]\ncommand = ['{conduct}', '__scripted', %q]\ndialect = 'events'\nlocality = 'local'",
		filepath.Join(s.Root, "agent.yaml")))
	s.Conduct("debate", "--yes", "--rounds=0", "-n2", "--local-only", "Why?").WantExit(0)
	c.refused("ask", toolArgs{"run": "last", "question": "What is it about?"}, "kept from all vendors")
	c.refused("debate", toolArgs{"from_run": "last"}, "kept from all vendors")
}
