package conductor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"conduct/conductor/anonymize"
	"conduct/conductor/brief"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/sandbox/snapshot"
)

// Run is what a protocol sees of its run. The fields never change, and the methods are safe for concurrent use.
type Run struct {
	ID    string
	Brief *brief.Brief
	// Withheld lists the project's files that were kept out of the copy.
	Withheld            []string
	LocalOnly, Scripted bool

	folder     *runfolder.Writer
	copy       *sharedCopy
	caller     *caller
	anonymizer *anonymize.Run
}

// Seats returns the seats as they are filled now, including the user's changes.
func (r *Run) Seats() []runfolder.Seat { return r.folder.Record().CurrentSeats }

// MayLackTools reports whether a seat, or a fallback that can take over a call, cannot open files.
func (r *Run) MayLackTools() bool {
	record := r.folder.Record()
	return slices.ContainsFunc(slices.Concat(record.CurrentSeats, record.Fallbacks), func(s runfolder.Seat) bool { return s.NoTools })
}

// SeatsOf returns the names of a role's seats, in order.
func (r *Run) SeatsOf(role string) []string { return r.folder.Record().SeatsOf(role) }

// MoreRounds returns the number of rounds that the user has added since the run first finished.
func (r *Run) MoreRounds() int { return r.folder.Record().MoreRounds }

// Settlements returns the user's decisions on items that an earlier verdict of the run left to a person.
func (r *Run) Settlements() []runfolder.Settlement { return r.folder.Record().Settlements }

// AddQuestionToRun adds the answer of this run, which is a question, to the reports of the run that it is about.
func (r *Run) AddQuestionToRun() error { return r.folder.Record().AddQuestionToRun() }

// Picked returns the seat that the user chose at the pause with this [runfolder.Pause.PickKey], or "".
func (r *Run) Picked(key string) string {
	var seat string
	_ = json.Unmarshal(r.folder.Record().Step(key), &seat) // there is no step until the user has picked
	return seat
}

// Problem returns the content of problem.md, for the protocol to extend and write.
func (r *Run) Problem() report.Document { return r.folder.Record().Problem() }

// Path returns the path of a file of the run folder.
func (r *Run) Path(name string) string { return r.folder.Record().Path(name) }

// WriteFile replaces a file of the run folder. The file is not synced, so a resumed run must write it again.
func (r *Run) WriteFile(name string, data []byte) error { return r.folder.WriteFile(name, data) }

// WriteDocument is [Run.WriteFile] for Markdown.
func (r *Run) WriteDocument(name string, doc report.Document) error {
	return r.folder.WriteDocument(name, doc)
}

// SharedCopy returns the read-only copy of the project that the seats read.
func (r *Run) SharedCopy(ctx context.Context) (*snapshot.Copy, error) { return r.copy.get(ctx) }

// RequireSameCopy makes the run refuse to go on with a copy that differs from its first one. A flow whose verdict rests
// on the results of commands calls it before anything else.
func (r *Run) RequireSameCopy(ctx context.Context) error {
	r.copy.mu.Lock()
	r.copy.exact = true
	r.copy.mu.Unlock()
	shared, err := r.copy.get(ctx)
	if err != nil {
		return err
	}
	// The hash in run.json leaves out the files that only commands get.
	first, err := Once(r, "copy/agent-files", func() (string, error) { return shared.AgentFilesHash(), nil })
	if err != nil || first == shared.AgentFilesHash() {
		return err
	}
	r.copy.discard(shared)
	if err := shared.Remove(); err != nil {
		return fmt.Errorf("removing a copy that differs from the first: %w", err)
	}
	return fault.Refused("the run's copy of the project must be made again, and the files for coding agents are not the same as at its start").
		Hint("checks may read them; put them back as they were and resume, or start a new run")
}

// Project returns the absolute path of the user's project.
func (r *Run) Project() string { return r.folder.Record().Project }

// Anonymize removes from texts whatever says who wrote them. It always removes a writer's introduction of itself. It
// also removes any other name of a seat, harness, vendor or model, unless the problem or the project uses that name.
func (r *Run) Anonymize(ctx context.Context, texts []string) ([]string, error) {
	return r.anonymizer.Clean(ctx, texts)
}

// Once runs a step that is not a call, and journals its result under key. At resume the result comes from the journal,
// so T must survive JSON. A step that returns an error is not journalled.
func Once[T any](run *Run, key string, step func() (T, error)) (T, error) {
	var result T
	if run.folder.Record().Step(key) == nil {
		fresh, err := step()
		if err != nil {
			return result, err
		}
		if err := run.folder.Commit(runfolder.EventStep, key, fresh); err != nil {
			return result, err
		}
	}
	// The result goes through JSON the first time too, so that a resumed run sees exactly the same value.
	if err := json.Unmarshal(run.folder.Record().Step(key), &result); err != nil {
		return result, fmt.Errorf("reading step %s from the journal: %w", key, err)
	}
	return result, nil
}
