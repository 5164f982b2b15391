package verify

// The arms of the experiment. They differ only in lens 6 of the challenger's prompt.
const (
	ArmStandard = "standard"
	ArmV1       = "v1"
)

// Verdict is the verdict in result.json. Every contradiction of the run is in exactly one of its four lists.
type Verdict struct {
	Rounds int    `json:"rounds"`
	Arm    string `json:"arm"`
	V1     bool   `json:"v1"`

	ForHuman []*Item `json:"for_human"`
	// Unresolved holds the open items, and any that the arbiter had not ruled on when the run ended.
	Unresolved []*Item `json:"unresolved"`
	// Resolved also holds the items that a person has decided.
	Resolved  []*Item `json:"resolved"`
	Dismissed []*Item `json:"dismissed"`

	Rulings     Rulings `json:"rulings"`
	FrameShifts int     `json:"frame_shifts"`
	// Collapse is the kind of collapse that ended the run, or "".
	Collapse string `json:"collapse"`
	// States is the challenger's state in each round.
	States        []string `json:"challenger_states"`
	ArbiterReason string   `json:"arbiter_reason"`
	Audits        int      `json:"audits"`
	Notes         []string `json:"notes"`
	Proposal      string   `json:"proposal"`
}

// Rulings counts the arbiter's rulings by their validity.
type Rulings struct {
	Valid   int `json:"valid"`
	Weak    int `json:"weak"`
	Invalid int `json:"invalid"`
}

// Verdict returns a verdict with the fields that come from the ledger filled in.
func (l *Ledger) Verdict() Verdict {
	v := Verdict{
		Rounds:     len(l.States),
		States:     l.States,
		Notes:      append([]string{}, l.Notes...),
		ForHuman:   l.With(ForHuman),
		Unresolved: l.With(Open, Unruled),
		Resolved:   l.With(Resolved, Decided),
		Dismissed:  l.With(Dismissed),
	}
	for _, item := range l.Items {
		switch item.Validity {
		case Valid:
			v.Rulings.Valid++
		case Weak:
			v.Rulings.Weak++
		case Invalid:
			v.Rulings.Invalid++
		}
		if item.Why == WhyFrameShift {
			v.FrameShifts++
		}
	}
	if last := l.States[v.Rounds-1]; collapsed(last) {
		v.Collapse = last
	}
	return v
}
