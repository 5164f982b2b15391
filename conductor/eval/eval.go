// Package eval measures whether a debate is worth its price. It puts bugs whose cause is known to several
// arms, from one call to a whole protocol, and scores each answer in Go.
//
// [NewPlan] seats an evaluation and states its bill, and [Plan.Start] freezes it into a folder.
// [Evaluation.Execute] then takes the trials, one for each case and arm. A trial is an ordinary run with a
// folder and a journal of its own, and the evaluation's journal holds the scores. So to resume is to [Open]
// the folder and execute it again, and nothing is paid for twice.
package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"conduct/conductor"
	"conduct/conductor/eval/cases"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/internal/fault"
	"conduct/sandbox"
)

// The files of an evaluation's folder, besides a run's result.json, report.html and journal.
const (
	// TableFile holds the results as Markdown.
	TableFile = "results.md"

	manifestFile = "eval.json"
	// projectDir stays empty. Seats see every case at its path, since a case's own name could give its cause away.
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
	// Bills holds what one trial of each arm takes.
	Bills     map[string]runfolder.Bill `json:"bills"`
	Options   runfolder.Options         `json:"options"`
	LocalOnly bool                      `json:"local_only"`
	Level     sandbox.Level             `json:"confinement"`
	Scripted  bool                      `json:"scripted"`
	Notes     []string                  `json:"notes"`
}

// Design is what is compared, and how it is scored.
type Design struct {
	Arms []string `json:"arms"`
	// Rounds is for the arm debate.
	Rounds int `json:"rounds"`
	// Within is how many lines from the real fix an answer may point.
	Within int  `json:"within"`
	Fix    bool `json:"fix"`
	// Reask, unless nil, overrides each protocol's own rule.
	Reask *bool `json:"reask"`
}

// FrozenCase says where a case is, and what it held.
type FrozenCase struct {
	Dir    string `json:"dir"`
	Digest string `json:"digest"`
	// Passes names the tests that passed with the real fix, where the runner names them.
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
	caps    runfolder.Caps
	cases   []*cases.Case
	trials  map[string]Trial
	lock    *flock.Flock
	journal *journal.Journal
	// hidden runs the hidden tests, and scratch is its folder.
	hidden  cases.Tester
	scratch *workspace.Workspace
}

// Open takes up the evaluation in dir.
func Open(dir string) (*Evaluation, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	e := &Evaluation{Dir: dir}
	path := filepath.Join(dir, manifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Usage("%s is not an evaluation's folder: %w", dir, err).Hint("they are in .conduct/evals, unless --out named another place")
	}
	err = json.Unmarshal(data, &e.Manifest)
	if e.Format > journal.Format {
		return nil, journal.Newer(path, e.Format)
	}
	if err != nil || len(e.Cases) == 0 || len(e.Arms) == 0 || e.Design.check() != nil {
		return nil, fault.Usage("%s is damaged", path).Hint("nothing was changed; restore the file")
	}
	e.Process = e.Options.Process()
	for _, frozen := range e.Cases {
		c, err := frozen.thaw()
		if err != nil {
			return nil, err
		}
		e.cases = append(e.cases, c)
	}
	return e, e.takeUp()
}

// thaw refuses a case that was edited, since the arms would no longer be compared on the same bug.
func (f FrozenCase) thaw() (*cases.Case, error) {
	c, err := cases.Read(f.Dir)
	if err != nil {
		return nil, err
	}
	digest, err := c.Digest()
	if err == nil && digest != f.Digest {
		return nil, fault.Usage("case %s has changed since the evaluation began", f.Dir).Hint("restore it, or start a new evaluation")
	}
	return c, err
}

func (e *Evaluation) takeUp() (err error) {
	e.caps = e.Options.Caps
	path := filepath.Join(e.Dir, runfolder.JournalFile)
	e.lock, e.trials = flock.New(path, flock.SetPermissions(0o666)), map[string]Trial{}
	if locked, err := e.lock.TryLock(); !locked {
		return cmp.Or[error](err, fault.Refused("evaluation %s is in use by another conduct process", e.ID))
	}
	var events []journal.Event
	e.journal, events, err = journal.Open(path)
	for i := 0; err == nil && i < len(events); i++ {
		err = e.fold(events[i])
	}
	if err != nil {
		return errors.Join(err, e.Close())
	}
	return nil
}

func (e *Evaluation) fold(event journal.Event) error {
	if event.Kind == eventCaps {
		return json.Unmarshal(event.Data, &e.caps)
	}
	var trial Trial
	err := json.Unmarshal(event.Data, &trial)
	e.trials[event.Key] = trial
	return err
}

func (e *Evaluation) commit(kind, key string, data any) error {
	event, err := e.journal.Append(kind, key, data)
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return errors.Join(e.fold(event), e.journal.Sync())
}

// Caps returns the current caps of the whole evaluation.
func (e *Evaluation) Caps() runfolder.Caps { return e.caps }

// currentOptions returns the frozen options, with the current caps and this process's options in place of the first ones.
func (e *Evaluation) currentOptions() runfolder.Options {
	options := e.Options
	options.Caps = e.caps
	options.SetProcess(e.Process)
	return options
}

// SetCaps replaces the caps of the whole evaluation.
func (e *Evaluation) SetCaps(caps runfolder.Caps) error { return e.commit(eventCaps, "", caps) }

// Close lets go of the evaluation.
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

// Watcher is told of an evaluation's progress.
type Watcher struct {
	// Follow returns the observer of the run in dir, and what ends the observing. Scored gets each trial as it ends.
	Follow func(dir string) (observe func(journal.Event), stop func())
	Scored func(t Trial, done, of int)
}

// Execute takes the trials that are left, and writes the results. They go case by case, so that a pause leaves
// the arms level, and one at a time, so that none slows another. Whatever stops it is a pause in the Result.
//
// A trial that a CLI's error paused is asked again, or with giveUp scored on what it has.
func (e *Evaluation) Execute(ctx context.Context, giveUp bool, watch Watcher) (Result, error) {
	err := e.takeTrials(ctx, giveUp, watch)
	if err != nil && ctx.Err() != nil {
		err = &runfolder.Pause{Reason: "interrupted"}
	}
	result := e.result(err)
	return result, e.writeResults(result)
}

func (e *Evaluation) takeTrials(ctx context.Context, giveUp bool, watch Watcher) error {
	for _, c := range e.cases {
		for _, name := range e.Arms {
			t := trial{e, c, armNamed(name)}
			if _, scored := e.trials[t.key()]; scored {
				continue
			}
			scored, err := t.take(ctx, giveUp, watch)
			if err == nil {
				err = e.commit(eventTrial, t.key(), scored)
			}
			if err != nil {
				return fmt.Errorf("case %s, arm %s: %w", c.Name, name, err)
			}
			// The user has seen only that one failure, and the next may be a quota that would void the rest.
			giveUp = false
			watch.Scored(scored, len(e.trials), len(e.cases)*len(e.Arms))
		}
	}
	return nil
}

// tester is made on first use, and keeps its build caches for the whole evaluation.
func (e *Evaluation) tester() (_ cases.Tester, err error) {
	if e.scratch == nil {
		e.hidden, e.scratch, err = NewTester(e.Level, e.currentOptions())
	}
	return e.hidden, err
}

// NewTester returns a tester of cases, and its scratch folder, which the caller removes. Its tests can read no
// run and no vendor's login.
func NewTester(level sandbox.Level, options runfolder.Options) (cases.Tester, *workspace.Workspace, error) {
	catalog, err := conductor.LoadCatalog(options.Config)
	if err != nil {
		return cases.Tester{}, nil, err
	}
	scratch := workspace.New(runfolder.NewID(time.Now()), false)
	if err := scratch.Open(); err != nil {
		return cases.Tester{}, nil, err
	}
	hide := slices.Concat(catalog.StateOfOthers(nil), workspace.PrivatePaths(), runfolder.RestrictedPaths(), options.Hide)
	return cases.Tester{Level: level, Dir: scratch.Scratch(), Checks: options.Checks, Hide: hide}, scratch, nil
}
