package runfolder

import (
	"slices"
	"time"

	"conduct/internal/lists"
)

// Span is the time in which a call or a command ran.
type Span struct {
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
}

// Busy returns how long the user waited for the run's calls. Calls that overlap count once, and pauses do not count.
func (r *Record) Busy() time.Duration { return timeCovered(r.callSpans()) }

// Waited is [Record.Busy] with the commands that conduct ran itself, such as the project's tests.
func (r *Record) Waited() time.Duration {
	commands := lists.Map(r.Commands, func(c *CommandRun) Span { return Span{c.Started, c.Finished} })
	return timeCovered(slices.Concat(r.PlanChecks, commands, r.callSpans()))
}

func (r *Record) callSpans() []Span {
	return lists.Map(r.Attempts(), func(a Attempt) Span { return Span{a.Started, a.Finished} })
}

// timeCovered returns the length of the time that is in at least one span. A span without an end has no length.
func timeCovered(spans []Span) time.Duration {
	slices.SortFunc(spans, func(a, b Span) int { return a.Started.Compare(b.Started) })
	var total time.Duration
	var countedUntil time.Time
	for _, s := range spans {
		if s.Started.After(countedUntil) {
			countedUntil = s.Started
		}
		if s.Finished.After(countedUntil) {
			total += s.Finished.Sub(countedUntil)
			countedUntil = s.Finished
		}
	}
	return total.Round(time.Millisecond)
}
