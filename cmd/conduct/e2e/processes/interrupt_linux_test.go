package processes

import (
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"conduct/conductor/runfolder"
	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
	"conduct/sandbox"
)

// stall makes solver-1 hang in its first attempt at round 1, after it runs the shell command prelude.
func stall(prelude string) string {
	return rig.ShellRule("round: 1, seat: solver-1, attempt: 1",
		rig.HoldAlive+prelude+`touch $BOARD/stalled; while :; do sleep 600 & wait; done`)
}

// awaitStall waits until solver-1 hangs and that many calls are answered, and returns the run's folder.
func awaitStall(r *rig.Rig, answers int) string {
	r.AwaitBoardFile("stalled")
	r.Await("the other answers", func() bool { return len(r.AnsweredCalls(r.RunFolder())) == answers })
	return r.RunFolder()
}

// wantResumeWithoutRepeats waits for the stalled agent to end, resumes the run, and checks that no answered call is repeated.
func wantResumeWithoutRepeats(r *rig.Rig, dir string) {
	r.T.Helper()
	r.Await("the agents to end", r.AgentsAreGone)
	journalled := r.AnsweredCalls(dir)
	r.TakeCalls()
	r.Conduct(0, "resume", "--json", dir).WantOutput(`"winner": "solver-2"`)
	r.WantNoneRepeated(journalled)
}

func wantPaused(r *rig.Rig, dir string) {
	r.T.Helper()
	if !strings.Contains(r.Read(dir+"/result.json"), `"status": "paused"`) || !r.AgentsAreGone() {
		r.T.Errorf("the run is not paused, or an agent outlived conduct")
	}
}

func TestASignalPausesTheRun(t *testing.T) {
	t.Parallel()
	for sig, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.SetRules(stall("") + rig.SteadyRules)
			p := r.Prepare(rig.SmallDebate...).Launch()
			dir := awaitStall(r, 3)
			_ = p.Process.Signal(sig)
			p.WantExit(exit).WantOutput("conduct resume " + p.Result().Run)
			wantPaused(r, dir)
			wantResumeWithoutRepeats(r, dir)
		})
	}
}

func TestARunUnderNohupOutlivesAHangUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(rig.ShellRule("round: 1, seat: solver-1, answer: {position: the cause}",
		`touch $BOARD/stalled; until test -e $BOARD/closed; do sleep 0.02; done`) + rig.SteadyRules)
	p := r.Prepare(rig.SmallDebate...)
	p.Args = append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh", p.Path}, rig.SmallDebate...)
	p.Path = "/bin/sh"
	p.Launch()
	r.AwaitBoardFile("stalled")
	_ = p.Process.Signal(syscall.SIGHUP)
	r.Write(r.Board+"/closed", "")
	p.WantExit(0)
}

// onTerminal starts a debate whose controlling terminal is a new one, and returns the user's end of that.
func onTerminal(r *rig.Rig) (*rig.Process, *os.File) {
	p := r.Prepare("debate", "-y", "-n2", "--rounds=1", "Why?")
	p.Stdout, p.Stderr = nil, nil
	master, err := pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 40, Cols: 100})
	if err != nil {
		r.T.Fatal(err)
	}
	// Only a file that does not block can be closed during a read.
	fd, err := syscall.Dup(int(master.Fd()))
	if err != nil {
		r.T.Fatal(err)
	}
	if err := syscall.SetNonblock(fd, true); err != nil {
		r.T.Fatal(err)
	}
	syscall.CloseOnExec(fd)
	master.Close()
	terminal := os.NewFile(uintptr(fd), "terminal")
	r.T.Cleanup(func() {
		_ = p.Process.Kill()
		terminal.Close()
	})
	go io.Copy(io.Discard, terminal) //nolint:errcheck // it ends with the terminal
	return p, terminal
}

func TestAtATerminal(t *testing.T) {
	// Tests that run under nohup would pass its ignored SIGHUP on to conduct. A handled one is not passed on.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	t.Run("ctrl-c", func(t *testing.T) {
		r := rig.New(t)
		r.SetRules(stall("") + rig.SteadyRules)
		p, terminal := onTerminal(r)
		dir := awaitStall(r, 3)
		_, _ = terminal.WriteString("\x03")
		p.WantExit(130)
		wantPaused(r, dir)
		wantResumeWithoutRepeats(r, dir)
	})
	t.Run("a second ctrl-c does not wait for an agent that ignores the first", func(t *testing.T) {
		r := rig.New(t)
		r.SetRules(stall(`trap 'touch $BOARD/asked' TERM; `) + rig.SteadyRules)
		p, terminal := onTerminal(r)
		dir := awaitStall(r, 3)
		_, _ = terminal.WriteString("\x03")
		r.AwaitBoardFile("asked")
		_, _ = terminal.WriteString("\x03")
		p.WantExit(130)
		if repo.Exists(dir + "/" + runfolder.ResultFile) {
			t.Error("conduct waited, and paused the run")
		}
		wantResumeWithoutRepeats(r, dir)
	})
	t.Run("closed", func(t *testing.T) {
		r := rig.New(t)
		r.SetRules(stall("") + rig.SteadyRules)
		p, terminal := onTerminal(r)
		dir := awaitStall(r, 3)
		terminal.Close()
		p.WantExit(130)
		wantPaused(r, dir)
		wantResumeWithoutRepeats(r, dir)
	})
}

func TestAClosedPipePausesTheRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(stall("") + rig.ShellRule("round: 1, seat: solver-2, answer: {position: the cause}",
		`until test -e $BOARD/closed; do sleep 0.02; done`) + rig.SteadyRules)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	p := r.Prepare(rig.SmallDebate...)
	p.Stdout, p.Stderr = writer, writer
	p.Launch()
	writer.Close()
	dir := awaitStall(r, 2)
	reader.Close()
	r.Write(r.Board+"/closed", "")
	p.WantExit(130)
	wantPaused(r, dir)
	wantResumeWithoutRepeats(r, dir)
}

func TestARunCancelledFromElsewhereSaysSo(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.SetRules(stall("") + rig.SteadyRules)
	p := r.Prepare(rig.SmallDebate...).Launch()
	r.Conduct(0, "resume", "--cancel", awaitStall(r, 3))
	p.WantExit(1).WantOutput(`"status": "cancelled"`)
}

func TestTheLockLastsAsLongAsItsProcess(t *testing.T) {
	t.Parallel()
	for _, level := range sandbox.Levels() {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			rig.NeedLevel(t, level)
			r := rig.New(t)
			r.SetRules(stall("") + rig.SteadyRules)
			p := r.Prepare(append(rig.SmallDebate, "--confine", string(level))...).Launch()
			dir := awaitStall(r, 3)
			before := r.Read(dir + "/journal.jsonl")
			r.Conduct(4, "resume", dir).WantOutput("in use")
			r.Conduct(0, "clean")
			copies, _ := os.ReadDir(r.Home + "/.cache/conduct/work")
			if len(copies) != 1 || r.Read(dir+"/journal.jsonl") != before {
				t.Error("a second process disturbed the run")
			}
			_ = p.Process.Kill()
			p.WantExit(-1)
			wantResumeWithoutRepeats(r, dir)
		})
	}
}
