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

// gate keeps the caller's streams untouched until the process has started, so that a launch that fails can
// be made again.
type gate struct {
	once    sync.Once
	settled chan struct{}
	started bool
}

func (g *gate) settle(started bool) {
	g.once.Do(func() {
		g.started = started
		close(g.settled)
	})
}

func (g *gate) passes() bool {
	<-g.settled
	return g.started
}

type gatedReader struct {
	*gate
	from io.Reader
}

func (r gatedReader) Read(data []byte) (int, error) {
	if !r.passes() {
		return 0, io.EOF
	}
	return r.from.Read(data)
}

// drain passes output to a writer. When that fails it ends the call, and goes on reading so that no process
// blocks. Being no *os.File, it also makes os/exec give the process a pipe rather than the caller's file.
type drain struct {
	*gate
	mu   sync.Mutex
	to   io.Writer
	end  context.CancelFunc
	err  error
	head headBuffer
}

func (d *drain) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, _ = d.head.Write(data)
	if d.passes() && d.to != nil && d.err == nil {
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

// drains returns one drain for both streams if they go to one writer, which keeps their order.
func (p Process) drains(g *gate, end context.CancelFunc) (stdout, stderr *drain) {
	stdout = &drain{gate: g, to: p.Stdout, end: end}
	if p.Stdout != nil && reflect.ValueOf(p.Stdout).Comparable() && p.Stdout == p.Stderr {
		return stdout, stdout
	}
	return stdout, &drain{gate: g, to: p.Stderr, end: end}
}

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
