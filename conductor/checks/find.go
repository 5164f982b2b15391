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
	"io/fs"
	"path"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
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

// scriptNames holds each kind's common names as a package script or a make target.
var scriptNames = map[Kind][]string{
	Unit:     {"test", "test:unit", "test-unit", "unit"},
	Lint:     {"lint"},
	Coverage: {"coverage", "test:coverage", "test:cov", "test-coverage", "cover"},
	E2E:      {"e2e", "test:e2e", "test-e2e", "e2e-test", "test:integration", "test-integration", "integration"},
	Smoke:    {"smoke", "test:smoke", "test-smoke", "smoke-test"},
}

// An ecosystem is a language's way to declare a package and to test it.
type ecosystem struct {
	// checks returns the checks that a folder's manifest declares. Their lines and sources are relative to that folder.
	checks func(folder, Kind) []Check
	// includes reports whether the checks of top also cover a folder below it, as those of a workspace do. It may be nil.
	includes func(top, member folder) bool
}

var ecosystems = []ecosystem{
	{goChecks, goIncludes}, {nodeChecks, nodeIncludes}, {pythonChecks, nil}, {cargoChecks, cargoIncludes},
	{mavenChecks, mavenIncludes}, {gradleChecks, gradleIncludes}, {rubyChecks, nil}, {phpChecks, nil}, {dotnetChecks, dotnetIncludes},
}

// Find lists a project's checks. For each kind, a configured line wins and an empty one turns the kind off.
//
// Otherwise the checks come from every folder between the root and a changed file, so a nearer manifest adds a check and
// never replaces one. With no changed files, or no check above any of them, they come from the whole project.
func Find(project fs.FS, configured map[string]string, changed ...string) []Check {
	root := folder{project, "."}
	near := foldersAbove(root, changed)
	if len(changed) == 0 || len(findIn(near, Unit)) == 0 {
		near = wholeProject(root, near)
	}
	near = withDependents(root, near)
	var found []Check
	for _, kind := range []Kind{Unit, Lint, Coverage, E2E, Smoke} {
		line, set := configured[string(kind)]
		switch {
		case !set:
			found = append(found, findIn(near, kind)...)
		case strings.TrimSpace(line) != "":
			found = append(found, Check{kind, line, "conduct.toml"})
		}
	}
	return found
}

// findIn returns the checks of the folders, which are sorted with parents first. A Makefile counts only where neither its
// own folder nor one above has a check, since it may need what its parent sets.
func findIn(folders []folder, kind Kind) []Check {
	var found []Check
	var checked []folder
	for _, f := range folders {
		own := manifestChecks(f, kind)
		if len(own) == 0 && !slices.ContainsFunc(checked, f.isBelow) {
			own = makeChecks(f, kind)
		}
		for _, c := range own {
			checked = append(checked, f)
			found = append(found, Check{kind, inFolder(f.dir, c.Line), path.Join(f.dir, c.Source)})
		}
	}
	return found
}

func manifestChecks(f folder, kind Kind) []Check {
	var found []Check
	for _, e := range ecosystems {
		own := e.checks(f, kind)
		covers := func(top folder) bool { return e.includes != nil && e.includes(top, f) }
		if len(own) > 0 && !slices.ContainsFunc(f.parents(), covers) {
			found = append(found, own...)
		}
	}
	return found
}

func inFolder(dir, line string) string {
	if dir == "." {
		return line
	}
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return "cd " + plain.Shell(dir) + " && " + line
}

var (
	// The manifests in foreignFolders are test data, or belong to other projects.
	foreignFolders = []string{"testdata", "fixtures", "__fixtures__", "node_modules", "vendor", "third_party"}
	// The manifests in sideFolders count only for a change in them.
	sideFolders = []string{"example", "examples", "samples", "docs", "templates", "tools", "fuzz", "bench", "benchmarks"}
)

// foldersAbove returns the root and every folder that contains one of the files.
func foldersAbove(root folder, files []string) []folder {
	folders := []folder{root}
	for _, file := range files {
		for _, f := range root.sub(file).parents() {
			if !f.isIn(foreignFolders) {
				folders = append(folders, f)
			}
		}
	}
	return parentsFirst(folders)
}

// wholeProject adds the folders of the first two levels. It adds none if the root's Makefile runs the tests, since that
// is how such a project tests its parts.
func wholeProject(root folder, folders []folder) []folder {
	if len(manifestChecks(root, Unit)) == 0 && len(makeChecks(root, Unit)) > 0 {
		return folders
	}
	isPart := func(f folder) bool {
		return !strings.HasPrefix(path.Base(f.dir), ".") && !f.isIn(foreignFolders) && !f.isIn(sideFolders)
	}
	for _, child := range lists.Filter(root.children(), isPart) {
		folders = append(folders, child)
		folders = append(folders, lists.Filter(child.children(), isPart)...)
	}
	return parentsFirst(folders)
}

func parentsFirst(folders []folder) []folder {
	key := func(f folder) string { return path.Join("/", f.dir) }
	slices.SortFunc(folders, func(a, b folder) int { return strings.Compare(key(a), key(b)) })
	return slices.CompactFunc(folders, func(a, b folder) bool { return a.dir == b.dir })
}

func makeChecks(f folder, kind Kind) []Check {
	file, rules := makeRules(f.project, f.dir)
	names := scriptNames[kind]
	if kind == Unit {
		names = append(slices.Clone(names), "check")
	}
	for _, name := range names {
		if _, ok := rules[name]; ok {
			return []Check{{kind, "make " + name, path.Base(file)}}
		}
	}
	return nil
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
		if (folder{project, "."}).first(tool[1:]...) != "" {
			lines = append(lines, tool[0])
		}
	}
	return lines
}
