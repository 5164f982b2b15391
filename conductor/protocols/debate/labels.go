package debate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
)

// labelled is a proposal as another seat gets it: under a letter, and with no trace of its author.
type labelled struct {
	Label, Text string
	seat        string
}

func label(place int) string { return string(rune('A' + place)) }

func labels(proposals []labelled) []string {
	names := make([]string, len(proposals))
	for i, p := range proposals {
		names[i] = p.Label
	}
	return names
}

// blind labels entries in their order.
func (d *debate) blind(ctx context.Context, entries []entry) ([]labelled, error) {
	texts := make([]string, len(entries))
	for i, e := range entries {
		texts[i] = e.text()
	}
	texts, err := d.run.Anonymize(ctx, texts)
	proposals := make([]labelled, len(texts))
	for i, text := range texts {
		proposals[i] = labelled{label(i), text, entries[i].seat}
	}
	return proposals, err
}

// asShown gives a round's proposals in the order in which the critics and the next round's solvers read them.
func (d *debate) asShown(round int) []entry {
	return shuffled(d.rounds[round], d.run.ID, fmt.Sprint("round ", round))
}

// shuffled orders entries by a hash, which unlike a random source gives the same order in every release.
func shuffled(entries []entry, runID, purpose string) []entry {
	rank := func(e entry) []byte {
		sum := sha256.Sum256([]byte(runID + "\n" + purpose + "\n" + e.seat))
		return sum[:]
	}
	return slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return bytes.Compare(rank(a), rank(b)) })
}

// panelOrders gives each judge an order of seats. None repeats until every possible order has been given.
func panelOrders(entries []entry, runID string, judges int) [][]string {
	possible := 1
	for n := 2; n <= len(entries) && possible < judges; n++ {
		possible *= n
	}
	var orders [][]string
	for draw := 0; len(orders) < judges; draw++ {
		var order []string
		for _, e := range shuffled(entries, runID, fmt.Sprint("judge ", draw)) {
			order = append(order, e.seat)
		}
		cycle := orders[len(orders)/possible*possible:]
		if !slices.ContainsFunc(cycle, func(given []string) bool { return slices.Equal(given, order) }) {
			orders = append(orders, order)
		}
	}
	return orders
}
