package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"text/tabwriter"
	"time"

	"conduct/cmd/conduct/view"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// printEnding is printResult for the command that has waited for a run. On a terminal it shortens the verdict to one screen.
func (a *app) printEnding(ctx context.Context, record *runfolder.Record, asJSON bool) error {
	isAnswer := record.About != "" // The user has asked for that text, so they get all of it.
	if a.redacted || asJSON || isAnswer || !view.IsTerminal(a.stdout) || record.End == nil || record.End.Summary == nil {
		return a.printResult(record, asJSON)
	}
	view.PrintSummary(a.stdout, record, nextCommands(ctx, record))
	return nil
}

// printResult prints the verdict, or the JSON, on stdout, and everything else on stderr.
func (a *app) printResult(record *runfolder.Record, asJSON bool) error {
	result := record.Result()
	switch {
	case a.redacted:
		return a.printRedacted(result, asJSON)
	case asJSON:
		if err := a.printJSON(result); err != nil {
			return err
		}
	case result.Status == runfolder.Done:
		verdict, err := readReport(record, runfolder.VerdictFile)
		if err != nil {
			return err
		}
		view.Print(a.stdout, verdict)
	}

	dir := plain.Line(record.Dir)
	switch result.Status {
	case runfolder.Paused:
		fmt.Fprintf(a.stderr, "\nPaused: %s\nEvery finished answer is kept in %s\n", plain.Line(result.Reason), dir)
		table := tabwriter.NewWriter(a.stderr, 0, 0, 2, ' ', 0)
		if wait := record.SuggestedWait(time.Now()); wait > 0 {
			fmt.Fprintf(table, "  conduct resume %s --wait %.0fh\t# wait for the quota, and go on\n", plain.Line(record.ID), wait.Hours())
		}
		for _, option := range record.ResumeOptions() {
			fmt.Fprintf(table, "  %s\t# %s\n", plain.Line(option.Command), option.Label)
		}
		_ = table.Flush()
	case runfolder.Cancelled:
		fmt.Fprintf(a.stderr, "Cancelled. Its answers are kept in %s\n", dir)
	default:
		fmt.Fprintf(a.stderr, "\nThe run is in %s\n", dir)
	}
	return nil
}

// printRedacted prints only a run's id, status and folder, on the open stdout.
func (a *app) printRedacted(result runfolder.Result, asJSON bool) error {
	result = result.Redacted()
	if asJSON {
		return a.unredacted.printJSON(result)
	}
	fmt.Fprintln(a.unredacted.stdout, result.Run, result.Status, plain.Line(result.Dir))
	return nil
}

// readReport reads one of the reports of a finished run.
func readReport(record *runfolder.Record, name string) ([]byte, error) {
	path := record.Path(name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Usage("%s is gone", path).Hint("the journal still has the verdict: conduct show %s --json", record.ID)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the report: %w", err)
	}
	return data, nil
}
