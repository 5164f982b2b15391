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
	// said holds what the compiler, and each package outside its tests, has printed.
	said map[string]*excerpt
}

type goTest struct{ Package, Test string }

func (t goTest) String() string { return t.Package + "." + t.Test }

// read handles one line of output, and reports whether it was an event.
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
		g.keep(e.goTest, e.ImportPath, e.Output)
		g.print(e.goTest, e.Output)
	case "pass", "skip", "fail":
		status := map[string]Status{"pass": Passed, "skip": Skipped, "fail": Failed}[e.Action]
		switch {
		case e.Test != "":
			g.end(e.goTest, status)
		case status == Failed:
			g.failPackage(e.Package, e.FailedBuild)
		}
	}
	return true
}

// keep stores text for the message of the test, the package or the build that printed it.
func (g *goReader) keep(t goTest, build, text string) {
	if strings.HasPrefix(text, "=== ") {
		return
	}
	if buffered := g.running[t]; buffered != nil {
		buffered.add(text)
		return
	}
	owner := cmp.Or(build, t.Package)
	if g.said[owner] == nil {
		g.said[owner] = &excerpt{}
	}
	g.said[owner].add(text)
}

func (g *goReader) print(t goTest, text string) {
	switch {
	case g.verbose:
		g.shown.add(text)
	case strings.HasPrefix(text, "=== ") || text == "PASS\n" || g.running[t] != nil:
	default:
		g.shown.add(text)
	}
	// Before Go 1.24 no event says that a build failed.
	if t.Test == "" && strings.HasPrefix(text, "FAIL\t") && strings.HasSuffix(text, " failed]\n") {
		g.failPackage(t.Package, t.Package)
	}
}

func (g *goReader) end(t goTest, status Status) {
	test := Test{Name: t.String(), Status: status}
	if status == Failed {
		g.failing[t.Package] = true
		test.Message = g.running[t].String()
		if !g.verbose {
			g.shown.add(test.Message)
		}
	}
	delete(g.running, t)
	g.tests = append(g.tests, test)
}

// failPackage records a package's failure. build names the build that failed, if one did.
func (g *goReader) failPackage(name, build string) {
	g.failUnfinished(name)
	if !g.failing[name] {
		g.failing[name] = true
		status := Failed
		if build != "" {
			status = Broken
		}
		g.tests = append(g.tests, Test{Name: name, Status: status, Message: g.said[name].String()})
	}
	// The event that names the build comes after the line that says it failed.
	isPackage := func(t Test) bool { return t.Name == name && t.Status == Broken }
	if i := slices.IndexFunc(g.tests, isPackage); i >= 0 && g.said[build] != nil {
		g.tests[i].Message = g.said[build].String()
	}
}

// failUnfinished marks as failed the tests that never ended, because of a deadlock or a crash. It covers one package, or all
// packages if pkg is "".
func (g *goReader) failUnfinished(pkg string) {
	for _, t := range slices.SortedFunc(maps.Keys(g.running), func(a, b goTest) int { return cmp.Compare(a.String(), b.String()) }) {
		if (pkg == "" || t.Package == pkg) && !strings.HasPrefix(t.Test, "Benchmark") { // A benchmark has no closing event.
			g.end(t, Failed)
		}
	}
}
