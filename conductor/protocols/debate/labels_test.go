package debate

import (
	"fmt"
	"slices"
	"testing"
)

func TestPanelOrders(t *testing.T) {
	entries := []entry{{seat: "solver-1"}, {seat: "solver-2"}, {seat: "solver-3"}}
	first := map[string]int{}
	for run := range 300 {
		orders := panelOrders(entries, fmt.Sprint("run-", run), 8)
		first[orders[0][0]]++
		for i, order := range orders[:6] {
			if slices.ContainsFunc(orders[:i], func(other []string) bool { return slices.Equal(other, order) }) {
				t.Fatalf("two of six judges got the order %v", order)
			}
		}
	}
	for _, e := range entries {
		if first[e.seat] < 70 {
			t.Errorf("%s was A in %d of 300 runs", e.seat, first[e.seat])
		}
	}
}
