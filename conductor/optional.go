package conductor

import (
	"context"
	"errors"
	"fmt"

	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

// AskOptional asks questions that the run can do without, at the same time, and returns a reply for each, in order. A
// question that gets no valid answer causes no pause. Nor does one for which a cap has no room: it is skipped, the report
// says so, and it stays skipped if the cap is raised later.
//
// later is the most calls that the rest of the run may need, not counting reasks. Room is kept for all of them, so a cap
// that is enough without these questions is enough with them.
func AskOptional[T any](ctx context.Context, run *Run, later int, questions ...Question[T]) ([]Reply[T], error) {
	if run.folder.Record().Options.Reask {
		later *= 2
	}
	replies := make([]Reply[T], len(questions))
	var parts []func() error
	// Room is given out in order, so the same questions are skipped every time.
	for i, spec := range lists.Map(questions, Question[T].spec) {
		spec.spare = later
		if run.wasSkipped(spec) {
			continue
		}
		if err := run.skipIfCapped(spec, run.caller.reserve(spec)); err != nil {
			return replies, err
		}
		if !run.wasSkipped(spec) {
			parts = append(parts, func() (err error) {
				replies[i], err = getReply[T](ctx, run, spec)
				return run.skipIfCapped(spec, err) // There may be no room for a reask.
			})
		}
	}
	return replies, Parallel(parts...)
}

func (s callSpec) skipKey() string { return "skipped/" + s.Key() }

func (r *Run) wasSkipped(spec callSpec) bool { return r.folder.Record().Step(spec.skipKey()) != nil }

// skipIfCapped journals that an optional call is given up, if err is the pause for a cap. It returns any other error.
func (r *Run) skipIfCapped(spec callSpec, err error) error {
	if pause, ok := errors.AsType[*runfolder.Pause](err); !ok || pause.Raise.IsZero() {
		return err
	}
	note := fmt.Sprintf("The optional %s was skipped for %s, because the cap has no room for it.", spec.stepTitle(), spec.Seat)
	if err := r.folder.Append(runfolder.EventNote, "", note); err != nil {
		return err
	}
	return r.folder.Commit(runfolder.EventStep, spec.skipKey(), true)
}
