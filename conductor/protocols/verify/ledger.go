package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxStalledRounds is the number of consecutive rounds after which an unresolved or unruled item goes to a person.
const maxStalledRounds = 3

// Ledger holds every contradiction of a run, with its status. Models make claims about items, but only the ledger's
// methods change a status. The ledger depends only on the answers, so a resumed run rebuilds the same one.
//
// A round calls Raise, ApplyRule, perhaps Reopen, and then EndRound. Decide and RecordResponses may follow.
type Ledger struct {
	Items []*Item
	// States is the challenger's state in each round, after any overruling.
	States []string
	// Notes say where a model was overruled or ignored.
	Notes []string
}

// Claim is what a challenge says about an item that was open. It has no effect until [Ledger.ApplyRule].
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

// Raise adds a challenge's contradictions as unruled, and returns a claim for every open item.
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
			l.note(round, "the challenger withdrew its claim that %s was resolved, so it is open again", item.ID)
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
		given := plain.Truncate(raised.ID, maxIDWidth)
		raised.ID = l.uniqueID(given, round)
		l.Items = append(l.Items, &Item{Contradiction: raised, Status: Unruled, Round: round, givenID: given})
	}
	return ordered
}

// ApplyRule applies the arbiter's answer and the challenge's claims, and records the challenger's state.
func (l *Ledger) ApplyRule(round int, c Challenge, claims []Claim, rule Rule) {
	state := rule.State
	switch missing := unmentioned(claims); {
	case len(missing) == 0:
	case len(c.Contradictions) > 0:
		l.note(round, "the challenge did not mention %s, so that stays unresolved", ids(missing))
	case state != CollapseSurrender:
		l.note(round, "the arbiter said %s, but an empty challenge did not mention %s, which is %s", state, ids(missing), CollapseSurrender)
		state = CollapseSurrender
	}
	l.applyRulings(round, rule.Rulings)
	l.applyFrameShifts(round, rule)
	// The claims of a challenger that has collapsed close no item.
	if !collapsed(state) {
		l.applyClaims(claims)
	}
	remaining := l.With(Open, Unruled)
	if state == RationalConsensus && len(remaining) > 0 {
		l.note(round, "the arbiter said %s with %s still open, which is not consensus", state, ids(remaining))
		state = SustainedDisagreement
	}
	l.States = append(l.States, state)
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

// applyRulings gives each unruled item its ruling. Of two rulings on one item the later counts, unless the earlier is VALID.
func (l *Ledger) applyRulings(round int, rulings []Ruling) {
	chosen := map[*Item]Ruling{}
	for _, ruling := range rulings {
		item := l.ruledOn(round, ruling.ID, rulings, chosen)
		earlier, twice := chosen[item]
		switch {
		case item == nil:
		case item.Status == Open && ruling.Validity == Valid && ruling.NeedsHuman:
			item.sendToHuman(WhyDecision)
			item.Reason = ruling.Reason
		case item.Status != Unruled && ruling.Validity != item.Validity:
			l.note(round, "the arbiter ruled %s on %s, which is no longer open to a ruling", ruling.Validity, item.ID)
		case item.Status == Unruled && (!twice || earlier.Validity != Valid):
			chosen[item] = ruling
		}
	}
	for _, item := range l.With(Unruled) {
		ruling, ruled := chosen[item]
		item.Validity = ruling.Validity
		item.Reason = ruling.Reason
		item.RootCause = ruling.RootCause
		item.TestCase = ruling.TestCase
		switch {
		case !ruled:
			l.note(round, "the arbiter did not rule on %s", item.ID)
			item.countStalledRound(WhyNeverRuled)
		case ruling.Validity != Valid:
			item.Status = Dismissed
		case ruling.NeedsHuman:
			item.sendToHuman(WhyDecision)
		default:
			item.Status = Open
			item.stalledRounds = 0
		}
	}
}

// ruledOn finds the item that a ruling's id means. If the ledger renamed a contradiction because its id was taken, that
// id means the renamed item and not the older one, unless the arbiter also ruled on the new id.
func (l *Ledger) ruledOn(round int, id string, all []Ruling, chosen map[*Item]Ruling) *Item {
	id = plain.Truncate(id, maxIDWidth)
	needsRuling := func(item *Item) bool {
		_, done := chosen[item]
		return item.Status == Unruled && !done
	}
	if item := l.byID(id); item != nil && needsRuling(item) {
		return item
	}
	renamed := func(item *Item) bool {
		named := slices.ContainsFunc(all, func(r Ruling) bool { return strings.EqualFold(r.ID, item.ID) })
		return needsRuling(item) && !named && id != "" && strings.EqualFold(item.givenID, id)
	}
	if item := l.find(renamed); item != nil {
		return item
	}
	item, _ := l.lookup(round, "arbiter", id)
	return item
}

func (l *Ledger) applyFrameShifts(round int, rule Rule) {
	var shifted []*Item
	for _, mention := range rule.FrameShifted {
		if item, _ := l.lookup(round, "arbiter", mention); item != nil && item.Validity == Valid {
			shifted = append(shifted, item)
		}
	}
	if rule.FrameShift && len(shifted) == 0 {
		for _, item := range l.With(Open) {
			if item.answeredIn > 0 && item.answeredIn == round-1 {
				shifted = append(shifted, item)
			}
		}
		l.note(round, "the arbiter saw a frame shift and named no item, so it covers all that the executor had just answered: %s",
			cmp.Or(ids(shifted), "nothing"))
	}
	for _, item := range shifted {
		if item.Status == Decided {
			l.note(round, "the arbiter saw a frame shift in %s, but a person has decided that item", item.ID)
		} else if item.Status != ForHuman {
			item.sendToHuman(WhyFrameShift)
			item.Remark = rule.Reason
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
			item.Status = Resolved
			item.stalledRounds = 0
		} else {
			item.countStalledRound(WhyStalled)
		}
	}
}

// Reopen opens the resolved items that an audit names.
func (l *Ledger) Reopen(round int, audit Audit) {
	for _, reopening := range audit.Reopen {
		if item, _ := l.lookup(round, "audit", reopening.ID); item != nil && item.Status == Resolved {
			item.Status = Open
			item.Remark = reopening.Reason
			l.note(round, "the audit reopened %s: %s", item.ID, plain.Line(reopening.Reason))
		}
	}
}

// RecordResponses stores the executor's responses to the open items. A response closes no item.
func (l *Ledger) RecordResponses(round int, responses []Response) {
	for _, item := range l.With(Open) {
		item.Response = ""
		item.answeredIn = round
	}
	for _, response := range responses {
		if item, _ := l.lookup(round, "executor", response.ID); item != nil && item.Status == Open {
			item.Response = strings.TrimSpace(item.Response + "\n\n" + response.Response)
		}
	}
}

// EndRound adds each item's status to its history.
func (l *Ledger) EndRound() {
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

// Outcome returns how the run ends after the last [Ledger.ApplyRule], or "" if it continues.
func (l *Ledger) Outcome(minRounds, rounds int) string {
	round := len(l.States)
	state := l.States[round-1]
	noneOpen := len(l.With(Open, Unruled)) == 0
	switch {
	case collapsed(state):
		return Collapse
	case noneOpen && len(l.With(ForHuman)) > 0:
		return Escalated
	case noneOpen && state == RationalConsensus && round >= minRounds:
		return Consensus
	case round >= rounds:
		return MaxRounds
	}
	return ""
}

func (l *Ledger) note(round int, format string, args ...any) {
	l.Notes = lists.AppendNew(l.Notes, fmt.Sprintf("Round %d: %s", round, fmt.Sprintf(format, args...)))
}
