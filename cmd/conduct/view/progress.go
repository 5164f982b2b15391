package view

import (
	"encoding/json"
	"fmt"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// progress applies an event, and gives a line for a finished call, a finished command or a note, and "" for
// any other. Its text is cleaned. A lasting line tells of something that the live view's rows would not keep.
func progress(record *runfolder.Record, event journal.Event) (line string, lasting bool) {
	if record.Apply(event) != nil {
		return "", false // Whoever passed the event on applies it too, and reports the damage.
	}
	var attempt runfolder.Attempt
	switch command := record.Command(event.Key); {
	case event.Kind == runfolder.EventNote:
		return "note: " + plain.Line(record.AllNotes[len(record.AllNotes)-1]), true
	case event.Kind == runfolder.EventStep && command != nil && len(command.Runs) > 0:
		took := plain.Duration(command.Finished.Sub(command.Started))
		return fmt.Sprintf("$ %s  %s  %s", plain.Brief(command.Line, 80), took, plain.Brief(command.Runs.Worst().Summary(), 200)), true
	case event.Kind == runfolder.EventAttempt && json.Unmarshal(event.Data, &attempt) == nil:
		return attemptLine(attempt, record.CurrentSeats), !attempt.OK()
	}
	return "", false
}

func attemptLine(a runfolder.Attempt, seats []runfolder.Seat) string {
	seatWidth, harnessWidth := 0, 0
	for _, seat := range seats {
		seatWidth, harnessWidth = max(seatWidth, len(seat.Name)), max(harnessWidth, len(seat.Harness))
	}
	spend, outcome := a.Spend(), "ok"
	if !a.OK() {
		outcome = plain.Brief(a.FailureText(), 300)
	} else if spend.CostUSD != nil {
		outcome += ", " + spend.Cost()
	}
	return fmt.Sprintf("round %d  %-12s %-*s  %-*s %6s  %s",
		a.Round, plain.Line(a.Step), seatWidth, plain.Line(a.Seat), harnessWidth, plain.Line(a.Harness), spend.Time(), outcome)
}
