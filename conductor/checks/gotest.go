package checks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// goReader reads the events of `go test -json`, and shows them as plain `go test` would.
type goReader struct {
	verbose bool
	shown   *excerpt
	seen    bool
	tests   []Test
	// running holds the output of each test that has not ended.
	running map[goTest]*excerpt
	// failing holds the packages whose failure a test already explains.
	failing map[string]bool
}

type goTest struct{ Package, Test string }

func (t goTest) String() string { return t.Package + "." + t.Test }

// read reports whether line was an event.
func (g *goReader) read(line []byte) bool {
	var e struct {
		goTest
		Action, Output, ImportPath, FailedBuild string
	}
	if !bytes.HasPrefix(line, []byte(`{"`)) || json.Unmarshal(line, &e) != nil || e.Action == "" || e.Package+e.ImportPath == "" {
		return false
	}
	g.seen = true
	switch e.Action {
	case "run":
		g.running[e.goTest] = &excerpt{}
	case "output", "build-output":
		g.print(e.goTest, e.Output)
	case "pass", "skip", "fail":
		status := map[string]Status{"pass": Passed, "skip": Skipped, "fail": Failed}[e.Action]
		switch {
		case e.Test != "":
			g.end(e.goTest, status)
		case status == Failed:
			g.failPackage(e.Package, e.FailedBuild != "")
		}
	}
	return true
}

func (g *goReader) print(t goTest, text string) {
	held := g.running[t]
	switch {
	case g.verbose:
		g.shown.add(text)
	case strings.HasPrefix(text, "=== ") || text == "PASS\n":
	case held != nil:
		held.add(text)
	default:
		g.shown.add(text)
	}
	// Before Go 1.24 no event says that a build failed.
	if t.Test == "" && strings.HasPrefix(text, "FAIL\t") && strings.HasSuffix(text, " failed]\n") {
		g.failPackage(t.Package, true)
	}
}

func (g *goReader) end(t goTest, status Status) {
	if status == Failed {
		g.failing[t.Package] = true
		if held := g.running[t]; held != nil {
			g.shown.add(held.String())
		}
	}
	delete(g.running, t)
	g.tests = append(g.tests, Test{t.String(), status})
}

func (g *goReader) failPackage(name string, build bool) {
	g.abandon(name)
	if !g.failing[name] {
		g.failing[name] = true
		g.tests = append(g.tests, Test{name, map[bool]Status{true: Broken, false: Failed}[build]})
	}
}

// abandon fails the tests of a package, or of all, that never ended: a deadlock or a crash took them down.
func (g *goReader) abandon(pkg string) {
	for _, t := range slices.SortedFunc(maps.Keys(g.running), func(a, b goTest) int { return cmp.Compare(a.String(), b.String()) }) {
		if (pkg == "" || t.Package == pkg) && !strings.HasPrefix(t.Test, "Benchmark") { // a benchmark has no closing event
			g.end(t, Failed)
		}
	}
}
