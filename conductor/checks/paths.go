package checks

import (
	"path"
	"slices"
	"strings"
)

var (
	testFolders = []string{"test", "tests", "__tests__", "__snapshots__", "__mocks__", "testdata", "spec", "e2e", "cypress"}
	testNames   = []string{"*_test.*", "test_*", "test-*", "*-test.*", "*.test.*", "*.spec.*", "*_spec.*", "*.cy.*",
		"*_tests.*", "run*tests.*", "test.*", "tests.*", "*Test.*", "*Tests.*", "*.bats", "*.t"}
	runnerSettings = []string{"conduct.toml", "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini",
		"noxfile.py", "pytest.py", "sitecustomize.py", "usercustomize.py", "*.pth", ".npmrc", ".yarnrc*", "node.config.json",
		"jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", ".mocharc*", "playwright.config.*",
		"cypress.config.*", ".rspec", "phpunit.xml*"}
	sourceExtensions = []string{".go", ".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".rs", ".java", ".kt",
		".rb", ".php", ".c", ".h", ".cc", ".cpp", ".cs", ".swift", ".sh", ".bash", ".hpp", ".fs", ".vb", ".scala", ".groovy",
		".clj", ".ex", ".exs", ".erl", ".dart", ".lua", ".pl", ".pm", ".hs", ".zig", ".jl", ".R", ".vue", ".svelte"}
)

// IsTest reports whether a path within a project is, by the usual conventions, a test or a test's data.
func IsTest(file string) bool {
	return matchesAny(testNames, file) ||
		slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool { return slices.Contains(testFolders, dir) })
}

// IsRunnerSetting reports whether a file decides which tests run or how their results are reported.
func IsRunnerSetting(file string) bool {
	return matchesAny(runnerSettings, file) || slices.Contains([]string{"pytest", "_pytest"}, path.Base(path.Dir(file)))
}

// IsSource reports whether a file is code in a common language, and not data, settings or prose.
func IsSource(file string) bool {
	return slices.Contains(sourceExtensions, path.Ext(file))
}

func matchesAny(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(file))
		return matched
	})
}
