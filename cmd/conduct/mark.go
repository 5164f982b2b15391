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
	Mark string `arg:"" enum:"accepted,rejected,escaped" help:"accepted or rejected; escaped if it passed a change that proved faulty."`
	projectFlag
	JSON bool `help:"Print the run's id and its mark as JSON."`
}

func (c *markCommand) Run(ctx context.Context, a *app) error {
	dir, err := runArgument{c.Name}.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	run, err := conductor.Open(dir, protocols()...)
	if err != nil {
		return err
	}
	if err = run.SetMark(c.Mark); err == nil {
		history.Remember(run.Record())
	}
	if err := errors.Join(err, run.Close()); err != nil {
		return err
	}
	if c.JSON {
		return a.printJSON(map[string]string{"run": run.Record().ID, "mark": c.Mark})
	}
	fmt.Fprintf(a.stdout, "Marked %s as %s.\n", run.Record().ID, c.Mark)
	return nil
}
