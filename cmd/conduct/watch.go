package main

import (
	"context"
	"os"
	"time"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
)

type watchCommand struct {
	runArgument
	projectFlag
	JSON bool `help:"At the end, print the result alone on stdout, as JSON."`
}

// Run ends as the run's own command does, with its output and its exit code. It only reads, so ending it
// leaves the run going.
func (c *watchCommand) Run(ctx context.Context, a *app) error {
	dir, err := c.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	record, err := runfolder.LoadManifest(dir)
	if err != nil {
		return err
	}
	discreet := discreet(record.Brief, record.Options.Config)
	observe, stop := a.follow(runfolder.LoadManifest, dir, discreet)
	err = tail(ctx, record, observe)
	stop()
	if err == nil {
		err = a.printResult(record, c.JSON, discreet)
	}
	switch {
	case err != nil:
		return err
	case record.End == nil:
		return exitPaused
	}
	return exitOf(record.End)
}

// tail applies and passes on a journal's new events until no process holds the run. It polls, because no file
// changes when that process is killed.
func tail(ctx context.Context, record *runfolder.Record, observe func(journal.Event)) error {
	path, seen := record.Path(runfolder.JournalFile), int64(-1)
	for {
		running := runfolder.IsRunning(record.Dir)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.Size() != seen {
			seen = info.Size()
			events, err := journal.Read(path)
			if err != nil {
				return err
			}
			for _, event := range events[min(record.Seq, len(events)):] {
				if err := record.Apply(event); err != nil {
					return err
				}
				observe(event)
			}
		}
		if !running {
			return nil
		}
		select {
		case <-time.After(150 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
