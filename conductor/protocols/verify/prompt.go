package verify

import (
	"embed"

	"conduct/conductor/prompt"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// material is all that a prompt may hold. Each step's template takes what that step is meant to see.
type material struct {
	Round        int
	V1, Document bool

	Briefing, Checklist, Omissions, Proposal string
	// Open, Unruled and Resolved give items in full. ForHuman and Closed give them in a line.
	Open, Unruled, Resolved, ForHuman, Closed string
	// Claims is what this round's challenge says of the open items.
	Claims string
}

func (a *argument) material(round int) material {
	l := &a.ledger
	return material{
		Round: round, V1: a.V1, Document: a.run.Brief.Document != "",
		Briefing: a.briefing, Checklist: a.checklist, Omissions: a.omissions, Proposal: a.proposal,
		Open: inFull(l.With(Open)), Unruled: inFull(l.With(Unruled)), Resolved: inFull(l.With(Resolved)),
		ForHuman: inLines(l.With(ForHuman)), Closed: inLines(l.With(Resolved, Dismissed)),
	}
}
