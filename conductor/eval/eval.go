// Package eval measures whether a debate is worth its cost. It gives bugs whose cause is known to several arms, and
// scores each answer in Go. An arm is one way to find a cause, from a single call to a whole protocol.
//
// [NewPlan] fills an evaluation's seats and states its bill, and [Plan.Start] writes its folder. [Evaluation.Execute]
// then runs the trials, one for each case and arm. A trial is an ordinary run with its own folder and journal, and the
// evaluation's journal holds the scores. So resuming means [Open] and Execute again, and no call is paid for twice.
package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"conduct/conductor"
	"conduct/conductor/eval/cases"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/internal/fault"
	"conduct/sandbox"
)

// An evaluation's folder has these files, and like a run's it has result.json, report.html and a journal.
const (
	// TableFile holds the results as Markdown.
	TableFile = "results.md"

	manifestFile = "eval.json"
	// projectDir is an empty folder. Seats see every case at its path, because a case's own name could reveal the cause.
	projectDir = "project"
)

// The kinds of the journal's events.
const (
	eventTrial = "trial"
	eventCaps  = "caps"
)

// Manifest is eval.json: everything that was fixed before the first call.
type Manifest struct {
	Format int    `json:"format"`
	ID     string `json:"eval"`
	Design
	Cases []FrozenCase     `json:"cases"`
	Seats []runfolder.Seat `json:"seats"`
	// Bills holds the bill of one trial, for each arm.
	Bills     map[string]runfolder.Bill `json:"bills"`
	Options   runfolder.Options         `json:"options"`
	LocalOnly bool                      `json:"local_only"`
	Level     sandbox.Level             `json:"confinement"`
	Scripted  bool                      `json:"scripted"`
	Notes     []string                  `json:"notes"`
	// Commands says whether seats can run commands. It is fixed here, so that all arms have the same tools.
	Commands bool `json:"commands"`
}

// Design says what is compared, and how it is scored.
type Design struct {
	Arms []string `json:"arms"`
	// Rounds is the number of rounds of revision in the arm debate.
	Rounds int `json:"rounds"`
	// Within is the maximum distance, in lines, between a right answer and the real fix.
	Within int  `json:"within"`
	Fix    bool `json:"fix"`
	// Reask, unless nil, overrides each protocol's default.
	Reask *bool `json:"reask"`
}

// FrozenCase is the folder of a case, and a hash of its content when the evaluation started.
type FrozenCase struct {
	Dir    string `json:"dir"`
	Digest string `json:"digest"`
	// Passes names the tests that passed with the real fix, if the test runner prints names.
	Passes []string `json:"passes,omitempty"`
}

// Evaluation is an evaluation that this process has locked.
type Evaluation struct {
	// Manifest never changes once the evaluation has started.
	Manifest
	Dir string
	// Process starts as the options that the evaluation was started with. Changes apply only to this process.
	Process runfolder.ProcessOptions

	// caps start as the manifest's, and follow the user's changes.
	caps  runfolder.Caps
	cases []*cases.Case
	// trials holds the scored trials by their key.
	trials  map[string]Trial
	lock    *flock.Flock
	journal *journal.Journal
	// tester runs the hidden tests, and scratch is its folder. Both are set by the first call of loadTester.
	tester  cases.Tester
	scratch *workspace.Workspace
}

// Open locks the evaluation in dir and reads its journal.
func Open(dir string) (*Evaluation, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Dir: dir}
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Usage("%s is not an evaluation's folder: %w", dir, err).
			Hint("they are in .conduct/evals, unless --out named another place")
	}
	err = json.Unmarshal(data, &e.Manifest)
	if e.Format > journal.Format {
		return nil, journal.Newer(path, e.Format)
	}
	if err != nil || len(e.Cases) == 0 || len(e.Arms) == 0 || e.check() != nil {
		return nil, fault.Usage("%s is damaged", path).Hint("nothing was changed; restore the file")
	}
	e.Process = e.Options.Process()
	for _, frozen := range e.Cases {
		c, err := frozen.load()
		if err != nil {
			return nil, err
		}
		e.cases = append(e.cases, c)
	}
	return e, e.openJournal()
}

// load reads the case. It refuses one that was edited, because the arms would then not be compared on the same bug.
func (f FrozenCase) load() (*cases.Case, error) {
	c, err := cases.Read(f.Dir)
	if err != nil {
		return nil, err
	}
	digest, err := c.Digest()
	if err != nil {
		return nil, err
	}
	if digest != f.Digest {
		return nil, fault.Usage("case %s has changed since the evaluation began", f.Dir).Hint("restore it, or start a new evaluation")
	}
	return c, nil
}

// openJournal takes the lock, and applies the events that the journal already has.
func (e *Evaluation) openJournal() error {
	e.caps = e.Options.Caps
	e.trials = map[string]Trial{}
	path := filepath.Join(e.Dir, runfolder.JournalFile)
	e.lock = flock.New(path, flock.SetPermissions(0o666))
	locked, err := e.lock.TryLock()
	if err != nil {
		return fmt.Errorf("locking the evaluation: %w", err)
	}
	if !locked {
		return fault.Refused("evaluation %s is in use by another conduct process", e.ID)
	}
	var events []journal.Event
	e.journal, events, err = journal.Open(path)
	if err != nil {
		return errors.Join(err, e.Close())
	}
	for _, event := range events {
		if err := e.apply(event); err != nil {
			return errors.Join(fmt.Errorf("reading event %d of %s: %w", event.Seq, path, err), e.Close())
		}
	}
	return nil
}

func (e *Evaluation) apply(event journal.Event) error {
	if event.Kind == eventCaps {
		return json.Unmarshal(event.Data, &e.caps)
	}
	var scored Trial
	if err := json.Unmarshal(event.Data, &scored); err != nil {
		return err
	}
	e.trials[event.Key] = scored
	return nil
}

// commit adds an event to the journal, applies it, and syncs the journal.
func (e *Evaluation) commit(kind, key string, data any) error {
	event, err := e.journal.Append(kind, key, data)
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	if err := e.apply(event); err != nil {
		return err
	}
	return e.journal.Sync()
}

func (e *Evaluation) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding %s: %w", name, err)
	}
	return e.writeFile(name, append(data, '\n'))
}

// writeFile atomically replaces a file of the evaluation's folder.
func (e *Evaluation) writeFile(name string, data []byte) error {
	if err := renameio.WriteFile(filepath.Join(e.Dir, name), data, 0o666, renameio.WithTempDir(e.Dir)); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// currentOptions returns the frozen options, with the current caps and this process's options in place of the first ones.
func (e *Evaluation) currentOptions() runfolder.Options {
	options := e.Options
	options.Caps = e.caps
	options.SetProcess(e.Process)
	return options
}

// Close releases the evaluation and removes its scratch folder.
func (e *Evaluation) Close() error {
	var errs []error
	if e.scratch != nil {
		errs = append(errs, e.scratch.Remove())
	}
	if e.journal != nil {
		errs = append(errs, e.journal.Close())
	}
	return errors.Join(append(errs, e.lock.Close())...)
}

// Watcher receives an evaluation's progress.
type Watcher struct {
	// Follow returns a function that receives the events of the run in dir, and one that stops following it.
	Follow func(dir string) (observe func(journal.Event), stop func())
	// Scored receives each trial when it ends, with the number of finished trials and their total.
	Scored func(t Trial, done, of int)
}

// Execute runs the remaining trials and writes the results. Trials run case by case, so that after a pause all arms
// have done the same cases. They run one at a time, so that none slows another. Anything that stops the trials becomes
// a pause in the Result, so an error only means that the results could not be written.
//
// If a CLI's error has paused a trial, its failed calls are made again. With skipRetry, it is scored on the answers that it has.
func (e *Evaluation) Execute(ctx context.Context, skipRetry bool, watch Watcher) (Result, error) {
	err := e.runTrials(ctx, skipRetry, watch)
	if err != nil && ctx.Err() != nil {
		err = &runfolder.Pause{Reason: runfolder.Interrupted}
	}
	result := e.result(err)
	return result, e.writeResults(result)
}

// allTrials returns every trial, in the order in which they run.
func (e *Evaluation) allTrials() []trial {
	var all []trial
	for _, c := range e.cases {
		for _, name := range e.Arms {
			all = append(all, trial{Evaluation: e, bug: c, arm: armNamed(name)})
		}
	}
	return all
}

func (e *Evaluation) runTrials(ctx context.Context, skipRetry bool, watch Watcher) error {
	all := e.allTrials()
	for _, t := range all {
		if _, done := e.trials[t.key()]; done {
			continue
		}
		scored, err := t.runAndScore(ctx, skipRetry, watch)
		if err == nil {
			err = e.commit(eventTrial, t.key(), scored)
		}
		if err != nil {
			return fmt.Errorf("case %s, arm %s: %w", t.bug.Name, t.arm.name, err)
		}
		// skipRetry applies only to the failure that the user has seen. The next one may be a used-up quota, which would
		// make all later trials fail.
		skipRetry = false
		watch.Scored(scored, len(e.trials), len(all))
	}
	return nil
}

// loadTester makes the tester on first use. It keeps its build caches for the whole evaluation.
func (e *Evaluation) loadTester() (_ cases.Tester, err error) {
	if e.scratch == nil {
		e.tester, e.scratch, err = NewTester(e.Level, e.currentOptions())
	}
	return e.tester, err
}

// NewTester returns a tester of cases and its scratch folder, which the caller must remove. Its tests cannot read any
// run or any vendor's login.
func NewTester(level sandbox.Level, options runfolder.Options) (cases.Tester, *workspace.Workspace, error) {
	catalog, err := conductor.LoadCatalog(options.Config)
	if err != nil {
		return cases.Tester{}, nil, err
	}
	scratch := workspace.New(runfolder.NewID(time.Now()), workspace.Privacy{})
	if err := scratch.Open(); err != nil {
		return cases.Tester{}, nil, err
	}
	hide := slices.Concat(catalog.StateOfOthers(nil), workspace.PrivatePaths(), runfolder.RestrictedPaths(), options.Hide)
	return cases.Tester{Level: level, Dir: scratch.Scratch(), Checks: options.Checks, Hide: hide}, scratch, nil
}
