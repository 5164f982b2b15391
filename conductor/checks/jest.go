package checks

import (
	_ "embed"
	"encoding/json"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// jestHook makes Jest and Vitest write a JSON report, in the hook's own folder. Both use the same format.
//
//go:embed jest.cjs
var jestHook []byte

const jestHookName = "jest.cjs"

// isJest looks at every word, since the runner may be started by node, yarn or pnpm.
func isJest(call []string) bool {
	return slices.ContainsFunc(call, func(word string) bool {
		name := strings.TrimSuffix(path.Base(word), path.Ext(word))
		return name == "jest" || name == "vitest"
	})
}

type jestReport struct {
	TestResults []struct {
		Name, Status     string
		AssertionResults []struct {
			AncestorTitles []string
			Title, Status  string
		}
	}
}

// readJestReports reads the reports that jestHook asked for. asked is set if there is a report file, and seen if one of
// them could be read. A runner that ended early leaves its report empty.
func readJestReports(project fs.FS) (tests []Test, seen, asked bool) {
	entries, _ := fs.ReadDir(project, reportsDir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() || path.Ext(entry.Name()) != ".json" {
			continue
		}
		asked = true
		if report, ok := readJestReport(project, path.Join(reportsDir, entry.Name())); ok {
			tests = append(tests, report.tests()...)
			seen = true
		}
	}
	return tests, seen, asked
}

func readJestReport(project fs.FS, name string) (report jestReport, ok bool) {
	file, err := project.Open(name)
	if err != nil {
		return report, false
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxReportSize)).Decode(&report)
	return report, err == nil
}

func (r jestReport) tests() []Test {
	var tests []Test
	for _, file := range r.TestResults {
		explained := file.Status != "failed"
		for _, test := range file.AssertionResults {
			status := Skipped
			switch test.Status {
			case "passed":
				status = Passed
			case "failed":
				status = Failed
				explained = true
			}
			name := strings.Join(slices.Concat([]string{file.Name}, test.AncestorTitles, []string{test.Title}), " > ")
			tests = append(tests, Test{Name: name, Status: status})
		}
		if !explained {
			tests = append(tests, Test{Name: file.Name, Status: Broken})
		}
	}
	return tests
}
