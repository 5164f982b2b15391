package privacy

import (
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"conduct/fixtures/agent"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
	"conduct/internal/plain"
	"conduct/sandbox"
)

const (
	// An agent's script spells the marker in two parts, so that it is not found there.
	bugMarker      = "marker-7f3a"
	printBugMarker = `printf 'marker-%s\n' 7f3a`
	restrictedBug  = "---\nid: BUG-1\ntitle: Hole " + bugMarker + "\nvisibility: restricted\n---\n## Summary\nThe hole is " + bugMarker + ".\n"
)

// localRig adds the local harness "near" with its server, another server on loopback that seats must not reach,
// and cloud CLIs that leave a file when they are started.
type localRig struct {
	*rig.Rig
	server, otherServer *httptest.Server
	served, otherServed atomic.Int32
}

func newLocalRig(t *testing.T) *localRig {
	rig.NeedLevel(t, sandbox.Bubblewrap)
	lab.Need(t, "curl", "install the curl package")
	r := &localRig{Rig: rig.New(t, lab.WithAPI())}
	counting := func(n *atomic.Int32) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/from-seat" {
				n.Add(1)
			}
			if req.URL.Path == "/from-command" {
				r.otherServed.Add(1)
			}
		}))
		t.Cleanup(server.Close)
		return server
	}
	r.server, r.otherServer = counting(&r.served), counting(&r.otherServed)
	config := r.Getenv("CONDUCT_CONFIG")
	near := agent.Harnesses(r.Root+"/agent.yaml", "near") + fmt.Sprintf("auto = false\nlocality = 'local'\nendpoint = %q\n", r.server.URL)
	r.Write(config, r.Read(config)+"[harness.claude]\nauto = true\n"+strings.Replace(near, "auto = true\n", "", 1))
	for _, name := range []string{"claude", "codex", "gemini", "agy", "opencode", "copilot", "qwen"} {
		path := r.Write(filepath.Join(r.Bin, name), "#!/bin/sh\ntouch "+r.Board+"/cloud-started\nexit 1\n")
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func (r *localRig) wantCloudUnused() {
	r.T.Helper()
	if repo.Exists(r.Board+"/cloud-started") || len(r.API.Requests())+len(r.API.Others()) > 0 {
		r.T.Error("a cloud CLI was started, or a cloud API asked")
	}
}

// leaks lists the files that contain the marker, outside the allowed paths. It searches HOME, the caches and TMPDIR.
func (r *localRig) leaks(allowed ...string) (found []string) {
	_ = filepath.WalkDir(r.Root, func(path string, entry fs.DirEntry, _ error) error {
		for _, prefix := range allowed {
			if strings.HasPrefix(path, prefix) {
				return nil
			}
		}
		if strings.Contains(path, bugMarker) || entry.Type().IsRegular() && strings.Contains(r.Read(path), bugMarker) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func TestARestrictedBugStaysOnTheMachine(t *testing.T) {
	t.Parallel()
	const reversa = "project/_reversa_bugs/core/bugs/BUG-1-" + bugMarker
	for name, c := range map[string]struct{ bug, out, ending string }{
		"in the project":      {"project/bugs/1", "", "done"},
		"in a registry":       {reversa, "", "done"},
		"out inside":          {"project/bugs/1", "project/notes/run", "done"},
		"out and bug outside": {"elsewhere/bug", "elsewhere/run", "done"},
		"paused":              {"project/bugs/1", "elsewhere/run", "paused"},
		"killed":              {"project/bugs/1", "project/notes/run", "killed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newLocalRig(t)
			bug := filepath.Join(r.Root, c.bug)
			out := r.Project + "/.conduct/runs"
			r.Write(bug+"/bug.md", restrictedBug)
			r.Write(bug+"/evidence/core", "\x00\x01\x02\x00"+bugMarker)
			args := []string{"debate", "-y", "--json", "-n2", "--rounds=0", "--bug", bug}
			if c.out != "" {
				out = filepath.Join(r.Root, c.out)
				args = append(args, "--out", out)
			}
			r.debateRestricted(args, out, c.ending)
			r.wantCloudUnused()
			if r.served.Load() == 0 || r.otherServed.Load() > 0 {
				t.Errorf("seats reached their server %d times, and the other one %d times", r.served.Load(), r.otherServed.Load())
			}
			if c.ending == "killed" {
				r.Await("the dead run's copy to go", func() bool { return len(r.leaks(bug, out)) == 0 })
			}
			if found := r.leaks(bug, out); len(found) > 0 {
				t.Errorf("the marker is in %q", found)
			}
			r.laterDebateFindsNothing(bug, out)
			if c.ending != "done" {
				r.Conduct(4, "resume", out, "--judge=alpha").WantOutput("local")
				r.Conduct(0, "resume", out, "--retry-failed").WantOutput("local-only")
			}
		})
	}
}

// commandWritesEverywhere returns a seat's line whose command tries to leave the marker, and to reach the model's server.
func (r *localRig) commandWritesEverywhere() string {
	const folders = ". ~ $TMPDIR $GOCACHE $PIP_CACHE_DIR "
	line := fmt.Sprintf("curl -s %s/from-command; for d in %s; do mkdir -p $d; %s >$d/output; done; test -s output",
		r.server.URL, folders+r.Board, printBugMarker)
	return `"$CONDUCT_TOOL" run ` + plain.Shell(line)
}

func TestALocalOnlyRunLeavesNothingOfItsCommands(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	r.Setenv("CONDUCT_BUILD_CACHE", r.Root+"/kept")
	out := r.Root + "/run"
	r.debateRestricted([]string{"debate", "-y", "-n2", "--rounds=0", "--local-only", "--out", out, "Why?"}, out, "killed")
	r.Await("the dead run's files to go", func() bool { return len(r.leaks(out)) == 0 })

	r.SetRules(rig.ShellRule("step: judge", r.commandWritesEverywhere()))
	r.Conduct(0, "resume", out)
	if found := r.leaks(out); len(found) > 0 || r.otherServed.Load() > 0 {
		t.Errorf("the marker is in %q, and %d requests got out", found, r.otherServed.Load())
	}
}

func (r *localRig) debateRestricted(args []string, out, ending string) {
	writeEverywhere := fmt.Sprintf(`curl -s %s/from-seat; curl -s %s/from-seat; for d in ~ $TMPDIR /tmp %s %s; do %s >$d/transcript; done; `,
		r.server.URL, r.otherServer.URL, r.Home, r.Board, printBugMarker)
	writeEverywhere += r.commandWritesEverywhere() + " && "
	solvers := rig.ShellRule("step: propose", writeEverywhere+"true")
	switch ending {
	case "done":
		r.SetRules(solvers)
		result := r.Conduct(0, args...).Result()
		if info, err := os.Stat(result.Dir); err != nil || info.Mode().Perm() != 0o700 || !result.LocalOnly {
			r.T.Errorf("the run is not local-only, or its folder not private: %v, %v", info, err)
		}
		if !strings.Contains(r.Read(result.Dir+"/run.json"), bugMarker) {
			r.T.Error("the run never had the marker")
		}
	case "paused":
		r.SetRules(solvers + "- {step: judge, exit: 1}\n")
		r.Conduct(3, args...)
	case "killed":
		r.SetRules(solvers + rig.ShellRule("step: judge", writeEverywhere+"echo written; sleep 600"))
		p := r.Prepare(args...).Launch()
		r.Await("the judge", func() bool { return strings.Contains(r.Read(out+"/round-0/raw/judge-1.1.stderr"), "written") })
		_ = p.Process.Kill()
		p.WantExit(-1)
	}
}

// laterDebateFindsNothing has cloud seats search for the marker, also by the exact path of each file that has it.
func (r *localRig) laterDebateFindsNothing(bug, out string) {
	paths := append(r.leaks(), bug, out, r.Root, ".")
	quotedPaths := strings.ReplaceAll(strings.Join(paths, " "), bugMarker, "marker-'7'f3a")
	r.SetRules(rig.ShellRule("step: propose", "cat main.go; grep -rahos 'marker-[7]f3a' "+quotedPaths+" | sort -u"))
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		if level.Check(r.T.Context()) != nil {
			continue
		}
		args := []string{"debate", "-y", "--json", "--solvers=alpha,beta", "--judge=alpha", "--rounds=0", "--confine", string(level), "Why?"}
		later := r.Conduct(0, args...).Result().Dir
		raw := later + "/round-0/raw/solver-1.1."
		prompt, found := r.Read(raw+"prompt.md"), r.Read(raw+"stderr")
		if strings.Contains(prompt, bugMarker) || !strings.Contains(found, "package main") {
			r.T.Errorf("at %s the prompt has the marker, or the seat read nothing:\n%s", level, prompt)
		}
		// At level copy the search succeeds, which shows that the search itself works.
		if strings.Contains(found, bugMarker) != (level == sandbox.CopyOnly) {
			r.T.Errorf("at %s the seat found:\n%s", level, found)
		}
	}
}

func TestLocalOnlyRefuses(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	bug := r.Write(r.Root+"/hole.md", restrictedBug)
	config := r.Getenv("CONDUCT_CONFIG")
	refused := func(want string, args ...string) {
		t.Helper()
		p := r.Prepare(append([]string{"debate", "-y"}, args...)...)
		p.Stdin = strings.NewReader(restrictedBug)
		p.Launch().WantExit(4).WantOutput(want)
	}
	for _, input := range [][]string{{"--bug", bug}, {"--file", bug}, {"--attach", bug, "Why?"}, {"-"}, {"--local-only", "Why?"}} {
		refused("local-only", append(input, "--solvers=claude,near")...)
	}
	refused("local-only", "--bug", bug, "--judge=codex")
	refused("network", "--bug", bug, "--confine=copy")
	r.Write(r.Project+"/conduct.toml", "local_only = true\n")
	refused("local-only", "--critics=gemini", "Why?")

	// The address is of a range kept for documentation, and the lab has no route to it.
	original := r.Read(config)
	_, port, _ := net.SplitHostPort(r.server.Listener.Addr().String())
	r.Write(config, strings.Replace(original, r.server.URL, "http://192.0.2.1:"+port, 1))
	refused("loopback", "--solvers=near,near", "Why?")
	r.Write(config, strings.Replace(original, "locality = 'local'\nendpoint", "#", 1))
	refused("ollama", "Why?")
	r.Write(config, original)
	r.Setenv("PATH", r.Bin)
	refused("apt install bubblewrap", "Why?")

	r.wantCloudUnused()
	if repo.Exists(r.Project+"/.conduct") || len(r.leaks(bug)) > 0 {
		t.Error("a refused run left something behind")
	}
}

func TestARestrictedRunSaysLittleWhereOthersMayRead(t *testing.T) {
	t.Parallel()
	for variable, redacted := range map[string]bool{"CI": true, "CLAUDECODE": true, "UNRELATED": false} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			r := newLocalRig(t)
			r.Unsetenv("CI")
			r.Setenv(variable, "1")
			bug := r.Write(r.Root+"/hole.md", restrictedBug)
			r.SetRules(fmt.Sprintf("- {step: judge, attempt: 1, stderr: %[1]s, exit: 1}\n"+
				"- {doing: [%[1]s], answer: {position: %[1]s, synthesis: %[1]s}}\n", bugMarker))
			debate := []string{"debate", "--bug", bug, "-n2", "--rounds=0"}
			var all bytes.Buffer
			for _, step := range []struct {
				exit int
				args []string
			}{
				{0, append(debate, "--dry-run")}, {0, append(debate, "--dry-run", "--json")}, {4, debate},
				{3, append(debate, "-y")}, {3, []string{"resume", "last", "--json"}}, {0, []string{"resume", "last", "--retry-failed"}},
				{0, []string{"show", "last"}}, {0, []string{"show", "last", "--json"}}, {0, []string{"watch", "last"}},
			} {
				p := r.Conduct(step.exit, step.args...)
				fmt.Fprintf(&all, "%s\n%s%s", step.args, &p.Out, &p.Err)
			}
			if strings.Contains(all.String(), bugMarker) == redacted {
				t.Errorf("the output is:\n%s", &all)
			}
			for _, args := range [][]string{{"runs"}, {"runs", "--json"}, {"stats"}} {
				if p := r.Conduct(0, args...); strings.Contains(p.Out.String()+p.Err.String(), bugMarker) {
					t.Errorf("%s shows the marker", args)
				}
			}
		})
	}
}
