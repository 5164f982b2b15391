package checks

import (
	"maps"
	"slices"
	"strings"
)

// Comparison lists, by test name, how a run of a check differs from its baseline.
type Comparison struct {
	// New are the tests that failed or did not compile, and did neither before.
	New []string `json:"new,omitempty"`
	// Lost are the tests that passed before, and are now skipped or gone.
	Lost []string `json:"lost,omitempty"`
	// Old are the tests that failed before, and still fail.
	Old []string `json:"old,omitempty"`
	// Fixed are the tests that failed before, and now pass.
	Fixed []string `json:"mended,omitempty"`
	// Doubt says why the results cannot show that nothing got worse.
	Doubt string `json:"doubt,omitempty"`
}

// NoWorse reports whether the check is shown to have no failure that it did not have before.
func (c Comparison) NoWorse() bool { return len(c.New)+len(c.Lost) == 0 && c.Doubt == "" }

// String names what got worse.
func (c Comparison) String() string {
	var parts []string
	if len(c.New) > 0 {
		parts = append(parts, "new failures: "+Names(c.New))
	}
	if len(c.Lost) > 0 {
		parts = append(parts, "passed before, now skipped or gone: "+Names(c.Lost))
	}
	if c.Doubt != "" {
		parts = append(parts, c.Doubt)
	}
	return strings.Join(parts, "; ")
}

// Names lists tests or files in one line. It shows at most ten.
func Names(names []string) string {
	if len(names) > 10 {
		names = append(slices.Clone(names[:10]), "and more")
	}
	return strings.Join(names, ", ")
}

// counts holds the results of the tests with one name. A name can repeat, in several files or because of -count.
type counts struct{ passed, failed int }

func countByName(r Result) map[string]counts {
	byName := map[string]counts{}
	for _, t := range r.Tests {
		n := byName[t.Name]
		switch t.Status {
		case Passed:
			n.passed++
		case Failed, Broken:
			n.failed++
		}
		byName[t.Name] = n
	}
	return byName
}

// Compare compares two runs of the same shell line.
func Compare(before, after Result) Comparison {
	var c Comparison
	was, is := countByName(before), countByName(after)
	for _, name := range slices.Sorted(maps.Keys(is)) {
		switch {
		case is[name].failed > was[name].failed:
			c.New = append(c.New, name)
		case is[name].failed > 0:
			c.Old = append(c.Old, name)
		case was[name].failed > 0 && is[name].passed > 0:
			c.Fixed = append(c.Fixed, name)
		}
	}
	// If code stopped compiling, its tests are missing too. The compile error is enough, so they are not listed as lost.
	if !slices.ContainsFunc(after.Named(Broken), func(name string) bool { return slices.Contains(c.New, name) }) {
		for _, name := range slices.Sorted(maps.Keys(was)) {
			if is[name].passed < was[name].passed && is[name].failed <= was[name].failed {
				c.Lost = append(c.Lost, name)
			}
		}
	}
	c.Doubt = doubt(before, after, len(c.New)+len(c.Old) > 0)
	return c
}

// doubt returns the value for [Comparison.Doubt]. explained says whether a failing test can account for a failure in after.
func doubt(before, after Result, explained bool) string {
	switch {
	case after.Status == Passed, after.Status == before.Status && (after.Status == NoTests || after.Status == DoesNothing):
		return ""
	case after.Status != Failed && after.Status != Broken:
		return "it " + after.Summary()
	case before.Status == TimedOut:
		return "it timed out before the change, so its old failures are not known"
	case !after.ByTest() && before.Status != Passed:
		return "it was already failing, and with only an exit code a new failure looks the same as an old one"
	case !explained && before.Fails():
		return "it was already failing, and with no failing test to explain that, a new failure looks the same as an old one"
	case !explained:
		return "it " + after.Summary() + " with no failing test to explain it"
	case len(after.Named(Passed, Failed)) == 0 && before.Status != Passed:
		return "none of its tests could run"
	}
	return ""
}

// SameFailures reports whether tests fail in after, and each of them also fails in before, with the same message.
// If the runner gives no message for one, the whole output must be the same.
func SameFailures(before, after Result) bool {
	old := map[Test]int{}
	for _, t := range before.Tests {
		old[t]++
	}
	failures, hasMessages := 0, true
	for _, t := range after.Tests {
		if t.Status != Failed && t.Status != Broken {
			continue
		}
		if old[t] == 0 {
			return false
		}
		old[t]--
		failures++
		hasMessages = hasMessages && t.Message != ""
	}
	return failures > 0 && before.Status != TimedOut && (hasMessages || SameOutput(before, after))
}

// MaskVarying returns r with a fixed message for each test that fails in both of two runs of the same code, but not alike.
func MaskVarying(r, first, second Result) Result {
	messages := func(r Result) map[string]string {
		byName := map[string]string{}
		for _, t := range r.Tests {
			byName[t.Name] += t.Message
		}
		return byName
	}
	one, two := messages(first), messages(second)
	r.Tests = slices.Clone(r.Tests)
	for i, t := range r.Tests {
		if one[t.Name] != "" && two[t.Name] != "" && one[t.Name] != two[t.Name] {
			r.Tests[i].Message = "<varies>"
		}
	}
	return r
}

// SameOutput reports whether two runs ended alike and printed the same lines, in any order, apart from what varies by itself.
func SameOutput(a, b Result) bool {
	lines := func(r Result) []string { return slices.Sorted(strings.Lines(stableText(r.Output) + "\n")) }
	return a.Code == b.Code && slices.Equal(lines(a), lines(b))
}
