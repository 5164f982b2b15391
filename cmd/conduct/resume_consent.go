package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/internal/tree"
)

// getConsent asks for what the user has not agreed to yet: a run that somebody else started, or more calls for a finished one.
func (c *resumeCommand) getConsent(ctx context.Context, a *app, runner *conductor.Runner, d runfolder.Decision) error {
	record := runner.Record()
	if d.Cancel || record.Finished() && !d.Reopens() {
		return nil
	}
	if err := runner.CheckDecision(d); err != nil {
		return err
	}
	bill := runner.BillAfter(d)
	if record.Foreign() {
		return c.adopt(ctx, a, runner, d, bill)
	}
	if !d.Reopens() {
		return nil
	}
	what := plain.Count(d.MoreRounds, "more round")
	if len(d.Items) > 0 {
		what = "going on after " + plain.Count(len(d.Items), "decision")
	}
	fmt.Fprintf(a.stderr, "Added bill: %s for %s%s.\n", bill, what, capsText(d.Caps.Or(record.Caps)))
	if c.Yes || !a.unredacted.canAsk() {
		return nil // Without a terminal, the flag is the consent.
	}
	return a.askConsent(ctx, bill, slices.Concat(record.CurrentSeats, record.Fallbacks))
}

// adopt shows the plan of somebody else's run as this user would continue it, and records the consent.
func (c *resumeCommand) adopt(ctx context.Context, a *app, runner *conductor.Runner, d runfolder.Decision, bill runfolder.Bill) error {
	project, err := c.project(ctx)
	if err != nil {
		return err
	}
	terms, err := runner.Adoption(ctx, project, c.Confine, c.configFile())
	if err != nil {
		return err
	}
	record := runner.Record().Adopted(terms)
	summary := planSummary{
		Protocol: record.Protocol, Seats: record.CurrentSeats, Vendors: runfolder.Vendors(record.CurrentSeats), Bill: bill,
		Files: record.Copy.Files, LocalOnly: record.LocalOnly, Confinement: record.Level, Tools: record.Tools,
		project: record.Project, scripted: record.Scripted, caps: d.Caps.Or(record.Caps),
		Notes: []string{"This run was started by another user or on another machine. It may run the commands that its run.json names. " +
			"Its --confine, --config, --include, --use-keys, --fallback, --check-env and --post do not apply here."},
	}
	if !a.redacted {
		summary.orderedFacts = []report.Field{{Name: "problem", Value: record.Brief.Title()}}
	}
	summary.print(a.unredacted.stderr, false)
	if !c.Yes && (a.unredacted.canAsk() || !mayBeRestoredByScript(ctx, record)) {
		if err := a.askConsent(ctx, bill, record.CurrentSeats); err != nil {
			return err
		}
	}
	return runner.Adopt(terms)
}

// mayBeRestoredByScript reports whether a run seems to be moved from one job of a script to the next. The first release asked
// nothing at resume, so such a script has no --yes. A folder that came through git is somebody else's. Outside CI, so is
// any other, unless the first release wrote it for a project on this machine.
func mayBeRestoredByScript(ctx context.Context, record *runfolder.Record) bool {
	isOfFirstRelease := record.StartedIn == ""
	if os.Getenv("CI") == "" && (!isOfFirstRelease || !tree.IsDir(record.FirstProject)) {
		return false
	}
	tracked, err := git.Repo{Dir: record.Dir}.Records(ctx, "ls-files", "-z", "--", runfolder.ManifestFile)
	return git.IsNoRepository(err) || err == nil && len(tracked) == 0
}
