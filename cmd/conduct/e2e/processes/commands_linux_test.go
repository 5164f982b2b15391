package processes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/gofrs/flock"

	"conduct/fixtures/rig"
	"conduct/sandbox"
)

// atLevelsWithCommands gives the test the arguments of a debate whose seats can run commands.
func atLevelsWithCommands(t *testing.T, test func(r *rig.Rig, debate []string)) {
	for _, level := range []sandbox.Level{sandbox.Bubblewrap, sandbox.Landlock} {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			rig.NeedLevel(t, level)
			test(rig.New(t), append(slices.Clone(rig.SmallDebate), "--commands", "--confine", string(level)))
		})
	}
}

// endlessCommand returns a seat's line whose command starts a daemon and never ends, and a test of whether either is alive.
func endlessCommand(r *rig.Rig) (line string, isAlive func() bool) {
	file := r.Write(r.Root+"/command-alive", "")
	line = fmt.Sprintf(`"$CONDUCT_TOOL" run 'exec 9<%s; flock -s 9; setsid sleep 600 >/dev/null 2>&1 & sleep 600'`, file)
	return line, func() bool {
		lock := flock.New(file)
		defer lock.Close()
		free, _ := lock.TryLock()
		return !free
	}
}

func TestAKilledRunEndsItsCommandsAndRepeatsNoFinishedOne(t *testing.T) {
	t.Parallel()
	atLevelsWithCommands(t, func(r *rig.Rig, debate []string) {
		endless, isAlive := endlessCommand(r)
		r.SetRules(rig.ShellRule("step: propose", rig.LogCall+`"$CONDUCT_TOOL" run 'cat main.go'`) +
			rig.ShellRule("step: judge, attempt: 1", endless))
		p := r.Prepare(debate...).Launch()
		r.Await("the judge's command", isAlive)
		_ = p.Process.Kill()
		p.WantExit(-1)
		r.Await("the command to end", func() bool { return !isAlive() })

		proposals := r.TakeCalls()
		stored := r.RunFolder() + "/commands/"
		result := r.Conduct(0, "resume", "--json", "last").Result()
		r.WantNoneRepeated(proposals)
		var ids []string
		for _, call := range result.Calls {
			for _, command := range call.Commands {
				if r.Read(stored+command.ID+".txt") == "" {
					r.T.Errorf("the output of %+v is lost", command)
				}
				ids = append(ids, command.ID)
			}
		}
		if len(proposals) != 2 || len(ids) != 2 {
			r.T.Errorf("the calls %q ran the commands %q", proposals, ids)
		}
	})
}

func TestASeatLeavesNoCommandRunning(t *testing.T) {
	t.Parallel()
	atLevelsWithCommands(t, func(r *rig.Rig, debate []string) {
		endless, isAlive := endlessCommand(r)
		const awaitTest = "until [ -e $BOARD/%s ]; do sleep 0.01; done"
		r.SetRules(rig.ShellRule("step: propose, seat: solver-1", "setsid "+endless+" >/dev/null 2>&1 & "+fmt.Sprintf(awaitTest, "answer")) +
			rig.ShellRule("step: judge", "touch $BOARD/judging; "+fmt.Sprintf(awaitTest, "finish")))
		p := r.Prepare(debate...).Launch()
		r.Await("the solver's command", isAlive)
		r.Write(r.Board+"/answer", "")
		r.AwaitBoardFile("judging")
		if isAlive() {
			r.T.Error("a command outlived its call")
		}
		r.Write(r.Board+"/finish", "")
		p.WantExit(0)
	})
}
