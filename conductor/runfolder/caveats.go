package runfolder

import (
	"fmt"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Caveats lists what a reader must know before trusting the run: its notes, and the problems that its calls showed.
func (r *Record) Caveats() []string {
	notes := []string{}
	add := func(format string, args ...any) {
		notes = lists.AppendNew(notes, plain.Line(fmt.Sprintf(format, args...)))
	}
	for _, note := range r.AllNotes {
		add("%s", note)
	}
	if warning := OneVendorWarning(lists.Filter(r.CurrentSeats, r.takesPart)); warning != "" && r.About == "" {
		add("%s", warning)
	}
	if cost := r.Spend().CostUSD; cost != nil && r.Caps.Cost > 0 && *cost > r.Caps.Cost+CostTolerance {
		add("The run has cost %s, which is past its cap of %s: a CLI tells its price only afterwards.", Dollars(*cost), Dollars(r.Caps.Cost))
	}
	if cutOff := len(r.CutOff()); cutOff > 0 {
		add("%d of the %s started got cut off by an interruption. A vendor may bill those too: their cost is unknown, and no cap counts them.",
			cutOff, plain.Count(r.CallsStarted(), "call"))
	}
	if reused := r.reusedResults(); len(reused) > 0 {
		var runs []string
		for _, answer := range reused {
			runs = lists.AppendNew(runs, answer.Run)
		}
		add("The run reused %s from %s, at no cost. --fresh asks anew.", plain.Count(len(reused), "answer"), strings.Join(runs, " and "))
	}
	for _, c := range r.Calls {
		for i, a := range c.Attempts {
			if used := a.Result.Model; used != "" && !sameModel(a.AskedModel, used) {
				add("%s asked for the model %s, and %s says that %s answered.", a.Seat, a.AskedModel, a.Harness, used)
			}
			if len(a.Result.Denied) > 0 {
				add("%s was denied tools in round %d: %s.", a.Seat, a.Round, plain.Truncate(strings.Join(a.Result.Denied, ", "), 200))
			}
			for _, path := range a.Result.Tampered {
				add("%s changed during a call of %s. Check it before your next session of %s.", path, a.Seat, a.Harness)
			}
			if i == len(c.Attempts)-1 && !a.OK() {
				add("%s gave no answer to %s in round %d: %s", a.Seat, a.Step, a.Round, plain.Truncate(a.FailureText(), 400))
			}
		}
	}
	return notes
}

// takesPart reports whether a seat's harness has answered, or has not been asked yet.
func (r *Record) takesPart(seat Seat) bool {
	isOwn := func(a Attempt) bool { return a.Seat == seat.Name && a.Harness == seat.Harness }
	return !slices.ContainsFunc(r.Attempts(), isOwn) || slices.ContainsFunc(r.Answers(), isOwn)
}
