package main

import (
	"context"
	"errors"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/history"
)

type markCommand struct {
	Name string `arg:"" name:"run" help:"An id, the start of one, a run folder, or last."`
	Mark string `arg:"" enum:"accepted,rejected,escaped" help:"accepted or rejected; escaped if it passed a change that had a bug."`
	projectFlag
	JSON bool `help:"Print the run's id and its mark as JSON."`
}

func (c *markCommand) Run(ctx context.Context, a *app) error {
	dir, err := runArgument{c.Name}.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	runner, err := conductor.Open(dir, engineProtocols()...)
	if err != nil {
		return err
	}
	record := runner.Record()
	a.redactIfRestricted(record.Brief, runner.Options.Config)
	// The errors and the output below hold only the run's id, status and mark.
	if err := runner.SetMark(c.Mark); err != nil {
		return showable(errors.Join(err, runner.Close()))
	}
	history.Remember(runner.Record())
	if err := runner.Close(); err != nil {
		return err
	}
	if c.JSON {
		return a.unredacted.printJSON(map[string]string{"run": record.ID, "mark": c.Mark})
	}
	fmt.Fprintf(a.unredacted.stdout, "Marked %s as %s.\n", record.ID, c.Mark)
	return nil
}
