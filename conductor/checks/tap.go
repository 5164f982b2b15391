package checks

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// tapReader reads the Test Anything Protocol, with subtests and YAML blocks as node --test writes them.
type tapReader struct {
	// seen is set only by a version line or a plan, because many programs print a line that starts with "ok".
	seen   bool
	points []tapPoint
	// block is the line that closes the YAML block being read.
	block string
	// quiet is set while the last point is one that did not fail.
	quiet bool
	// unreported is the number of tests that the plans announced but that have no result yet. It does not count subtests.
	unreported int
	// comments are those since the last point. Node prints there why a file did not load.
	comments excerpt
}

type tapPoint struct {
	Test
	depth int
	// group is set for a suite whose result only repeats those of its tests.
	group bool
}

// read handles one line, and reports whether it is noise. Only a part of the output is kept, so noise could push out a failure.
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
		t.points = append(t.points, tapPoint{Test: Test{Name: "Bail out!", Status: Broken}})
	case strings.HasPrefix(text, "# "):
		t.comments.add(text + "\n")
	default:
		t.readPoint(text, depth)
	}
	return t.seen && strings.HasPrefix(text, "# Subtest: ")
}

func (t *tapReader) readPlan(line string) (isPlan bool) {
	text, ok := strings.CutPrefix(line, "1..")
	text, _, _ = strings.Cut(text, " #")
	count, err := strconv.ParseUint(text, 10, 31)
	if !ok || err != nil {
		return false
	}
	t.unreported += int(count)
	return true
}

func (t *tapReader) readPoint(text string, depth int) {
	text, failed := strings.CutPrefix(text, "not ")
	rest, ok := strings.CutPrefix(text+" ", "ok ")
	if !ok {
		return
	}
	name, directive, _ := strings.Cut(strings.TrimPrefix(strings.TrimLeft(rest, "0123456789"), " -"), " # ")
	name = strings.NewReplacer(`\#`, "#", `\\`, `\`).Replace(strings.TrimSpace(name))
	point := tapPoint{Test: Test{Name: name, Status: Passed}, depth: depth}
	directive = strings.ToUpper(directive)
	switch {
	case strings.HasPrefix(directive, "SKIP") || strings.HasPrefix(directive, "TODO"):
		point.Status = Skipped
	case failed:
		point.Status = Failed
	}
	t.quiet = !failed
	if depth == 0 {
		t.unreported--
	}
	// Subtests come before their parent.
	first := len(t.points)
	for ; first > 0 && t.points[first-1].depth > depth; first-- {
		if !isTestFile(point.Name) {
			t.points[first-1].Name = point.Name + " > " + t.points[first-1].Name
		}
	}
	// Node reports a file as one test when it has no tests, or crashes before the first.
	if isTestFile(point.Name) {
		point.group = first < len(t.points)
		point.Status = Skipped
		if failed {
			point.Status = Broken
		}
		point.File = point.Name
		point.Message = t.comments.String()
	}
	t.comments = excerpt{}
	t.points = append(t.points, point)
}

func isTestFile(name string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}, path.Ext(name)) &&
		(path.IsAbs(name) || !strings.Contains(name, " ") && IsTest(name))
}

func (t *tapReader) readBlock(line, text string, depth int) {
	point := &t.points[len(t.points)-1]
	if location, ok := strings.CutPrefix(text, "location: '"); ok {
		point.File, _, _ = strings.Cut(location, ":")
	}
	isNoise := strings.HasPrefix(text, "duration_ms:") || strings.Contains(text, "node:") || line == t.block
	if !t.quiet && !isNoise && len(point.Message) < keptTail {
		point.Message += text + "\n"
	}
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
