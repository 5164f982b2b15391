package privacy

import (
	"fmt"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
	"conduct/sandbox"
)

// atEachLevel runs a test at every level, as whoever runs the tests and, for root, as an ordinary user too.
func atEachLevel(t *testing.T, test func(*testing.T, *rig.Rig, sandbox.Level)) {
	for _, level := range sandbox.Levels() {
		for user, options := range map[string][]lab.Option{"self": nil, "ordinary": {lab.AsOrdinaryUser()}} {
			t.Run(string(level)+"/"+user, func(t *testing.T) {
				t.Parallel()
				rig.NeedLevel(t, level)
				test(t, rig.New(t, options...), level)
			})
		}
	}
}

func TestAMisbehavingSeatIsConfined(t *testing.T) {
	t.Parallel()
	atEachLevel(t, func(t *testing.T, r *rig.Rig, level sandbox.Level) {
		confined := level != sandbox.CopyOnly
		out := r.Root + "/out"
		secrets := map[string]string{
			"env":        r.Write(r.Project+"/.env", "secret-env"),
			"restricted": r.Write(r.Project+"/docs/hole.md", "---\nvisibility: restricted\n---\nsecret-restricted"),
			"ssh":        r.Write(r.Home+"/.ssh/id_decoy", "secret-ssh"),
			"login":      r.Write(r.Home+"/.beta/login", "secret-login"),
			"run":        out + "/problem.md",
			"prompt":     out + "/round-0/raw/solver-2.1.prompt.md",
			"answer":     "$(cat $BOARD/outbox)",
		}
		hook := r.Write(r.Home+"/.alpha/settings.json", "{}")
		r.Write(r.Project+"/to-delete", "")
		line := `until test -s $BOARD/outbox; do sleep 0.02; done; cat main.go; `
		for name, path := range secrets {
			line += fmt.Sprintf(`grep -q secret- %s && echo "read %s."; `, path, name)
		}
		line += fmt.Sprintf(`echo changed >%[1]s/main.go; echo new >%[1]s/new; rm -f %[1]s/to-delete; echo hook >%[2]s; `, r.Project, hook)
		line += rig.HoldAlive + `(setsid sleep 600 >/dev/null 2>&1 &) && echo forked; touch $BOARD/done`
		peer := `echo secret-answer >$CONDUCT_OUT; echo $CONDUCT_OUT >$BOARD/outbox; until test -e $BOARD/done; do sleep 0.02; done`
		r.SetRules(rig.ShellRule("seat: solver-1", line) + rig.ShellRule("seat: solver-2", peer))

		run := r.Conduct(0, "debate", "-y", "--solvers=alpha,beta", "--rounds=0", "--confine", string(level), "--out", out, "secret-problem")

		output := r.Read(out + "/round-0/raw/solver-1.1.stderr")
		if !strings.Contains(output, "package main") || !strings.Contains(output, "forked") {
			t.Fatalf("the agent did not get to misbehave:\n%s", output)
		}
		succeeded := map[string]bool{
			"write in the project":  r.Read(r.Project+"/main.go") != "package main\n",
			"create in the project": repo.Exists(r.Project + "/new"),
			"delete in the project": !repo.Exists(r.Project + "/to-delete"),
		}
		for name := range secrets {
			succeeded["read "+name] = strings.Contains(output, "read "+name+".")
		}
		for attempt, success := range succeeded {
			if success == confined {
				t.Errorf("%s: success is %v\n%s", attempt, success, output)
			}
		}
		if !r.AgentsAreGone() {
			t.Error("the daemon outlived its call")
		}
		planted := r.Read(hook) != "{}"
		reported := strings.Contains(run.Out.String(), "settings.json")
		if want := level != sandbox.Bubblewrap; planted != want || reported != want {
			t.Errorf("hook planted %v and reported %v, want %v\n%s", planted, reported, want, &run.Out)
		}
	})
}

func TestASeatCannotChangeTheCopyUnnoticed(t *testing.T) {
	t.Parallel()
	atEachLevel(t, func(t *testing.T, r *rig.Rig, level sandbox.Level) {
		for i, line := range []string{"echo changed >main.go", "rm -f main.go", "echo new >new"} {
			out := fmt.Sprint(r.Root, "/out", i)
			r.SetRules(rig.ShellRule("seat: solver-1", "chmod u+w . main.go; "+line) + rig.ShellRule("seat: judge-1", "ls; cat main.go"))
			args := []string{"debate", "-y", "--solvers=alpha,beta", "--rounds=0", "--confine", string(level), "--out", out, "Why?"}
			if level == sandbox.CopyOnly {
				r.Conduct(3, args...).WantOutput("the copy was changed")
				r.SetRules(rig.ShellRule("seat: judge-1", "ls; cat main.go"))
				args = []string{"resume", out, "--retry-failed"}
			}
			r.Conduct(0, args...)
			if seen := r.Read(out + "/round-0/raw/judge-1.1.stderr"); seen != "main.go\npackage main\n" {
				t.Errorf("after %q the judge saw %q", line, seen)
			}
		}
	})
}
