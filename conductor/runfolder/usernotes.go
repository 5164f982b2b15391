package runfolder

import (
	"conduct/conductor/report"
	"conduct/internal/plain"
)

// UserNote is a fact or a decision that the user gave at resume. Every later call gets it.
type UserNote struct {
	Text string `json:"text"`
	// AfterCalls is the number of calls that had been made without it.
	AfterCalls int `json:"after_calls"`
}

// ItemDecision is a person's decision on an item that a verdict left to them.
type ItemDecision struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Settlement opens a finished run again with decisions on its items. It is one event, so a crash cannot leave a part of it.
type Settlement struct {
	Items []ItemDecision `json:"items"`
	// AfterRound is the round in which the run had ended. MoreRounds are added to its limit.
	AfterRound int `json:"after_round"`
	MoreRounds int `json:"more_rounds"`
}

func (r *Record) userNoteBlocks() (blocks []report.Block) {
	for _, note := range r.UserNotes {
		intro := "Every call after the first " + plain.Count(note.AfterCalls, "call") + " was told:"
		blocks = append(blocks, report.Prose(intro), report.Code{Language: "text", Text: note.Text})
	}
	return blocks
}
