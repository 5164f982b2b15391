package checks

import (
	"slices"
	"strings"
)

// LibtestFormat is the entry of [Result.Formats] for Rust's test runner.
const LibtestFormat = "libtest"

// libtestReader reads the output of Rust's test runner, which has no stable machine format.
type libtestReader struct {
	seen  bool
	tests []Test
	// explaining is the failed test whose output is being read, and message is that output.
	explaining string
	message    excerpt
}

func (l *libtestReader) read(line string) {
	header, isHeader := strings.CutSuffix(line, " stdout ----")
	switch {
	case strings.HasPrefix(line, "test result: ") && strings.Contains(line, " filtered out"):
		l.explain("")
		l.seen = true
	case isHeader:
		l.explain(libtestName(strings.TrimPrefix(header, "---- ")))
	case line == "failures:":
		l.explain("")
	case strings.HasPrefix(line, "note: run with `RUST_BACKTRACE"): // Only the first test that panics has this line.
	case l.explaining != "":
		l.message.add(line + "\n")
	default:
		l.readResult(line)
	}
}

func (l *libtestReader) readResult(line string) {
	rest, isTest := strings.CutPrefix(line, "test ")
	name, word, _ := strings.Cut(rest, " ... ")
	word, _, _ = strings.Cut(word, ",")
	status, known := map[string]Status{"ok": Passed, "FAILED": Failed, "ignored": Skipped}[word]
	if isTest && known {
		l.tests = append(l.tests, Test{Name: libtestName(name), Status: status})
	}
}

// explain gives the output that was read to its test, and starts on the output of the next one.
func (l *libtestReader) explain(next string) {
	for i, test := range slices.Backward(l.tests) {
		if l.explaining == "" {
			break
		}
		if test.Status == Failed && strings.TrimSuffix(test.Name, " - should panic") == l.explaining {
			l.tests[i].Message += l.message.String()
			break
		}
	}
	l.explaining, l.message = next, excerpt{}
}

// libtestName removes the line number of a documentation test, which changes with every edit above it.
func libtestName(name string) string {
	name, _, _ = strings.Cut(name, " (line ")
	return name
}
