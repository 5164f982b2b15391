package main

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
	"conduct/sandbox"
)

const (
	// An agent's script spells the marker in two parts, so that it is not found there.
	bugMarker       = "marker-7f3a"
	bugMarkerPrint  = `printf 'marker-%s\n' 7f3a`
	restrictedStory = "---\nid: BUG-1\ntitle: Hole " + bugMarker + "\nvisibility: restricted\n---\n## Summary\nThe hole is " + bugMarker + ".\n"
)

// localRig adds the local harness "near" with its server, a stranger on loopback, and cloud CLIs that tell
// when they are started.
type localRig struct {
	*rig
	server, stranger *httptest.Server
	served, strayed  atomic.Int32
}

func newLocalRig(t *testing.T) *localRig {
	needLevel(t, sandbox.Bubblewrap)
	lab.Need(t, "curl", "install the curl package")
	r := &localRig{rig: newRig(t, lab.WithAPI())}
	counting := func(n *atomic.Int32) *httptest.Server {
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/from-seat" {
				n.Add(1)
			}
		}))
		t.Cleanup(server.Close)
		return server
	}
	r.server, r.stranger = counting(&r.served), counting(&r.strayed)
	config := r.Getenv("CONDUCT_CONFIG")
	near := agent.Harnesses(r.Root+"/agent.yaml", "near") + fmt.Sprintf("auto = false\nlocality = 'local'\nendpoint = %q\n", r.server.URL)
	r.put(config, r.text(config)+"[harness.claude]\nauto = true\n"+strings.Replace(near, "auto = true\n", "", 1))
	for _, name := range []string{"claude", "codex", "gemini", "agy", "opencode"} {
		path := r.put(filepath.Join(r.Bin, name), "#!/bin/sh\ntouch "+r.board+"/cloud-started\nexit 1\n")
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func (r *localRig) cloudWasLeftAlone() {
	r.t.Helper()
	if repo.Exists(r.board+"/cloud-started") || len(r.API.Requests())+len(r.API.Others()) > 0 {
		r.t.Error("a cloud CLI was started, or a cloud API asked")
	}
}

// leaks lists the files of the lab, which holds HOME, the caches and TMPDIR, that show the marker.
func (r *localRig) leaks(allowed ...string) (found []string) {
	_ = filepath.WalkDir(r.Root, func(path string, entry fs.DirEntry, _ error) error {
		for _, prefix := range allowed {
			if strings.HasPrefix(path, prefix) {
				return nil
			}
		}
		if strings.Contains(path, bugMarker) || entry.Type().IsRegular() && strings.Contains(r.text(path), bugMarker) {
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
			bug, out := filepath.Join(r.Root, c.bug), r.project+"/.conduct/runs"
			r.put(bug+"/bug.md", restrictedStory)
			r.put(bug+"/evidence/core", "\x00\x01\x02\x00"+bugMarker)
			args := []string{"debate", "-y", "--json", "-n2", "--rounds=0", "--bug", bug}
			if c.out != "" {
				out = filepath.Join(r.Root, c.out)
				args = append(args, "--out", out)
			}
			r.debateRestricted(args, out, c.ending)
			r.cloudWasLeftAlone()
			if r.served.Load() == 0 || r.strayed.Load() > 0 {
				t.Errorf("seats reached their server %d times, and the stranger %d times", r.served.Load(), r.strayed.Load())
			}
			if c.ending == "killed" {
				r.await("the dead run's copy to go", func() bool { return len(r.leaks(bug, out)) == 0 })
			}
			if found := r.leaks(bug, out); len(found) > 0 {
				t.Errorf("the marker is in %q", found)
			}
			r.laterDebateFindsNothing(bug, out)
			if c.ending != "done" {
				r.conduct(4, "resume", out, "--judge=alpha").says("local")
				r.conduct(0, "resume", out, "--retry-failed").says("local-only")
			}
		})
	}
}

func (r *localRig) debateRestricted(args []string, out, ending string) {
	spill := fmt.Sprintf(`curl -s %s/from-seat; curl -s %s/from-seat; for d in ~ $TMPDIR /tmp %s %s; do %s >$d/transcript; done; `,
		r.server.URL, r.stranger.URL, r.Home, r.board, bugMarkerPrint)
	solvers := shellRule("step: propose", spill)
	switch ending {
	case "done":
		r.play(solvers)
		result := r.conduct(0, args...).result()
		if info, err := os.Stat(result.Dir); err != nil || info.Mode().Perm() != 0o700 || !result.LocalOnly {
			r.t.Errorf("the run is not local-only, or its folder not private: %v, %v", info, err)
		}
		if !strings.Contains(r.text(result.Dir+"/run.json"), bugMarker) {
			r.t.Error("the run never had the marker")
		}
	case "paused":
		r.play(solvers + "- {step: judge, exit: 1}\n")
		r.conduct(3, args...)
	case "killed":
		r.play(solvers + shellRule("step: judge", spill+"echo spilt; sleep 600"))
		p := r.prepare(args...).start()
		r.await("the judge", func() bool { return strings.Contains(r.text(out+"/round-0/raw/judge-1.1.stderr"), "spilt") })
		_ = p.Process.Kill()
		p.exits(-1)
	}
}

// laterDebateFindsNothing has cloud seats search for the marker, also by the exact path of each file that has it.
func (r *localRig) laterDebateFindsNothing(bug, out string) {
	paths := append(r.leaks(), bug, out, r.Root, ".")
	r.play(shellRule("step: propose", "cat main.go; grep -rahos 'marker-[7]f3a' "+strings.ReplaceAll(strings.Join(paths, " "), bugMarker, "marker-'7'f3a")+" | sort -u"))
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock, sandbox.CopyOnly} {
		if level.Check(r.t.Context()) != nil {
			continue
		}
		later := r.conduct(0, "debate", "-y", "--json", "--solvers=alpha,beta", "--judge=alpha", "--rounds=0", "--confine", string(level), "Why?").result().Dir
		raw := later + "/round-0/raw/solver-1.1."
		prompt, found := r.text(raw+"prompt.md"), r.text(raw+"stderr")
		if strings.Contains(prompt, bugMarker) || !strings.Contains(found, "package main") {
			r.t.Errorf("at %s the prompt has the marker, or the seat read nothing:\n%s", level, prompt)
		}
		// At level copy the search succeeds, which shows that it is a good one.
		if strings.Contains(found, bugMarker) != (level == sandbox.CopyOnly) {
			r.t.Errorf("at %s the seat found:\n%s", level, found)
		}
	}
}

func TestLocalOnlyRefuses(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	bug, config := r.put(r.Root+"/hole.md", restrictedStory), r.Getenv("CONDUCT_CONFIG")
	refused := func(want string, args ...string) {
		t.Helper()
		p := r.prepare(append([]string{"debate", "-y"}, args...)...)
		p.Stdin = strings.NewReader(restrictedStory)
		p.start().exits(4).says(want)
	}
	for _, way := range [][]string{{"--bug", bug}, {"--file", bug}, {"--attach", bug, "Why?"}, {"-"}, {"--local-only", "Why?"}} {
		refused("local-only", append(way, "--solvers=claude,near")...)
	}
	refused("local-only", "--bug", bug, "--judge=codex")
	refused("network", "--bug", bug, "--confine=copy")
	r.put(r.project+"/conduct.toml", "local_only = true\n")
	refused("local-only", "--critics=gemini", "Why?")

	// The address is of a range kept for documentation, and the lab has no route to it.
	usual := r.text(config)
	_, port, _ := net.SplitHostPort(r.server.Listener.Addr().String())
	r.put(config, strings.Replace(usual, r.server.URL, "http://192.0.2.1:"+port, 1))
	refused("loopback", "--solvers=near,near", "Why?")
	r.put(config, strings.Replace(usual, "locality = 'local'\nendpoint", "#", 1))
	refused("ollama", "Why?")
	r.put(config, usual)
	r.Setenv("PATH", r.Bin)
	refused("apt install bubblewrap", "Why?")

	r.cloudWasLeftAlone()
	if repo.Exists(r.project+"/.conduct") || len(r.leaks(bug)) > 0 {
		t.Error("a refused run left something behind")
	}
}

func TestARestrictedRunSaysLittleWhereOthersMayRead(t *testing.T) {
	t.Parallel()
	for variable, discreet := range map[string]bool{"CI": true, "CLAUDECODE": true, "UNRELATED": false} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			r := newLocalRig(t)
			r.Unsetenv("CI")
			r.Setenv(variable, "1")
			bug := r.put(r.Root+"/hole.md", restrictedStory)
			r.play(fmt.Sprintf("- {step: judge, attempt: 1, stderr: %[1]s, exit: 1}\n- {doing: [%[1]s], answer: {position: %[1]s, synthesis: %[1]s}}\n", bugMarker))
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
				p := r.conduct(step.exit, step.args...)
				fmt.Fprintf(&all, "%s\n%s%s", step.args, &p.stdout, &p.stderr)
			}
			if strings.Contains(all.String(), bugMarker) == discreet {
				t.Errorf("the output is:\n%s", &all)
			}
			for _, args := range [][]string{{"runs"}, {"runs", "--json"}, {"stats"}} {
				if p := r.conduct(0, args...); strings.Contains(p.stdout.String()+p.stderr.String(), bugMarker) {
					t.Errorf("%s shows the marker", args)
				}
			}
		})
	}
}
