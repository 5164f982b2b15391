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

// attachStreams connects cmd to the streams of the process through the gate. cancel is called if a write to one of
// them fails. If both outputs go to one writer they share one pipe, which keeps their order.
func (p Process) attachStreams(cmd *exec.Cmd, gate *startGate, cancel context.CancelFunc) (stdout, stderr *gatedWriter) {
	stdout = &gatedWriter{gate: gate, to: p.Stdout, cancel: cancel}
	stderr = &gatedWriter{gate: gate, to: p.Stderr, cancel: cancel}
	if p.Stdout != nil && reflect.ValueOf(p.Stdout).Comparable() && p.Stdout == p.Stderr {
		stderr = stdout
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if p.Stdin != nil {
		cmd.Stdin = gatedReader{gate: gate, from: p.Stdin}
	}
	return stdout, stderr
}

// startGate blocks reads and writes until it is known whether the process has started. A launch that fails therefore
// leaves the caller's streams untouched, and can be repeated.
type startGate struct {
	once     sync.Once
	released chan struct{}
	started  bool
}

func newStartGate() *startGate { return &startGate{released: make(chan struct{})} }

// release records whether the process has started. Only the first call has an effect.
func (g *startGate) release(started bool) {
	g.once.Do(func() {
		g.started = started
		close(g.released)
	})
}

// wait blocks until the gate is released, and reports whether the process has started.
func (g *startGate) wait() bool {
	<-g.released
	return g.started
}

// gatedReader reads as empty if the process did not start.
type gatedReader struct {
	gate *startGate
	from io.Reader
}

func (r gatedReader) Read(data []byte) (int, error) {
	if !r.gate.wait() {
		return 0, io.EOF
	}
	return r.from.Read(data)
}

// gatedWriter passes the output of a started process to the caller's writer. If a write fails, it cancels the call and
// discards the rest, so that no process blocks. Because it is not an *os.File, os/exec gives the process a pipe and
// never the caller's own file.
type gatedWriter struct {
	gate   *startGate
	to     io.Writer
	cancel context.CancelFunc

	mu   sync.Mutex
	err  error
	head headBuffer
}

func (w *gatedWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.head.Write(data)
	if w.gate.wait() && w.to != nil && w.err == nil {
		_, w.err = w.to.Write(data)
		if w.err != nil {
			w.cancel()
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

// attachTerminal puts a pseudo-terminal between cmd and its Stdout. Call finish after cmd has ended.
func attachTerminal(cmd *exec.Cmd) (finish func(), err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	// The terminal is raw and very wide, so that an answer gets no carriage returns and is not wrapped.
	_, _ = term.MakeRaw(int(slave.Fd()))
	_ = pty.Setsize(master, &pty.Winsize{Rows: 50, Cols: 10000})
	to := cmd.Stdout
	cmd.Stdout = slave
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(to, master) // reading a closed terminal fails with EIO, which is its normal end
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
