package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"conduct/cmd/conduct/reexec"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/samples"
)

func TestMain(m *testing.M) {
	reexec.Dispatch()
	lab.Main(m)
}

// TestScripts runs the transcripts under testdata/script, each in a lab of its own.
//
// A script starts in $WORK/project. The default harnesses are alpha, beta and gamma, which play
// $WORK/agent.yaml (see package agent); $WORK/harnesses.toml, if there is one, is $CONDUCT_CONFIG.
// With CONDUCT_LAB_UPDATE=1, cmp rewrites the files that a script compares with. Further commands:
//
//	exits N PROGRAM ARGS...   exec, which must exit with N
//	lastrun                   sets $RUN and $DIR to the id and the folder of the newest run
//	json FILE PATH WANT       the value at PATH, such as calls.0.seat, calls.# or calls.*.seat, as text or JSON
//	sample NAME               writes a sample project into the current folder
//	commit                    makes the current folder a git repository, and commits everything
func TestScripts(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: needs the conduct binary")
	}
	areas, err := os.ReadDir("testdata/script")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:           filepath.Join("testdata/script", area.Name()),
				Setup:         func(env *testscript.Env) error { return setUpScript(t, env) },
				UpdateScripts: os.Getenv("CONDUCT_LAB_UPDATE") != "",
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"exits": exits, "lastrun": lastRun, "json": jsonAt, "sample": writeSample, "commit": commitAll,
				},
			})
		})
	}
}

func setUpScript(t *testing.T, env *testscript.Env) error {
	l := lab.New(t)
	env.Vars = append(l.Env(), "WORK="+env.WorkDir, "$=$")
	if config := filepath.Join(env.WorkDir, "harnesses.toml"); repo.Exists(config) {
		data, err := os.ReadFile(config)
		if err != nil {
			return err
		}
		env.Setenv("CONDUCT_CONFIG", config)
		if err := os.WriteFile(config, []byte(strings.ReplaceAll(string(data), "$WORK", env.WorkDir)), 0o666); err != nil {
			return err
		}
	}
	script := filepath.Join(env.WorkDir, "agent.yaml")
	if !repo.Exists(script) {
		if err := os.WriteFile(script, nil, 0o666); err != nil {
			return err
		}
	}
	env.Cd = filepath.Join(env.WorkDir, "project")
	return errors.Join(os.MkdirAll(env.Cd, 0o777), contract.ScriptedHarnesses(l, script))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit %d, want %d", got, want)
	}
}

func lastRun(ts *testscript.TestScript, _ bool, _ []string) {
	entries, err := filepath.Glob(filepath.Join(ts.Getenv("HOME"), ".local/state/conduct/runs/*.json"))
	ts.Check(err)
	var newest struct{ Run, Dir, Created string }
	for _, path := range entries {
		entry := newest
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(path)), &entry))
		if entry.Created > newest.Created {
			newest = entry
		}
	}
	if newest.Run == "" {
		ts.Fatalf("there is no run")
	}
	ts.Setenv("RUN", newest.Run)
	ts.Setenv("DIR", newest.Dir)
}

func jsonAt(ts *testscript.TestScript, negated bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	value, err := walkJSON(value, strings.Split(args[1], "."))
	ts.Check(err)
	if got := jsonText(value); (got == args[2]) == negated {
		ts.Fatalf("%s is %s", args[1], got)
	}
}

func jsonText(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	data, _ := json.Marshal(value)
	return string(data)
}

// walkJSON follows a path. "#" is a list's length, and "*" is every item's value, joined by spaces.
func walkJSON(value any, path []string) (any, error) {
	if len(path) == 0 {
		return value, nil
	}
	switch v := value.(type) {
	case map[string]any:
		if next, ok := v[path[0]]; ok {
			return walkJSON(next, path[1:])
		}
	case []any:
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(v) {
			return walkJSON(v[i], path[1:])
		}
		if path[0] == "#" {
			return len(v), nil
		}
		if path[0] == "*" {
			var texts []string
			for _, item := range v {
				found, err := walkJSON(item, path[1:])
				if err != nil {
					return nil, err
				}
				texts = append(texts, jsonText(found))
			}
			return strings.Join(texts, " "), nil
		}
	}
	return nil, fmt.Errorf("no %q in %s", path[0], jsonText(value))
}

func writeSample(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(samples.Write(args[0], ts.MkAbs(".")))
}

func commitAll(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("git", "init", "--quiet", "--initial-branch=main"))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
		"commit", "--quiet", "--allow-empty", "--message=Save the work"))
}
