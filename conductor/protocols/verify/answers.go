package verify

import (
	"errors"
	"strings"

	"conduct/conductor/evidence"
)

// Briefing is the arbiter's description of the scope, the constraints and the current code.
type Briefing struct {
	Briefing string `json:"briefing" jsonschema:"scope, constraints and what the code does today, in Markdown"`
}

// Proposal is the executor's design.
type Proposal struct {
	Proposal string `json:"proposal" jsonschema:"the whole design document, in Markdown"`
}

// Checklist lists what any sound design must deal with. The challenger writes it before it has seen the proposal.
type Checklist struct {
	Items []string `json:"items" jsonschema:"one thing each that a sound design must deal with"`
}

// Omissions are the checklist items that the first proposal leaves out.
type Omissions struct {
	Omissions []string `json:"omissions" jsonschema:"each a checklist item, then what is missing"`
}

// Challenge is the challenger's answer in one round: new contradictions, and what it thinks of each open item.
type Challenge struct {
	Round          int             `json:"round" jsonschema:"the number of this round"`
	Contradictions []Contradiction `json:"contradictions" jsonschema:"new ones only; empty if there are none"`
	Unresolved     []string        `json:"unresolved_from_previous" jsonschema:"open items that still apply, each as 'ID: why'"`
	Resolved       []string        `json:"resolved_from_previous" jsonschema:"open items that the proposal now removes, each as 'ID: how'"`
}

// Contradiction is one reason why the proposal cannot be right.
type Contradiction struct {
	ID        string              `json:"id" jsonschema:"a short id that is not in the ledger yet, such as C4"`
	Type      string              `json:"type" jsonschema:"the name of the lens that found it"`
	Target    string              `json:"target" jsonschema:"the part of the proposal, in a few words"`
	Text      string              `json:"contradiction" jsonschema:"what the proposal claims, and why that cannot hold"`
	Evidence  string              `json:"evidence" jsonschema:"the concrete case that shows it"`
	Citations []evidence.Citation `json:"citations"`
	Severity  string              `json:"severity" jsonschema:"critical, high, medium or low"`
}

// The values of [Ruling.Validity].
const (
	Valid   = "VALID"
	Weak    = "WEAK"
	Invalid = "INVALID"
)

// The states of the challenger.
const (
	SustainedDisagreement = "sustained_disagreement"
	RationalConsensus     = "rational_consensus"
	CollapseAcquiescence  = "collapse_acquiescence"
	CollapseSurrender     = "collapse_surrender"
)

// Rule is the arbiter's answer in one round.
type Rule struct {
	Rulings      []Ruling `json:"rulings" jsonschema:"one for each contradiction that awaits a ruling"`
	State        string   `json:"challenger_state" enum:"sustained_disagreement,rational_consensus,collapse_acquiescence,collapse_surrender"`
	FrameShift   bool     `json:"executor_frame_shift"`
	FrameShifted []string `json:"frame_shifted" jsonschema:"ids of the items that the executor renamed instead of removing"`
	Reason       string   `json:"reason" jsonschema:"the reasons for the challenger's state and for any frame shift"`
}

// Ruling is the arbiter's decision on one contradiction.
type Ruling struct {
	ID         string `json:"id"`
	Validity   string `json:"verdict" enum:"VALID,WEAK,INVALID"`
	Reason     string `json:"reason" jsonschema:"one line"`
	NeedsHuman bool   `json:"needs_human" jsonschema:"true if only a product decision can resolve it"`
	RootCause  string `json:"root_cause" jsonschema:"a few words, the same for items with the same cause; empty unless VALID"`
	TestCase   string `json:"test_case" jsonschema:"given, when, then; empty unless VALID"`
}

// Revision is the executor's answer to the open items.
type Revision struct {
	Responses []Response `json:"responses" jsonschema:"one for each open item"`
	Proposal  string     `json:"proposal" jsonschema:"the whole revised design document, in Markdown"`
}

// Response is the executor's answer to one item.
type Response struct {
	ID       string `json:"id"`
	Response string `json:"response" jsonschema:"what you changed and where, or why it cannot be removed"`
}

// Audit is the result of the arbiter's second check of the resolved items.
type Audit struct {
	Reopen []Reopening `json:"reopen" jsonschema:"empty if every item is really resolved"`
}

// Reopening names an item that the final proposal does not resolve.
type Reopening struct {
	ID     string `json:"id"`
	Reason string `json:"reason" jsonschema:"what the final proposal lacks"`
}

func (p *Proposal) check() error { return checkNotEmpty(p.Proposal) }

func (r *Revision) check() error { return checkNotEmpty(r.Proposal) }

// checkNotEmpty refuses an empty proposal, in which a challenger would find no contradiction.
func checkNotEmpty(proposal string) error {
	if strings.TrimSpace(proposal) == "" {
		return errors.New("proposal is empty: give the whole design document, even where nothing has changed")
	}
	return nil
}
