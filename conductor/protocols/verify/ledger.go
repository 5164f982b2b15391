package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/plain"
)

// stallLimit is how many rounds running an item may stay unresolved, or unruled, before a person gets it.
const stallLimit = 3

// Ledger is every contradiction of a run and where it stands. Models make claims about items, and only the
// ledger's methods move them. It is a pure function of the answers, so a resumed run rebuilds the same one.
//
// A round is Raise, Settle, perhaps Reopen and Answer, and then Close.
type Ledger struct {
	Items []*Item
	// States is the challenger's state in each round, after any overruling.
	States []string
	// Notes say where a model was overruled or ignored.
	Notes []string
}

// Claim is what a challenge says of an item that was open. It takes effect only with the arbiter's answer.
type Claim struct {
	Item                *Item
	Mentioned, Resolved bool
	Remark              string
}

// With returns the items that have one of the statuses, oldest first.
func (l *Ledger) With(statuses ...Status) []*Item {
	items := []*Item{}
	for _, item := range l.Items {
		if slices.Contains(statuses, item.Status) {
			items = append(items, item)
		}
	}
	return items
}

// Raise enters a challenge's contradictions as unruled, and returns a claim for every open item.
func (l *Ledger) Raise(round int, c Challenge) []Claim {
	claims := map[*Item]Claim{}
	// An item in both lists is unresolved, so that list is read last.
	for i, mention := range slices.Concat(c.Resolved, c.Unresolved) {
		resolved := i < len(c.Resolved)
		item, remark := l.lookup(round, "challenger", mention)
		if item != nil && item.Status == ForHuman && resolved {
			l.note(round, "the challenger called %s resolved, but only a person can close it", item.ID)
		}
		if item != nil && item.Status == Resolved && !resolved {
			l.note(round, "the challenger took back its word that %s was resolved, so it is open again", item.ID)
			item.Status = Open
		}
		claims[item] = Claim{Mentioned: true, Resolved: resolved, Remark: remark}
	}
	var ordered []Claim
	for _, item := range l.With(Open) {
		claim := claims[item]
		claim.Item = item
		ordered = append(ordered, claim)
	}
	for _, raised := range c.Contradictions {
		given := plain.Brief(raised.ID, maxIDWidth)
		raised.ID = l.uniqueID(given, round)
		l.Items = append(l.Items, &Item{Contradiction: raised, Status: Unruled, Round: round, givenID: given})
	}
	return ordered
}

// Settle applies the arbiter's answer and the challenge's claims, and returns the challenger's state.
func (l *Ledger) Settle(round int, c Challenge, claims []Claim, rule Rule) string {
	state := rule.State
	if silent := unmentioned(claims); len(silent) > 0 && len(c.Contradictions) == 0 {
		if state != CollapseSurrender {
			l.note(round, "the arbiter said %s, but an empty challenge left %s unaccounted for, which is %s", state, ids(silent), CollapseSurrender)
		}
		state = CollapseSurrender
	} else if len(silent) > 0 {
		l.note(round, "the challenge did not mention %s, so that stays unresolved", ids(silent))
	}
	l.applyRulings(round, rule.Rulings)
	l.applyFrameShifts(round, rule)
	// The word of a challenger that has given way closes nothing.
	if !collapsed(state) {
		l.applyClaims(claims)
	}
	if left := l.With(Open, Unruled); state == RationalConsensus && len(left) > 0 {
		l.note(round, "the arbiter said %s with %s still open, which is not consensus", state, ids(left))
		state = SustainedDisagreement
	}
	l.States = append(l.States, state)
	return state
}

func unmentioned(claims []Claim) []*Item {
	var items []*Item
	for _, claim := range claims {
		if !claim.Mentioned {
			items = append(items, claim.Item)
		}
	}
	return items
}

func collapsed(state string) bool { return state == CollapseAcquiescence || state == CollapseSurrender }

func (l *Ledger) applyRulings(round int, rulings []Ruling) {
	chosen := map[*Item]Ruling{}
	for _, ruling := range rulings {
		item := l.ruledOn(round, ruling.ID, rulings, chosen)
		earlier, twice := chosen[item]
		switch {
		case item == nil:
		case item.Status == Open && ruling.Verdict == Valid && ruling.NeedsHuman:
			item.Status, item.Why, item.Reason = ForHuman, WhyDecision, ruling.Reason
		case item.Status != Unruled && ruling.Verdict != item.Verdict:
			l.note(round, "the arbiter ruled %s on %s, which is no longer open to a ruling", ruling.Verdict, item.ID)
		case item.Status == Unruled && (!twice || earlier.Verdict != Valid):
			chosen[item] = ruling
		}
	}
	for _, item := range l.With(Unruled) {
		ruling, ruled := chosen[item]
		item.Verdict, item.Reason, item.RootCause, item.TestCase = ruling.Verdict, ruling.Reason, ruling.RootCause, ruling.TestCase
		switch {
		case !ruled:
			l.note(round, "the arbiter did not rule on %s", item.ID)
			item.stall(WhyNeverRuled)
		case ruling.Verdict != Valid:
			item.Status = Dismissed
		case ruling.NeedsHuman:
			item.Status, item.Why = ForHuman, WhyDecision
		default:
			item.Status, item.stalled = Open, 0
		}
	}
}

// ruledOn finds the item of a ruling. Where the ledger renamed a contradiction, the challenger's own id
// means the one that awaits a ruling, not its older namesake, unless the arbiter used the new id as well.
func (l *Ledger) ruledOn(round int, id string, all []Ruling, chosen map[*Item]Ruling) *Item {
	id = plain.Brief(id, maxIDWidth)
	awaits := func(item *Item) bool { _, done := chosen[item]; return item.Status == Unruled && !done }
	if item := l.byID(id); item != nil && awaits(item) {
		return item
	}
	renamed := func(item *Item) bool {
		named := slices.ContainsFunc(all, func(r Ruling) bool { return strings.EqualFold(r.ID, item.ID) })
		return awaits(item) && !named && id != "" && strings.EqualFold(item.givenID, id)
	}
	if item := l.first(renamed); item != nil {
		return item
	}
	item, _ := l.lookup(round, "arbiter", id)
	return item
}

func (l *Ledger) applyFrameShifts(round int, rule Rule) {
	var shifted []*Item
	for _, mention := range rule.FrameShifted {
		if item, _ := l.lookup(round, "arbiter", mention); item != nil && item.Verdict == Valid {
			shifted = append(shifted, item)
		}
	}
	if rule.FrameShift && len(shifted) == 0 {
		for _, item := range l.With(Open) {
			if item.answeredIn > 0 && item.answeredIn == round-1 {
				shifted = append(shifted, item)
			}
		}
		l.note(round, "the arbiter saw a frame shift and named no item, so it covers all that the executor had just answered: %s", cmp.Or(ids(shifted), "nothing"))
	}
	for _, item := range shifted {
		if item.Status != ForHuman {
			item.Status, item.Why, item.Remark = ForHuman, WhyFrameShift, rule.Reason
		}
	}
}

func (l *Ledger) applyClaims(claims []Claim) {
	for _, claim := range claims {
		item := claim.Item
		if item.Status != Open {
			continue
		}
		item.Remark = claim.Remark
		if claim.Resolved {
			item.Status, item.stalled = Resolved, 0
		} else {
			item.stall(WhyStalled)
		}
	}
}

func (item *Item) stall(why string) {
	if item.stalled++; item.stalled >= stallLimit {
		item.Status, item.Why = ForHuman, why
	}
}

// Reopen applies an audit.
func (l *Ledger) Reopen(round int, audit Audit) {
	for _, reopening := range audit.Reopen {
		if item, _ := l.lookup(round, "audit", reopening.ID); item != nil && item.Status == Resolved {
			item.Status, item.Remark = Open, reopening.Reason
			l.note(round, "the audit reopened %s: %s", item.ID, plain.Line(reopening.Reason))
		}
	}
}

// Answer records the executor's responses to the open items. A response closes nothing.
func (l *Ledger) Answer(round int, responses []Response) {
	for _, item := range l.With(Open) {
		item.Response, item.answeredIn = "", round
	}
	for _, response := range responses {
		if item, _ := l.lookup(round, "executor", response.ID); item != nil && item.Status == Open {
			item.Response = strings.TrimSpace(item.Response + "\n\n" + response.Response)
		}
	}
}

// Close ends a round, and adds each item's status to its history.
func (l *Ledger) Close() {
	for _, item := range l.Items {
		item.History = append(item.History, item.Status)
	}
}

// The outcomes of a run.
const (
	Consensus = "consensus"
	Collapse  = "collapse"
	Escalated = "escalated"
	MaxRounds = "max-rounds"
)

// Outcome says how the run ends after the round that was last settled, or "" if it goes on.
func (l *Ledger) Outcome(minRounds, rounds int) string {
	round := len(l.States)
	state, settled := l.States[round-1], len(l.With(Open, Unruled)) == 0
	switch {
	case collapsed(state):
		return Collapse
	case settled && len(l.With(ForHuman)) > 0:
		return Escalated
	case settled && state == RationalConsensus && round >= minRounds:
		return Consensus
	case round >= rounds:
		return MaxRounds
	}
	return ""
}

func (l *Ledger) note(round int, format string, args ...any) {
	if note := fmt.Sprintf("Round %d: %s", round, fmt.Sprintf(format, args...)); !slices.Contains(l.Notes, note) {
		l.Notes = append(l.Notes, note)
	}
}
