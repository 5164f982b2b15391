package conductor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// budget keeps a run within its caps. Besides the finished attempts in the journal, it counts those that have been
// allowed to start, so that steps which run at the same time cannot exceed a cap together.
type budget struct {
	folder *runfolder.Writer

	mu sync.Mutex
	// reserved holds, for each call that may make an attempt, how many it had finished when that was allowed.
	// The reservation ends when the journal has one more.
	reserved map[runfolder.CallID]int
}

func newBudget(folder *runfolder.Writer) *budget {
	return &budget{folder: folder, reserved: map[runfolder.CallID]int{}}
}

// reserve allows one more attempt for each of a step's calls, or returns a pause and allows none.
// A call that already has a reservation is not counted twice. The caps must have room for spare more calls.
func (b *budget) reserve(step string, calls []runfolder.CallID, spare int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	record := b.folder.Record()
	finished := func(id runfolder.CallID) int { return len(record.Call(id.Key()).Attempts) }
	maps.DeleteFunc(b.reserved, func(id runfolder.CallID, before int) bool { return finished(id) > before })
	calls = lists.Filter(calls, func(id runfolder.CallID) bool {
		_, has := b.reserved[id]
		return !has
	})
	if len(calls) == 0 {
		return nil
	}
	if b.folder.DiskFull() {
		return diskFullPause(record.Path(runfolder.JournalFile))
	}
	pending := slices.Concat(calls, slices.Collect(maps.Keys(b.reserved)), spareCalls(record, spare))
	if err := checkCaps(record, step, pending); err != nil {
		return err
	}
	for _, id := range calls {
		b.reserved[id] = finished(id)
	}
	return nil
}

// spareCalls returns n stand-ins for calls that are not known yet. Each is of the seat that is likely to cost the most.
func spareCalls(record *runfolder.Record, n int) []runfolder.CallID {
	if n == 0 {
		return nil
	}
	byCost := func(a, b runfolder.Seat) int { return cmp.Compare(expectedCost(record, a), expectedCost(record, b)) }
	return slices.Repeat([]runfolder.CallID{{Seat: slices.MaxFunc(record.CurrentSeats, byCost).Name}}, n)
}

// release ends a call's reservation, if it still has one.
func (b *budget) release(id runfolder.CallID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.reserved, id)
}

// checkCaps returns a pause if the pending calls would take the run past a cap.
func checkCaps(record *runfolder.Record, step string, pending []runfolder.CallID) error {
	caps := record.Caps
	if calls := record.CallsMade() + len(pending); caps.Calls > 0 && calls > caps.Calls {
		return &runfolder.Pause{
			Reason: fmt.Sprintf("%s would bring the run to %s, past its cap of %d", step, plain.Count(calls, "call"), caps.Calls),
			Raise:  runfolder.SuggestedCaps{Calls: max(calls, record.Bill.Max)},
		}
	}
	if caps.Cost == 0 {
		return nil
	}
	spent := 0.0
	if cost := record.Spend().CostUSD; cost != nil {
		spent = *cost
	}
	expected := spent
	for _, id := range pending {
		expected += expectedCost(record, record.Seat(id.Seat))
	}
	if spent >= caps.Cost-runfolder.CostTolerance || expected > caps.Cost+runfolder.CostTolerance {
		return &runfolder.Pause{
			Reason: fmt.Sprintf("%s is spent, and %s would bring that to about %s, past the cap of %s",
				runfolder.Dollars(spent), step, runfolder.Dollars(expected), runfolder.Dollars(caps.Cost)),
			Raise: runfolder.SuggestedCaps{Cost: max(2*expected, 0.01)},
		}
	}
	return nil
}

// expectedCost returns the mean cost of a harness's attempts in this run, because a CLI reports a price only afterwards.
// For a harness that reports costs but has made no attempt yet, such as a judge's, it uses the mean of all harnesses.
func expectedCost(record *runfolder.Record, seat runfolder.Seat) float64 {
	priced := lists.Filter(record.Attempts(), func(a runfolder.Attempt) bool { return a.Result.CostUSD != nil })
	similar := lists.Filter(priced, func(a runfolder.Attempt) bool { return a.Harness == seat.Harness })
	if len(similar) == 0 && seat.ReportsCost {
		similar = priced
	}
	total := 0.0
	for _, a := range similar {
		total += *a.Result.CostUSD
	}
	return total / float64(max(len(similar), 1))
}
