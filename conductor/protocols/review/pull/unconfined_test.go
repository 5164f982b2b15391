package pull_test

import (
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/review/pull"
	"conduct/sandbox"
)

func TestWithoutConfinementAPullRequestsTestsRunOnlyIfAskedFor(t *testing.T) {
	for _, c := range []struct {
		confine             string
		runsChecks, refused bool
	}{{"auto", true, true}, {"", true, true}, {"auto", false, false}, {"copy", true, false}} {
		plan := &conductor.Plan{}
		plan.Level, plan.Options.Confine = sandbox.CopyOnly, c.confine
		if err := (&pull.Request{}).AddTo(plan, c.runsChecks); (err != nil) != c.refused {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
