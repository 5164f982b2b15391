package conductor

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"conduct/conductor/prompt"
	"conduct/conductor/revisions"
	"conduct/conductor/runfolder"
	"conduct/conductor/tool"
	"conduct/conductor/wait"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/probes"
)

// InvokeFunc makes one attempt with a harness, as [harness.Definition.Run] does. It is the only way in which the engine
// reaches an agent, so a test that replaces it can run a whole protocol in process.
type InvokeFunc func(context.Context, *harness.Definition, harness.Call) (harness.Result, error)

func invokeHarness(ctx context.Context, def *harness.Definition, call harness.Call) (harness.Result, error) {
	result, err := def.Run(ctx, call)
	if err == nil {
		probes.NoteCall(def, result)
	}
	return result, err
}

// caller makes the calls of one [Runner.Execute]. It is safe for concurrent use.
type caller struct {
	folder   *runfolder.Writer
	copy     *sharedCopy
	catalog  *harness.Catalog
	protocol Protocol
	options  runfolder.ProcessOptions
	invoke   InvokeFunc
	budget   *budget
	slots    wait.Slots
	// commandSlots limits the commands that seats run at once.
	commandSlots *semaphore.Weighted
	history      *revisions.History
	// reusable holds the answers of an earlier run, by key.
	reusable map[string]runfolder.Reused
	// sharedPrompt returns the start of every prompt.
	sharedPrompt func() (string, error)
	// images returns the images that go with every prompt.
	images func() ([]harness.Image, error)
	// resumed is true if another process made the plan. checkedLevels then holds the confinement levels that still work.
	resumed       bool
	checkedLevels sync.Map

	clock         wait.Clock
	waits         *wait.Budget
	fallbackMutex sync.Mutex
	// unused holds the keys of an earlier process's failed calls that can still be made again.
	unused []string
}

func newCaller(r *Runner, shared *sharedCopy) *caller {
	return &caller{
		folder:       r.folder,
		copy:         shared,
		catalog:      r.catalog,
		protocol:     r.protocol,
		options:      r.Options,
		invoke:       r.Invoke,
		budget:       newBudget(r.folder),
		commandSlots: tool.NewSlots(),
		history:      revisions.New(r.Record().Project, r.Record().Tools.Commit),
		reusable:     loadReusable(r.Record()),
		sharedPrompt: shared.sharedPrompt,
		images:       sync.OnceValues(func() ([]harness.Image, error) { return prompt.Images(r.Record()) }),
		resumed:      r.resumed,
		clock:        r.Clock,
		waits:        wait.NewBudget(r.Options.Wait),
	}
}

// nextAttempt reports whether a call needs another attempt, and why. It uses only the journal, so a run that was killed
// between two attempts makes the second at resume.
func nextAttempt(record *runfolder.Record, id runfolder.CallID) (why runfolder.Cause, needed bool) {
	call := record.Call(id.Key())
	if call.Repeat != nil {
		return call.Repeat.Why, true
	}
	attempts := call.CurrentAttempts()
	if len(attempts) == 0 {
		_, isReused := record.ReusedAnswer(id.Key())
		return "", !isReused
	}
	switch last := attempts[len(attempts)-1].Result; {
	case last.Failure == harness.Start || last.Failure == harness.Transport:
		why = runfolder.Retry
	case last.Status == harness.InvalidOutput && record.Options.Reask:
		why = runfolder.Reask
	default:
		return "", false
	}
	// Each cause allows one attempt.
	return why, !slices.ContainsFunc(attempts, func(earlier runfolder.Attempt) bool { return earlier.Why == why })
}

// outOfQuota reports whether the vendor has said that a seat's quota is used up until a time that is still to come.
func (c *caller) outOfQuota(record *runfolder.Record, seat string) bool {
	return record.QuotaResetsAt(seat).After(c.clock.Now())
}

// isFree reports whether a call's next attempt stands in for one that was refused.
func isFree(record *runfolder.Record, id runfolder.CallID) bool {
	repeat := record.Call(id.Key()).Repeat
	return repeat != nil && repeat.Free
}

// reserve counts the next attempts of one step's calls against the caps. If they do not all fit, it returns a pause.
// An attempt that is not billed needs no room, and nor does a call that an earlier run has answered.
func (c *caller) reserve(specs ...callSpec) error {
	if err := c.reuse(specs); err != nil {
		return err
	}
	record := c.folder.Record()
	var billed []runfolder.CallID
	for _, spec := range specs {
		why, needed := nextAttempt(record, spec.CallID)
		if needed && why != runfolder.Retry && !isFree(record, spec.CallID) && !c.outOfQuota(record, spec.Seat) {
			billed = append(billed, spec.CallID)
		}
	}
	return c.budget.reserve(specs[0].stepTitle(), billed, specs[0].spare)
}

// complete makes attempts until the call needs no more, and returns the last one.
func (c *caller) complete(ctx context.Context, spec callSpec) (runfolder.Attempt, error) {
	defer c.budget.release(spec.CallID)
	for attempted := false; ; {
		record := c.folder.Record()
		if answer, ok := record.ReusedAnswer(spec.Key()); ok {
			return answer, nil
		}
		why, needed := nextAttempt(record, spec.CallID)
		if !needed {
			attempts := record.Call(spec.Key()).CurrentAttempts()
			last := attempts[len(attempts)-1]
			// A failure that a later step has used must stand, or that step's question would change.
			if last.OK() || !attempted && !slices.Contains(c.unused, spec.Key()) {
				return last, nil
			}
			if again, err := c.recover(ctx, spec); err != nil || !again {
				return last, err
			}
			continue
		}
		if attempted && why == runfolder.Retry {
			if err := c.waitBeforeRetry(ctx, spec); err != nil {
				return runfolder.Attempt{}, err
			}
		}
		if err := c.reserve(spec); err != nil {
			return runfolder.Attempt{}, err
		}
		if err := c.attempt(ctx, spec, why); err != nil {
			return runfolder.Attempt{}, err
		}
		attempted = true
	}
}

// definition returns a seat's harness as it is defined now. The definitions, the machine and a local server's models may
// all have changed since the plan, so it checks again what the user consented to.
func (c *caller) definition(ctx context.Context, record *runfolder.Record, seat runfolder.Seat) (*harness.Definition, error) {
	def, err := c.catalog.Get(seat.Harness)
	if err != nil {
		return nil, err
	}
	if err := checkAllowed(&record.Manifest, def); err != nil {
		return nil, err
	}
	if def.Vendor != seat.Vendor {
		return nil, fault.Refused("%s was of the vendor %s when it was seated, and is now of %s", def.Name, seat.Vendor, def.Vendor).
			Hint("to agree to that, seat it again: conduct resume %s --%s %s", record.ID, seat.Flag, plain.Shell(seat.Spec()))
	}
	if !c.resumed {
		return def, nil
	}
	if _, checked := c.checkedLevels.Load(seat.Confinement); !checked {
		if err := seat.Confinement.Check(ctx); err != nil {
			return nil, err
		}
		c.checkedLevels.Store(seat.Confinement, true)
	}
	_, err = probes.CheckModel(ctx, def, seat.Model)
	return def, err
}
