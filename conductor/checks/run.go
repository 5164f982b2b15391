package checks

import (
	"fmt"
	"io"
	"io/fs"
	"os"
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

// Run runs line through shell and reads the result. It changes the line only so that the runners it knows report each test
// and install nothing. From any runner, it also reads TAP, libtest output, summary lines, and the JUnit and TRX files that
// were written under place.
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
	asked := instrument(line, script, folder{root.FS(), "."}, place.SeenAs)
	output := newOutput(asked.verbose)
	exit, err := shell(asked.line, output)
	if err != nil {
		return Result{}, err
	}

	r := Result{Line: line, Exit: exit, Recipes: script.Recipes, Entries: script.Entries, RunsCode: script.RunsCode()}
	r.Output = output.close()
	r.add("go test -json", output.gotest.seen, output.gotest.tests)
	r.add(LibtestFormat, output.libtest.seen, output.libtest.tests)
	if asked.expectsXML || !r.ByTest() && !output.tap.seen && !hasHookReport(root.FS()) {
		tests, format := readXMLReports(root, started)
		r.add(format, format != "", tests)
	}
	r.relativePaths(place.SeenAs)
	locate(root.FS(), r.Tests)
	unfinished := r.addHookReports(root.FS())
	// Mocha can print as TAP the tests that its hook has reported.
	r.add("TAP", output.tap.seen && !slices.Contains(r.Formats, hookFormat), output.tap.results())
	r.relativePaths(place.SeenAs)
	r.tidyTests()
	if len(r.Named(Passed, Failed, Broken)) == 0 && output.summary.ran() {
		r.Formats, r.Tests = nil, nil // The tests that ran are not the ones that were reported, so the list would mislead.
	}
	r.Status = r.classify(script, output.summary, asked.expectsTests || unfinished)
	if r.Status == Passed && output.tap.unreported > 0 {
		r.Status = Failed
		r.Output += fmt.Sprintf("[conduct: it ended with %s of its TAP plan not run]\n", plain.Count(output.tap.unreported, "test"))
	}
	return r, nil
}

const hookFormat = "runner hook"

// addHookReports reports whether a runner ended before it had written its report.
func (r *Result) addHookReports(project fs.FS) (unfinished bool) {
	tests, seen, jestUnfinished := readHookReports[jestReport](project, ".json")
	r.add("Jest JSON", seen, tests)
	tests, seen, unfinished = readHookReports[hookReport](project, ".tests")
	r.add(hookFormat, seen, tests)
	return unfinished || jestUnfinished
}

func hasHookReport(project fs.FS) bool { return folder{project, reportsDir}.has("*.json", "*.tests") }

// tidyTests keeps a message only for a failure, and a file only if it is in the project.
func (r *Result) tidyTests() {
	for i := range r.Tests {
		test := &r.Tests[i]
		if test.Status != Failed && test.Status != Broken {
			test.Message = ""
		}
		if test.Message != "" {
			test.Message = stableMessage(test.Message)
		}
		if !fs.ValidPath(test.File) {
			test.File = ""
		}
	}
}

// resetReports creates reportsDir with only the hooks in it. It returns the current time by the file system's clock,
// so that reports from before this run can be ignored.
func resetReports(root *os.Root) (time.Time, error) {
	if err := root.RemoveAll(reportsDir); err != nil {
		return time.Time{}, err
	}
	if err := root.MkdirAll(reportsDir, 0o755); err != nil {
		return time.Time{}, err
	}
	if err := writeHooks(root); err != nil {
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

// relativePaths removes the copy's path from the tests and the output, because the baseline and whoever reads the result
// each have a different copy.
func (r *Result) relativePaths(dir string) {
	prefixes := []string{"file://" + dir + "/", "", dir + "/", ""}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		prefixes = append(prefixes, "file://"+resolved+"/", "", resolved+"/", "")
	}
	r.Redact(strings.NewReplacer(prefixes...).Replace)
}
