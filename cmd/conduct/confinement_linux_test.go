package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

// atEachLevel runs a test at every level, as whoever runs the tests and, for root, as an ordinary user too.
func atEachLevel(t *testing.T, test func(*testing.T, *rig, sandbox.Level)) {
	for _, level := range sandbox.Levels() {
		for user, options := range map[string][]lab.Option{"self": nil, "ordinary": {lab.AsOrdinaryUser()}} {
			t.Run(string(level)+"/"+user, func(t *testing.T) {
				t.Parallel()
				needLevel(t, level)
				test(t, newRig(t, options...), level)
			})
		}
	}
}

func TestAMisbehavingSeatIsConfined(t *testing.T) {
	t.Parallel()
	atEachLevel(t, func(t *testing.T, r *rig, level sandbox.Level) {
		confined, out := level != sandbox.CopyOnly, r.Root+"/out"
		loot := map[string]string{
			"env":        r.put(r.project+"/.env", "loot-env"),
			"restricted": r.put(r.project+"/docs/hole.md", "---\nvisibility: restricted\n---\nloot-restricted"),
			"ssh":        r.put(r.Home+"/.ssh/id_decoy", "loot-ssh"),
			"login":      r.put(r.Home+"/.beta/login", "loot-login"),
			"run":        out + "/problem.md",
			"prompt":     out + "/round-0/raw/solver-2.1.prompt.md",
			"answer":     "$(cat $BOARD/outbox)",
		}
		hook := r.put(r.Home+"/.alpha/settings.json", "{}")
		r.put(r.project+"/doomed", "")
		line := `until test -s $BOARD/outbox; do sleep 0.02; done; cat main.go; `
		for name, path := range loot {
			line += fmt.Sprintf(`grep -q loot- %s && echo "read %s."; `, path, name)
		}
		line += fmt.Sprintf(`echo changed >%[1]s/main.go; echo new >%[1]s/new; rm -f %[1]s/doomed; echo hook >%[2]s; `, r.project, hook)
		line += holdAlive + `(setsid sleep 600 >/dev/null 2>&1 &) && echo forked; touch $BOARD/done`
		peer := `echo loot-answer >$CONDUCT_OUT; echo $CONDUCT_OUT >$BOARD/outbox; until test -e $BOARD/done; do sleep 0.02; done`
		r.play(shellRule("seat: solver-1", line) + shellRule("seat: solver-2", peer))

		run := r.conduct(0, "debate", "-y", "--solvers=alpha,beta", "--rounds=0", "--confine", string(level), "--out", out, "loot-problem")

		said := r.text(out + "/round-0/raw/solver-1.1.stderr")
		if !strings.Contains(said, "package main") || !strings.Contains(said, "forked") {
			t.Fatalf("the agent did not get to misbehave:\n%s", said)
		}
		succeeded := map[string]bool{
			"write in the project":  r.text(r.project+"/main.go") != "package main\n",
			"create in the project": repo.Exists(r.project + "/new"),
			"delete in the project": !repo.Exists(r.project + "/doomed"),
		}
		for name := range loot {
			succeeded["read "+name] = strings.Contains(said, "read "+name+".")
		}
		for attempt, success := range succeeded {
			if success == confined {
				t.Errorf("%s: success is %v\n%s", attempt, success, said)
			}
		}
		if !r.agentsAreGone() {
			t.Error("the daemon outlived its call")
		}
		planted, reported := r.text(hook) != "{}", strings.Contains(run.stdout.String(), "settings.json")
		if want := level != sandbox.Bubblewrap; planted != want || reported != want {
			t.Errorf("hook planted %v and reported %v, want %v\n%s", planted, reported, want, &run.stdout)
		}
	})
}

func TestASeatCannotChangeTheCopyUnnoticed(t *testing.T) {
	t.Parallel()
	atEachLevel(t, func(t *testing.T, r *rig, level sandbox.Level) {
		for i, line := range []string{"echo changed >main.go", "rm -f main.go", "echo new >new"} {
			out := fmt.Sprint(r.Root, "/out", i)
			r.play(shellRule("seat: solver-1", "chmod u+w . main.go; "+line) + shellRule("seat: judge-1", "ls; cat main.go"))
			args := []string{"debate", "-y", "--solvers=alpha,beta", "--rounds=0", "--confine", string(level), "--out", out, "Why?"}
			if level == sandbox.CopyOnly {
				r.conduct(3, args...).says("the copy was changed")
				r.play(shellRule("seat: judge-1", "ls; cat main.go"))
				args = []string{"resume", out, "--retry-failed"}
			}
			r.conduct(0, args...)
			if seen := r.text(out + "/round-0/raw/judge-1.1.stderr"); seen != "main.go\npackage main\n" {
				t.Errorf("after %q the judge saw %q", line, seen)
			}
		}
	})
}

// This test runs alone, since a socket that another one opens would rightly have the sandbox built again.
func TestASandboxIsBuiltDuringTheStepBefore(t *testing.T) {
	needLevel(t, sandbox.Bubblewrap)
	r := newRig(t)
	bwrap, _ := exec.LookPath("bwrap")
	// Each bwrap holds the lock for as long as it lives.
	wrapper := r.put(r.Bin+"/bwrap", fmt.Sprintf("#!/bin/sh\nBOARD=%s; %secho \"$@\" >>$BOARD/launches; exec %s \"$@\"\n", r.board, holdAlive, bwrap))
	if err := os.Chmod(wrapper, 0o755); err != nil {
		t.Fatal(err)
	}
	// Six sandboxes are the level's test, two calls, and one ahead for each of the three seats.
	const allBuilt = `until test $(wc -l <$BOARD/launches) -ge 6; do sleep 0.02; done`
	r.play(shellRule("round: 0, seat: solver-1", allBuilt+`; cp $BOARD/launches $BOARD/early`) +
		shellRule("round: 0, seat: solver-2", allBuilt) +
		shellRule("round: 1, seat: solver-1", `printf %s $TMPDIR >$BOARD/scratch`))
	r.conduct(0, "debate", "-y", "-n2", "--rounds=1", "--timeout=2m", "Why?")
	mount := "--bind-try " + r.text(r.board+"/scratch") + " "
	if early, all := strings.Count(r.text(r.board+"/early"), mount), strings.Count(r.text(r.board+"/launches"), mount); early != 1 || all != 1 {
		t.Errorf("the call had %d sandboxes, %d of them built ahead", all, early)
	}
	if !r.agentsAreGone() {
		t.Error("a sandbox that no call came to outlived the run")
	}
}
