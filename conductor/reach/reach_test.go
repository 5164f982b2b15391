package reach

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/lists"
)

func edit(path, text string) git.Edit {
	return git.Edit{Path: path, New: git.Content{Mode: git.Regular, Data: []byte(text)}}
}

func TestSplit(t *testing.T) {
	project := fstest.MapFS{"go.mod": {}, "package.json": {}, "web/[id]/package.json": {}}
	edits := []git.Edit{
		{Path: "gone.go"},
		edit("types.ts", "\uFEFFimport { A } from './a'\r\n\r\nexport interface B {\r\n  a: A\r\n}\r\nexport type C =\r\n  | B"),
		edit("enum.ts", "export type A = 1\nexport enum B {\n  C,\n}\n"),
	}
	for name := range strings.FieldsSeq(`a/x.go a/y.go a/x_test.go b/x.go lib/x.js web/[id]/src/x.tsx c/x.go d/x.go Dockerfile
		docs/conf.py vite.config.js .github/x.sh`) {
		edits = append(edits, edit(name, "run()\n"))
	}
	packages, unchecked := Split(project, edits)
	got := lists.Map(packages, func(p Package) string { return fmt.Sprint(p.Manifest, git.Paths(p.Edits)) })
	want := []string{
		"package.json[enum.ts lib/x.js]", "go.mod[a/x.go a/y.go]", "go.mod[b/x.go]",
		"web/[id]/package.json[web/[id]/src/x.tsx]", "go.mod[c/x.go]",
		"Unchecked: gone.go (deleted)",
		"Unchecked: types.ts (only types, which are gone when the code runs)",
		"Unchecked: d/x.go (only the first 5 packages are tried)",
		"Unchecked: Dockerfile, docs/conf.py, vite.config.js, .github/x.sh (not code that a test runner loads)",
	}
	if diff := cmp.Diff(want, append(got, lists.Map(unchecked, Finding.String)...)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyALostTestOrTheThrownErrorShowsLoading(t *testing.T) {
	byTest := func(status checks.Status, tests ...checks.Test) checks.Result {
		return checks.Result{Status: status, Formats: []string{"TAP"}, Tests: tests}
	}
	passes := checks.Test{Name: "a", Status: checks.Passed}
	for name, c := range map[string]struct {
		unloadable checks.Result
		want       Status
	}{
		"all the same":              {byTest(checks.Passed, passes), NotLoaded},
		"a name that varies":        {byTest(checks.Passed, checks.Test{Name: "b", Status: checks.Passed}), NotLoaded},
		"only a build fails":        {byTest(checks.Broken, passes, checks.Test{Name: "pkg", Status: checks.Broken}), NotLoaded},
		"a linter after the tests":  {byTest(checks.Failed, passes), NotLoaded},
		"a linter before the tests": {checks.Result{Status: checks.Failed, Output: throwStatement}, Unchecked},
		"a timeout":                 {byTest(checks.TimedOut), Unchecked},
		"the test fails":            {byTest(checks.Failed, checks.Test{Name: "a", Status: checks.Failed}), Loaded},
		"the test skips":            {byTest(checks.NoTests, checks.Test{Name: "a", Status: checks.Skipped}), Loaded},
		"the runner ends quietly":   {checks.Result{Status: checks.Passed}, Loaded},
		"the runner crashes":        {checks.Result{Status: checks.Failed, Output: "Error: " + thrown}, Loaded},
	} {
		if got, _ := Judge(byTest(checks.Passed, passes), c.unloadable); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAJavaClassThrowsOnlyWhereThatCompilesAndShowsLoading(t *testing.T) {
	// An @ marks where the code goes. A source without one is not tried.
	for _, want := range []string{
		"import a.*;\n/** A {class B {}. */ final class A<T> extends B { char c = '}'; int f() { return g(\"\\\"}\"); } @} // }",
		"enum E { A, B; int f() throws X { Class<?> c = E.class; if (record) { g(); } } static class N { @} class Inner { } interface I { } @}",
		"record R(int a) implements I { R { } int f() { new B() { }; class Local { } return 1; } @}",
		"class K { static final int[] A = {1}; private K() { /* constants */ } }",
		"interface I { default int f() { return 1; } }",
		"class A { int f() { return 1; } } }",
	} {
		got, ok := throwingJava(strings.ReplaceAll(want, "@", ""))
		if got = strings.ReplaceAll(got, javaThrow, "@"); ok != strings.Contains(want, "@") || ok && got != want {
			t.Errorf("got %v and\n%s\nwant\n%s", ok, got, want)
		}
	}
}
