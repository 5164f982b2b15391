package missing

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
)

// Tests returns the withheld files that are test code, and the folders with test code that their own settings withhold.
// Test data is not among them, because a test that needs it usually fails. [Cases] finds the rest.
func Tests(project string, withheld []string) []string {
	return lists.Filter(withheld, func(name string) bool {
		if !isFolder(name) {
			return isTestCode(name)
		}
		dir := filepath.Join(project, name)
		return tree.Exists(filepath.Join(dir, settings.ProjectFile)) && hasTestCode(os.DirFS(dir))
	})
}

// Cases returns the withheld test data whose absence makes a test not run, instead of fail. That is a file that the code of a
// skipped test names, or one next to a file of the same type that has a test named after it. dir holds the copy.
func Cases(dir string, withheld []string, tests []checks.Test) []string {
	data := lists.Filter(withheld, func(file string) bool { return checks.IsTest(file) && !isFolder(file) && !isTestCode(file) })
	if len(data) == 0 {
		return nil
	}
	var names, skipping strings.Builder
	isRead := map[string]bool{}
	for _, t := range tests {
		names.WriteString(t.Name + "\n")
		if t.Status == checks.Skipped && !isRead[t.File] {
			isRead[t.File] = true
			content, _ := git.ReadFile(dir, t.File) // A test whose file is unknown names nothing.
			skipping.Write(content.Data)
		}
	}
	return lists.Filter(data, func(file string) bool {
		hasTest := func(other fs.DirEntry) bool {
			stem, isAlike := strings.CutSuffix(other.Name(), path.Ext(file))
			return isAlike && !isTestCode(path.Join(path.Dir(file), other.Name())) &&
				hasWord(names.String(), `[/\[ ]`, stem, `(`+regexp.QuoteMeta(path.Ext(file))+`)?[\]\n]`)
		}
		others, _ := os.ReadDir(filepath.Join(dir, path.Dir(file))) // A folder with only withheld files is not in the copy.
		return namesFile(skipping.String(), file) || slices.ContainsFunc(others, hasTest)
	})
}

// BringBack returns the sentences that say how to run what [Tests] and [Cases] returned.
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
