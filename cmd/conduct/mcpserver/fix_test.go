package mcpserver_test

import (
	"testing"

	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
)

func TestMCPCannotDropTheReproOfAnEarlierRun(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, `
rules:
  - step: write-test
    write: {tests/new_test.sh: '. ./add.sh; [ "$(add 1 2)" = 3 ]'}
    answer: {command: sh tests/new_test.sh}
  - step: fix
    write: {add.sh: 'add() { echo $(($2 == 2 ? 3 : $1 - $2)); }'}
`)
	s.Project.Write(repo.Files{
		"add.sh":            "add() { echo $(($1 - $2)); }\n",
		"repro.sh":          `. ./add.sh; [ "$(add 4 5)" = 9 ]`,
		"tests/old_test.sh": `. ./add.sh; [ "$(add 1 0)" = 1 ]`,
		"conduct.toml":      "[checks]\nunit = 'sh tests/old_test.sh'\n",
	})
	s.Conduct("fix", "add subtracts", "--yes", "--fixers=alpha", "--repro=sh repro.sh").WantExit(1)
	c := connect(t, s, "--max-calls=1")
	// The patch passes all but the repro. So the fixers are needed, and the cap has no room for them.
	if end := c.await(c.call("fix", toolArgs{"from_run": "last"}).Run); end.Status != "paused" {
		t.Error(end.text)
	}
}
