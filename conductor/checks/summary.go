package checks

import (
	"regexp"
	"slices"
	"sync"
)

// tallyLine matches the closing line of unittest, Jest and Vitest, with the counts of all tests and skipped ones.
var tallyLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^Ran (\d+) tests? in .*(?:\s+OK \(skipped=(\d+)\))?|^ *Tests:? +(?:(\d+) skipped(?:, | \()(\d+)(?: total|\))|\d)`)
})

// HasTally reports whether the runner reached its closing count, which code that exits early never lets it do.
func (r Result) HasTally() bool { return tallyLine().MatchString(r.Output) }

// skippedAll reports whether runners that give no result test by test counted their tests, and skipped every one.
func skippedAll(output string) bool {
	tallies := tallyLine().FindAllStringSubmatch(output, -1)
	return len(tallies) > 0 && !slices.ContainsFunc(tallies, func(m []string) bool { return m[1]+m[3] == "" || m[1]+m[3] != m[2]+m[4] })
}

// failedAssertions matches unittest's closing line where every test loaded and ran to its assertion.
var failedAssertions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^FAILED \(failures=\d+(, skipped=\d+)?\)$`)
})

var skipSign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)\b[1-9]\d* (tests? )?(skipped|pending)\b|\bskip(ped)?[=:] ?[1-9]|^\W*skip(ped|ping)?\b(:? *[^\s=:0]|:? *$)|(#|\.\.\.) skip`)
})

// SaysSkipped reports whether the output says that a test was skipped, and does not merely use the word.
func (r Result) SaysSkipped() bool { return skipSign().MatchString(r.Output) }
