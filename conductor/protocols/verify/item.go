package verify

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Status is the state of an item in the ledger.
type Status string

// An item starts as Unruled. Dismissed and Decided are final, and only a person moves an item from ForHuman to Decided.
const (
	Unruled   Status = "unruled"
	Dismissed Status = "dismissed"
	Open      Status = "open"
	Resolved  Status = "resolved"
	ForHuman  Status = "for-human"
	Decided   Status = "decided"
)

// The values of [Item.Why], which says why a person must decide.
const (
	WhyDecision   = "product-decision"
	WhyFrameShift = "frame-shift"
	WhyStalled    = "stalled"
	WhyNeverRuled = "never-ruled"
)

// Item is a contradiction, with everything that has happened to it. Its ID is unique in the ledger.
type Item struct {
	Contradiction
	Status Status `json:"status"`
	// Round is the round in which the challenger raised it.
	Round int `json:"round"`

	Validity  string `json:"verdict"`
	Reason    string `json:"reason"`
	RootCause string `json:"root_cause"`
	TestCase  string `json:"test_case"`
	// Response is the executor's latest answer, and Remark is the latest comment on that answer.
	Response string `json:"response"`
	Remark   string `json:"remark"`
	Why      string `json:"why"`
	// Decision is what a person decided, if its status is Decided.
	Decision string `json:"decision,omitempty"`
	// History is its status at the end of each round, starting with the one in which it was raised.
	History []Status `json:"history"`

	// givenID is the challenger's own id, which the arbiter may use while the item is unruled.
	givenID string
	// stalledRounds counts the consecutive rounds in which the item made no progress.
	stalledRounds int
	// answeredIn is the last round in which the executor was asked to answer it.
	answeredIn int
}

// sendToHuman leaves the item for a person to decide.
func (item *Item) sendToHuman(why string) {
	item.Status = ForHuman
	item.Why = why
}

// countStalledRound counts a round without progress. After maxStalledRounds of them, the item goes to a person.
func (item *Item) countStalledRound(why string) {
	item.stalledRounds++
	if item.stalledRounds >= maxStalledRounds {
		item.sendToHuman(why)
	}
}

const maxIDWidth = 40

// uniqueID returns the id that a model gave, with a suffix if the ledger already has that id.
func (l *Ledger) uniqueID(given string, round int) string {
	if given == "" {
		given = fmt.Sprintf("C%d", len(l.Items)+1)
	}
	id := given
	for n := 1; l.byID(id) != nil; n++ {
		id = fmt.Sprintf("%s-r%d", given, round)
		if n > 1 {
			id = fmt.Sprintf("%s-%d", id, n)
		}
	}
	return id
}

func (l *Ledger) byID(id string) *Item {
	return l.find(func(item *Item) bool { return strings.EqualFold(item.ID, id) })
}

func (l *Ledger) find(matches func(*Item) bool) *Item {
	if i := slices.IndexFunc(l.Items, matches); i >= 0 {
		return l.Items[i]
	}
	return nil
}

// lookup finds the item of a mention, which has the form "ID" or "ID: remark". If several ids fit, the longest wins.
// For an unknown id it adds a note, which names the source of the mention, and returns nil.
func (l *Ledger) lookup(round int, source, mention string) (item *Item, remark string) {
	mention = plain.Line(mention)
	if exact := l.byID(plain.Truncate(mention, maxIDWidth)); exact != nil {
		return exact, ""
	}
	for _, text := range []string{mention, strings.TrimLeft(mention, "*`[(#-\"' ")} {
		for _, candidate := range l.Items {
			if startsWithID(text, candidate.ID) && (item == nil || len(candidate.ID) > len(item.ID)) {
				item = candidate
				remark = strings.TrimLeft(text[len(candidate.ID):], ":：,;.*`]) -–—")
			}
		}
	}
	if item == nil {
		l.note(round, "the %s named an unknown id, %q, which was ignored", source, plain.Truncate(mention, maxIDWidth))
	}
	return item, remark
}

// startsWithID reports whether text starts with id, and not with a longer id such as "C1-r2" or "C1.2" for "C1".
// Any other punctuation ends an id, because languages use different punctuation.
func startsWithID(text, id string) bool {
	if len(text) < len(id) || !strings.EqualFold(text[:len(id)], id) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[len(id):], "-_."))
	return !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

func ids(items []*Item) string {
	return strings.Join(lists.Map(items, func(item *Item) string { return item.ID }), ", ")
}
