package checks

import "strings"

// libtestReader reads the output of Rust's test runner, which has no stable machine format.
type libtestReader struct {
	seen  bool
	tests []Test
}

func (l *libtestReader) read(line string) {
	if strings.HasPrefix(line, "test result: ") && strings.Contains(line, " filtered out") {
		l.seen = true
		return
	}
	rest, isTest := strings.CutPrefix(line, "test ")
	name, word, _ := strings.Cut(rest, " ... ")
	word, _, _ = strings.Cut(word, ",")
	status, known := map[string]Status{"ok": Passed, "FAILED": Failed, "ignored": Skipped}[word]
	if isTest && known {
		name, _, _ = strings.Cut(name, " (line ") // A documentation test's line number changes with every edit above it.
		l.tests = append(l.tests, Test{Name: name, Status: status})
	}
}
