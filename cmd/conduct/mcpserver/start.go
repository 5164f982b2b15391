package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// started answers a tool that starts a run.
type started struct {
	Run        string          `json:"run,omitempty"`
	Status     string          `json:"status"`
	Restricted bool            `json:"restricted,omitempty"`
	Seats      []string        `json:"seats,omitempty"`
	Bill       *runfolder.Bill `json:"bill,omitempty"`
	MaxCalls   int             `json:"max_calls,omitempty"`
	CallsLeft  int             `json:"calls_left"`
}

// plan is what the server reads of --dry-run --json.
type plan struct {
	Seats []runfolder.Seat `json:"seats"`
	Bill  runfolder.Bill   `json:"bill"`
}

func starter[A arguments](s *Server) func(context.Context, A) (started, error) {
	return func(ctx context.Context, args A) (started, error) { return s.start(ctx, args.request()) }
}

func (s *Server) start(ctx context.Context, r request) (started, error) {
	if r.MaxCalls < 0 || r.MaxCost < 0 {
		return started{}, fault.Usage("max_calls and max_cost cannot be negative")
	}
	restricted, err := s.screen(r)
	if err != nil {
		return started{}, err
	}
	var p plan
	if err := s.protocol(ctx, r, &p, "--dry-run"); err != nil {
		return started{}, hushed(err, restricted)
	}
	answer := started{Status: "planned", Restricted: restricted}
	for _, seat := range p.Seats {
		if !restricted {
			answer.Seats, answer.Bill = append(answer.Seats, seat.Name+": "+seat.Spec()), &p.Bill
		}
	}
	err = withAccount(ctx, func(a *account) error {
		defer func() { answer.CallsLeft = a.left(s.Cap).Calls }()
		if r.DryRun {
			return nil
		}
		c, cost, err := s.reserve(a, r, p.Bill)
		if err == nil {
			err = hushed(s.launch(ctx, a, c, cost, r), restricted)
			answer.Run, answer.Status, answer.MaxCalls = c.Run, string(runfolder.Running), c.Calls
		}
		return err
	})
	return answer, err
}

// screen refuses files that the caller may not send, and says whether the run will be restricted.
func (s *Server) screen(r request) (restricted bool, err error) {
	source := brief.Source{Project: s.Project, Text: r.Problem, File: s.inProject(r.File), Bug: r.Bug, AllowEmpty: true}
	for _, file := range slices.Concat(r.Attach, r.files) {
		if file != "" {
			source.Attach = append(source.Attach, s.inProject(file))
		}
	}
	files := append([]string{source.File}, source.Attach...)
	if info, err := os.Stat(s.inProject(r.Bug)); err == nil && info.IsDir() {
		files = append(files, filepath.Join(s.inProject(r.Bug), "bug.md"))
	} else if err == nil {
		files = append(files, s.inProject(r.Bug))
	}
	for _, file := range files {
		if file == "" {
			continue
		}
		if err := brief.Vouch(s.Project, file); err != nil {
			return false, err
		}
	}
	b, err := brief.Read(source)
	if err != nil {
		return false, hushed(err, r.Bug != "" && brief.NamesRestricted(s.Project, r.Bug))
	}
	return b.Restricted, nil
}

func (s *Server) inProject(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Project, path)
}

// reserve charges the most that the run will be allowed to take, and returns the cost at which it is to pause.
// It holds all the dollars that are left, however few it asks for: a run's first step is taken before any price
// is known, so runs side by side would each pass their share.
func (s *Server) reserve(a *account, r request, bill runfolder.Bill) (c *charge, cost float64, err error) {
	user, err := settings.LoadUser()
	if err != nil {
		return nil, 0, err
	}
	const raise = "only the user can raise that, with --max-calls or --max-cost where the server is installed; a run that is under way gives back what it does not use"
	left := a.left(s.Cap)
	c = &charge{At: time.Now(), Calls: least(left.Calls, bill.Max, r.MaxCalls, user.MaxCalls), Cost: left.Cost}
	switch {
	case s.Cap.Calls == 0:
		return nil, 0, fault.Refused("this server was installed without a cap on calls, so it spends nothing").Hint(`the user can install it as "conduct mcp --max-calls N"`)
	case left.Calls < bill.Min:
		return nil, 0, fault.Refused("this run takes at least %s, and %d of the user's cap of %d are left", plain.Count(bill.Min, "call"), left.Calls, s.Cap.Calls).Hint(raise)
	case s.Cap.Cost > 0 && left.Cost < 0.01:
		return nil, 0, fault.Refused("nothing is left of the user's cap of $%.2f", s.Cap.Cost).Hint(raise)
	case c.Calls < bill.Min:
		return nil, 0, fault.Refused("this run takes at least %s, and max_calls is %d", plain.Count(bill.Min, "call"), c.Calls)
	}
	a.Charges = append(a.Charges, c)
	return c, least(left.Cost, r.MaxCost, user.MaxCost), a.save()
}

// least is the lowest of some caps, of which zero is none.
func least[N int | float64](caps ...N) N {
	var lowest N
	for _, n := range caps {
		if n > 0 {
			lowest = min(cmp.Or(lowest, n), n)
		}
	}
	return lowest
}

func (s *Server) launch(ctx context.Context, a *account, c *charge, cost float64, r request) error {
	flags := []string{"--yes", "--detach", fmt.Sprint("--max-calls=", c.Calls)}
	if cost > 0 {
		flags = append(flags, fmt.Sprint("--max-cost=", cost))
	}
	var result runfolder.Result
	// A client that gives up waiting must not leave a run that the account does not know by its id.
	err := s.protocol(context.WithoutCancel(ctx), r, &result, flags...)
	if failed, ok := errors.AsType[*commandError](err); ok && failed.spentNothing() {
		a.Charges = slices.DeleteFunc(a.Charges, func(other *charge) bool { return other == c })
	}
	c.Run = result.Run
	return err
}

func (s *Server) protocol(ctx context.Context, r request, into any, flags ...string) error {
	args := slices.Concat([]string{r.protocol, "--dir=" + s.Project}, s.Flags, flags, r.flags, text("file", s.inProject(r.File)), text("bug", r.Bug))
	for _, file := range r.Attach {
		args = append(args, text("attach", s.inProject(file))...)
	}
	if r.Problem != "" {
		args = append(args, "-") // on stdin, where it has no limit and other users cannot list it
	}
	return s.conduct(ctx, r.Problem, into, args...)
}

// conduct runs one of its own commands with --json.
func (s *Server) conduct(ctx context.Context, stdin string, into any, args ...string) error {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, s.Program, slices.Insert(args, 1, "--json")...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Project, strings.NewReader(stdin), &stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := cmd.Run()
	if json.Unmarshal(stdout.Bytes(), into) == nil {
		return nil
	}
	return &commandError{code: cmd.ProcessState.ExitCode(), said: cmp.Or(strings.TrimSpace(stderr.String()), fmt.Sprint(err))}
}

type commandError struct {
	code int
	said string
}

func (e *commandError) Error() string { return e.said }

func (e *commandError) spentNothing() bool { return e.code == 2 || e.code == 4 }

// hushed keeps the command's words about a restricted run from the caller, since they may name its files.
func hushed(err error, restricted bool) error {
	if err == nil || !restricted {
		return err
	}
	return fault.Refused("the input counts as restricted, so the run is local-only, and it could not start").Hint("the user can see why by running it in their own shell")
}
