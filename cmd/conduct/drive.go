package main

import (
	"context"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/history"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
)

// drive executes a run, prints its result, and closes it. With --detach it passes the run to another process instead.
func (f driveFlags) drive(ctx context.Context, a *app, runner *conductor.Runner) error {
	if f.Detach && !runner.Record().Finished() {
		return f.detach(ctx, a, runner)
	}
	defer runner.Close()
	wasFinished := runner.Record().Finished()
	record, err := a.execute(ctx, runner)
	if err != nil {
		return err
	}
	history.Remember(record)
	if err := a.printEnding(ctx, record, f.JSON); err != nil {
		return err
	}
	if record.Options.Post && record.End.Status == runfolder.Done && !wasFinished {
		a.postVerdict(ctx, runner)
	}
	return exitOf(record.End)
}

// execute continues a run until it is finished, or until it is paused and nobody chooses how to resume it. It returns
// the run's state at that point.
func (a *app) execute(ctx context.Context, runner *conductor.Runner) (*runfolder.Record, error) {
	record := runner.Record()
	for !record.Finished() {
		observe, stop := a.follow(runfolder.Load, record.Dir)
		err := runner.Execute(ctx, observe)
		stop()
		if err != nil {
			return nil, err
		}
		record = runner.Record()
		if record.Finished() || ctx.Err() != nil || !a.canAsk() || !a.askHowToResume(ctx, runner) {
			break
		}
		record = runner.Record()
	}
	return record, nil
}

// follow shows a run's progress on stderr, as its events are passed to observe, until stop is called. The view needs a
// record of its own, which load reads from the run folder.
func (a *app) follow(load func(dir string) (*runfolder.Record, error), dir string) (observe func(journal.Event), stop func()) {
	record, err := load(dir)
	if err != nil {
		return func(journal.Event) {}, func() {} // The run can continue without a view.
	}
	return view.Follow(a.stderr, record, a.hangUp)
}
