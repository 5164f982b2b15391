package main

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
	"conduct/sandbox"
)

// stall makes solver-1 hang in its first attempt at round 1, after the shell line prelude.
func stall(prelude string) string {
	return shellRule("round: 1, seat: solver-1, attempt: 1", holdAlive+prelude+`touch $BOARD/stalled; while :; do sleep 600 & wait; done`)
}

// awaitStall waits until solver-1 hangs and that many calls are answered, and returns the run's folder.
func (r *rig) awaitStall(answers int) string {
	r.awaitBoard("stalled")
	r.await("the other answers", func() bool { return len(r.answered(r.runFolder())) == answers })
	return r.runFolder()
}

// resumesWithoutPayingTwice also checks that the stalled agent has ended.
func (r *rig) resumesWithoutPayingTwice(dir string) {
	r.t.Helper()
	r.await("the agents to end", r.agentsAreGone)
	journalled := r.answered(dir)
	r.takeCalls()
	r.conduct(0, "resume", "--json", dir).says(`"winner": "solver-2"`)
	r.noneMadeAgain(journalled)
}

func (r *rig) wasPaused(dir string) {
	r.t.Helper()
	if !strings.Contains(r.text(dir+"/result.json"), `"status": "paused"`) || !r.agentsAreGone() {
		r.t.Errorf("the run is not paused, or an agent outlived conduct")
	}
}

func TestASignalPausesTheRun(t *testing.T) {
	t.Parallel()
	for sig, exit := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.play(stall("") + steadyRules)
			p := r.prepare(smallDebate...).start()
			dir := r.awaitStall(3)
			_ = p.Process.Signal(sig)
			p.exits(exit).says("conduct resume " + p.result().Run)
			r.wasPaused(dir)
			r.resumesWithoutPayingTwice(dir)
		})
	}
}

func TestARunUnderNohupOutlivesAHangUp(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(shellRule("round: 1, seat: solver-1, answer: {position: the cause}", `touch $BOARD/stalled; until test -e $BOARD/closed; do sleep 0.02; done`) + steadyRules)
	p := r.prepare(smallDebate...)
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh", p.Path}, smallDebate...)
	p.start()
	r.awaitBoard("stalled")
	_ = p.Process.Signal(syscall.SIGHUP)
	r.put(r.board+"/closed", "")
	p.exits(0)
}

// onTerminal starts a debate whose controlling terminal is a new one, and returns the user's end of that.
func (r *rig) onTerminal() (*launched, *os.File) {
	p := r.prepare("debate", "-y", "-n2", "--rounds=1", "Why?")
	p.Stdout, p.Stderr = nil, nil
	master, err := pty.StartWithSize(p.Cmd, &pty.Winsize{Rows: 40, Cols: 100})
	if err != nil {
		r.t.Fatal(err)
	}
	// Only a file that does not block can be closed during a read.
	fd, err := syscall.Dup(int(master.Fd()))
	if err != nil || syscall.SetNonblock(fd, true) != nil {
		r.t.Fatal(err)
	}
	syscall.CloseOnExec(fd)
	master.Close()
	terminal := os.NewFile(uintptr(fd), "terminal")
	r.t.Cleanup(func() { _ = p.Process.Kill(); terminal.Close() })
	go io.Copy(io.Discard, terminal) //nolint:errcheck // it ends with the terminal
	return p, terminal
}

func TestAtATerminal(t *testing.T) {
	// Tests that run under nohup would pass its ignored SIGHUP on to conduct. A handled one is not passed on.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)

	t.Run("ctrl-c", func(t *testing.T) {
		r := newRig(t)
		r.play(stall("") + steadyRules)
		p, terminal := r.onTerminal()
		dir := r.awaitStall(3)
		_, _ = terminal.WriteString("\x03")
		p.exits(130)
		r.wasPaused(dir)
		r.resumesWithoutPayingTwice(dir)
	})
	t.Run("a second ctrl-c does not wait for a stubborn agent", func(t *testing.T) {
		r := newRig(t)
		r.play(stall(`trap 'touch $BOARD/asked' TERM; `) + steadyRules)
		p, terminal := r.onTerminal()
		dir := r.awaitStall(3)
		_, _ = terminal.WriteString("\x03")
		r.awaitBoard("asked")
		_, _ = terminal.WriteString("\x03")
		if p.exits(130); repo.Exists(dir + "/" + runfolder.ResultFile) {
			t.Error("conduct went on to pause the run")
		}
		r.resumesWithoutPayingTwice(dir)
	})
	t.Run("closed", func(t *testing.T) {
		r := newRig(t)
		r.play(stall("") + steadyRules)
		p, terminal := r.onTerminal()
		dir := r.awaitStall(3)
		terminal.Close()
		p.exits(130)
		r.wasPaused(dir)
		r.resumesWithoutPayingTwice(dir)
	})
}

func TestAClosedPipePausesTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(stall("") + shellRule("round: 1, seat: solver-2, answer: {position: the cause}", `until test -e $BOARD/closed; do sleep 0.02; done`) + steadyRules)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	p := r.prepare(smallDebate...)
	p.Stdout, p.Stderr = writer, writer
	p.start()
	writer.Close()
	dir := r.awaitStall(2)
	reader.Close()
	r.put(r.board+"/closed", "")
	p.exits(130)
	r.wasPaused(dir)
	r.resumesWithoutPayingTwice(dir)
}

func TestARunCancelledFromElsewhereSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.play(stall("") + steadyRules)
	p := r.prepare(smallDebate...).start()
	r.conduct(0, "resume", "--cancel", r.awaitStall(3))
	p.exits(1).says(`"status": "cancelled"`)
}

func TestTheLockLastsAsLongAsItsProcess(t *testing.T) {
	t.Parallel()
	for _, level := range sandbox.Levels() {
		t.Run(string(level), func(t *testing.T) {
			t.Parallel()
			needLevel(t, level)
			r := newRig(t)
			r.play(stall("") + steadyRules)
			p := r.prepare(append(smallDebate, "--confine", string(level))...).start()
			dir := r.awaitStall(3)
			before := r.text(dir + "/journal.jsonl")
			r.conduct(4, "resume", dir).says("in use")
			r.conduct(0, "clean")
			if copies, _ := os.ReadDir(r.Home + "/.cache/conduct/work"); len(copies) != 1 || r.text(dir+"/journal.jsonl") != before {
				t.Error("a second process disturbed the run")
			}
			_ = p.Process.Kill()
			p.exits(-1)
			r.resumesWithoutPayingTwice(dir)
		})
	}
}
