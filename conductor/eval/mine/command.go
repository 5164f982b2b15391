package mine

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/plain"
)

// goTest turns vet off, because the current vet rejects much code that was accepted when it was written.
const goTest = "go test -vet=off "

// testCommand returns a shell line that runs the changed tests and as few others as it can, or "".
func (m *miner) testCommand(project string, changed []git.Edit) string {
	if m.Test != "" {
		return m.Test
	}
	var packages, goTests, python, node []string
	wholePackages := false
	for _, e := range changed {
		file := plain.Shell("./" + e.Path)
		owner, _, isData := strings.Cut("./"+e.Path, "/testdata/")
		switch extension := path.Ext(e.Path); {
		case isData && hasGoTests(filepath.Join(project, owner)):
			packages = append(packages, plain.Shell(owner))
			wholePackages = true
		case isData || checks.IsRunnerSetting(e.Path):
		case strings.HasSuffix(e.Path, "_test.go"):
			packages = append(packages, plain.Shell("./"+path.Dir(e.Path)))
			goTests = append(goTests, goTestNames(e.New.Data)...)
		case extension == ".py" && strings.Contains(path.Base(e.Path), "test"):
			python = append(python, file)
		case strings.HasSuffix(extension, "js") && bytes.Contains(e.New.Data, []byte("node:test")):
			node = append(node, file)
		}
	}
	slices.Sort(packages)
	switch {
	case wholePackages, len(packages) > 0 && len(goTests) == 0:
		return goTest + strings.Join(slices.Compact(packages), " ")
	case len(goTests) > 0:
		return goTest + "-run '^(" + strings.Join(goTests, "|") + ")$' " + strings.Join(slices.Compact(packages), " ")
	case len(python) > 0:
		return "python3 -m pytest -q --tb=short " + strings.Join(python, " ")
	case len(node) > 0:
		return "node --test " + strings.Join(node, " ")
	}
	return m.nearestSuite(project, git.Paths(changed))
}

// nearestSuite returns the line of the unit check whose manifest is nearest to the files, or "".
func (m *miner) nearestSuite(project string, files []string) string {
	line, deepest := "", -1
	for _, check := range checks.Find(os.DirFS(project), m.settings.Checks, files...) {
		if depth := strings.Count(check.Source, "/"); check.Kind == checks.Unit && depth > deepest {
			line, deepest = check.Line, depth
		}
	}
	return line
}

func hasGoTests(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), "_test.go") })
}

// goTestNames returns every test of a file, since a new row in a shared table may affect any of them.
func goTestNames(source []byte) []string {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var names []string
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.Name != "TestMain" &&
			slices.ContainsFunc([]string{"Test", "Example", "Fuzz"}, func(kind string) bool { return strings.HasPrefix(f.Name.Name, kind) }) {
			names = append(names, f.Name.Name)
		}
	}
	return names
}

// addGoModule copies the repository's current go.mod and go.sum into a project that has no go.mod. A commit from before
// Go had modules cannot run any test without them.
func (m *miner) addGoModule(project string) error {
	if _, err := os.Lstat(filepath.Join(project, "go.mod")); err == nil {
		return nil
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := git.ReadFile(m.Repository, name)
		if err != nil {
			return err
		}
		if content.Mode != git.Regular {
			continue
		}
		if err := os.WriteFile(filepath.Join(project, name), content.Data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
