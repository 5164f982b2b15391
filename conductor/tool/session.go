// Package tool is conduct's side of CONDUCT_TOOL, through which a seat runs commands and reads history.
//
// Each call has one [Session]. The seat's program only passes on its arguments. conduct checks them, does the work
// outside the seat's sandbox, and records the result before the seat sees it, so a citation of it can be checked.
package tool

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"conduct/conductor/evidence"
	"conduct/conductor/tool/program"
	"conduct/harness"
	"conduct/sandbox"
)

// The limits of one call.
const (
	MaxCommands  = 40
	maxReads     = 100
	maxLineBytes = 32 << 10
)

// CommandTime returns the time limit of one command, given the time limit of its call. It grows with the call's limit, for a
// project with slow tests, and leaves the seat time for other work if a command hangs.
func CommandTime(call time.Duration) time.Duration { return max(5*time.Minute, call/2) }

// NewSlots returns the limit on the commands that all seats of a run have running at once.
func NewSlots() *semaphore.Weighted { return semaphore.NewWeighted(int64(max(2, runtime.NumCPU()/2))) }

// Config says what one call's tool can do.
type Config struct {
	Place Place
	// Commands turns on run. Slots is then needed.
	Commands bool
	Slots    *semaphore.Weighted
	// History turns on log, blame and show. It is called for each request.
	History func() (History, error)
	// Record stores a result. If it fails, the seat is not shown that result.
	Record func(evidence.Command) error
}

// Session is the tool of one call.
type Session struct {
	// Tool is what the harness is given.
	Tool harness.Tool

	config      Config
	self, pipes string
	listener    *program.Listener
	shell       *Shell
	// turn is held by the call's running command.
	turn *semaphore.Weighted
	// Close ends the session. It returns when no command is running and nothing more will be recorded.
	Close func()

	// Serve sets these.
	call     context.Context
	endCall  context.CancelFunc
	deadline time.Time
	// answerTime is the end of the call, in which nothing runs so that the seat can answer.
	answerTime  time.Duration
	commandTime time.Duration
	activity    func(string)

	mu              sync.Mutex
	closed          bool
	commands, reads int
	requests        sync.WaitGroup
}

// Open writes the program of a call. It makes no copy of the project until the seat runs a command.
func Open(ctx context.Context, config Config) (*Session, error) {
	dir, removeDir, err := config.Place.Work.TempDir("tool-")
	if err != nil {
		return nil, err
	}
	s := &Session{config: config, pipes: filepath.Join(dir, "pipes"), turn: semaphore.NewWeighted(1), endCall: func() {}}
	s.Tool.Path = filepath.Join(dir, "conduct-tool")
	if err := s.open(ctx); err != nil {
		removeDir()
		return nil, fmt.Errorf("preparing the call's tool: %w", err)
	}
	s.Close = sync.OnceFunc(func() {
		s.close()
		removeDir()
	})
	return s, nil
}

func (s *Session) open(ctx context.Context) (err error) {
	if s.config.Commands {
		s.Tool.Names = []string{program.Run}
		if s.shell, err = NewShell(ctx, s.config.Place); err != nil {
			return err
		}
	}
	if s.config.History != nil {
		s.Tool.Names = append(s.Tool.Names, program.Log, program.Blame, program.Show)
	}
	if s.self, err = os.Executable(); err != nil {
		return err
	}
	if err := os.WriteFile(s.Tool.Path, []byte(program.Script(s.self, s.pipes, s.Tool.Names)), 0o500); err != nil {
		return err
	}
	s.listener, err = program.Listen(s.pipes)
	return err
}

// Allow returns the seat's policy with the right to use this session.
func (s *Session) Allow(seat sandbox.Policy) sandbox.Policy {
	seat.Read = append(slices.Clone(seat.Read), s.Tool.Path, s.self)
	seat.Write = append(slices.Clone(seat.Write), s.pipes)
	return seat
}

// Serve starts answering requests, for a call that starts now and has this time limit. activity is told what is running.
func (s *Session) Serve(ctx context.Context, timeout time.Duration, activity func(string)) {
	s.call, s.endCall = context.WithCancel(ctx)
	s.deadline = time.Now().Add(timeout)
	s.answerTime = min(timeout/4, 90*time.Second)
	s.commandTime = CommandTime(timeout)
	s.activity = activity
	go s.listener.Serve(s.call, s.handle)
}

func (s *Session) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.endCall()
	s.listener.Close()
	s.requests.Wait()
	if s.shell != nil {
		s.shell.Close()
	}
}

// begin reports whether the session still takes requests. If it does, the caller must call s.requests.Done.
func (s *Session) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.requests.Add(1)
	}
	return !s.closed
}

// count adds one to a counter of the session, and reports whether it is still within the limit.
func (s *Session) count(counter *int, limit int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	*counter++
	return *counter <= limit
}
