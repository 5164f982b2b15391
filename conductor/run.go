package conductor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"conduct/conductor/journal"
	"conduct/conductor/report"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
)

// Run is a run that this process holds. The methods that a protocol calls are safe for concurrent use, as
// is reading the Manifest; the rest of the Record is for the time between two calls of Execute.
type Run struct {
	*Record
	protocol Protocol
	catalog  *harness.Catalog
	lock     *flock.Flock
	journal  *journal.Journal
	work     *workspace
	slots    slots
	// resumed is whether another process made the plan. working then holds the levels that were tried again.
	resumed bool
	working sync.Map
	// shared is the start of every prompt.
	shared func() (string, error)
	// foreign says, of each name that has been looked for, whether the brief and the copy do without it.
	foreign sync.Map

	mu       sync.Mutex
	observe  func(journal.Event)
	admitted map[string]string
	spending bool
}

// Open takes up the run in dir. config, if not "", replaces the file of harness definitions that it started with.
func Open(dir, config string, protocols ...Protocol) (*Run, error) {
	if err := RefuseNesting(); err != nil {
		return nil, err
	}
	record, err := Blank(dir)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(protocols, func(p Protocol) bool { return p.Name == record.Protocol })
	if i < 0 {
		return nil, fault.Usage("%s is a run of %q, which this conduct does not know", dir, record.Protocol).Hint("open it with a newer conduct")
	}
	if config != "" {
		record.Options.Config = config
	}
	run, err := takeUp(record, protocols[i], nil, newWorkspace(record.ID, record.Brief.Restricted))
	if err == nil {
		// The folder may have moved. A run that cannot be indexed is still found by its folder.
		_ = run.index()
	}
	return run, err
}

func takeUp(record *Record, protocol Protocol, catalog *harness.Catalog, work *workspace) (*Run, error) {
	lock, err := lockRun(record)
	if err != nil {
		return nil, err
	}
	r := &Run{Record: record, protocol: protocol, catalog: catalog, lock: lock, work: work, admitted: map[string]string{}, resumed: catalog == nil}
	r.shared = sync.OnceValues(r.sharedPrompt)
	var events []journal.Event
	if r.journal, events, err = journal.Open(record.Path(JournalFile)); err == nil {
		err = record.Apply(events...)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close lets go of the run. The copy goes too, unless the run may be resumed and holds nothing restricted.
func (r *Run) Close() error { return r.close(r.Finished() || r.Brief.Restricted) }

// Release lets go of the run and keeps its copy, for another process to take up at once.
func (r *Run) Release() error { return r.close(false) }

func (r *Run) close(removeCopy bool) error {
	err := r.work.close(removeCopy)
	if r.journal != nil {
		err = errors.Join(err, r.journal.Close())
	}
	return errors.Join(err, r.lock.Close())
}

// Execute runs the protocol until it finishes or pauses, and leaves how in r.End. Whatever goes wrong once
// this process has started a call is a pause, so an error means that nothing more was spent. observe gets
// each new event, one at a time, and must not call back.
func (r *Run) Execute(ctx context.Context, observe func(journal.Event)) error {
	r.observe, r.spending = observe, false
	defer func() { r.observe = nil }()
	ctx, release := r.untilStopped(ctx)
	defer release()
	err := r.flow(ctx)
	pause := pauseIn(err)
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errStopped):
		return r.cancel()
	case ctx.Err() != nil:
		pause = &Pause{Reason: interrupted}
	case journal.DiskFull(err):
		pause = diskFullPause(plain.Line(err.Error()))
	case pause == nil:
		pause = &Pause{Reason: strings.TrimSuffix(plain.Line(err.Error()+"; "+fault.HintOf(err)), ";")}
	}
	end := End{Status: Paused, Reason: pause.Reason, Pause: pause}
	if r.finish(end) != nil {
		// With no room even to say so, the run is paused all the same: a journal without an end resumes.
		r.settle(&end)
	}
	if !r.spending && (fault.Is(err, fault.Refusal) || fault.Is(err, fault.BadInput)) {
		return err
	}
	return nil
}

func (r *Run) flow(ctx context.Context) error {
	if err := r.loadCatalog(); err != nil {
		return err
	}
	// The result of an earlier pause, or the verdict from before more rounds, would pass for this process's.
	for _, name := range []string{ResultFile, VerdictFile, ReportFile} {
		if err := os.Remove(r.Path(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	if err := r.record(EventOpen, "", nil); err != nil {
		return err
	}
	if err := r.work.open(); err != nil {
		return err
	}
	outcome, err := r.protocol.Flow(git.ScratchIn(ctx, r.work.scratch()), r)
	if err != nil {
		r.work.setCopyAside()
		return err
	}
	verdict, err := json.Marshal(outcome.Verdict)
	if err != nil {
		return err
	}
	doc := r.finalReport(outcome)
	if err := errors.Join(r.WriteFile(VerdictFile, report.Markdown(doc)), r.WriteFile(ReportFile, report.HTML(doc))); err != nil {
		return err
	}
	return r.finish(End{Status: Done, Outcome: outcome.Name, Reason: outcome.Reason, Favourable: outcome.Favourable, Verdict: verdict})
}

func (r *Run) loadCatalog() (err error) {
	if r.catalog == nil {
		r.catalog, err = LoadCatalog(r.Options.Config)
	}
	return err
}

// finish writes result.json and then journals the end, so that a finished run always has its files.
func (r *Run) finish(end End) error {
	ended := *r.Record
	ended.End = &end
	result, err := json.MarshalIndent(ended.Result(), "", "  ")
	if err != nil {
		return err
	}
	err = r.WriteFile(ResultFile, append(result, '\n'))
	if err != nil && (end.Status == Done || !journal.DiskFull(err)) {
		return err
	}
	return r.commit(EventEnd, "", end)
}

// record journals an event and folds it in.
func (r *Run) record(kind, key string, data any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	event, err := r.journal.Append(kind, key, data)
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	if kind == EventAttempt {
		delete(r.admitted, key)
	}
	r.spending = r.spending || kind == EventStart
	if r.observe != nil {
		r.observe(event)
	}
	return r.Apply(event)
}

// commit is record for what must survive a power cut.
func (r *Run) commit(kind, key string, data any) error {
	if err := r.record(kind, key, data); err != nil {
		return err
	}
	return r.journal.Sync()
}

// Note adds a line to what the report says about the run, unless it is there already.
func (r *Run) Note(format string, args ...any) error {
	note := fmt.Sprintf(format, args...)
	r.mu.Lock()
	known := slices.Contains(r.Remarks, note)
	r.mu.Unlock()
	if known {
		return nil
	}
	return r.record(EventNote, "", note)
}

// MoreRounds is the number of rounds that the user has added since the run first finished.
func (r *Run) MoreRounds() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.moreRounds
}
