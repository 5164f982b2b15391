package reach

import (
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
)

const (
	// syntaxError is valid in no language. PHP would print it as text without the tag.
	syntaxError = "<?php )]} conduct made this file unloadable\n"
	// thrown is the error of throwStatement. The statement does not contain it, so a linter that quotes the code cannot print it.
	thrown         = "conduct made this file fail when it is loaded"
	throwStatement = "/* eslint-disable */\n// prettier-ignore\n" +
		"if (Date.now() > 0) throw new Error(['conduct made this file', 'fail when it is loaded'].join(' '));\n"
)

// Unloadable returns a version of a changed file that fails whatever loads it.
func Unloadable(e git.Edit) git.Content {
	text := strings.TrimPrefix(string(e.New.Data), "\uFEFF")
	switch {
	case isJavaScript(e.Path):
		// A test script often starts with a linter, a type checker or a bundler, which a syntax error would stop.
		shebang := ""
		if strings.HasPrefix(text, "#!") {
			shebang, text, _ = strings.Cut(text, "\n")
			shebang += "\n"
		}
		text = shebang + throwStatement + text
	case strings.HasSuffix(e.Path, ".go"):
		// With the imports and build tags intact, go test still runs the packages that do not need this one.
		text += "\nvar _ = 0\n" + syntaxError
	default:
		text = syntaxError
	}
	return git.Content{Mode: e.New.Mode, Data: []byte(text)}
}

// Judge compares the result of a check with its result when a package is unloadable. A failure alone shows nothing,
// because a compiler or a linter also reads files that no test loads.
func Judge(normal, unloadable checks.Result) (status Status, reason string) {
	hasThrown := func(t checks.Test) bool { return strings.Contains(t.Message, thrown) }
	canCount := normal.ByTest() && unloadable.ByTest()
	switch {
	case unloadable.Status == checks.TimedOut:
		return Unchecked, "with these files unloadable, the check timed out"
	case strings.Contains(unloadable.Output, thrown) || slices.ContainsFunc(unloadable.Tests, hasThrown):
		return Loaded, "the check runs this code"
	case canCount && len(unloadable.Named(checks.Passed)) < len(normal.Named(checks.Passed)):
		return Loaded, "with these files unloadable, fewer tests pass"
	case canCount || unloadable.Status == checks.Passed:
		return NotLoaded, "with these files unloadable, the tests pass all the same"
	}
	return Unchecked, "with these files unloadable the check fails, but names no test, so the cause may be only a compiler or a linter"
}
