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

func readRepoFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestActionlintAcceptsTheExampleWorkflow(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs actionlint")
	}
	t.Parallel()
	lab.Need(t, "actionlint", "micromamba create -p DIR -c conda-forge actionlint, and put DIR/bin on PATH")
	// actionlint checks the inputs and outputs only of an action that is in the same repository.
	workflow := strings.Replace(readRepoFile(t, "docs/examples/review.yml"), "uses: OWNER/conduct@COMMIT", "uses: ./", 1)
	p := repo.New(t, repo.Files{"action.yml": readRepoFile(t, "action.yml")})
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
	wantText(t, out, `input "judges" is not defined`)
}

func TestTheActionsScriptPassesOnTheVerdict(t *testing.T) {
	t.Parallel()
	s := newFixture(t, shop())
	lab.Need(t, "jq", "install jq")
	base := strings.TrimSpace(s.Project.Git("rev-parse", "HEAD"))
	s.Project.Git("checkout", "-qb", "topic")
	s.Project.Commit("Raise the price", repo.Files{"price.sh": after})
	head := strings.TrimSpace(s.Project.Git("rev-parse", "HEAD"))
	s.Project.Git("checkout", "-q", "main")
	s.Project.Commit("Other work", repo.Files{"theirs.txt": "merged after the event\n"})
	s.Project.Git("merge", "-q", "--no-edit", "topic")
	s.script(object{"step": "review", "answer": fails("Too expensive")})
	for name, value := range map[string]string{
		"RUNNER_TEMP": s.Root, "GITHUB_OUTPUT": s.Root + "/output", "GITHUB_STEP_SUMMARY": s.Root + "/summary",
		"PULL_BASE": base, "PULL_HEAD": head, "INPUT_EFFORT": "high",
		"INPUT_BASE": base, "INPUT_REVIEWERS": "alpha,beta", "INPUT_MAX_CALLS": "6", "INPUT_ARGS": "--aim\n$(touch ran); two words\n",
	} {
		s.Setenv(name, value)
	}
	cmd := s.Command(s.Project.Dir, "bash", "-c", readRepoFile(t, "scripts/action-review.sh"))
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
		wantText(t, string(text), "Too expensive", "!theirs.txt")
	}
	wantText(t, outputs["outcome"], "naughty")
	wantText(t, string(log), "so high does not apply")
	wantText(t, readRepoFile(t, "action.yml"), "default: high", "INPUT_EFFORT: ${{ inputs.effort }}")
}

func TestTheHookGatesWhatGitCommits(t *testing.T) {
	t.Parallel()
	var hooks []struct{ Entry string }
	if err := yaml.Unmarshal([]byte(readRepoFile(t, ".pre-commit-hooks.yaml")), &hooks); err != nil {
		t.Fatal(err)
	}
	s := newShop(t)
	s.Project.Write(repo.Files{".git/hooks/pre-commit": "#!/bin/sh\nexec " + hooks[0].Entry + " --yes\n"})
	commit := func(args ...string) (string, error) {
		args = append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Raise"}, args...)
		out, err := s.Command(s.Project.Dir, "git", args...).CombinedOutput()
		return string(out), err
	}
	s.script(object{"step": "review", "answer": fails("Too expensive")})
	if out, err := commit("--allow-empty"); err != nil {
		t.Errorf("an empty commit was stopped: %v\n%s", err, out)
	}
	// With these arguments git stages into a temporary index, and the normal index shows no change.
	for _, arg := range []string{"--all", "price.sh"} {
		if out, err := commit(arg); err == nil || !strings.Contains(out, "Too expensive") {
			t.Errorf("commit %s: %v\n%s", arg, err, out)
		}
	}
	s.script()
	if out, err := commit("--all"); err == nil {
		t.Errorf("the same change passed at another try:\n%s", out)
	}
	s.Project.Write(repo.Files{"price.sh": after + "# The price is meant to rise.\n"})
	if out, err := commit("--all"); err != nil || s.Project.Git("status", "--short") != "" {
		t.Errorf("%v\n%s", err, out)
	}
}
