package missing

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/lists"
	"conduct/internal/tree"
)

// Tests returns the withheld files that are test code, and the folders with test code that their own settings withhold.
// Test data is not among them: a test that needs it fails.
func Tests(project string, withheld []string) []string {
	return lists.Filter(withheld, func(name string) bool {
		if !isFolder(name) {
			return isTestCode(name)
		}
		dir := filepath.Join(project, name)
		return tree.Exists(filepath.Join(dir, settings.ProjectFile)) && hasTestCode(os.DirFS(dir))
	})
}

// BringBack returns the sentences that say how to run what [Tests] returned.
func BringBack(tests []string) string {
	var advice []string
	if files := lists.Filter(tests, func(name string) bool { return !isFolder(name) }); len(files) > 0 {
		advice = append(advice, Include(files))
	}
	if slices.ContainsFunc(tests, isFolder) {
		advice = append(advice, "The tests of a folder with `local_only` run only with `--local-only`.")
	}
	return strings.Join(advice, " ")
}

func isFolder(name string) bool { return strings.HasSuffix(name, "/") }

func isTestCode(file string) bool {
	isCode := checks.IsSource(file) || slices.Contains([]string{".bats", ".t", ".feature", ".txtar"}, path.Ext(file))
	return isCode && (checks.IsTest(file) || checks.IsRunnerSetting(file))
}

func hasTestCode(folder fs.FS) (found bool) {
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // What conduct cannot read, a test runner could not run either.
		case entry.IsDir() && slices.Contains(provided, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && isTestCode(name):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}
