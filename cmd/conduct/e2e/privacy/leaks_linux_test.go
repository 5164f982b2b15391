package privacy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/rig"
	"conduct/sandbox"
)

func shell(r *rig.Rig, line string) {
	r.T.Helper()
	if out, err := r.Command(r.Project, "sh", "-ec", line).CombinedOutput(); err != nil {
		r.T.Fatalf("%s: %v\n%s", line, err, out)
	}
}

// seatPrints returns what a shell command prints in a cloud seat of an ordinary debate.
func seatPrints(r *rig.Rig, level sandbox.Level, line string, args ...string) string {
	r.T.Helper()
	rig.NeedLevel(r.T, level)
	r.SetRules(rig.ShellRule("step: propose, seat: solver-1", line+"; true"))
	debate := []string{"debate", "-y", "--json", "--solvers=alpha,beta", "--judge=alpha", "--rounds=0", "--confine", string(level), "Why?"}
	return r.Read(r.Conduct(0, append(debate, args...)...).Result().Dir + "/round-0/raw/solver-1.1.stderr")
}

// wantHiddenIfConfined checks that a search finds the marker only where the kernel does not confine it.
func wantHiddenIfConfined(r *rig.Rig, search string, args ...string) {
	r.T.Helper()
	for _, level := range sandbox.Levels() {
		if found := seatPrints(r, level, search, args...); strings.Contains(found, bugMarker) != (level == sandbox.CopyOnly) {
			r.T.Errorf("at %s the seat found:\n%s", level, found)
		}
	}
}

func TestHistoryOutsideTheProjectIsHidden(t *testing.T) {
	t.Parallel()
	for name, project := range map[string]string{"subfolder": "project/app", "linked work tree": "linked"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Write(r.Project+"/app/main.go", "package main\n")
			r.Write(r.Project+"/app/hole.md", restrictedBug)
			r.Write(r.Project+"/_reversa_bugs/core/intake.txt", bugMarker)
			shell(r, "git init -q; git add -A; git -c user.name=t -c user.email=t@localhost commit -qm one; git worktree add -q ../linked")
			wantHiddenIfConfined(r, fmt.Sprintf("git -C %[1]s show HEAD:app/hole.md; cat %[1]s/_reversa_bugs/core/intake.txt", r.Project),
				"-C", filepath.Join(r.Root, project))
		})
	}
}

func TestTheCopyLacksWhatIsHiddenAtItsRealPath(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write(r.Home+"/notes", "ordinary")
	for _, name := range []string{".beta/login", ".claude.json", ".config/gh/hosts.yml", ".bashrc", ".cache/conduct/work/other/prompt"} {
		r.Write(filepath.Join(r.Home, name), bugMarker)
	}
	definitions := r.Home + "/.config/conduct/harnesses.toml"
	r.Write(definitions, r.Read(definitions)+"# "+bugMarker+"\n")
	found := seatPrints(r, sandbox.Bubblewrap, "grep -rs . .", "-C", r.Home)
	if strings.Contains(found, bugMarker) || !strings.Contains(found, "ordinary") {
		t.Errorf("with the home folder as the project, the seat found:\n%s", found)
	}
	wantHiddenIfConfined(r, "cat ~/.config/conduct/harnesses.toml")
}

func TestWhatARestrictedRunWasMadeFromStaysOutOfLaterRuns(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	r.Write(r.Project+"/bugs/1/notes", bugMarker)
	debate := []string{"debate", "-y", "-n2", "--rounds=0"}
	r.Conduct(0, append(debate, "--bug", r.Write(r.Project+"/hole.txt", restrictedBug),
		"--attach", r.Write(r.Project+"/bugs/1/bug.md", restrictedBug))...)
	found := seatPrints(r.Rig, sandbox.CopyOnly, "grep -rs . .")
	if strings.Contains(found, bugMarker) || !strings.Contains(found, "package main") {
		t.Errorf("the copy holds:\n%s", found)
	}
	wantHiddenIfConfined(r.Rig, "cat "+r.Project+"/bugs/1/notes", "-C", filepath.Dir(r.Write(r.Root+"/other/main.go", "package main\n")))
}

func TestARestrictedRunsFilesAreRestrictedAsAnyInput(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	run := r.Root + "/run"
	r.Conduct(0, "debate", "-y", "-n2", "--rounds=0", "--out", run, "--bug", r.Write(r.Root+"/hole.md", restrictedBug))
	patch := r.Write(run+"/fix.patch", "--- a/main.go\n+++ b/main.go\n@@ -1 +1,2 @@\n package main\n+// "+bugMarker+"\n")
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
		p := r.Prepare(append(args, "--dry-run")...)
		p.Stdin = stdin
		p.Launch().WantExit(4).WantOutput("local-only")
		stdin.Close()
	}
}

func TestARestrictedReproLeavesNothingInTheLogOrTheBuildCache(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	r.Setenv("CONDUCT_BUILD_CACHE", r.Root+"/kept")
	bug := r.Write(r.Root+"/hole.md", restrictedBug)
	repro := "mkdir -p $GOCACHE && " + printBugMarker + " | tee $GOCACHE/object; exit 127"
	r.Unsetenv("CI")
	r.Conduct(2, "debug", "-y", "--bug", bug, "--repro", repro).WantOutput(bugMarker)
	r.Setenv("CI", "1")
	if p := r.Conduct(2, "debug", "-y", "--bug", bug, "--repro", repro).WantOutput("restricted"); strings.Contains(p.Err.String(), bugMarker) {
		t.Errorf("the log has:\n%s", &p.Err)
	}
	if found := r.leaks(bug); len(found) > 0 {
		t.Errorf("the marker is in %q", found)
	}
}

func TestALocalHarnessIsProbedWithTheNetworkClosed(t *testing.T) {
	t.Parallel()
	r := newLocalRig(t)
	config := r.Getenv("CONDUCT_CONFIG")
	check := fmt.Sprintf("curl -s %s/from-seat; curl -s %s/from-seat; echo 1.0", r.server.URL, r.otherServer.URL)
	r.Write(config, r.Read(config)+fmt.Sprintf("[harness.far]\ncommand = ['true']\nlocality = 'local'\nisolated = true\n"+
		"endpoint = %q\nversion = ['sh', '-c', %q]\n", r.server.URL, check))
	r.Conduct(0, "debate", "--local-only", "--dry-run", "--solvers=far,far", "Why?")
	if r.served.Load() == 0 || r.otherServed.Load() > 0 {
		t.Errorf("the check reached its server %d times, and the other one %d times", r.served.Load(), r.otherServed.Load())
	}
}

func TestAHarnessCanWriteALogThatDoesNotExistYet(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	config := r.Getenv("CONDUCT_CONFIG")
	r.Write(config, strings.Replace(r.Read(config), "writable = ['~/.alpha',", "writable = ['~/logs/alpha.log', '~/.alpha',", 1))
	for _, level := range sandbox.Levels() {
		if err := os.RemoveAll(r.Home + "/logs"); err != nil {
			t.Fatal(err)
		}
		if said := seatPrints(r, level, "echo called >>~/logs/alpha.log"); r.Read(r.Home+"/logs/alpha.log") != "called\n" {
			t.Errorf("at %s the log was not written: %s", level, said)
		}
	}
}
