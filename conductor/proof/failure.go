package proof

import (
	"fmt"
	"slices"

	"conduct/conductor/checks"
	"conduct/conductor/evidence"
)

// WhyNotRed applies the rules for a red test to one line that both writes a test and runs it. It returns "" if the line
// really failed, and otherwise the reason, as a phrase. underTest are the files whose behaviour the line should show.
func WhyNotRed(r checks.Result, project evidence.Files, underTest []string) string {
	if r.Status != checks.Failed {
		return "it " + r.Summary()
	}
	if !r.RunsCode {
		return "it runs none of the project's code: it only fails, or looks at files"
	}
	for _, file := range r.ChangedFiles {
		isCode := slices.Contains(underTest, file) || checks.IsSource(file) && project(file) != ""
		if checks.IsRunnerSetting(file) || isCode && !checks.IsTest(file) {
			return fmt.Sprintf("it edits %s, which is not a test", file)
		}
	}
	for _, file := range underTest {
		if readsAsText(r.Line, file) || checks.IsSource(file) && !checks.IsTest(file) && checks.LooksAt(r.Line, file) {
			return fmt.Sprintf("it looks at %s instead of running it", file)
		}
	}
	return ""
}
