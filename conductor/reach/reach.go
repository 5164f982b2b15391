// Package reach finds out whether a project's tests load the files that a change edits.
//
// [Split] groups the changed source files into packages. The caller runs the test checks with the files of one package
// made [Unloadable], and [Judge] says what the result shows. The package itself runs nothing.
package reach

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
)

// MaxPackages limits the packages that are tried, since each costs a run of the tests.
const MaxPackages = 5

// Status says what is known about some changed files.
type Status string

// The statuses.
const (
	Loaded    Status = "loaded"
	NotLoaded Status = "not-loaded"
	Unchecked Status = "unchecked"
)

// Finding is the status of some changed files, with the reason for it.
type Finding struct {
	Files  []string `json:"files"`
	Status Status   `json:"status"`
	Reason string   `json:"reason"`
}

func (f Finding) String() string {
	label := map[Status]string{Loaded: "Loaded by the tests", NotLoaded: "Loaded by no test", Unchecked: "Unchecked"}[f.Status]
	if f.Status == Loaded && len(f.Files) > 1 {
		label = "The tests load at least one of"
	}
	return fmt.Sprintf("%s: %s (%s)", label, checks.Names(f.Files), f.Reason)
}

// Package is the changed source files of one package.
type Package struct {
	// Manifest is the nearest manifest of their language, if there is one.
	Manifest string
	Edits    []git.Edit

	dir string
}

// Split returns the packages to try, and the changed files that are not worth a run of the tests. Tests are in neither.
func Split(project fs.FS, edits []git.Edit) (packages []Package, unchecked []Finding) {
	skip := func(file, reason string) {
		i := slices.IndexFunc(unchecked, func(f Finding) bool { return f.Reason == reason })
		if i < 0 {
			i = len(unchecked)
			unchecked = append(unchecked, Finding{Status: Unchecked, Reason: reason})
		}
		unchecked[i].Files = append(unchecked[i].Files, file)
	}
	for _, e := range edits {
		if checks.IsTest(e.Path) {
			continue
		}
		if reason := whyNotTried(e); reason != "" {
			skip(e.Path, reason)
			continue
		}
		p := packageOf(project, e)
		switch i := slices.IndexFunc(packages, func(other Package) bool { return other.dir == p.dir && other.Manifest == p.Manifest }); {
		case i >= 0:
			packages[i].Edits = append(packages[i].Edits, e)
		case len(packages) < MaxPackages:
			packages = append(packages, p)
		default:
			skip(e.Path, fmt.Sprintf("only the first %d packages are tried", MaxPackages))
		}
	}
	return packages, unchecked
}

func whyNotTried(e git.Edit) string {
	switch {
	case !e.New.Exists():
		return "deleted"
	case !checks.IsSource(e.Path) || e.New.Mode == git.Symlink || checks.IsRunnerSetting(e.Path) || notProduct.MatchString(e.Path):
		return "not code that a test runner loads"
	case hasOnlyTypes(e):
		return "only types, which are gone when the code runs"
	case path.Ext(e.Path) == ".java":
		if _, ok := throwingJava(string(e.New.Data)); !ok {
			return "an interface, or only constants and fields, which a test can use without running any code"
		}
	}
	return ""
}

// notProduct matches code that serves the docs or a tool.
var notProduct = regexp.MustCompile(`^(docs?|examples?)/|(^|/)(\.|setup\.py$|build\.rs$|(examples|benches)/.*\.rs$)|\.config\.\w+$`)

// typeLine matches a line of TypeScript that starts no statement with an effect: it is indented, closes a block, is a
// comment or an import, or declares a type.
var typeLine = regexp.MustCompile(`^(\s|[})\]>|&*]|/[/*]|import\s+[^'"]|(export\s+)?(type|interface|declare)\s|export\s*\{\s*\})`)

func hasOnlyTypes(e git.Edit) bool {
	if !slices.Contains([]string{".ts", ".mts", ".cts", ".tsx"}, path.Ext(e.Path)) {
		return false
	}
	if strings.Contains(path.Base(e.Path), ".d.") {
		return true
	}
	for line := range strings.Lines(strings.TrimPrefix(string(e.New.Data), "\uFEFF")) {
		if !typeLine.MatchString(line) {
			return false
		}
	}
	return true
}

func isJavaScript(file string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}, path.Ext(file))
}

// manifests maps the extension of a source file to the files that mark the top of its package.
var manifests = map[string][]string{
	".go": {"go.mod"}, ".py": {"pyproject.toml", "setup.py"}, ".js": {"package.json"}, ".rs": {"Cargo.toml"},
	".java": {"pom.xml", "build.gradle*"}, ".kt": {"pom.xml", "build.gradle*"}, ".rb": {"*.gemspec", "Gemfile"},
	".php": {"composer.json"}, ".cs": {"*.csproj"}, ".swift": {"Package.swift"},
}

// packageOf returns the package of one edit. In Go and Python that is its folder, and elsewhere its nearest manifest.
func packageOf(project fs.FS, e git.Edit) Package {
	language := path.Ext(e.Path)
	if isJavaScript(e.Path) {
		language = ".js"
	}
	p := Package{Manifest: nearest(project, path.Dir(e.Path), manifests[language]), Edits: []git.Edit{e}}
	if language == ".go" || language == ".py" {
		p.dir = path.Dir(e.Path)
	}
	return p
}

// nearest returns the first file in dir or above it whose name matches one of the patterns, or "".
func nearest(project fs.FS, dir string, patterns []string) string {
	entries, _ := fs.ReadDir(project, dir) // A folder that only a patch creates is not there, and has no manifest.
	for _, pattern := range patterns {
		for _, entry := range entries {
			if matched, _ := path.Match(pattern, entry.Name()); matched {
				return path.Join(dir, entry.Name())
			}
		}
	}
	if dir == "." {
		return ""
	}
	return nearest(project, path.Dir(dir), patterns)
}
