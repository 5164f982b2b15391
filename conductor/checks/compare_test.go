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

func TestOnlyATestThatStillExistsIsSwitchedOff(t *testing.T) {
	for name, tc := range map[string]struct {
		test, text, now string
		isOff           bool
	}{
		"skipped":             {"m.TestA", "", "m.TestA~", true},
		"behind a build tag":  {"m.TestA", "func TestA(t *testing.T) {}", "", true},
		"deselected":          {"a.test_a[1]", "def test_a(n):", "a.test_b+", true},
		"left out by only":    {"sum adds up", "it('adds up', f); it.only('zero', f)", "zero+", true},
		"deleted":             {"m.TestA", "func TestB(t *testing.T) {}\nfunc A() {}", "", false},
		"in a renamed module": {"m.TestA", "func TestA(t *testing.T) {}", "n.TestA+", false},
		"other parameters":    {"a.test_a[1]", "def test_a(n):", "a.test_a[2]+", false},
		"run by a later line": {"m.TestA", "func TestA(t *testing.T) {}", "m.TestA~ m.TestA+", false},
	} {
		for _, file := range []string{"a_test.go", ""} {
			before := checks.Result{Tests: []checks.Test{{Name: tc.test, Status: checks.Passed, File: file}}}
			after := []checks.Result{result(checks.Passed, tc.now)}
			off := checks.SwitchedOff(before, after, []string{"a_test.go"}, func(string) string { return tc.text })
			if (len(off) > 0) != tc.isOff {
				t.Errorf("%s, in file %q: got %q", name, file, off)
			}
		}
	}
}
