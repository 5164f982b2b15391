package checks

import (
	"encoding/json"
	"encoding/xml"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

func goChecks(f folder, kind Kind) []Check {
	command := map[Kind]string{Unit: "go test ", Lint: "go vet "}[kind]
	if command == "" {
		return nil
	}
	// `./...` stops at the border of a module, even in a workspace.
	patterns := lists.Map(goWorkModules(f), func(dir string) string { return plain.Shell("./" + path.Join(dir, "...")) })
	switch {
	case len(patterns) > 0:
		return []Check{{kind, command + strings.Join(patterns, " "), "go.work"}}
	case f.has("go.mod"):
		return []Check{{kind, command + "./...", "go.mod"}}
	}
	return nil
}

// goWorkModules returns the modules of the project that f's go.work uses.
func goWorkModules(f folder) []string {
	var modules []string
	for line := range strings.Lines(f.read("go.work")) {
		line, _, _ = strings.Cut(line, "//")
		dir := strings.Trim(strings.TrimPrefix(strings.TrimSpace(line), "use "), "\"() \t")
		if dir != "" && f.sub(dir).has("go.mod") {
			modules = lists.AppendNew(modules, path.Clean(dir))
		}
	}
	return modules
}

func goIncludes(top, member folder) bool {
	return slices.Contains(goWorkModules(top), member.from(top))
}

type cargoWorkspace struct{ Members, Exclude []string }

// readCargoWorkspace returns nil unless f is the root of a workspace.
func readCargoWorkspace(f folder) *cargoWorkspace {
	var manifest struct{ Workspace *cargoWorkspace }
	_, _ = toml.Decode(f.read("Cargo.toml"), &manifest) // Cargo reports a bad manifest when the check runs.
	return manifest.Workspace
}

func cargoChecks(f folder, kind Kind) []Check {
	if kind != Unit || !f.has("Cargo.toml") {
		return nil
	}
	line := "cargo test --no-fail-fast"
	if readCargoWorkspace(f) != nil {
		line += " --workspace" // Otherwise only the root package, or the default members, are tested.
	}
	return []Check{{kind, line, "Cargo.toml"}}
}

func cargoIncludes(top, member folder) bool {
	workspace := readCargoWorkspace(top)
	return workspace != nil && member.isListed(top, workspace.Members) && !member.isListed(top, workspace.Exclude)
}

func pythonChecks(f folder, kind Kind) []Check {
	pyproject := f.read("pyproject.toml")
	switch source := pytestSource(f, pyproject); {
	case kind == Unit && source != "":
		return []Check{{kind, pythonLauncher(f) + "pytest", source}}
	case kind == Lint && strings.Contains(pyproject, "[tool.ruff"):
		return []Check{{kind, pythonLauncher(f) + "ruff check .", "pyproject.toml"}}
	}
	return nil
}

// pytestSource returns the file which shows that pytest runs in f, or "".
func pytestSource(f folder, pyproject string) string {
	// Below the root, a conftest.py usually belongs to the tests of the package above.
	source := f.first("pytest.ini", "pytest.toml")
	if source == "" && f.dir == "." {
		source = f.first("conftest.py")
	}
	if source != "" {
		return source
	}
	manifest := f.first("pyproject.toml", "setup.py", "setup.cfg", "tox.ini")
	if manifest == "" && !IsTest(path.Join(f.dir, "requirements.txt")) {
		manifest = f.first("requirements*.txt")
	}
	// A pyproject.toml may hold nothing but a linter's settings, so there must also be a sign of tests.
	if manifest != "" && (strings.Contains(pyproject, "pytest") || hasOwnPythonTests(f)) {
		return manifest
	}
	return ""
}

// hasOwnPythonTests reports whether f has a test file that does not belong to a package below it.
func hasOwnPythonTests(f folder) bool {
	isOwn := func(file string) bool {
		return !slices.ContainsFunc(f.sub(file).parents(), func(at folder) bool {
			return at.dir != f.dir && at.isBelow(f) && at.has("pyproject.toml", "setup.py")
		})
	}
	patterns := []string{"test_*.py", "*/test_*.py", "*/*/test_*.py", "*/*/*/test_*.py", "src/**/test_*.py", "*_test.py", "*/*_test.py"}
	return slices.ContainsFunc(patterns, func(pattern string) bool { return slices.ContainsFunc(f.glob(pattern), isOwn) })
}

// pythonLauncher returns the words that run a program in the environment of f's package manager. A contributor may use
// pip in a project that has another tool's lock file, so a manager that is not installed is not used.
func pythonLauncher(f folder) string {
	for _, at := range append([]folder{f}, f.parents()...) {
		switch {
		case at.has("uv.lock") && isInstalled("uv"):
			return "uv run --no-sync "
		case (at.has("poetry.lock") || strings.Contains(at.read("pyproject.toml"), "[tool.poetry")) && isInstalled("poetry"):
			return "poetry run "
		}
	}
	return ""
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// wrapperOr returns the path of a build tool's wrapper script in f or above it, or else the tool's name.
func wrapperOr(f folder, wrapper, tool string) string {
	if f.has(wrapper) {
		return "./" + wrapper
	}
	for i, parent := range f.parents() {
		if parent.has(wrapper) {
			return strings.Repeat("../", i+1) + wrapper
		}
	}
	return tool
}

func mavenChecks(f folder, kind Kind) []Check {
	if kind != Unit || !f.has("pom.xml") {
		return nil
	}
	phase := " test"
	if f.has("*/src/test/java/module-info.java") {
		phase = " package" // Such tests import another module by the descriptor in its jar.
	}
	return []Check{{kind, wrapperOr(f, "mvnw", "mvn") + phase + " --batch-mode --offline --fail-at-end", "pom.xml"}}
}

func mavenIncludes(top, member folder) bool {
	var pom struct {
		Modules []string `xml:"modules>module"`
	}
	_ = xml.Unmarshal([]byte(top.read("pom.xml")), &pom) // If the list cannot be read, the member gets its own check.
	return member.isListed(top, lists.Map(pom.Modules, strings.TrimSpace))
}

func gradleChecks(f folder, kind Kind) []Check {
	source := f.first("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
	if kind != Unit || source == "" {
		return nil
	}
	return []Check{{kind, wrapperOr(f, "gradlew", "gradle") + " test --offline --continue --no-daemon", source}}
}

func gradleIncludes(top, member folder) bool {
	return top.has("settings.gradle*") && !member.has("settings.gradle*")
}

func rubyChecks(f folder, kind Kind) []Check {
	source := f.first("Rakefile", "rakefile", "Gemfile", ".rspec", "*.gemspec")
	if kind != Unit || source == "" && f.dir != "." {
		return nil
	}
	launcher := ""
	if f.has("Gemfile") {
		launcher = "bundle exec "
	}
	var found []Check
	if f.has("spec/**/*_spec.rb") {
		found = append(found, Check{kind, launcher + "rspec", f.first(".rspec", "spec")})
	}
	if strings.EqualFold(source, "Rakefile") && f.has("test/**/*.rb") {
		found = append(found, Check{kind, launcher + "rake test", source})
	}
	return found
}

func phpChecks(f folder, kind Kind) []Check {
	scripts := composerScripts(f)
	for _, name := range scriptNames[kind] {
		if _, ok := scripts[name]; ok {
			return []Check{{kind, "composer " + name, "composer.json"}}
		}
	}
	source := f.first("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
	switch manifest := f.read("composer.json"); {
	case kind != Unit:
	case source == "" && strings.Contains(manifest, `"phpunit/phpunit"`) && f.has("tests"):
		return []Check{{kind, "vendor/bin/phpunit tests", "composer.json"}}
	case source == "":
	case strings.Contains(manifest, `"pestphp/pest"`):
		return []Check{{kind, "vendor/bin/pest", source}}
	case strings.Contains(manifest, `"require-dev"`):
		return []Check{{kind, "vendor/bin/phpunit", source}}
	default:
		return []Check{{kind, "phpunit", source}}
	}
	return nil
}

// composerScripts returns each script of f's composer.json as a shell line.
func composerScripts(f folder) map[string]string {
	var manifest struct{ Scripts map[string]json.RawMessage }
	if json.Unmarshal([]byte(f.read("composer.json")), &manifest) != nil {
		return nil
	}
	scripts := map[string]string{}
	for name, script := range manifest.Scripts {
		steps := lists.Map(oneOrMany[string](script), func(step string) string {
			if other, ok := strings.CutPrefix(step, "@"); ok && !strings.HasPrefix(other, "php ") {
				return "composer " + other
			}
			return strings.TrimPrefix(step, "@")
		})
		scripts[name] = strings.Join(steps, " && ")
	}
	return scripts
}

// oneOrMany reads a JSON value that is either one item or a list of them.
func oneOrMany[T any](value json.RawMessage) []T {
	var items []T
	if json.Unmarshal(value, &items) == nil {
		return items
	}
	var item T
	if json.Unmarshal(value, &item) == nil {
		return []T{item}
	}
	return nil
}

const (
	dotnetSolutions = "*.{sln,slnx}"
	dotnetProjects  = "*.{cs,fs,vb}proj"
)

// dotnetChecks does not pass --no-restore. The copy lacks the ignored obj folder, and dotnet would then run no test.
func dotnetChecks(f folder, kind Kind) []Check {
	if kind != Unit {
		return nil
	}
	source := f.first(dotnetSolutions)
	if project := f.first(dotnetProjects); source == "" && strings.Contains(project+f.read(project), "Test") {
		source = project
	}
	if source == "" {
		return nil
	}
	return []Check{{kind, "dotnet test " + plain.Shell("./"+source), source}}
}

func dotnetIncludes(top, member folder) bool {
	solution := strings.ReplaceAll(top.read(top.first(dotnetSolutions)), `\`, "/")
	return strings.Contains(solution, `"`+path.Join(member.from(top), member.first(dotnetProjects))+`"`)
}
