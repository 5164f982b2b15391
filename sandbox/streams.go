package sandbox

import (
	"context"
	"io"
	"os/exec"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// wiring is what must be known of a process's streams before its keeper starts.
type wiring struct {
	tty, stdin bool
	// merged has both outputs share a pipe, which keeps their order.
	merged bool
}

func (p Process) wiring() wiring {
	merged := p.Stdout != nil && reflect.ValueOf(p.Stdout).Comparable() && p.Stdout == p.Stderr
	return wiring{tty: p.TTY, stdin: p.Stdin != nil, merged: merged}
}

// streams stand between a keeper and the caller's streams. Those stay untouched until the process has started, so
// that a launch that fails can be made again.
type streams struct {
	once    sync.Once
	settled chan struct{}

	stdin          io.Reader
	stdout, stderr *drain
}

// attach gives cmd its streams. end is called if a write to the caller fails.
func (w wiring) attach(cmd *exec.Cmd, end context.CancelFunc) *streams {
	s := &streams{settled: make(chan struct{})}
	s.stdout = &drain{settled: s.settled, end: end}
	if s.stderr = s.stdout; !w.merged {
		s.stderr = &drain{settled: s.settled, end: end}
	}
	if cmd.Stdout, cmd.Stderr = s.stdout, s.stderr; w.stdin {
		cmd.Stdin = s
	}
	return s
}

// settle connects the streams to those of a process that has started, or with nil to nothing. The first call decides.
func (s *streams) settle(started *Process) {
	s.once.Do(func() {
		if started != nil {
			s.stdin, s.stdout.to, s.stderr.to = started.Stdin, started.Stdout, started.Stderr
		}
		close(s.settled)
	})
}

func (s *streams) Read(data []byte) (int, error) {
	if <-s.settled; s.stdin == nil {
		return 0, io.EOF
	}
	return s.stdin.Read(data)
}

// drain passes output to a writer. When that fails it ends the call, and goes on reading so that no process
// blocks. Being no *os.File, it also makes os/exec give the process a pipe rather than the caller's file.
type drain struct {
	settled <-chan struct{}
	mu      sync.Mutex
	to      io.Writer
	end     context.CancelFunc
	err     error
	head    headBuffer
}

func (d *drain) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = d.head.Write(data)
	if <-d.settled; d.to != nil && d.err == nil {
		if _, d.err = d.to.Write(data); d.err != nil {
			d.end()
		}
	}
	return len(data), nil
}

// headBuffer keeps the start of a stream, for an error message.
type headBuffer struct{ data []byte }

func (h *headBuffer) Write(data []byte) (int, error) {
	const size = 512
	h.data = append(h.data, data[:min(len(data), size-len(h.data))]...)
	return len(data), nil
}

func (h *headBuffer) String() string { return strings.Join(strings.Fields(string(h.data)), " ") }

// throughTerminal puts a pseudo-terminal between cmd and its Stdout. Call finish once cmd has ended.
func throughTerminal(cmd *exec.Cmd) (finish func(), err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	// Raw and wide, so that an answer is neither given carriage returns nor wrapped.
	_, _ = term.MakeRaw(int(slave.Fd()))
	_ = pty.Setsize(master, &pty.Winsize{Rows: 50, Cols: 10000})
	to, copied := cmd.Stdout, make(chan struct{})
	cmd.Stdout = slave
	go func() {
		defer close(copied)
		_, _ = io.Copy(to, master) // a terminal ends with EIO
	}()
	return func() {
		slave.Close()
		select {
		case <-copied:
		case <-time.After(cmd.WaitDelay):
		}
		master.Close()
	}, nil
}
