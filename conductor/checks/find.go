// Package checks finds a project's checks, such as its tests and linters, and reads their results.
//
// [Find] lists the checks. [Inspect] reads a shell line, and the scripts that it calls, without running it.
// [Run] runs a line and asks the runners that it knows for the result of each test. It distinguishes a failed
// test from code that does not compile, a command that cannot start and a runner that ran no test.
// [Compare] compares a result with a baseline.
//
// The package starts no process and asks no model. The caller supplies a [Shell] that runs the line in a sandbox.
package checks

import (
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Kind is the category of a check.
type Kind string

// The kinds, named as in conduct.toml's [checks].
const (
	Unit     Kind = "unit"
	Lint     Kind = "lint"
	Coverage Kind = "coverage"
	E2E      Kind = "e2e"
	Smoke    Kind = "smoke"
)

// RunsTests reports whether a check of this kind proves nothing unless a test ran.
func (k Kind) RunsTests() bool { return k == Unit || k == Coverage || k == E2E }

// Check is a shell line to run at the project's root.
type Check struct {
	Kind Kind   `json:"kind"`
	Line string `json:"line"`
	// Source is the file that the check comes from.
	Source string `json:"source"`
}

// kinds lists each kind with its common names as a package script or a make target. Checks are planned in this order.
var kinds = []struct {
	kind  Kind
	names []string
}{
	{Unit, []string{"test", "test:unit", "test-unit", "unit"}},
	{Lint, []string{"lint"}},
	{Coverage, []string{"coverage", "test:coverage", "test:cov", "test-coverage", "cover"}},
	{E2E, []string{"e2e", "test:e2e", "test-e2e", "e2e-test", "test:integration", "test-integration", "integration"}},
	{Smoke, []string{"smoke", "test:smoke", "test-smoke", "smoke-test"}},
}

// Find lists a project's checks. For each kind, a configured line wins and an empty one turns the kind off.
// Otherwise each language's manifest adds its own check, and the Makefile is used only if no manifest has one.
// changed are the paths that a change touches. With none, the checks are those of the whole project.
func Find(project fs.FS, configured map[string]string, changed ...string) []Check {
	var found []Check
	for _, k := range kinds {
		if line, set := configured[string(k.kind)]; set {
			if strings.TrimSpace(line) != "" {
				found = append(found, Check{k.kind, line, "conduct.toml"})
			}
			continue
		}
		ofKind := slices.Concat(goChecks(project, k.kind), nodeChecks(project, k.kind, k.names),
			pythonChecks(project, k.kind), cargoChecks(project, k.kind))
		if len(ofKind) == 0 {
			ofKind = makeChecks(project, k.kind, k.names)
		}
		found = append(found, ofKind...)
	}
	return found
}

func goChecks(project fs.FS, kind Kind) []Check {
	line := map[Kind]string{Unit: "go test ./...", Lint: "go vet ./..."}[kind]
	if line == "" || firstFile(project, "go.mod") == "" {
		return nil
	}
	return []Check{{kind, line, "go.mod"}}
}

func cargoChecks(project fs.FS, kind Kind) []Check {
	if kind != Unit || firstFile(project, "Cargo.toml") == "" {
		return nil
	}
	return []Check{{kind, "cargo test --no-fail-fast", "Cargo.toml"}}
}

func nodeChecks(project fs.FS, kind Kind, names []string) []Check {
	scripts := packageScripts(project, ".")
	for _, name := range names {
		script, ok := scripts[name]
		if !ok || strings.Contains(script, "Error: no test specified") { // `npm init` writes this placeholder.
			continue
		}
		// npm can run a script whichever tool installed node_modules. Only Yarn's Plug'n'Play has no node_modules.
		runner := "npm"
		if firstFile(project, ".pnp.cjs") != "" {
			runner = "yarn"
		}
		if name != "test" {
			runner += " run"
		}
		return []Check{{kind, runner + " " + name, "package.json"}}
	}
	if kind != E2E {
		return nil
	}
	if file := firstFile(project, "playwright.config.*"); file != "" {
		return []Check{{kind, "npx --no-install playwright test", file}}
	}
	if file := firstFile(project, "cypress.config.*", "cypress.json"); file != "" {
		return []Check{{kind, "npx --no-install cypress run", file}}
	}
	return nil
}

func pythonChecks(project fs.FS, kind Kind) []Check {
	pyproject := readText(project, "pyproject.toml")
	switch kind {
	case Unit:
		// A pyproject.toml may hold nothing but a linter's settings, so there must also be a sign of tests.
		source := firstFile(project, "pytest.ini", "conftest.py")
		hasTests := strings.Contains(pyproject, "pytest") ||
			firstFile(project, "test_*.py", "*/test_*.py", "*/*/test_*.py", "*/*/*/test_*.py", "*_test.py", "*/*_test.py") != ""
		if source == "" && hasTests {
			source = firstFile(project, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "requirements*.txt")
		}
		if source != "" {
			return []Check{{kind, "pytest", source}}
		}
	case Lint:
		if strings.Contains(pyproject, "[tool.ruff") {
			return []Check{{kind, "ruff check .", "pyproject.toml"}}
		}
	}
	return nil
}

func makeChecks(project fs.FS, kind Kind, names []string) []Check {
	file, rules := makeRules(project, ".")
	if kind == Unit {
		names = append(slices.Clone(names), "check")
	}
	for _, name := range names {
		if _, ok := rules[name]; ok {
			return []Check{{kind, "make " + name, file}}
		}
	}
	return nil
}

func packageScripts(project fs.FS, dir string) map[string]string {
	var manifest struct{ Scripts map[string]string }
	text := strings.TrimPrefix(readText(project, path.Join(dir, "package.json")), "\uFEFF")
	if json.Unmarshal([]byte(text), &manifest) != nil {
		return nil
	}
	return manifest.Scripts
}

func firstFile(project fs.FS, patterns ...string) string {
	for _, pattern := range patterns {
		if names, _ := fs.Glob(project, pattern); len(names) > 0 {
			return names[0]
		}
	}
	return ""
}

// readText returns the first MiB of a regular file, or nothing. Links are not followed: the project is untrusted.
func readText(project fs.FS, name string) string {
	if info, err := fs.Lstat(project, name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := project.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return string(data)
}

// VersionLines returns, for each toolchain that the project uses, a shell line that prints its version.
func VersionLines(project fs.FS) []string {
	var lines []string
	for _, tool := range [][]string{
		{"GOTOOLCHAIN=local go version", "go.mod"},
		{`echo "node $(node --version)"`, "package.json"},
		{"python3 --version", "pyproject.toml", "setup.py", "requirements*.txt", "*.py"},
		{"rustc --version", "Cargo.toml"},
		{"java --version", "pom.xml", "build.gradle*"},
		{"ruby --version", "Gemfile"},
	} {
		if firstFile(project, tool[1:]...) != "" {
			lines = append(lines, tool[0])
		}
	}
	return lines
}
