package checks

import (
	"slices"
	"strings"

	"conduct/internal/plain"

	"mvdan.cc/sh/v3/syntax"
)

// instrumented is a shell line changed so that the runners it reaches report test by test.
type instrumented struct {
	line string
	// expects is set if a runner was asked, so that silence means that no test ran.
	expects bool
	// verbose is set if the user asked for the output of passing Go tests.
	verbose bool
}

// instrument asks the runners through their environment where they have such a switch, since that also
// reaches a runner behind `npm test` or `make test`. reports is the folder for the files that they write.
func instrument(line string, script Script, reports string, goModule bool) instrumented {
	out := askGo(line)
	prelude := `export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }"` + plain.Shell(plain.Shell("--junitxml="+reports+"/junit.xml")) + "; "
	if goModule || out.expects {
		// Go would otherwise answer from its cache, and a repeated test would run once.
		prelude += `export GOFLAGS="${GOFLAGS:-$(go env GOFLAGS 2>/dev/null)} -count=1"; `
	}
	asksNode := false
	for _, call := range script.Calls {
		if program(call) == "node" && slices.Contains(call, "--test") {
			asksNode = true
		}
		out.expects = out.expects || isPytest(call)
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

// askGo adds -json to each `go test` whose output comes straight back. GOFLAGS cannot carry it: there it
// would change `go list`, and make `go vet` succeed on findings.
func askGo(line string) instrumented {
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
				out.expects = true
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
