package main

import (
	"context"
	"path/filepath"

	"conduct/cmd/conduct/view"
	"conduct/conductor/history"
	"conduct/conductor/report"
)

type statsCommand struct {
	historyFlags
	JSON bool `help:"Print the figures as JSON."`
}

func (c *statsCommand) Run(ctx context.Context, a *app) error {
	project, runs, err := c.runs(ctx)
	if err != nil {
		return err
	}
	stats := history.Measure(runs)
	if c.JSON {
		return a.printJSON(stats)
	}
	title := "Runs in " + filepath.Base(project)
	if c.All {
		title = "Runs in every project"
	}
	view.Print(a.stdout, report.Markdown(stats.Document(title)))
	return nil
}
