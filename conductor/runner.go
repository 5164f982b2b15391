package conductor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"conduct/conductor/anonymize"
	"conduct/conductor/journal"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/conductor/wait"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Runner is a run that this process holds, as a command sees it. It is not safe for concurrent use.
type Runner struct {
	// Options start as those that the run was started with. Changes apply only to this process. A change of Config
	// must be made before the first call of Decide or Execute.
	Options runfolder.ProcessOptions
	// Invoke starts a harness. Tests replace it.
	Invoke InvokeFunc
	Clock  wait.Clock

	protocol Protocol
	folder   *runfolder.Writer
	work     *workspace.Workspace
	// catalog is nil until it is needed.
	catalog *harness.Catalog
	// plannedCopy is the copy that the plan made, until the first Execute takes it.
	plannedCopy *snapshot.Copy
	// resumed is true if another process made the plan.
	resumed bool
}

func newRunner(protocol Protocol, folder *runfolder.Writer, work *workspace.Workspace) *Runner {
	return &Runner{
		Options: folder.Record().Options.Process(), Invoke: invokeHarness, Clock: wait.WallClock{},
		protocol: protocol, folder: folder, work: work,
	}
}

// Open locks the run in dir, which must be a run of one of the protocols.
func Open(dir string, protocols ...Protocol) (*Runner, error) {
	if err := RefuseNesting(); err != nil {
		return nil, err
	}
	record, err := runfolder.LoadManifest(dir)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(protocols, func(p Protocol) bool { return p.Name == record.Protocol })
	if i < 0 {
		return nil, fault.Usage("%s is a run of %q, which this conduct does not know", dir, record.Protocol).Hint("open it with a newer conduct")
	}
	folder, err := runfolder.Open(record)
	if err != nil {
		return nil, err
	}
	work := workspace.New(record.ID, workspace.Privacy{LocalOnly: record.LocalOnly, Restricted: record.Brief.Restricted})
	runner := newRunner(protocols[i], folder, work)
	runner.resumed = true
	return runner, nil
}

// RefuseNesting returns an error if this process was started from inside a seat.
func RefuseNesting() error {
	if seat := os.Getenv("CONDUCT_SEAT"); seat != "" {
		return fault.Refused("conduct will not start from inside a seat of another run (%s)", seat).
			Hint("an agent that calls conduct again could spend without end; run it from your own shell")
	}
	return nil
}

// Record returns the state of the run at this moment.
func (r *Runner) Record() *runfolder.Record { return r.folder.Record() }

// Close releases the run. It removes the copy too, unless the run can be resumed and is not restricted.
func (r *Runner) Close() error {
	if record := r.Record(); record.Finished() || record.Brief.Restricted {
		return errors.Join(r.work.Remove(), r.folder.Close())
	}
	return r.Release()
}

// Release releases the run and keeps its copy, so that another process can continue it.
func (r *Runner) Release() error { return errors.Join(r.work.Close(), r.folder.Close()) }

// Execute runs the protocol until it finishes or pauses; [runfolder.Record.End] then says which. Any failure after the
// first call has started becomes a pause, so an error means that nothing more was spent. observe, which may be nil,
// receives each new event, one at a time, and must not use the Runner.
func (r *Runner) Execute(ctx context.Context, observe func(journal.Event)) error {
	spent := false
	r.folder.Observe(func(event journal.Event) {
		spent = spent || event.Kind == runfolder.EventStart
		if observe != nil {
			observe(event)
		}
	})
	defer r.folder.Observe(nil)
	ctx, stopWatching := r.folder.WatchStop(ctx)
	defer stopWatching()

	err := r.runFlow(ctx)
	if err == nil {
		return nil
	}
	if errors.Is(context.Cause(ctx), runfolder.ErrStopped) {
		return r.cancel()
	}
	r.folder.Pause(pauseFor(ctx, err))
	if !spent && (fault.Is(err, fault.Refusal) || fault.Is(err, fault.BadInput)) {
		return err
	}
	return nil
}

// pauseFor turns the error that stopped a protocol into a pause.
func pauseFor(ctx context.Context, err error) *runfolder.Pause {
	pause, isPause := errors.AsType[*runfolder.Pause](err)
	switch {
	case ctx.Err() != nil:
		return &runfolder.Pause{Reason: runfolder.Interrupted}
	case journal.DiskFull(err):
		return diskFullPause(plain.Line(err.Error()))
	case isPause:
		return pause
	}
	return &runfolder.Pause{Reason: strings.TrimSuffix(plain.Line(err.Error()+"; "+fault.HintOf(err)), ";")}
}

func diskFullPause(where string) *runfolder.Pause {
	return &runfolder.Pause{Reason: "the disk is full (" + where + "); make room before you resume"}
}

func (r *Runner) runFlow(ctx context.Context) error {
	if err := r.loadCatalog(); err != nil {
		return err
	}
	unused := r.Record().Unused() // Begin ends the pause that lists them.
	if err := r.folder.Begin(); err != nil {
		return err
	}
	if err := r.work.Open(); err != nil {
		return err
	}
	run := r.newRun()
	run.caller.unused = unused
	outcome, err := r.protocol.Flow(git.WithScratchDir(ctx, r.work.Scratch()), run)
	r.plannedCopy = nil
	r.work.MarkCopiesUnused()
	if err != nil {
		return err
	}
	return r.finish(outcome)
}

// newRun connects the parts that one Execute needs.
func (r *Runner) newRun() *Run {
	record := r.Record()
	shared := &sharedCopy{
		folder:  r.folder,
		work:    r.work,
		privacy: r.privacy(),
		history: record.Copy.History,
		relist:  r.protocol.Relist,
		current: r.plannedCopy,
	}
	return &Run{
		ID:         record.ID,
		Brief:      record.Brief,
		Withheld:   record.Copy.Withheld,
		LocalOnly:  record.LocalOnly,
		Scripted:   record.Scripted,
		folder:     r.folder,
		copy:       shared,
		caller:     newCaller(r, shared),
		anonymizer: &anonymize.Run{Record: r.folder.Record, Copy: shared.get, Catalog: r.catalog, Roles: r.protocol.numberedRoles()},
	}
}

func (r *Runner) privacy() runPrivacy {
	record := r.Record()
	return runPrivacy{manifest: &record.Manifest, runDir: record.Dir, catalog: r.catalog}
}

func (r *Runner) loadCatalog() (err error) {
	if r.catalog == nil {
		r.catalog, err = LoadCatalog(r.Options.Config)
	}
	return err
}

// finish writes the report and ends the run as done.
func (r *Runner) finish(outcome Outcome) error {
	verdict, err := json.Marshal(outcome.Verdict)
	if err != nil {
		return fmt.Errorf("encoding the verdict: %w", err)
	}
	doc := r.Record().Report(outcome.Report)
	doc.Section("Next", report.Code{Language: "sh", Text: strings.Join(outcome.Next, "\n")})
	doc.Add(outcome.Last...)
	if err := r.folder.WriteReport(doc); err != nil {
		return err
	}
	if err := r.folder.AddQuestions(); err != nil {
		return err
	}
	end := runfolder.End{
		Status: runfolder.Done, Outcome: outcome.Name, Reason: outcome.Reason, Favourable: outcome.Favourable, Verdict: verdict,
		Summary: new(report.Summarize(outcome.Report)), Next: outcome.Next,
	}
	if err := r.folder.Finish(end); err != nil {
		return err
	}
	_ = r.Record().Tag() // The verdict stands. Without the tags, a later run only pays for its own answers.
	return nil
}
