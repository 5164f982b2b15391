package checks

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// tapReader reads the Test Anything Protocol, with subtests and YAML blocks as node --test writes them.
type tapReader struct {
	// seen needs a version line or a plan: many programs print a line that starts with "ok".
	seen   bool
	points []tapPoint
	// block is the line that closes the YAML block being read.
	block string
	// quiet is set while the last point is one that did not fail.
	quiet bool
	// owed is how many more tests the plans announce than have been reported, subtests aside.
	owed int
}

type tapPoint struct {
	Test
	depth int
	// group is a suite whose result only repeats those of its tests.
	group bool
}

// read reports whether the line is noise that would crowd a failure out of the output that is kept.
func (t *tapReader) read(line string) (noise bool) {
	text := strings.TrimLeft(line, " ")
	depth := len(line) - len(text)
	switch {
	case t.block != "":
		t.readBlock(line, text, depth)
		return t.seen && (t.quiet || strings.Contains(text, "node:internal/"))
	case text == "---" && len(t.points) > 0 && depth > t.points[len(t.points)-1].depth:
		t.block = line[:depth] + "..."
		return t.seen && t.quiet
	case strings.HasPrefix(line, "TAP version ") || t.readPlan(line):
		t.seen = true
	case strings.HasPrefix(line, "Bail out!"):
		t.points = append(t.points, tapPoint{Test: Test{"Bail out!", Broken}})
	default:
		t.readPoint(text, depth)
	}
	return t.seen && strings.HasPrefix(text, "# Subtest: ")
}

func (t *tapReader) readPlan(line string) (isPlan bool) {
	text, ok := strings.CutPrefix(line, "1..")
	text, _, _ = strings.Cut(text, " #")
	count, err := strconv.ParseUint(text, 10, 31)
	if isPlan = ok && err == nil; isPlan {
		t.owed += int(count)
	}
	return isPlan
}

func (t *tapReader) readPoint(text string, depth int) {
	text, failed := strings.CutPrefix(text, "not ")
	rest, ok := strings.CutPrefix(text+" ", "ok ")
	if !ok {
		return
	}
	name, directive, _ := strings.Cut(strings.TrimPrefix(strings.TrimLeft(rest, "0123456789"), " -"), " # ")
	point := tapPoint{Test: Test{strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace(strings.TrimSpace(name)), Passed}, depth: depth}
	switch directive = strings.ToUpper(directive); {
	case strings.HasPrefix(directive, "SKIP") || strings.HasPrefix(directive, "TODO"):
		point.Status = Skipped
	case failed:
		point.Status = Failed
	}
	if t.quiet = !failed; depth == 0 {
		t.owed--
	}
	// Subtests come before their parent.
	first := len(t.points)
	for ; first > 0 && t.points[first-1].depth > depth; first-- {
		if !isTestFile(point.Name) {
			t.points[first-1].Name = point.Name + " > " + t.points[first-1].Name
		}
	}
	// Node reports a file as one test when it holds none, or dies before the first.
	if isTestFile(point.Name) {
		point.group = !failed || first < len(t.points)
		point.Status = Broken
	}
	t.points = append(t.points, point)
}

func isTestFile(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}, path.Ext(name)) &&
		(path.IsAbs(name) || !strings.Contains(name, " ") && IsTest(name))
}

func (t *tapReader) readBlock(line, text string, depth int) {
	point := &t.points[len(t.points)-1]
	switch {
	case line == t.block:
		t.block = ""
	case depth != len(t.block)-len("..."):
	case text == "type: 'suite'":
		point.group = point.Status != Failed
	case text == "failureType: 'subtestsFailed'":
		point.group = true
	}
}

func (t *tapReader) results() []Test {
	var tests []Test
	for _, point := range t.points {
		if !point.group {
			tests = append(tests, point.Test)
		}
	}
	return tests
}
