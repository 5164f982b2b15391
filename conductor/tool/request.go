package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"conduct/conductor/tool/program"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

var usages = map[string]string{
	program.Run:   "run 'LINE'",
	program.Log:   "log [PATH]",
	program.Blame: "blame PATH [FROM,TO]",
	program.Show:  "show REV [PATH]",
}

// usageError reports a request with bad arguments.
type usageError string

func (e usageError) Error() string { return string(e) }

var errNoTime = errors.New("the call's time is nearly over, so give your answer now")

// handle answers one request. args come from the seat, and may be anything.
func (s *Session) handle(ctx context.Context, args []string) program.Reply {
	if !s.begin() {
		return program.Reply{Exit: program.ExitRefused, Notes: "The call has ended.\n"}
	}
	defer s.requests.Done()
	result, err := s.carryOut(ctx, args)
	if err == nil {
		err = s.config.Record(result.Command)
	}
	reply := program.Reply{Text: result.Transcript(), Exit: result.Exit}
	if err != nil {
		reply = program.Reply{Exit: program.ExitRefused}
		result.Notes = []string{"Nothing was done: " + s.config.Place.Secrets.Remove(plain.Line(err.Error())) + "."}
	}
	if _, wrong := errors.AsType[usageError](err); wrong {
		reply.Exit = program.ExitUsage
	}
	left := fmt.Sprintf("[%s left for this call, including your answer]", max(time.Until(s.deadline), 0).Round(time.Second))
	reply.Notes = strings.Join(append(result.Notes, left), "\n") + "\n"
	return reply
}

func (s *Session) carryOut(ctx context.Context, args []string) (Result, error) {
	switch {
	case len(args) == 0 || usages[args[0]] == "":
		return Result{}, s.usage()
	case args[0] == program.Run && !s.config.Commands:
		return Result{}, errors.New("commands are off in this run")
	case !slices.Contains(s.Tool.Names, args[0]):
		return Result{}, errors.New("history is off in this run, or the project has none")
	case len(strings.Join(args, "")) > maxLineBytes || strings.Contains(strings.Join(args, ""), "\x00"):
		return Result{}, usageError(fmt.Sprintf("a request may have at most %d KiB, and no NUL", maxLineBytes>>10))
	case args[0] != program.Run:
		return s.read(ctx, args)
	case len(args) != 2 || strings.TrimSpace(args[1]) == "":
		return Result{}, usageError("run takes the whole shell line as one argument: run 'LINE'")
	}
	return s.run(ctx, args[1])
}

func (s *Session) usage() error {
	forms := lists.Map(s.Tool.Names, func(name string) string { return usages[name] })
	if len(forms) == 0 {
		return usageError("commands and history are off in this run")
	}
	return usageError("the tool takes one of these: " + strings.Join(forms, "; "))
}

// lastMoment is when everything must stop, so that the seat has time to answer.
func (s *Session) lastMoment() time.Time { return s.deadline.Add(-s.answerTime) }

func (s *Session) run(ctx context.Context, line string) (Result, error) {
	if !s.count(&s.commands, MaxCommands) {
		return Result{}, fmt.Errorf("a call may run at most %d commands, so go on with what you have", MaxCommands)
	}
	shown := s.config.Place.Secrets.Remove(line)
	stopReporting := s.keepReporting("running " + shown)
	defer stopReporting()
	release, err := s.waitForTurn(ctx)
	if err != nil {
		return Result{}, errNoTime
	}
	defer release()
	timeout := min(s.commandTime, time.Until(s.lastMoment()))
	if timeout <= 0 {
		return Result{}, errNoTime
	}
	result, err := s.shell.Run(ctx, line, timeout)
	stopReporting()
	if err == nil {
		s.activity(fmt.Sprintf("exit %d from %s", result.Exit, shown))
	}
	return result, err
}

// keepReporting repeats an activity until stop is called, so that the live view does not call a seat silent while its
// command runs.
func (s *Session) keepReporting(activity string) (stop func()) {
	const interval = 10 * time.Second
	ctx, cancel := context.WithCancel(s.call)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for ctx.Err() == nil {
			s.activity(activity)
			select {
			case <-time.After(interval):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}

// waitForTurn waits for the call's earlier commands, for its copy, and for one of the run's slots.
func (s *Session) waitForTurn(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithDeadline(ctx, s.lastMoment())
	defer cancel()
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	select {
	case <-s.shell.Prepare(s.call):
	case <-ctx.Done():
	}
	if err := s.config.Slots.Acquire(ctx, 1); err != nil {
		s.turn.Release(1)
		return nil, err
	}
	return func() {
		s.config.Slots.Release(1)
		s.turn.Release(1)
	}, nil
}
