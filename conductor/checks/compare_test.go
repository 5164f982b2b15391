package checks_test

import (
	"strings"
	"testing"

	"conduct/conductor/checks"
)

// result reads "a+ b- c~ d!" as tests that passed, failed, were skipped and did not compile.
func result(status checks.Status, tests string) checks.Result {
	r := checks.Result{Status: status}
	for test := range strings.FieldsSeq(tests) {
		mark := map[byte]checks.Status{'+': checks.Passed, '-': checks.Failed, '~': checks.Skipped, '!': checks.Broken}
		r.Tests = append(r.Tests, checks.Test{Name: test[:len(test)-1], Status: mark[test[len(test)-1]]})
		r.Formats = []string{"TAP"}
	}
	return r
}

func TestCompare(t *testing.T) {
	const passed, failed = checks.Passed, checks.Failed
	for name, tc := range map[string]struct {
		before, after checks.Result
		worse         string
	}{
		"an old failure":             {result(failed, "a+ b-"), result(failed, "a+ b- c+"), ""},
		"a new failure beside it":    {result(failed, "a+ b-"), result(failed, "a- b-"), "new failures: a"},
		"one failure for another":    {result(failed, "a+ b-"), result(failed, "a- b+"), "new failures: a"},
		"the same name fails twice":  {result(failed, "a+ a-"), result(failed, "a- a-"), "new failures: a"},
		"skipped and deleted":        {result(passed, "a+ b+ c+"), result(passed, "a+ b~"), "now skipped or gone: b, c"},
		"no longer compiles":         {result(passed, "a+ b+"), result(checks.Broken, "pkg!"), "new failures: pkg"},
		"never compiled":             {result(checks.Broken, "pkg!"), result(checks.Broken, "pkg!"), "none of its tests could run"},
		"fails beyond its tests":     {result(passed, "a+"), result(failed, "a+"), "no failing test to explain it"},
		"exit code: still failing":   {result(failed, ""), result(failed, ""), "already failing"},
		"exit code: now failing":     {result(passed, ""), result(failed, ""), "it failed"},
		"exit code: now passing":     {result(failed, ""), result(passed, ""), ""},
		"turned into echo ok":        {result(passed, ""), result(checks.DoesNothing, ""), "does nothing"},
		"cannot start on both sides": {result(checks.CannotStart, ""), result(checks.CannotStart, ""), "could not start"},
	} {
		c := checks.Compare(tc.before, tc.after)
		if c.NoWorse() != (tc.worse == "") || !strings.Contains(c.String(), tc.worse) {
			t.Errorf("%s: got %q, want %q", name, c, tc.worse)
		}
	}
}
