package checks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/plain"
)

// reportsDir is inside .git, where neither the project's tools nor a patch will see it.
const reportsDir = ".git/conduct-reports"

const longestReport = 256 << 20

// Place is the throwaway copy that a line runs in.
type Place struct {
	// Dir is where conduct sees it, and SeenAs where the command does.
	Dir, SeenAs string
}

// Shell runs a shell line in a Place, with standard output and error going to output. Its error means that
// conduct could not run the line, not that the line failed.
type Shell func(line string, output io.Writer) (Exit, error)

// Run has shell run line, changed only so that go test, pytest, node --test, Jest and Vitest report each test,
// and reads the result. TAP and libtest on the output, and JUnit XML files written under the place, are read
// from any runner.
func Run(place Place, line string, shell Shell) (Result, error) {
	root, err := os.OpenRoot(place.Dir)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	if err := errors.Join(root.RemoveAll(reportsDir), root.MkdirAll(reportsDir, 0o755),
		root.WriteFile(path.Join(reportsDir, jestHookName), jestHook, 0o644)); err != nil {
		return Result{}, fmt.Errorf("making room for test reports: %w", err)
	}
	start, err := root.Stat(reportsDir)
	if err != nil {
		return Result{}, err
	}

	script := Inspect(root.FS(), line)
	asked := instrument(line, script, path.Join(place.SeenAs, reportsDir), firstFile(root.FS(), "go.mod", "*/go.mod") != "")
	output := newOutput(asked.verbose)
	exit, err := shell(asked.line, output)
	if err != nil {
		return Result{}, err
	}

	r := Result{Line: line, Exit: exit, Recipes: script.Recipes, Entries: script.Entries, RunsCode: script.RunsCode(), Output: output.close()}
	r.add("go test -json", output.gotest.seen, output.gotest.tests)
	r.add("TAP", output.tap.seen, output.tap.results())
	r.add("libtest", output.libtest.seen, output.libtest.tests)
	jestTests, jestSeen, jestAsked := readJestReports(root.FS())
	r.add("Jest JSON", jestSeen, jestTests)
	// With a closing count on the output, the tests ran and the project's settings sent the report elsewhere.
	asked.expects = asked.expects || jestAsked && !r.HasTally()
	if !r.ByTest() || slices.ContainsFunc(script.Calls, isPytest) {
		tests, seen := readJUnitFiles(root.FS(), start.ModTime())
		r.add("JUnit XML", seen, tests)
	}
	r.relativePaths(place.SeenAs)
	if r.Status = r.judge(script, asked.expects); r.Status == Passed && output.tap.owed > 0 {
		r.Status = Failed
		r.Output += fmt.Sprintf("[conduct: it ended with %s of its TAP plan not run]\n", plain.Count(output.tap.owed, "test"))
	}
	return r, nil
}

func (r *Result) add(format string, seen bool, tests []Test) {
	if seen {
		r.Formats = append(r.Formats, format)
		r.Tests = append(r.Tests, tests...)
	}
}

// relativePaths takes the copy's path out of names and output: a baseline runs in another copy, and so does a reader.
func (r *Result) relativePaths(dir string) {
	prefixes := []string{"file://" + dir + "/", "", dir + "/", ""}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		prefixes = append(prefixes, "file://"+resolved+"/", "", resolved+"/", "")
	}
	relative := strings.NewReplacer(prefixes...)
	r.Output = relative.Replace(r.Output)
	for i := range r.Tests {
		r.Tests[i].Name = relative.Replace(r.Tests[i].Name)
	}
}
