package main

import (
	"encoding/json"
	"fmt"

	"conduct/conductor"
	"conduct/conductor/journal"
	"conduct/internal/plain"
)

// follow returns the observer that shows a run's progress on stderr, and the function that ends the showing.
func (a *app) follow(run *conductor.Run, discreet bool) (observe func(journal.Event), stop func()) {
	if discreet {
		return nil, func() {}
	}
	return func(event journal.Event) {
		if line := progressLine(event); line != "" {
			if _, err := fmt.Fprintln(a.stderr, line); err != nil && !journal.DiskFull(err) {
				a.hangUp()
			}
		}
	}, func() {}
}

// progressLine gives a line for each finished call and each note, and "" for any other event.
func progressLine(event journal.Event) string {
	var attempt conductor.Attempt
	var note string
	switch {
	case event.Kind == conductor.EventNote && json.Unmarshal(event.Data, &note) == nil:
		return "note: " + plain.Line(note)
	case event.Kind != conductor.EventAttempt || json.Unmarshal(event.Data, &attempt) != nil:
		return ""
	}
	spend := attempt.Spend()
	outcome := "ok"
	if !attempt.OK() {
		outcome = plain.Brief(attempt.Trouble(), 300)
	} else if spend.CostUSD != nil {
		outcome += ", " + spend.Cost()
	}
	return fmt.Sprintf("round %d  %-8s %-9s %-8s %6s  %s", attempt.Round, attempt.Step, attempt.Seat, plain.Line(attempt.Harness), spend.Time(), outcome)
}
