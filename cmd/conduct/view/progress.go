package view

import (
	"encoding/json"
	"fmt"

	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// applyEvent applies an event to record. It returns a line of clean text for a finished call, a finished command, a
// wait or a note, and "" for any other event. A permanent line says something that the live view's rows do not keep.
func applyEvent(record *runfolder.Record, event journal.Event) (line string, permanent bool) {
	if record.Apply(event) != nil {
		return "", false // The caller of observe applies the event too, and reports the error.
	}
	var attempt runfolder.Attempt
	switch command := record.Command(event.Key); {
	case event.Kind == runfolder.EventNote:
		return "note: " + plain.Line(record.AllNotes[len(record.AllNotes)-1]), true
	case event.Kind == runfolder.EventStep && command != nil && len(command.Runs) > 0:
		took := plain.Duration(command.Finished.Sub(command.Started))
		result := command.Runs.Worst()
		line = fmt.Sprintf("$ %s  %s  %s", plain.Truncate(command.Line, 80), took, plain.Truncate(result.Summary(), 200))
		if result.Purpose != "" {
			line += "  # " + plain.Truncate(result.Purpose, 200)
		}
		return line, true
	case event.Kind == runfolder.EventRepeat && !record.Call(event.Key).Repeat.Until.IsZero():
		call := record.Call(event.Key)
		id := call.ID
		return fmt.Sprintf("round %d  %-12s %s  %s", id.Round, plain.Line(id.Step), plain.Line(id.Seat), call.Repeat.WaitText(event.Time)), false
	case event.Kind == runfolder.EventReused:
		attempt, _ = record.ReusedAnswer(event.Key)
		return fmt.Sprintf("round %d  %-12s %s  reused", attempt.Round, plain.Line(attempt.Step), plain.Line(attempt.Seat)), false
	case event.Kind == runfolder.EventAttempt && json.Unmarshal(event.Data, &attempt) == nil:
		return attemptLine(attempt, record.CurrentSeats), !attempt.OK()
	}
	return "", false
}

func attemptLine(a runfolder.Attempt, seats []runfolder.Seat) string {
	seatWidth, harnessWidth := 0, 0
	for _, seat := range seats {
		seatWidth = max(seatWidth, len(seat.Name))
		harnessWidth = max(harnessWidth, len(seat.Harness))
	}
	spend := a.Spend()
	outcome := "ok"
	if !a.OK() {
		outcome = plain.Truncate(a.FailureText(), 300)
	} else if spend.CostUSD != nil {
		outcome += ", " + spend.Cost()
	}
	return fmt.Sprintf("round %d  %-12s %-*s  %-*s %6s  %s",
		a.Round, plain.Line(a.Step), seatWidth, plain.Line(a.Seat), harnessWidth, plain.Line(a.Harness), spend.Time(), outcome)
}
