package main

import (
	"context"
	"errors"
	"maps"

	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// runArgument names a run that exists.
type runArgument struct {
	Name string `arg:"" name:"run" default:"last" help:"An id, the start of one, a run folder, or last."`
}

func (r runArgument) folder(ctx context.Context, f projectFlag) (string, error) {
	project, err := f.project(ctx)
	if err != nil {
		return "", err
	}
	return runfolder.Find(project, r.Name)
}

type resumeCommand struct {
	runArgument
	RetryFailed bool   `xor:"way" help:"Ask the failed calls of the step at which the run stopped again."`
	Continue    bool   `xor:"way" help:"Go on with the answers that there are, below quorum."`
	Pick        string `xor:"way" placeholder:"SEAT" help:"Choose the winner yourself, where the judges could not."`
	MoreRounds  *int   `xor:"way" placeholder:"N" help:"Add rounds to a finished debate, or to a verify run that used all of its own."`
	Cancel      bool   `xor:"way" help:"End the run for good, also one that is under way. Its answers are kept."`
	seatFlags   `group:"Seat another"`
	driveFlags
}

// seatFlags are those of every protocol. The harnesses are dealt round the seats that the run has.
type seatFlags struct {
	Solvers       []string `placeholder:"SEAT" help:"In a debate."`
	Critics       []string `placeholder:"SEAT" help:"In a debate."`
	Judge         []string `placeholder:"SEAT" help:"In a debate."`
	Investigators []string `placeholder:"SEAT" help:"In debug."`
	Advocate      []string `placeholder:"SEAT" help:"In debug."`
	Synthesizer   []string `placeholder:"SEAT" help:"In debug."`
	Fixer         []string `placeholder:"SEAT" help:"In debug or review."`
	Executor      []string `placeholder:"SEAT" help:"In verify."`
	Challenger    []string `placeholder:"SEAT" help:"In verify."`
	Arbiter       []string `placeholder:"SEAT" help:"In verify."`
	Reviewers     []string `placeholder:"SEAT" help:"In review."`
}

func (f seatFlags) named() map[string][]string {
	named := map[string][]string{
		"solvers": f.Solvers, "critics": f.Critics, "judge": f.Judge,
		"investigators": f.Investigators, "advocate": f.Advocate, "synthesizer": f.Synthesizer, "fixer": f.Fixer,
		"executor": f.Executor, "challenger": f.Challenger, "arbiter": f.Arbiter, "reviewers": f.Reviewers,
	}
	maps.DeleteFunc(named, func(_ string, specs []string) bool { return len(specs) == 0 })
	return named
}

func (c *resumeCommand) Run(ctx context.Context, a *app) error {
	if err := c.check(); err != nil {
		return err
	}
	decision := runfolder.Decision{Retry: c.RetryFailed, Continue: c.Continue, Pick: c.Pick, Cancel: c.Cancel, Seats: c.named(), Caps: c.caps()}
	if setIfGiven(&decision.MoreRounds, c.MoreRounds); c.MoreRounds != nil && (*c.MoreRounds < 1 || *c.MoreRounds > 10) {
		return fault.Usage("--more-rounds takes 1 to 10, not %d", *c.MoreRounds)
	}
	dir, err := c.folder(ctx, c.projectFlag)
	if err == nil {
		err = refuseTrial(dir)
	}
	if err == nil && c.Cancel {
		err = runfolder.Stop(ctx, dir)
	}
	if err != nil {
		return err
	}
	run, err := conductor.Open(dir, protocols()...)
	if err != nil {
		return err
	}
	run.Options = c.processOptions(run.Options)
	if err := run.Decide(ctx, decision); err != nil {
		_ = run.Close()
		return err
	}
	if err = c.drive(ctx, a, run); c.Cancel && errors.Is(err, exitUnfavourable) {
		return nil // Whoever asked for the cancelling is not waiting for a verdict.
	}
	return err
}
