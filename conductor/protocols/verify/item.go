package verify

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"conduct/internal/plain"
)

// Status is where an item stands in the ledger.
type Status string

// An item starts unruled. Nothing leaves Dismissed or ForHuman.
const (
	Unruled   Status = "unruled"
	Dismissed Status = "dismissed"
	Open      Status = "open"
	Resolved  Status = "resolved"
	ForHuman  Status = "for-human"
)

// Why an item is for a person.
const (
	WhyDecision   = "product-decision"
	WhyFrameShift = "frame-shift"
	WhyStalled    = "stalled"
	WhyNeverRuled = "never-ruled"
)

// Item is a contradiction and all that became of it. Its ID is the ledger's.
type Item struct {
	Contradiction
	Status Status `json:"status"`
	// Round is when it was raised.
	Round int `json:"round"`

	Verdict   string `json:"verdict"`
	Reason    string `json:"reason"`
	RootCause string `json:"root_cause"`
	TestCase  string `json:"test_case"`
	// Response is the executor's latest answer, and Remark the latest word on that answer.
	Response string `json:"response"`
	Remark   string `json:"remark"`
	Why      string `json:"why"`
	// History is its status at the end of each round, from the one in which it was raised.
	History []Status `json:"history"`

	// givenID is the challenger's own id, which the arbiter may use while the item is unruled.
	givenID string
	// stalled counts the rounds running in which the item did not move.
	stalled int
	// answeredIn is the last round in which the executor was asked to answer it.
	answeredIn int
}

const maxIDWidth = 40

// uniqueID keeps a model's id unless the ledger has it already.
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
	return l.first(func(item *Item) bool { return strings.EqualFold(item.ID, id) })
}

func (l *Ledger) first(matches func(*Item) bool) *Item {
	if i := slices.IndexFunc(l.Items, matches); i >= 0 {
		return l.Items[i]
	}
	return nil
}

// lookup reads "ID" or "ID: remark". An id that the ledger does not have is noted, and gives nil.
func (l *Ledger) lookup(round int, role, mention string) (item *Item, remark string) {
	mention = plain.Line(mention)
	if item = l.byID(plain.Brief(mention, maxIDWidth)); item != nil {
		return item, ""
	}
	for _, text := range []string{mention, strings.TrimLeft(mention, "*`[(#-\"' ")} {
		for _, candidate := range l.Items {
			n := len(candidate.ID)
			if len(text) >= n && strings.EqualFold(text[:n], candidate.ID) && endsID(text[n:]) && (item == nil || n > len(item.ID)) {
				item, remark = candidate, strings.TrimLeft(text[n:], ":：,;.*`]) -–—")
			}
		}
	}
	if item == nil {
		l.note(round, "the %s named an unknown id, %q, which was ignored", role, plain.Brief(mention, maxIDWidth))
	}
	return item, remark
}

// endsID reports whether an id is whole where rest follows it. Any punctuation ends one, since languages differ
// in theirs, but not the joint of a longer id such as "C1-r2" or "C1.2".
func endsID(rest string) bool {
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, "-_."))
	return !unicode.IsLetter(next) && !unicode.IsDigit(next)
}

func ids(items []*Item) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.ID
	}
	return strings.Join(names, ", ")
}
