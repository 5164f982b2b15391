package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// startResult is the answer of a tool that starts a run.
type startResult struct {
	Run        string            `json:"run,omitempty"`
	Status     string            `json:"status"`
	Restricted bool              `json:"restricted,omitempty"`
	Seats      []string          `json:"seats,omitempty"`
	Bill       *runfolder.Bill   `json:"bill,omitempty"`
	Likely     *conductor.Likely `json:"likely,omitempty"`
	MaxCalls   int               `json:"max_calls,omitempty"`
	CallsLeft  int               `json:"calls_left"`
}

// plan is the part of the output of --dry-run --json that the server uses.
type plan struct {
	Seats     []runfolder.Seat `json:"seats"`
	Fallbacks []runfolder.Seat `json:"fallbacks"`
	Bill      runfolder.Bill   `json:"bill"`
	Likely    conductor.Likely `json:"likely"`
	LocalOnly bool             `json:"local_only"`
}

// start plans a run and, unless the request is a dry run, starts it within the cap.
func (s *Server) start(ctx context.Context, protocol conductor.Protocol, r Request) (startResult, error) {
	if r.MaxCalls < 0 || r.MaxCost < 0 {
		return startResult{}, fault.Usage("max_calls and max_cost cannot be negative")
	}
	restricted, err := s.checkInput(r)
	if err != nil {
		return startResult{}, err
	}
	var fromLocalOnly bool
	if r.FromRun, fromLocalOnly, err = s.readableRun(r.FromRun); err != nil {
		return startResult{}, err
	}
	cmd, err := s.protocolCommand(protocol, r)
	if err != nil {
		return startResult{}, err
	}
	caps, err := s.capFlags(ctx, r)
	if err != nil {
		return startResult{}, err
	}
	var p plan
	if err := s.runJSON(ctx, cmd.with("--dry-run").with(caps...), &p); err != nil {
		return startResult{}, redactForCaller(err, restricted)
	}
	if r.Since != "" && p.LocalOnly {
		// The caller could read the new run, and in it the issues of one that the user has kept from all vendors.
		return startResult{}, fault.Refused("an agent cannot continue a local-only review").Hint("leave out since")
	}
	if r.FromRun != "" && p.LocalOnly && !fromLocalOnly {
		return startResult{}, errPrivateRun // Its input may have been marked private since.
	}
	answer := startResult{Status: "planned", Restricted: restricted}
	if !restricted {
		answer.Seats = lists.Map(slices.Concat(p.Seats, p.Fallbacks), func(seat runfolder.Seat) string {
			return cmp.Or(seat.Name, "fallback") + ": " + seat.Spec()
		})
		answer.Bill = &p.Bill
		answer.Likely = &p.Likely
	}
	err = withAccount(ctx, func(a *account) error {
		defer func() { answer.CallsLeft = a.left(s.Cap).Calls }()
		if r.DryRun {
			return nil
		}
		c, maxCost, err := s.reserve(a, r, p.Bill)
		if err != nil {
			return err
		}
		if err := s.launch(ctx, a, c, maxCost, cmd); err != nil {
			return redactForCaller(err, restricted)
		}
		answer.Run = c.Run
		answer.Status = string(runfolder.Running)
		answer.MaxCalls = c.Calls
		return nil
	})
	return answer, err
}

// checkInput refuses files that the caller may not send, and reports whether the run will be restricted.
func (s *Server) checkInput(r Request) (restricted bool, err error) {
	source := brief.Source{Project: s.Project, Text: r.Problem, File: s.inProject(r.File), Bug: r.Bug, AllowEmpty: true}
	for _, file := range slices.Concat(r.Attach, r.Files) {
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
		if err := brief.CheckAgentPath(s.Project, file); err != nil {
			return false, err
		}
	}
	b, err := brief.Read(source)
	if err != nil {
		return false, redactForCaller(err, r.Bug != "" && brief.IsRestrictedID(s.Project, r.Bug))
	}
	return b.Restricted, nil
}

func (s *Server) inProject(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Project, path)
}

// capFlags returns the caps that a run would get now. Its plan needs them, because a cap lowers the parts of a large review.
func (s *Server) capFlags(ctx context.Context, r Request) (flags []string, err error) {
	user, err := settings.LoadUser()
	if err != nil {
		return nil, err
	}
	err = withAccount(ctx, func(a *account) error {
		left := a.left(s.Cap)
		if calls := lowestCap(left.Calls, r.MaxCalls, user.MaxCalls); calls > 0 {
			flags = append(flags, fmt.Sprint("--max-calls=", calls))
		}
		if cost := lowestCap(left.Cost, r.MaxCost, user.MaxCost); cost > 0 {
			flags = append(flags, fmt.Sprint("--max-cost=", cost))
		}
		return nil
	})
	return flags, err
}

// reserve charges the account for the most that the run may spend, and returns the cost at which the run must pause.
// It reserves all the dollars that are left, even if the caller asks for fewer. A run's first step starts before any
// price is known, so runs in parallel could each exceed their share.
func (s *Server) reserve(a *account, r Request, bill runfolder.Bill) (c *charge, maxCost float64, err error) {
	user, err := settings.LoadUser()
	if err != nil {
		return nil, 0, err
	}
	const howToRaise = "only the user can raise that, with --max-calls or --max-cost where the server is installed; " +
		"a run that is in progress gives back what it does not use"
	left := a.left(s.Cap)
	c = &charge{At: time.Now(), Calls: lowestCap(left.Calls, bill.Max, r.MaxCalls, user.MaxCalls), Cost: left.Cost}
	switch {
	case s.Cap.Calls == 0:
		return nil, 0, fault.Refused("this server was installed without a cap on calls, so it spends nothing").
			Hint(`the user can install it as "conduct mcp --max-calls N"`)
	case left.Calls < bill.Min:
		return nil, 0, fault.Refused("this run takes at least %s, and %d of the user's cap of %d are left",
			plain.Count(bill.Min, "call"), left.Calls, s.Cap.Calls).Hint(howToRaise)
	case left.Calls == 0 && bill.Max > 0:
		// A run cannot be capped at no calls, because a cap of zero means none.
		return nil, 0, fault.Refused("this run may need calls, and none of the user's cap of %d is left", s.Cap.Calls).Hint(howToRaise)
	case s.Cap.Cost > 0 && left.Cost < 0.01:
		return nil, 0, fault.Refused("nothing is left of the user's cap of $%.2f", s.Cap.Cost).Hint(howToRaise)
	case c.Calls < bill.Min:
		return nil, 0, fault.Refused("this run takes at least %s, and max_calls is %d", plain.Count(bill.Min, "call"), c.Calls)
	}
	a.Charges = append(a.Charges, c)
	return c, lowestCap(left.Cost, r.MaxCost, user.MaxCost), a.save()
}

// lowestCap returns the lowest of some caps. Zero means no cap.
func lowestCap[N int | float64](caps ...N) N {
	var lowest N
	for _, n := range caps {
		if n > 0 {
			lowest = min(cmp.Or(lowest, n), n)
		}
	}
	return lowest
}

// launch starts the run in the background, and stores its id in the charge. If nothing was spent, it removes the charge.
func (s *Server) launch(ctx context.Context, a *account, c *charge, maxCost float64, cmd command) error {
	cmd = cmd.with("--yes", "--detach", fmt.Sprint("--max-calls=", c.Calls))
	if maxCost > 0 {
		cmd = cmd.with(fmt.Sprint("--max-cost=", maxCost))
	}
	var result runfolder.Result
	// Even if the client stops waiting, the account must learn the run's id.
	err := s.runJSON(context.WithoutCancel(ctx), cmd, &result)
	if failed, ok := errors.AsType[*commandError](err); ok && failed.spentNothing() {
		a.Charges = slices.DeleteFunc(a.Charges, func(other *charge) bool { return other == c })
	}
	c.Run = result.Run
	return err
}
