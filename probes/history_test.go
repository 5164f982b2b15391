package probes

import (
	"testing"

	"conduct/fixtures/lab"
	"conduct/harness"
	"conduct/sandbox"
)

// The live calls here are simulated, because Seatbelt runs only on macOS.
func TestSeatbeltIsSetByALiveCallThatPassesUnderIt(t *testing.T) {
	d := loadInLab(t, lab.New(t), "mine", "[harness.mine]\ncommand = ['true']")
	answered := harness.Result{Status: harness.OK}
	noQuota := harness.Result{Status: harness.Error, Failure: harness.Quota}
	for i, step := range []struct {
		call LiveCall
		want bool
	}{
		{LiveCall{Passed: true, Confinement: sandbox.CopyOnly, Result: answered}, false},
		{LiveCall{Passed: true, Confinement: sandbox.Seatbelt, Result: answered}, true},
		{LiveCall{Confinement: sandbox.Seatbelt, Result: noQuota}, true},
		{LiveCall{Confinement: sandbox.Seatbelt, Result: answered}, false},
	} {
		noteLive(d, Ready, &step.call)
		if got := probe(t.Context(), d, Options{Cached: true}).Seatbelt; got != step.want {
			t.Errorf("after call %d: got %t", i, got)
		}
	}
}
