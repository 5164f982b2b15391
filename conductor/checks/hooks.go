package checks

import (
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// hooks holds the code that is loaded into Node, Python and Ruby. Each hook writes its reports into its own folder: Jest's
// and Vitest's as *.json, and any other as *.tests, which is a JSON list of [Test].
//
//go:embed hooks/*.cjs hooks/*.py hooks/*.rb
var hooks embed.FS

func writeHooks(root *os.Root) error {
	entries, err := hooks.ReadDir("hooks")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		code, err := hooks.ReadFile("hooks/" + entry.Name())
		if err != nil {
			return err
		}
		if err := root.WriteFile(path.Join(reportsDir, entry.Name()), code, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// hookReport is the format that the hooks write themselves.
type hookReport []Test

func (r hookReport) tests() []Test {
	for i, test := range r {
		if test.Status == Failed && isUndefinedInTest(test.Message) {
			r[i].Status = Broken
		}
	}
	return r
}

// isUndefinedInTest recognises Python's form of a compile error in a traceback: the test's own line names something that
// does not exist.
func isUndefinedInTest(traceback string) bool {
	const frame = "\n  File \""
	last := strings.LastIndex(traceback, frame)
	if last < 0 {
		return false
	}
	file, rest, _ := strings.Cut(traceback[last+len(frame):], `"`)
	lines := strings.Split(strings.TrimSpace(rest), "\n")
	exception, _, _ := strings.Cut(lines[len(lines)-1], ":")
	return IsTest(path.Base(file)) && isUndefinedNameError(exception)
}

// readHookReports reads the reports with one extension. seen is set if one could be read, and unfinished if one could not,
// because its runner ended early.
func readHookReports[R interface{ tests() []Test }](project fs.FS, extension string) (tests []Test, seen, unfinished bool) {
	entries, _ := fs.ReadDir(project, reportsDir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() || path.Ext(entry.Name()) != extension {
			continue
		}
		var report R
		if readJSON(project, path.Join(reportsDir, entry.Name()), &report) != nil {
			unfinished = true
			continue
		}
		tests = append(tests, report.tests()...)
		seen = true
	}
	return tests, seen, unfinished
}

func readJSON(project fs.FS, name string, value any) error {
	file, err := project.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return json.NewDecoder(io.LimitReader(file, maxReportSize)).Decode(value)
}
