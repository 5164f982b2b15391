package mine

import (
	"strings"
	"testing"
)

func TestASymptomKeepsTheMessageAndNothingThatPointsAtTheFix(t *testing.T) {
	const fix = "--- a/pkg/spans.%\n+++ b/pkg/spans.%\n@@ -7 +7 @@\n-\treturn items[len(items)]\n+\treturn items[len(items)-1]\n"
	for extension, c := range map[string]struct{ output, want string }{
		"go": {`--- FAIL: TestLast (0.00s)
    spans_test.go:9: got 2,  want 3
    spans_test.go:11: source has: return items[len(items)]
panic: index out of range [3] with length 3

goroutine 6 [running]:
example.com/pkg.(*List).culprit(...)
	/src/pkg/spans.go:7 +0x1d
FAIL	example.com/pkg	0.003s
`, "got 2,  want 3\n    panic: index out of range"},
		"py": {`F.                        [100%]
=========== FAILURES ===========
___________ test_last ___________
tests/test_spans.py:4: in test_last
    assert last([1]) == 1
pkg/spans.py:6: in culprit
    culprit = neighbour()
E   IndexError: list index out of range
Traceback (most recent call last):
  File "/src/pkg/spans.py", line 6, in culprit
    culprit = neighbour()
FAILED tests/test_spans.py::test_last - IndexError
`, "E   IndexError: list index out of range"},
		"js": {`TAP version 13
not ok 1 - the last item
  ---
  location: '/src/pkg/spans.test.js:3:1'
  error: 'undefined is not 3'
  stack: |-
    List.culprit (/src/pkg/spans.js:7:10)
    async culprit (node:internal/test_runner/test:797:25)
    new Promise (<anonymous>)
  ...
    at culprit (/src/pkg/spans.js:7:10)
`, "error: 'undefined is not 3'"},
	} {
		got := symptom(c.output, []byte(strings.ReplaceAll(fix, "%", extension)))
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: the failure message is lost:\n%s", extension, got)
		}
		for _, leak := range []string{"spans", "culprit", "items[", "pkg"} {
			if strings.Contains(got, leak) {
				t.Errorf("%s: %q is revealed:\n%s", extension, leak, got)
			}
		}
	}
}

func TestAFailureWithNoMessageHasNoSymptom(t *testing.T) {
	if got := symptom("--- FAIL: TestLast (0.00s)\nFAIL\nFAIL\tpkg\t0.1s\n", nil); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestAMissingFunctionIsAFeatureAndNotABug(t *testing.T) {
	const fix = "--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n-pass\n+def last(items):\n+export function first(items) {\n"
	for output, want := range map[string]bool{
		"E   AttributeError: module 'spans' has no attribute 'last'":            true,
		"E   NameError: name 'last' is not defined":                             true,
		"E   TypeError: last() got an unexpected keyword argument 'items'":      true,
		"  error: 'spans.first is not a function'":                              true,
		"E   AttributeError: 'NoneType' object has no attribute 'lasting'":      false,
		"E   TypeError: outlast() takes 0 positional arguments but 1 was given": false,
		"E   assert last([1]) == 1":                                             false,
	} {
		if got := needsNewCode(output, []byte(fix)); got != want {
			t.Errorf("%s: got %v", output, got)
		}
	}
}
