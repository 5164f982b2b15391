package review

import (
	"testing"

	"conduct/conductor/checks"
)

func TestASmokeCheckWithoutTestsPassesOnlyWithExitCodeZero(t *testing.T) {
	for code, want := range []bool{true, false} {
		result := checks.Result{Status: checks.NoTests, Exit: checks.Exit{Code: code}}
		if got := newCheck("smoke", checks.Check{Kind: checks.Smoke}, result, nil).passed(); got != want {
			t.Errorf("exit %d: passed is %v", code, got)
		}
	}
}

func TestAnE2ECheckMustStartOnlyWhereTheRiskAsksForIt(t *testing.T) {
	for needed, want := range map[bool]Gate{false: GatePass, true: GateDegraded} {
		g := GateResult{Gate: GatePass}
		g.addCheck(Check{Check: checks.Check{Kind: checks.E2E, Source: "package.json"}, Status: checks.CannotStart}, needed)
		if g.Gate != want {
			t.Errorf("needed is %v, and the gate is %s", needed, g.Gate)
		}
	}
}
