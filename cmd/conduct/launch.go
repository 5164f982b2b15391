package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// launch takes a request through its plan and the user's consent to a run. prepare is the protocol's part
// of the plan: it fills the seats and freezes the input.
func (f runFlags) launch(ctx context.Context, a *app, req conductor.Request, prepare func(*conductor.Plan) error) error {
	plan, err := conductor.NewPlan(ctx, req)
	if err != nil {
		return err
	}
	defer plan.Discard()
	if err := prepare(plan); err != nil {
		return hush(err, discreet(plan.Brief, plan.Options.Config))
	}
	if agreed, err := f.agree(ctx, a, plan); !agreed {
		return err
	}
	run, err := plan.Start()
	if err != nil {
		return err
	}
	return f.drive(ctx, a, run)
}

// agree shows the plan, and reports whether it has the user's consent. A dry run has none, and no error.
func (f runFlags) agree(ctx context.Context, a *app, plan *conductor.Plan) (bool, error) {
	if err := f.allow(plan.Seats); err != nil {
		return false, err
	}
	standing := !f.Yes && plan.UseStandingConsent()
	discreet := discreet(plan.Brief, plan.Options.Config)
	switch {
	case f.DryRun && f.JSON:
		return false, a.printJSON(planJSON(plan, discreet))
	case f.DryRun:
		printPlan(a.stdout, plan, discreet, true)
		return false, nil
	case !discreet || !f.Yes && !standing:
		printPlan(a.stderr, plan, discreet, false)
	}
	if f.Yes || standing {
		return true, nil
	}
	err := a.askConsent(ctx, plan)
	return err == nil, err
}

func (a *app) askConsent(ctx context.Context, plan *conductor.Plan) error {
	if !a.canAsk() {
		return fault.Refused("the plan needs your consent, and there is no terminal to ask on").Hint("add --yes to go ahead; nothing was spent")
	}
	question := fmt.Sprintf("Make %s to %s?", plan.Bill, strings.Join(runfolder.Vendors(plan.Seats), ", "))
	agreed, err := view.Confirm(ctx, question)
	if err != nil && !errors.Is(err, view.ErrAborted) {
		return err
	}
	if !agreed {
		return fault.Refused("the plan was declined, and nothing was spent")
	}
	return nil
}

// discreet reports whether a run is restricted and its output may be read by a CI log or a cloud agent.
// Only its id, status and folder are printed then.
func discreet(b *brief.Brief, config string) bool {
	if !b.Restricted {
		return false
	}
	catalog, err := conductor.LoadCatalog(config)
	return os.Getenv("CI") != "" || err != nil || catalog.InAgentSession()
}

// hush keeps from a discreet command's output an error that may quote the run's material, as one about a repro or
// a patch does. A refusal speaks only of seats and confinement.
func hush(err error, discreet bool) error {
	if !discreet || fault.Is(err, fault.Refusal) {
		return err
	}
	return fault.Usage("the command failed, and its input is restricted, so the cause is not printed here").
		Hint("run it in your own terminal, outside CI and any agent's session")
}
