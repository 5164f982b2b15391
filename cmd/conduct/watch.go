package main

import (
	"context"
	"fmt"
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

// Run ends with the same output and exit code as the run's own command. It only reads, so stopping it does not stop the run.
func (c *watchCommand) Run(ctx context.Context, a *app) error {
	dir, err := c.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	record, err := runfolder.LoadManifest(dir)
	if err != nil {
		return err
	}
	a.redactIfRestricted(record.Brief, record.Options.Config)
	observe, stop := a.follow(runfolder.LoadManifest, dir)
	err = tail(ctx, record, observe)
	stop()
	if err != nil {
		return err
	}
	if err := a.printEnding(ctx, record, c.JSON); err != nil {
		return err
	}
	if record.End == nil {
		return exitPaused // The run's process was killed.
	}
	return exitOf(record.End)
}

// tail applies the journal's new events to record and passes them to observe, until no process holds the run. It polls,
// because no file changes when that process is killed.
func tail(ctx context.Context, record *runfolder.Record, observe func(journal.Event)) error {
	path := record.Path(runfolder.JournalFile)
	sizeRead := int64(-1)
	for {
		running := runfolder.IsRunning(record.Dir)
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("following the run: %w", err)
		}
		if info.Size() != sizeRead {
			sizeRead = info.Size()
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
