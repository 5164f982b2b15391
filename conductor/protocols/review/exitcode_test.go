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
