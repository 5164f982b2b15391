package probes

import (
	"testing"

	"conduct/sandbox"
)

func TestOnAMacSeatbeltGivesEveryGuarantee(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts sandboxes")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	report := Confinement(t.Context(), sandbox.Seatbelt)
	for _, guarantee := range Guarantees {
		if !report.Guarantees[guarantee.Name] {
			t.Errorf("%s does not hold: %s", guarantee.Name, report.Problem)
		}
	}
}
