package debate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"conduct/conductor/report"
	"conduct/internal/lists"
)

// labelledProposal is a proposal as another seat reads it. It has a letter as its label, and its text does not show who wrote it.
type labelledProposal struct {
	Label, Text string
	seat        string
}

func label(index int) string { return string(rune('A' + index)) }

func labels(proposals []labelledProposal) []string {
	return lists.Map(proposals, func(p labelledProposal) string { return p.Label })
}

// anonymize removes the signs of authorship from entries, and labels them in their order.
func (d *debate) anonymize(ctx context.Context, entries []entry) ([]labelledProposal, error) {
	texts, err := d.run.Anonymize(ctx, lists.Map(entries, entry.text))
	if err != nil {
		return nil, err
	}
	proposals := make([]labelledProposal, len(texts))
	for i, text := range texts {
		proposals[i] = labelledProposal{Label: label(i), Text: text, seat: entries[i].seat}
	}
	return proposals, nil
}

// inReadingOrder returns a round's proposals in the order in which the critics and the next round's solvers read them.
func (d *debate) inReadingOrder(round int) []entry {
	return shuffled(d.rounds[round], d.run.ID, fmt.Sprint("round ", round))
}

// labelCaption says whose proposal each label in the report's critiques was.
func (d *debate) labelCaption() report.Caption {
	var caption string
	for round := range len(d.rounds) - 1 {
		caption += fmt.Sprintf("The critiques label the proposals of round %d as %s. ", round, d.labelLegend(round))
	}
	return report.Caption(caption)
}

// shuffled orders entries by a hash. Unlike a random number generator, a hash gives the same order in every release.
func shuffled(entries []entry, runID, purpose string) []entry {
	rank := func(e entry) []byte {
		sum := sha256.Sum256([]byte(runID + "\n" + purpose + "\n" + e.seat))
		return sum[:]
	}
	return slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return bytes.Compare(rank(a), rank(b)) })
}

// panelOrders returns an order of the seats for each judge. No order repeats until every possible order has been used.
func panelOrders(entries []entry, runID string, judges int) [][]string {
	possible := 1
	for n := 2; n <= len(entries) && possible < judges; n++ {
		possible *= n
	}
	var orders [][]string
	for draw := 0; len(orders) < judges; draw++ {
		order := seatsOf(shuffled(entries, runID, fmt.Sprint("judge ", draw)))
		cycle := orders[len(orders)/possible*possible:]
		if !slices.ContainsFunc(cycle, func(used []string) bool { return slices.Equal(used, order) }) {
			orders = append(orders, order)
		}
	}
	return orders
}
