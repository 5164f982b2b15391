package checks

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduct/internal/plain"
)

// instrumented is a shell line changed so that the runners it reaches report test by test.
type instrumented struct {
	line string
	// expectsTests is set if a runner was asked to report each test. If there is then no report, no test ran.
	expectsTests bool
	// verbose is set if the user asked for the output of passing Go tests.
	verbose bool
}

// instrument makes the runners in line report each test. It uses a runner's environment variable where there is one,
// because that also reaches a runner behind `npm test` or `make test`. reports is the folder for the files that they write.
func instrument(line string, script Script, reports string, goModule bool) instrumented {
	out := instrumentGo(line)
	// The option is quoted twice: the shell removes one level, and pytest the other.
	junitOption := plain.Shell(plain.Shell("--junitxml=" + reports + "/junit.xml"))
	prelude := `export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }"` + junitOption + "; "
	if goModule || out.expectsTests {
		// Go would otherwise answer from its cache, and a repeated test would run once.
		prelude += `export GOFLAGS="${GOFLAGS:-$(go env GOFLAGS 2>/dev/null)} -count=1"; `
	}
	asksNode := false
	for _, call := range script.Calls {
		if program(call) == "node" && slices.Contains(call, "--test") {
			asksNode = true
		}
		out.expectsTests = out.expectsTests || isPytest(call)
	}
	// Node refuses a second reporter that has no destination of its own.
	if asksNode && !slices.ContainsFunc(script.Calls, func(call []string) bool { return hasFlag(call, "--test-reporter") }) {
		prelude += `export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--test-reporter=tap"; `
	}
	if slices.ContainsFunc(script.Calls, isJest) {
		hook := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(reports + "/" + jestHookName)
		prelude += `export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }"` + plain.Shell(`--require "`+hook+`"`) + "; "
	}
	out.line = prelude + out.line
	return out
}

func isPytest(call []string) bool {
	return program(call) == "pytest" && !hasFlag(call, "--junit") ||
		strings.HasPrefix(program(call), "python") && len(call) > 2 && call[1] == "-m" && isPytest(call[2:])
}

func hasFlag(call []string, prefix string) bool {
	return slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, prefix) })
}

// instrumentGo adds -json to each `go test` whose output is not piped or redirected. The flag cannot go in GOFLAGS: there it
// would also change `go list`, and make `go vet` succeed when it has findings.
func instrumentGo(line string) instrumented {
	out := instrumented{line: line}
	file, err := parse(line)
	if err != nil {
		return out
	}
	var places []int
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.BinaryCmd:
			return node.Op == syntax.AndStmt || node.Op == syntax.OrStmt
		case *syntax.Stmt:
			return !slices.ContainsFunc(node.Redirs, func(r *syntax.Redirect) bool { return r.N == nil || r.N.Value != "2" })
		case *syntax.CallExpr:
			if call := wordsOf(node); program(call) == "go" && len(call) > 1 && call[1] == "test" && !hasFlag(call, "-C") {
				out.expectsTests = true
				out.verbose = out.verbose || slices.Contains(call, "-v")
				places = append(places, int(node.Args[len(node.Args)-len(call)+1].End().Offset()))
			}
		}
		return true
	})
	for _, at := range slices.Backward(places) {
		out.line = out.line[:at] + " -json" + out.line[at:]
	}
	return out
}
