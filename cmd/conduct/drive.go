package main

import (
	"context"
	"encoding/json"
	"fmt"
	"text/tabwriter"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/history"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// drive runs a run until it is finished, or paused with nobody to ask, and closes it.
func (f driveFlags) drive(ctx context.Context, a *app, run *conductor.Runner) error {
	if f.Detach && !run.Record().Finished() {
		return f.detach(ctx, a, run)
	}
	defer run.Close()
	discreet := discreet(run.Record().Brief, run.Options.Config)
	for !run.Record().Finished() {
		observe, stop := a.follow(runfolder.Load, run.Record().Dir, discreet)
		err := run.Execute(ctx, observe)
		stop()
		if err != nil {
			return hush(err, discreet)
		}
		if run.Record().Finished() || ctx.Err() != nil || discreet || !a.canAsk() || !a.settleByMenu(ctx, run) {
			break
		}
	}
	history.Remember(run.Record())
	if err := a.printResult(run.Record(), f.JSON, discreet); err != nil {
		return err
	}
	return exitOf(run.Record().End)
}

// printResult puts the verdict, or the JSON, on stdout, and all else on stderr.
func (a *app) printResult(record *runfolder.Record, asJSON, discreet bool) error {
	result := record.Result()
	if discreet {
		return a.printBare(result.Redacted(), asJSON)
	}
	if asJSON {
		if err := a.printJSON(result); err != nil {
			return err
		}
	} else if result.Status == runfolder.Done {
		verdict, err := readReport(record, runfolder.VerdictFile)
		if err != nil {
			return err
		}
		view.Print(a.stdout, verdict)
	}
	switch result.Status {
	case runfolder.Paused:
		fmt.Fprintf(a.stderr, "\nPaused: %s\nEvery finished answer is kept in %s\n", plain.Line(result.Reason), plain.Line(record.Dir))
		table := tabwriter.NewWriter(a.stderr, 0, 0, 2, ' ', 0)
		for _, way := range record.ResumeOptions() {
			fmt.Fprintf(table, "  %s\t# %s\n", plain.Line(way.Command), way.Label)
		}
		_ = table.Flush()
	case runfolder.Cancelled:
		fmt.Fprintf(a.stderr, "Cancelled. Its answers are kept in %s\n", plain.Line(record.Dir))
	default:
		fmt.Fprintf(a.stderr, "\nThe run is in %s\n", plain.Line(record.Dir))
	}
	return nil
}

// printBare gives a run's id, status and folder.
func (a *app) printBare(result runfolder.Result, asJSON bool) error {
	if asJSON {
		return a.printJSON(result)
	}
	fmt.Fprintln(a.stdout, result.Run, result.Status, plain.Line(result.Dir))
	return nil
}

// printJSON writes to stdout. A reader that has gone away is no error of the command's.
func (a *app) printJSON(value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		fmt.Fprintf(a.stdout, "%s\n", plain.JSON(data))
	}
	return err
}
