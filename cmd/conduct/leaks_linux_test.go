package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/sandbox"
)

func (r *rig) shell(line string) {
	r.t.Helper()
	if out, err := r.Command(r.project, "sh", "-ec", line).CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

// seatPrints gives what a shell line prints in a cloud seat of an ordinary debate.
func (r *rig) seatPrints(level sandbox.Level, line string, args ...string) string {
	r.t.Helper()
	needLevel(r.t, level)
	r.play(shellRule("step: propose, seat: solver-1", line+"; true"))
	args = append([]string{"debate", "-y", "--json", "--solvers=alpha,beta", "--judge=alpha", "--rounds=0", "--confine", string(level), "Why?"}, args...)
	return r.text(r.conduct(0, args...).result().Dir + "/round-0/raw/solver-1.1.stderr")
}

// hiddenButAtCopy checks that a search finds the marker only where the kernel does not confine it.
func (r *rig) hiddenButAtCopy(search string, args ...string) {
	r.t.Helper()
	for _, level := range sandbox.Levels() {
		if found := r.seatPrints(level, search, args...); strings.Contains(found, bugMarker) != (level == sandbox.CopyOnly) {
			r.t.Errorf("at %s the seat found:\n%s", level, found)
		}
	}
}

func TestHistoryOutsideTheProjectIsHidden(t *testing.T) {
	t.Parallel()
	for name, project := range map[string]string{"subfolder": "project/app", "linked work tree": "linked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.put(r.project+"/app/main.go", "package main\n")
			r.put(r.project+"/app/hole.md", restrictedStory)
			r.put(r.project+"/_reversa_bugs/core/intake.txt", bugMarker)
			r.shell("git init -q; git add -A; git -c user.name=t -c user.email=t@localhost commit -qm one; git worktree add -q ../linked")
			r.hiddenButAtCopy(fmt.Sprintf("git -C %[1]s show HEAD:app/hole.md; cat %[1]s/_reversa_bugs/core/intake.txt", r.project), "-C", filepath.Join(r.Root, project))
		})
	}
}

func TestTheCopyLacksWhatIsHiddenAtItsRealPath(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.put(r.Home+"/notes", "ordinary")
	for _, name := range []string{".beta/login", ".claude.json", ".config/gh/hosts.yml", ".bashrc", ".cache/conduct/work/other/prompt"} {
		r.put(filepath.Join(r.Home, name), bugMarker)
	}
	definitions := r.Home + "/.config/conduct/harnesses.toml"
	r.put(definitions, r.text(definitions)+"# "+bugMarker+"\n")
	if found := r.seatPrints(sandbox.Bubblewrap, "grep -rs . .", "-C", r.Home); strings.Contains(found, bugMarker) || !strings.Contains(found, "ordinary") {
		t.Errorf("with the home folder as the project, the seat found:\n%s", found)
	}
	r.hiddenButAtCopy("cat ~/.config/conduct/harnesses.toml")
}

func TestWhatARestrictedRunWasMadeFromStaysOutOfLaterRuns(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	r.put(r.project+"/bugs/1/notes", bugMarker)
	debate := []string{"debate", "-y", "-n2", "--rounds=0"}
	r.conduct(0, append(debate, "--bug", r.put(r.project+"/hole.txt", restrictedStory), "--attach", r.put(r.project+"/bugs/1/bug.md", restrictedStory))...)
	if found := r.seatPrints(sandbox.CopyOnly, "grep -rs . ."); strings.Contains(found, bugMarker) || !strings.Contains(found, "package main") {
		t.Errorf("the copy holds:\n%s", found)
	}
	r.hiddenButAtCopy("cat "+r.project+"/bugs/1/notes", "-C", filepath.Dir(r.put(r.Root+"/other/main.go", "package main\n")))
}

func TestARestrictedRunsFilesAreRestrictedByEveryWayIn(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	run := r.Root + "/run"
	r.conduct(0, "debate", "-y", "-n2", "--rounds=0", "--out", run, "--bug", r.put(r.Root+"/hole.md", restrictedStory))
	patch := r.put(run+"/fix.patch", "--- a/main.go\n+++ b/main.go\n@@ -1 +1,2 @@\n package main\n+// "+bugMarker+"\n")
	for _, args := range [][]string{
		{"review", "--reviewers=alpha,beta", "--patch", patch},
		{"review", "--reviewers=alpha,beta", "--patch", "-"},
		{"debate", "--solvers=alpha,beta", "-"},
		{"debate", "--solvers=alpha,beta", "-C", run, "Is the verdict right?"},
	} {
		stdin, err := os.Open(patch)
		if err != nil {
			t.Fatal(err)
		}
		p := r.prepare(append(args, "--dry-run")...)
		p.Stdin = stdin
		p.start().exits(4).says("local-only")
		stdin.Close()
	}
}

func TestARestrictedReproLeavesNothingInTheLogOrTheBuildCache(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	r.Setenv("CONDUCT_BUILD_CACHE", r.Root+"/kept")
	bug := r.put(r.Root+"/hole.md", restrictedStory)
	repro := "mkdir -p $GOCACHE && " + bugMarkerPrint + " | tee $GOCACHE/object; exit 127"
	r.Unsetenv("CI")
	r.conduct(2, "debug", "-y", "--bug", bug, "--repro", repro).says(bugMarker)
	r.Setenv("CI", "1")
	if p := r.conduct(2, "debug", "-y", "--bug", bug, "--repro", repro).says("restricted"); strings.Contains(p.stderr.String(), bugMarker) {
		t.Errorf("the log has:\n%s", &p.stderr)
	}
	if found := r.leaks(bug); len(found) > 0 {
		t.Errorf("the marker is in %q", found)
	}
}

func TestALocalHarnessIsProbedWithTheNetworkClosed(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	config := r.Getenv("CONDUCT_CONFIG")
	check := fmt.Sprintf("curl -s %s/from-seat; curl -s %s/from-seat; echo 1.0", r.server.URL, r.stranger.URL)
	r.put(config, r.text(config)+fmt.Sprintf("[harness.far]\ncommand = ['true']\nlocality = 'local'\nisolated = true\nendpoint = %q\nversion = ['sh', '-c', %q]\n", r.server.URL, check))
	r.conduct(0, "debate", "--local-only", "--dry-run", "--solvers=far,far", "Why?")
	if r.served.Load() == 0 || r.strayed.Load() > 0 {
		t.Errorf("the check reached its server %d times, and the stranger %d times", r.served.Load(), r.strayed.Load())
	}
}

func TestAHarnessCanWriteALogThatDoesNotExistYet(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	config := r.Getenv("CONDUCT_CONFIG")
	r.put(config, strings.Replace(r.text(config), "writable = ['~/.alpha',", "writable = ['~/logs/alpha.log', '~/.alpha',", 1))
	for _, level := range sandbox.Levels() {
		if err := os.RemoveAll(r.Home + "/logs"); err != nil {
			t.Fatal(err)
		}
		if said := r.seatPrints(level, "echo called >>~/logs/alpha.log"); r.text(r.Home+"/logs/alpha.log") != "called\n" {
			t.Errorf("at %s the log was not written: %s", level, said)
		}
	}
}
