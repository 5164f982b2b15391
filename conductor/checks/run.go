package checks

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/internal/plain"
)

// reportsDir is inside .git, where neither the project's tools nor a patch will see it.
const reportsDir = ".git/conduct-reports"

const maxReportSize = 256 << 20

// Place is the throwaway copy that a line runs in.
type Place struct {
	// Dir is its path for conduct, and SeenAs is its path inside the sandbox.
	Dir, SeenAs string
}

// Shell runs a shell line in a Place, with standard output and error going to output. Its error means that
// conduct could not run the line, not that the line failed.
type Shell func(line string, output io.Writer) (Exit, error)

// Run runs line through shell and reads the result. It changes the line only so that go test, pytest, node --test, Jest
// and Vitest report each test. From any runner, it also reads TAP and libtest output, and JUnit XML files that were
// written under place.
func Run(place Place, line string, shell Shell) (Result, error) {
	root, err := os.OpenRoot(place.Dir)
	if err != nil {
		return Result{}, fmt.Errorf("opening the folder of a check: %w", err)
	}
	defer root.Close()
	started, err := resetReports(root)
	if err != nil {
		return Result{}, fmt.Errorf("creating the folder for test reports: %w", err)
	}

	script := Inspect(root.FS(), line)
	asked := instrument(line, script, path.Join(place.SeenAs, reportsDir), firstFile(root.FS(), "go.mod", "*/go.mod") != "")
	output := newOutput(asked.verbose)
	exit, err := shell(asked.line, output)
	if err != nil {
		return Result{}, err
	}

	r := Result{Line: line, Exit: exit, Recipes: script.Recipes, Entries: script.Entries, RunsCode: script.RunsCode()}
	r.Output = output.close()
	r.add("go test -json", output.gotest.seen, output.gotest.tests)
	r.add("TAP", output.tap.seen, output.tap.results())
	r.add("libtest", output.libtest.seen, output.libtest.tests)
	jestTests, jestSeen, jestAsked := readJestReports(root.FS())
	r.add("Jest JSON", jestSeen, jestTests)
	// If the output has a summary line, the tests ran and the project's settings sent the report elsewhere.
	asked.expectsTests = asked.expectsTests || jestAsked && !r.HasSummaryLine()
	if !r.ByTest() || slices.ContainsFunc(script.Calls, isPytest) {
		tests, seen := readJUnitFiles(root.FS(), started)
		r.add("JUnit XML", seen, tests)
	}
	r.relativePaths(place.SeenAs)
	r.Status = r.classify(script, asked.expectsTests)
	if r.Status == Passed && output.tap.unreported > 0 {
		r.Status = Failed
		r.Output += fmt.Sprintf("[conduct: it ended with %s of its TAP plan not run]\n", plain.Count(output.tap.unreported, "test"))
	}
	return r, nil
}

// resetReports creates reportsDir with only the Jest hook in it. It returns the current time by the file system's clock,
// so that reports from before this run can be ignored.
func resetReports(root *os.Root) (time.Time, error) {
	if err := root.RemoveAll(reportsDir); err != nil {
		return time.Time{}, err
	}
	if err := root.MkdirAll(reportsDir, 0o755); err != nil {
		return time.Time{}, err
	}
	if err := root.WriteFile(path.Join(reportsDir, jestHookName), jestHook, 0o644); err != nil {
		return time.Time{}, err
	}
	info, err := root.Stat(reportsDir)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

func (r *Result) add(format string, seen bool, tests []Test) {
	if seen {
		r.Formats = append(r.Formats, format)
		r.Tests = append(r.Tests, tests...)
	}
}

// relativePaths removes the copy's path from test names and output, because the baseline and whoever reads the result
// each have a different copy.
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
