package runfolder

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"conduct/conductor/checks"
	"conduct/internal/lists"
)

// CommandRun is a shell line that conduct ran itself. Runs and Finished are unset while it is running.
type CommandRun struct {
	Key, Line         string
	Started, Finished time.Time
	Runs              Runs
}

// Command returns the command with this key, or nil.
func (r *Record) Command(key string) *CommandRun {
	if i := slices.IndexFunc(r.Commands, func(c *CommandRun) bool { return c.Key == key }); i >= 0 {
		return r.Commands[i]
	}
	return nil
}

// Runs are the results of running one shell line, one or more times. Only the first run with each status keeps its output.
type Runs []checks.Result

// Failures counts the runs that reported a failure.
func (runs Runs) Failures() int {
	return len(lists.Filter(runs, func(r checks.Result) bool { return r.Fails() }))
}

// Worst returns the first run that did not pass, or the first run if all passed.
func (runs Runs) Worst() checks.Result {
	return runs[max(0, slices.IndexFunc(runs, func(r checks.Result) bool { return r.Status != checks.Passed }))]
}

// Summary returns the summary of the worst run, with the counts if there were several.
func (runs Runs) Summary() string {
	if len(runs) == 1 {
		return runs[0].Summary()
	}
	if runs.Failures() == 0 {
		return fmt.Sprintf("failed 0 of %d runs: each %s", len(runs), runs.Worst().Summary())
	}
	return fmt.Sprintf("failed %d of %d runs: the first of those %s", runs.Failures(), len(runs), runs.Worst().Summary())
}

// Transcript shows the command, its summary, and the output of the worst run.
func (runs Runs) Transcript() string {
	return strings.TrimSpace(fmt.Sprintf("$ %s\n[it %s]\n%s", runs[0].Line, runs.Summary(), runs.Worst().Output))
}
