package review_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func ownFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestActionlintAcceptsTheExampleWorkflow(t *testing.T) {
	t.Parallel()
	lab.Need(t, "actionlint", "micromamba create -p DIR -c conda-forge actionlint, and put DIR/bin on PATH")
	// Only for an action in the repository itself does actionlint check the inputs and outputs.
	workflow := strings.Replace(ownFile(t, "docs/examples/review.yml"), "uses: OWNER/conduct@COMMIT", "uses: ./", 1)
	p := repo.New(t, repo.Files{"action.yml": ownFile(t, "action.yml")})
	lint := func(workflow string) (string, error) {
		p.Write(repo.Files{".github/workflows/review.yml": workflow})
		cmd := exec.Command("actionlint")
		cmd.Dir = p.Dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := lint(workflow); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	out, _ := lint(strings.Replace(workflow, "reviewers:", "judges:", 1))
	has(t, out, `input "judges" is not defined`)
}

func TestTheActionsScriptPassesOnTheVerdict(t *testing.T) {
	t.Parallel()
	lab.Need(t, "jq", "install jq")
	s := newScene(t, shop())
	base := strings.TrimSpace(s.Project.Git("rev-parse", "HEAD"))
	s.Project.Commit("Raise the price", repo.Files{"price.sh": after})
	s.script(object{"step": "review", "answer": fails("Too dear")})
	for name, value := range map[string]string{
		"RUNNER_TEMP": s.Root, "GITHUB_OUTPUT": s.Root + "/output", "GITHUB_STEP_SUMMARY": s.Root + "/summary",
		"INPUT_BASE": base, "INPUT_REVIEWERS": "alpha,beta", "INPUT_MAX_CALLS": "6", "INPUT_ARGS": "--aim\n$(touch ran); two words\n",
	} {
		s.Setenv(name, value)
	}
	cmd := s.Command(s.Project.Dir, "bash", "-c", ownFile(t, "scripts/action-review.sh"))
	log, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || s.Project.Git("status", "--short") != "" {
		t.Fatalf("%v\n%s", cmd.ProcessState, log)
	}
	outputs := map[string]string{}
	written, err := os.ReadFile(s.Root + "/output")
	s.Must(err)
	for line := range strings.Lines(string(written)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[name] = value
	}
	for _, file := range []string{outputs["verdict"], outputs["sarif"], s.Root + "/summary"} {
		text, err := os.ReadFile(file)
		s.Must(err)
		has(t, string(text), "Too dear")
	}
	has(t, outputs["outcome"], "naughty")
}

func TestTheHookGatesWhatGitCommits(t *testing.T) {
	t.Parallel()
	var hooks []struct{ Entry string }
	if err := yaml.Unmarshal([]byte(ownFile(t, ".pre-commit-hooks.yaml")), &hooks); err != nil {
		t.Fatal(err)
	}
	s := newShop(t)
	s.Project.Write(repo.Files{".git/hooks/pre-commit": "#!/bin/sh\nexec " + hooks[0].Entry + " --yes\n"})
	commit := func(args ...string) (string, error) {
		out, err := s.Command(s.Project.Dir, "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Raise"}, args...)...).CombinedOutput()
		return string(out), err
	}
	s.script(object{"step": "review", "answer": fails("Too dear")})
	if out, err := commit("--allow-empty"); err != nil {
		t.Errorf("an empty commit was stopped: %v\n%s", err, out)
	}
	// With these, git stages into an index of its own, and the usual one shows no change.
	for _, arg := range []string{"--all", "price.sh"} {
		if out, err := commit(arg); err == nil || !strings.Contains(out, "Too dear") {
			t.Errorf("commit %s: %v\n%s", arg, err, out)
		}
	}
	s.script()
	if out, err := commit("--all"); err != nil || s.Project.Git("status", "--short") != "" {
		t.Errorf("%v\n%s", err, out)
	}
}
