package checks

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"conduct/internal/plain"
)

// instrumented is a shell line changed so that the runners it reaches report test by test, and install nothing.
type instrumented struct {
	line string
	// expectsTests is set if a runner reports each test. If there is then no report, no test ran.
	expectsTests bool
	// expectsXML is set if a runner reports in XML files.
	expectsXML bool
	// verbose is set if the user asked for the output of passing Go tests.
	verbose bool

	script Script
	root   folder
	// reports is the folder of the hooks and the reports, as the command sees it.
	reports string
	prelude string
}

// instrument makes the runners in line report each test. It uses a runner's environment variable where there is one,
// because that also reaches a runner behind `npm test` or `make test`.
func instrument(line string, script Script, root folder, seenAs string) instrumented {
	in := instrumented{line: line, script: script, root: root, reports: path.Join(seenAs, reportsDir)}
	in.editCommands(root, seenAs)
	if in.expectsTests || root.has("go.mod", "*/go.mod") {
		// Go would otherwise answer from its cache, and a repeated test would run once.
		in.prelude += `export GOFLAGS="${GOFLAGS:-$(go env GOFLAGS 2>/dev/null)} -count=1"; `
	}
	in.askNode()
	in.askPython()
	in.askRuby()
	in.askBuildTools()
	in.forbidInstalls()
	in.expectsTests = in.expectsTests || in.expectsXML
	in.line = in.prelude + in.line
	return in
}

func (in *instrumented) set(assignments ...string) {
	in.prelude += "export " + strings.Join(assignments, " ") + "; "
}

// extend adds a value to the end of a variable.
func (in *instrumented) extend(name, separator, value string) {
	in.set(name + `="${` + name + `:+$` + name + separator + `}"` + plain.Shell(value))
}

func (in *instrumented) reaches(test func(call []string) bool) bool {
	return slices.ContainsFunc(in.script.Calls, test)
}

func (in *instrumented) names(programs ...string) bool {
	return in.reaches(func(call []string) bool { return hasWord(call, programs...) })
}

// uses is like names for a package manager, whose calls [Inspect] replaces by the scripts that they run.
func (in *instrumented) uses(manager string) bool {
	texts := append(slices.Collect(maps.Values(in.script.Recipes)), in.line)
	for _, file := range in.script.Entries {
		texts = append(texts, in.root.read(file))
	}
	return strings.Contains(strings.Join(texts, "\n"), manager)
}

func (in *instrumented) askNode() {
	isNodeTest := func(call []string) bool { return program(call) == "node" && slices.Contains(call, "--test") }
	// Node refuses a second reporter that has no destination of its own.
	if in.reaches(isNodeTest) && !in.reaches(func(call []string) bool { return hasFlag(call, "--test-reporter") }) {
		in.extend("NODE_OPTIONS", " ", "--test-reporter=tap")
	}
	if in.names("jest", "vitest", "mocha", "_mocha") {
		hook := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(in.reports + "/node.cjs")
		in.extend("NODE_OPTIONS", " ", `--require "`+hook+`"`)
	}
}

func (in *instrumented) askPython() {
	// The option is quoted here for pytest, and by extend for the shell. pytest expands the variable, which the hook sets, so that
	// a script's second run of pytest does not overwrite the report of the first.
	in.extend("PYTEST_ADDOPTS", " ", plain.Shell("--junitxml="+in.reports+"/junit${CONDUCT_PYTEST_RUN}.xml"))
	in.extend("PYTEST_ADDOPTS", " ", "--maxfail=0") // With -x in the settings, an old failure would hide every new one.
	in.expectsXML = in.expectsXML || in.reaches(isPytest)
	isUnittest := func(call []string) bool { return slices.Contains(call, "-m") && slices.Contains(call, "unittest") }
	in.expectsTests = in.expectsTests || in.reaches(isUnittest)
	if in.reaches(mayBePythonTest) {
		in.extend("PYTHONPATH", ":", in.reports)
	}
}

func (in *instrumented) askRuby() {
	if in.names("ruby", "rake", "rspec", "rails") {
		in.extend("RUBYLIB", ":", in.reports)
		in.extend("RUBYOPT", " ", "-rconduct_hook")
	}
}

func (in *instrumented) askBuildTools() {
	isTestGoal := func(word string) bool { return word == "test" || word == "package" || word == "verify" }
	runsTests := func(tools ...string) bool {
		return in.reaches(func(call []string) bool {
			return hasWord(call, tools...) && slices.ContainsFunc(call, isTestGoal) && !hasFlag(call, "-Dskip")
		})
	}
	if runsTests("dotnet") {
		in.set("VSTestLogger=trx") // MSBuild reads its properties from the environment too.
	}
	in.expectsXML = in.expectsXML || runsTests("dotnet", "mvn", "mvnw", "gradle", "gradlew")
}

// forbidInstalls stops the tools that would fetch themselves, an interpreter or dependencies before they run anything.
func (in *instrumented) forbidInstalls() {
	in.set("COREPACK_ENABLE_NETWORK=0", "UV_NO_SYNC=1", "UV_PYTHON_DOWNLOADS=never")
	if in.uses("pnpm") {
		// pnpm empties the lower-case form of the first variable for a script, which may call pnpm again.
		in.set("NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS=false", "npm_config_verify_deps_before_run=false",
			"pnpm_config_pm_on_fail=ignore", "pnpm_config_verify_deps_before_run=false")
	}
	if in.uses("composer") {
		in.set("COMPOSER_DISABLE_NETWORK=1", "COMPOSER_PROCESS_TIMEOUT=0")
	}
	if in.names("dotnet") {
		in.set("NuGetAudit=false", "DOTNET_NOLOGO=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "MSBUILDDISABLENODEREUSE=1")
		// dotnet must be able to write to its home, and by default its packages would move with that.
		in.set(`NUGET_PACKAGES="${NUGET_PACKAGES:-$HOME/.nuget/packages}"`, `DOTNET_CLI_HOME="${DOTNET_CLI_HOME:-${TMPDIR:-$HOME}}"`)
	}
	if in.names("mvn", "mvnw") {
		// Offline, Maven rejects a file that came from a mirror, unless it can read the settings that name the mirror.
		in.extend("MAVEN_OPTS", " ", "-Daether.enhancedLocalRepository.trackingFilename=_untracked")
	}
}

func isPytest(call []string) bool {
	if run := slices.Index(call, "pytest"); run > 0 && slices.Contains([]string{"uv", "poetry"}, program(call)) && call[1] == "run" {
		call = call[run:]
	}
	return program(call) == "pytest" && !hasFlag(call, "--junit") ||
		strings.HasPrefix(program(call), "python") && len(call) > 2 && call[1] == "-m" && isPytest(call[2:])
}

func mayBePythonTest(call []string) bool {
	return hasWord(call, "pytest") || slices.ContainsFunc(call, func(word string) bool {
		return word == "unittest" || path.Ext(word) == ".py" || strings.HasPrefix(path.Base(word), "python")
	})
}

// An edit replaces the bytes from start to end of a line.
type edit struct {
	start, end uint
	text       string
}

func after(node syntax.Node, text string) edit {
	return edit{node.End().Offset(), node.End().Offset(), text}
}

// editCommands changes the commands of the line whose output is not piped or redirected.
func (in *instrumented) editCommands(root folder, seenAs string) {
	file, err := parse(in.line)
	if err != nil {
		return
	}
	var edits []edit
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.BinaryCmd:
			return node.Op == syntax.AndStmt || node.Op == syntax.OrStmt
		case *syntax.Stmt:
			return !slices.ContainsFunc(node.Redirs, func(r *syntax.Redirect) bool { return r.N == nil || r.N.Value != "2" })
		case *syntax.Assign:
			if node.Name != nil && node.Name.Value == "PYTHONPATH" && node.Value != nil && in.reaches(mayBePythonTest) {
				edits = append(edits, after(node, ":"+plain.Shell(in.reports)))
			}
		case *syntax.CallExpr:
			call := wordsOf(node)
			edits = append(edits, in.editCall(call, node.Args[len(node.Args)-len(call):])...)
			if len(call) == 2 && call[0] == "cd" {
				in.activate(root.sub(call[1]), seenAs)
			}
		}
		return true
	})
	slices.SortStableFunc(edits, func(a, b edit) int { return int(b.start) - int(a.start) })
	for _, e := range edits {
		in.line = in.line[:e.start] + e.text + in.line[e.end:]
	}
}

// editCall returns the edits for a runner that has no environment variable to ask it by.
func (in *instrumented) editCall(call []string, words []*syntax.Word) []edit {
	isTest := len(call) > 1 && call[1] == "test"
	quiet := slices.IndexFunc(call, func(word string) bool { return word == "-q" || word == "--quiet" })
	junit := " --log-junit " + plain.Shell(in.reports+"/phpunit.xml")
	switch {
	case program(call) == "go" && isTest && !hasFlag(call, "-C"):
		// The flag cannot go in GOFLAGS: there it would also change `go list`, and make `go vet` succeed when it has findings.
		in.expectsTests = true
		in.verbose = in.verbose || slices.Contains(call, "-v")
		return []edit{after(words[1], " -json")}
	case program(call) == "cargo" && isTest && quiet > 0:
		return []edit{{words[quiet].Pos().Offset(), words[quiet].End().Offset(), ""}} // A quiet run names no test.
	case isPHPUnit(call):
		in.expectsXML = true
		return []edit{after(words[len(words)-1], junit)}
	case program(call) == "composer" && !slices.Contains(call, "--") && len(in.script.Calls) == 1 && isPHPUnit(in.script.Calls[0]):
		in.expectsXML = true
		return []edit{after(words[len(words)-1], " --"+junit)}
	}
	return nil
}

func isPHPUnit(call []string) bool {
	if program(call) == "php" {
		call = call[1:]
	}
	return slices.Contains([]string{"phpunit", "pest"}, program(call)) && !hasFlag(call, "--log-junit")
}

// activate puts the programs of a subfolder's virtual environment first. The copy activates only the one at the root.
func (in *instrumented) activate(f folder, seenAs string) {
	for _, venv := range []string{"venv", ".venv"} {
		if f.sub(venv).has("*.cfg") {
			dir := plain.Shell(path.Join(seenAs, f.dir, venv))
			in.set("VIRTUAL_ENV="+dir, "PATH="+dir+`/bin:"$PATH"`)
		}
	}
}
