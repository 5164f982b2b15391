package checks

import (
	"slices"
	"strings"
)

// jestReport is the JSON report of Jest and of Vitest.
type jestReport struct {
	TestResults []struct {
		Name, Status, Message string
		AssertionResults      []struct {
			AncestorTitles, FailureMessages []string
			Title, Status                   string
		}
	}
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
			tests = append(tests, Test{name, status, file.Name, strings.Join(test.FailureMessages, "\n")})
		}
		if !explained {
			tests = append(tests, Test{file.Name, Broken, file.Name, file.Message})
		}
	}
	return tests
}
