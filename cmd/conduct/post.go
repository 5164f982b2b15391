package main

import (
	"context"
	"fmt"
	"time"

	"conduct/conductor"
	"conduct/conductor/protocols/review/pull"
	"conduct/internal/plain"
)

type postCommand struct {
	runArgument
	projectFlag
	JSON bool `help:"Print what was posted as JSON."`
}

func (c *postCommand) Run(ctx context.Context, a *app) error {
	dir, err := c.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	runner, err := conductor.Open(dir, engineProtocols()...)
	if err != nil {
		return err
	}
	defer runner.Release() //nolint:errcheck // Nothing was written.
	a.redactIfRestricted(runner.Record().Brief, runner.Options.Config)
	posted, err := a.post(ctx, runner)
	if err != nil {
		return err
	}
	if c.JSON {
		return a.printJSON(posted)
	}
	fmt.Fprintln(a.stdout, describePosted(posted))
	return nil
}

func (a *app) post(ctx context.Context, runner *conductor.Runner) (pull.Posted, error) {
	if err := refuseAgents("post a review"); err != nil {
		return pull.Posted{}, err
	}
	return pull.Post(ctx, runner, a.reportWait)
}

// postVerdict posts a run that has just finished. A failure leaves the exit code to the verdict.
func (a *app) postVerdict(ctx context.Context, runner *conductor.Runner) {
	posted, err := a.post(ctx, runner)
	if err != nil {
		printError(a.stderr, fmt.Errorf("posting failed: %w", err))
		fmt.Fprintf(a.stderr, "The verdict is kept. To post what is missing, with no call: conduct post %s\n", runner.Record().ID)
		return
	}
	fmt.Fprintln(a.stderr, describePosted(posted))
}

func describePosted(posted pull.Posted) string {
	return fmt.Sprintf("Posted the verdict, with %s: %s", plain.Count(posted.NewIssues, "new issue"), plain.Line(posted.Summary))
}

func (a *app) reportWait(wait time.Duration) {
	fmt.Fprintf(a.stderr, "GitHub's rate limit is reached. Waiting for %s.\n", wait)
}
