package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

// launch makes the plan for a request, gets the user's consent, and runs it. prepare is the protocol's part of the
// plan: it fills the seats and freezes the input.
func (f runFlags) launch(ctx context.Context, a *app, req conductor.Request, prepare func(*conductor.Plan) error) error {
	req.WorkDir, _ = os.Getwd() // A folder that is gone has no settings.
	req.Consented = f.Yes
	plan, err := conductor.NewPlan(ctx, req)
	if err != nil {
		return showable(err) // It is about the settings, the run folder or confinement.
	}
	defer plan.Discard()
	describeIssue(plan)
	if err := prepare(plan); err != nil {
		return err
	}
	if err := plan.AllowRecovery(ctx, conductor.Recovery{Wait: f.Wait, Fallbacks: f.Fallback, Vendors: f.Vendors}); err != nil {
		return showable(err) // It is about a harness.
	}
	if agreed, err := f.getConsent(ctx, a, plan); !agreed {
		return err
	}
	runner, err := plan.Start()
	if err != nil {
		return err
	}
	return f.drive(ctx, a, runner)
}

// getConsent shows the plan, and reports whether the user consents to it. For a dry run it returns false and no error.
func (f runFlags) getConsent(ctx context.Context, a *app, plan *conductor.Plan) (bool, error) {
	if err := f.checkVendors(plan.SeatsAndFallbacks()); err != nil {
		return false, err
	}
	consented := f.Yes || plan.UseStandingConsent()
	if a.redacted && consented && !f.DryRun {
		return true, nil // The reduced plan is printed only for a user who asked for it, or who must consent to it.
	}
	summary, out := a.summarize(plan)
	switch {
	case f.DryRun && f.JSON:
		return false, out.printJSON(summary)
	case f.DryRun:
		summary.print(out.stdout, true)
		return false, nil
	}
	summary.print(out.stderr, false)
	if consented {
		return true, nil
	}
	err := a.askConsent(ctx, plan.Bill, plan.SeatsAndFallbacks())
	return err == nil, err
}

// askConsent uses the unredacted streams, because the question names only the bill and the vendors.
func (a *app) askConsent(ctx context.Context, bill runfolder.Bill, seats []runfolder.Seat) error {
	if !a.unredacted.canAsk() {
		return fault.Refused("the plan needs your consent, and there is no terminal to ask on").
			Hint("add --yes to go ahead; nothing was spent")
	}
	question := fmt.Sprintf("Make %s to %s?", bill, strings.Join(runfolder.Vendors(seats), ", "))
	agreed, err := a.unredacted.prompter().Confirm(ctx, question)
	if err != nil && !errors.Is(err, view.ErrAborted) {
		return err
	}
	if !agreed {
		return fault.Refused("the plan was declined, and nothing was spent")
	}
	return nil
}
