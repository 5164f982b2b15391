package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
)

// scriptedDebate runs a debate in project with the given rules, and returns its result.
func scriptedDebate(t *testing.T, l *lab.Lab, project, rules string, args ...string) runfolder.Result {
	t.Helper()
	script := filepath.Join(l.Root, "agent.yaml")
	if err := lab.WriteFile(script, "rules:\n"+rules); err != nil {
		t.Fatal(err)
	}
	if err := contract.ScriptedHarnesses(l, script); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := l.Command(project, "conduct", append([]string{"debate", "--yes", "--json"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var result runfolder.Result
	if err != nil || json.Unmarshal(out, &result) != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return result
}

func TestDebateLeavesTheProjectAsItWas(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	project := filepath.Join(l.Root, "project")
	if err := samples.Write("exporter", project); err != nil {
		t.Fatal(err)
	}
	const commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.invalid commit -qm start && touch main.go"
	if out, err := l.Command(project, "sh", "-c", commit).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	snapshot := func() map[string]string {
		files := map[string]string{}
		err := filepath.WalkDir(project, func(path string, entry fs.DirEntry, err error) error {
			if entry.Name() == ".conduct" {
				return fs.SkipDir
			}
			if info, _ := entry.Info(); err == nil && !entry.IsDir() {
				files[path] = fmt.Sprint(info.Mode(), info.ModTime(), repo.Text(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return files
	}
	before := snapshot()
	scriptedDebate(t, l, project, "- shell: echo >> main.go; touch new.txt\n", "why")
	if !maps.Equal(before, snapshot()) {
		t.Error("a file of the project or its repository changed")
	}
	if status, err := l.Command(project, "git", "status", "--porcelain").Output(); err != nil || len(status) > 0 {
		t.Errorf("git status: %v\n%s", err, status)
	}
}
