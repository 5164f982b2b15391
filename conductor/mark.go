package conductor

import "conduct/internal/fault"

// EventMark holds a string: what the user says became of the verdict.
const EventMark = "mark"

// The marks. A later one replaces an earlier one, and a new verdict starts with none.
const (
	Accepted = "accepted"
	Rejected = "rejected"
	Escaped  = "escaped"
)

// SetMark records what became of the run's verdict.
func (r *Run) SetMark(mark string) error {
	switch {
	case !r.Finished():
		return fault.Usage("run %s has no verdict to mark yet", r.ID).Hint("finish it first: conduct resume %s", r.ID)
	case r.End.Status != Done:
		return fault.Usage("run %s was cancelled, so it has no verdict to mark", r.ID).Hint(`"conduct runs" lists the others`)
	}
	return r.commit(EventMark, "", mark)
}
