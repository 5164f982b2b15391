package checks

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// tally adds up the summary lines in a run's output, such as "10 examples, 0 failures" or "Tests run: 3, Skipped: 1".
// It is all that is known of a runner that does not report each test.
type tally struct {
	// seen is set once a line has counted tests, even zero. A linter's count of errors does not set it.
	seen                           bool
	total, passed, failed, skipped int
}

// ran reports whether any test was executed.
func (t tally) ran() bool { return t.seen && (t.passed+t.failed > 0 || t.total > t.skipped) }

const (
	totalWords   = `tests run|tests?|examples?|specs?|runs?|total`
	passedWords  = `passed|passing|pass|succeeded`
	failedWords  = `failed|failing|fail|failures?|errors?|unexpected successes`
	skippedWords = `skipped|skips?|pending|pendings|ignored|todo|omissions`
	otherWords   = `expected failures|assertions?|measured|filtered out|warnings?|notifications|deselected|xfailed|flaky`
	countWords   = `(?:(` + otherWords + `)|(` + totalWords + `)|(` + passedWords + `)|(` + failedWords + `)|(` + skippedWords + `))\b`
)

// fillerWords are the only words that a summary line has beside its counts. So a test's title is not taken for one.
var fillerWords = strings.Fields("tests test result ok failed passed ran in finished duration info error ms s")

var summaryPatterns = sync.OnceValue(func() (p struct{ numberFirst, wordFirst, word, none *regexp.Regexp }) {
	p.numberFirst = regexp.MustCompile(`(?:^|[^\w.])(?P<n>\d+) ` + countWords)
	p.wordFirst = regexp.MustCompile(`\b` + countWords + `[:= ] *(?P<n>\d+)\b`)
	p.word = regexp.MustCompile(`[a-z]+`)
	p.none = regexp.MustCompile(`^\W*(\S+ test: |\w+\W+)?no (tests?|examples|specs)\b` +
		`[a-z ]{0,12} (found|ran|run|executed|matches|available)\b`)
	return p
})

func (t *tally) read(line string) {
	const maxSummaryLength = 400
	if len(line) > maxSummaryLength {
		return
	}
	line = strings.ToLower(line)
	switch {
	case strings.HasSuffix(line, "[no test files]"), strings.HasSuffix(line, "[no tests to run]"):
		t.seen = true
	case strings.HasPrefix(line, "ok  \t"): // This is a Go package whose tests passed.
		t.seen = true
		t.passed++
	case strings.HasPrefix(line, "fail\t"):
		t.seen = true
		t.failed++
	case strings.Contains(line, "no ") && summaryPatterns().none.MatchString(line):
		t.seen = true
	case strings.ContainsAny(line, "0123456789"):
		t.readCounts(line)
	}
}

func (t *tally) readCounts(line string) {
	patterns := summaryPatterns()
	// A workspace's runner puts the package's name first.
	if _, own, ok := strings.Cut(line, "test: "); ok {
		line = own
	}
	var counts [5]int // in the order of the groups of countWords
	var present [5]bool
	rest := line
	for _, pattern := range []*regexp.Regexp{patterns.numberFirst, patterns.wordFirst} {
		number := pattern.SubexpIndex("n")
		for _, match := range pattern.FindAllStringSubmatch(rest, -1) {
			n, _ := strconv.Atoi(match[number])
			words := slices.Delete(match, number, number+1)[1:]
			class := slices.IndexFunc(words, func(word string) bool { return word != "" })
			counts[class] += n
			present[class] = true
		}
		rest = pattern.ReplaceAllString(rest, "")
	}
	if end := strings.LastIndex(rest, " - "); end >= 0 && strings.Contains(rest[end:], ".dll") {
		rest = rest[:end] // dotnet ends the line with the name of an assembly.
	}
	if slices.ContainsFunc(patterns.word.FindAllString(rest, -1), func(word string) bool { return !slices.Contains(fillerWords, word) }) {
		return
	}
	t.seen = t.seen || present[1] || present[2] || strings.Contains(rest, "tests") && (present[3] || present[4])
	t.total += counts[1]
	t.passed += counts[2]
	t.failed += counts[3]
	t.skipped += counts[4]
}

// HasSummaryLine reports whether the runner printed its summary line. It does not if the code under test exits early.
func (r Result) HasSummaryLine() bool {
	var t tally
	for line := range strings.Lines(r.Output) {
		t.read(strings.TrimSpace(line))
	}
	return t.seen
}

var skipSign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)\b[1-9]\d* (tests? )?(skipped|pending)\b|\bskip(ped)?[=:] ?[1-9]` +
		`|^\W*skip(ped|ping)?\b(:? *[^\s=:0]|:? *$)|(#|\.\.\.) skip`)
})

// SaysSkipped reports whether the output says that a test was skipped, and does not only contain the word.
func (r Result) SaysSkipped() bool { return skipSign().MatchString(r.Output) }
