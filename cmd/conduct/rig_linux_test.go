package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/contract"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

// rig is a lab with a project and the scripted harnesses alpha, beta and gamma, for tests that must act
// while conduct runs. Agents and test meet in the folder $BOARD, which every seat may write.
type rig struct {
	*lab.Lab
	t              *testing.T
	project, board string
}

func newRig(t *testing.T, options ...lab.Option) *rig {
	t.Helper()
	l := lab.New(t, options...)
	r := &rig{Lab: l, t: t, project: l.Root + "/project", board: l.Root + "/board"}
	r.put(r.project+"/main.go", "package main\n")
	r.put(r.board+"/calls", "")
	r.play("")
	if err := contract.ScriptedHarnesses(l, l.Root+"/agent.yaml"); err != nil {
		t.Fatal(err)
	}
	var config string
	for _, name := range []string{"alpha", "beta", "gamma"} {
		config += fmt.Sprintf("[harness.%s]\nwritable = ['~/.%[1]s', %[2]q]\nsettings = ['~/.%[1]s/settings.json']\nenv = {BOARD = %[2]q}\n", name, r.board)
	}
	l.Setenv("CONDUCT_CONFIG", r.put(l.Root+"/harnesses.toml", config))
	return r
}

func needLevel(t *testing.T, level sandbox.Level) {
	t.Helper()
	if err := level.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
}

func (r *rig) put(path, text string) string {
	r.t.Helper()
	if err := lab.WriteFile(path, text); err != nil {
		r.t.Fatal(err)
	}
	return path
}

// text is "" for a file that is not there.
func (r *rig) text(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// play sets the agents' rules.
func (r *rig) play(rules string) { r.put(r.Root+"/agent.yaml", "rules:\n"+rules) }

// shellRule is a rule that fits the conditions and runs a shell line.
func shellRule(conditions, line string) string {
	quoted, _ := json.Marshal(line)
	return fmt.Sprintf("- {shell: %s, %s}\n", quoted, conditions)
}

// launched is a conduct process.
type launched struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (r *rig) prepare(args ...string) *launched {
	p := &launched{Cmd: r.Command(r.project, "conduct", args...), t: r.t}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *launched) start() *launched {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = p.Process.Kill() })
	return p
}

// exits waits for the process, which must exit with want; -1 is death by a signal.
func (p *launched) exits(want int) *launched {
	p.t.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != want {
		p.t.Fatalf("%q: %v, want exit %d\n%s%s", p.Args, p.ProcessState, want, &p.stdout, &p.stderr)
	}
	return p
}

func (p *launched) says(want string) *launched {
	p.t.Helper()
	if out := p.stdout.String() + p.stderr.String(); !strings.Contains(out, want) {
		p.t.Errorf("%q does not say %q:\n%s", p.Args, want, out)
	}
	return p
}

func (p *launched) result() (result runfolder.Result) {
	p.t.Helper()
	if err := json.Unmarshal(p.stdout.Bytes(), &result); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stdout)
	}
	return result
}

func (r *rig) conduct(want int, args ...string) *launched {
	r.t.Helper()
	return r.prepare(args...).start().exits(want)
}

// await polls until done. The limit only turns a hang into a failure.
func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for limit := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(limit) {
			r.t.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) awaitBoard(name string) {
	r.t.Helper()
	r.await(name, func() bool { return repo.Exists(filepath.Join(r.board, name)) })
}

// holdAlive is a shell line after which the shell and all that it starts count for [rig.agentsAreGone].
const holdAlive = `exec 9>$BOARD/alive; flock -s 9; `

func (r *rig) agentsAreGone() bool {
	lock := flock.New(r.board + "/alive")
	defer lock.Close()
	free, _ := lock.TryLock()
	return free
}

// answered returns the keys of the calls that a run's journal has a result for.
func (r *rig) answered(dir string) []string {
	r.t.Helper()
	events, err := journal.Read(filepath.Join(dir, runfolder.JournalFile))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		r.t.Fatal(err)
	}
	var keys []string
	for _, event := range events {
		if event.Kind == runfolder.EventAttempt {
			keys = append(keys, event.Key)
		}
	}
	slices.Sort(keys)
	return keys
}
