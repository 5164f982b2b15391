package verify

import (
	"embed"

	"conduct/conductor/prompt"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// promptData holds everything that a prompt may contain. Each step's template uses only what that step is meant to see.
type promptData struct {
	Round int
	// V1 is true in the placebo arm. Document is true if the user gave a design document.
	V1, Document bool

	Briefing, Checklist, Omissions, Proposal string
	// Open, Unruled and Resolved describe items in full. ForHuman and Closed have one line for each item.
	Open, Unruled, Resolved, ForHuman, Closed string
	// Decided has every decision of a person. JustDecided describes in full the items whose decisions are new.
	Decided, JustDecided string
	// Claims is what this round's challenge says about the open items.
	Claims string
}

func (v *verification) promptData(round int) promptData {
	return promptData{
		Round:     round,
		V1:        v.V1,
		Document:  v.run.Brief.Document != "",
		Briefing:  v.briefing,
		Checklist: v.checklist,
		Omissions: v.omissions,
		Proposal:  v.proposal,
		Open:      fullText(v.ledger.With(Open)),
		Unruled:   fullText(v.ledger.With(Unruled)),
		Resolved:  fullText(v.ledger.With(Resolved)),
		ForHuman:  oneLineEach(v.ledger.With(ForHuman)),
		Decided:   decisionLines(v.ledger.With(Decided)),
		Closed:    oneLineEach(v.ledger.With(Resolved, Dismissed)),
	}
}
