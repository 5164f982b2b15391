package main

import (
	"context"
	"fmt"

	"conduct/cmd/conduct/view"
	"conduct/conductor/history"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

// historyFlags choose the runs that a command reads.
type historyFlags struct {
	projectFlag
	All bool `help:"The runs of every project, not only this one's."`
}

// runs returns the project and its runs. With --all, it returns "" and the runs of every project.
func (f historyFlags) runs(ctx context.Context) (project string, runs []history.Run, err error) {
	if !f.All {
		if project, err = f.project(ctx); err != nil {
			return "", nil, err
		}
	}
	runs, err = history.List(project)
	return project, runs, err
}

type runsCommand struct {
	historyFlags
	Limit *int `short:"n" placeholder:"N" help:"Only the newest N. By default 20 on a terminal, and all elsewhere."`
	JSON  bool `help:"Print the list as JSON."`
}

func (c *runsCommand) Run(ctx context.Context, a *app) error {
	if c.Limit != nil && *c.Limit < 1 {
		return fault.Usage("--limit takes 1 or more, not %d", *c.Limit)
	}
	_, runs, err := c.runs(ctx)
	if err != nil {
		return err
	}
	limit := len(runs)
	if view.IsTerminal(a.stdout) && !c.JSON {
		limit = 20
	}
	setIfGiven(&limit, c.Limit)
	lines := lists.Map(runs[:min(limit, len(runs))], func(run history.Run) history.Line { return run.Line })
	switch {
	case c.JSON:
		return a.printJSON(runsJSON(lines))
	case len(runs) == 0 && c.All:
		fmt.Fprintln(a.stderr, `No runs yet. "conduct demo" plays one, and needs no login.`)
	case len(runs) == 0:
		fmt.Fprintln(a.stderr, `This project has no runs yet. "conduct runs --all" lists those of other projects.`)
	default:
		view.PrintRuns(a.stdout, lines, c.All)
	}
	if older := len(runs) - len(lines); older > 0 && c.Limit == nil {
		fmt.Fprintf(a.stderr, "and %d older; --limit %d lists them all\n", older, len(runs))
	}
	return nil
}

// runsJSON returns the output of runs --json. A restricted run has only two keys, because an empty value in the others
// would look like a real one.
func runsJSON(lines []history.Line) any {
	runs := make([]any, len(lines))
	for i, line := range lines {
		runs[i] = line
		if line.Restricted {
			runs[i] = map[string]any{"run": line.ID, "restricted": true}
		}
	}
	return map[string]any{"runs": runs}
}
