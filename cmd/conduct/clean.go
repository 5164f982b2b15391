package main

import (
	"fmt"

	"conduct/conductor/workspace"
	"conduct/internal/plain"
)

type cleanCommand struct {
	All  bool `help:"Remove the copies of paused runs too. They get a new one when they resume."`
	JSON bool `help:"Print what was removed and kept, as JSON."`
}

func (c *cleanCommand) Run(a *app) error {
	cleaned, err := workspace.Clean(c.All)
	if err != nil {
		return err
	}
	if c.JSON {
		return a.printJSON(cleaned)
	}
	fmt.Fprintf(a.stdout, "Removed what %s left behind.\n", plain.Count(len(cleaned.Removed), "run"))
	if n := cleaned.BuildCaches; n > 0 {
		fmt.Fprintf(a.stdout, "Removed %s.\n", plain.Count(n, "build cache"))
	}
	if n := len(cleaned.Paused); n > 0 {
		fmt.Fprintf(a.stdout, "Kept the copies of %s; --all removes those too.\n", plain.Count(n, "paused run"))
	}
	if n := len(cleaned.Running); n > 0 {
		fmt.Fprintf(a.stdout, "Kept the copies of %s in progress.\n", plain.Count(n, "run"))
	}
	return nil
}
