package checks

import (
	"regexp"
	"slices"
	"sync"
)

// summaryLine matches the summary line of unittest, Jest and Vitest, with the counts of all tests and skipped ones.
var summaryLine = sync.OnceValue(func() *regexp.Regexp {
	const (
		unittest = `^Ran (\d+) tests? in .*(?:\s+OK \(skipped=(\d+)\))?`
		jest     = `^ *Tests:? +(?:(\d+) skipped(?:, | \()(\d+)(?: total|\))|\d)`
	)
	return regexp.MustCompile(`(?m)` + unittest + `|` + jest)
})

// HasSummaryLine reports whether the runner printed its summary line. It does not if the code under test exits early.
func (r Result) HasSummaryLine() bool { return summaryLine().MatchString(r.Output) }

// skippedAll reports whether the output has summary lines, and all of them say that every test was skipped. It is for
// runners that do not report each test.
func skippedAll(output string) bool {
	summaries := summaryLine().FindAllStringSubmatch(output, -1)
	return len(summaries) > 0 && !slices.ContainsFunc(summaries, func(m []string) bool { return m[1]+m[3] == "" || m[1]+m[3] != m[2]+m[4] })
}

// failedAssertions matches unittest's last line when every test loaded and ran to its assertion.
var failedAssertions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^FAILED \(failures=\d+(, skipped=\d+)?\)$`)
})

var skipSign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)\b[1-9]\d* (tests? )?(skipped|pending)\b|\bskip(ped)?[=:] ?[1-9]` +
		`|^\W*skip(ped|ping)?\b(:? *[^\s=:0]|:? *$)|(#|\.\.\.) skip`)
})

// SaysSkipped reports whether the output says that a test was skipped, and does not only contain the word.
func (r Result) SaysSkipped() bool { return skipSign().MatchString(r.Output) }
