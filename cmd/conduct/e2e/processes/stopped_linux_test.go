package processes

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"conduct/fixtures/rig"
)

func TestAStoppedConductCostsNoAnswer(t *testing.T) {
	t.Parallel()
	const timeout = 5 * time.Second
	r := rig.New(t)
	r.SetRules(rig.ShellRule("round: 1, seat: solver-1, answer: {position: the cause}",
		`touch $BOARD/started; until test -e $BOARD/stopped; do sleep 0.02; done; head -c 400000 /dev/zero | tr '\0' x >&2; `+
			`touch $BOARD/printed; until test -e $BOARD/continued; do sleep 0.02; done; sleep 0.2`) + rig.SteadyRules)
	p := r.Prepare(append(rig.SmallDebate, "--timeout", timeout.String())...).Launch()
	r.AwaitBoardFile("started")
	_ = p.Process.Signal(syscall.SIGSTOP)
	r.Write(r.Board+"/stopped", "")
	r.AwaitBoardFile("printed")
	time.Sleep(timeout)
	_ = p.Process.Signal(syscall.SIGCONT)
	r.Write(r.Board+"/continued", "")
	dir := p.WantExit(0).Result().Dir
	if printed := strings.Count(r.Read(dir+"/round-1/raw/solver-1.1.stderr"), "x"); printed != 400000 {
		t.Errorf("%d bytes of the output were kept", printed)
	}
}

func TestARunFolderThatIsRemovedDuringACallKeepsTheCallsOutput(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(rig.ShellRule("round: 1, seat: solver-1, answer: {position: the cause}",
		`echo before >&2; touch $BOARD/stalled; until test -e $BOARD/removed; do sleep 0.02; done; echo after >&2`) + rig.SteadyRules)
	p := r.Prepare(rig.SmallDebate...).Launch()
	dir := awaitStall(r, 3)
	if err := os.Rename(r.Project+"/.conduct", r.Root+"/removed"); err != nil {
		t.Fatal(err)
	}
	r.Write(r.Board+"/removed", "")
	p.WantExit(0)
	if got := r.Read(dir + "/round-1/raw/solver-1.1.stderr"); got != "before\nafter\n" || len(r.AnsweredCalls(dir)) != 5 {
		t.Errorf("the output is %q, and the calls are %q", got, r.AnsweredCalls(dir))
	}
	r.Conduct(0, "show", "last")
}
