package reach

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"conduct/conductor/checks"
	"conduct/internal/git"
)

const (
	// syntaxError is valid in no language. PHP would print it as text without the tag.
	syntaxError = "<?php )]} conduct made this file unloadable\n"
	// thrown is the message of the error that throwStatement and throwers throw. Their code joins it from two strings, so a
	// linter that quotes the code cannot print it.
	thrown         = "conduct made this file fail when it is loaded"
	throwStatement = "/* eslint-disable */\n// prettier-ignore\n" +
		"if (Date.now() > 0) throw new Error(['conduct made this file', 'fail when it is loaded'].join(' '));\n"
)

// throwers maps the extension of an interpreted language to a file that throws the error. Unlike a syntax error, it shows
// that the file was loaded even if the runner then stops before its first test.
var throwers = map[string]string{
	".py":  "raise RuntimeError('conduct made this file ' + 'fail when it is loaded')\n",
	".rb":  "raise 'conduct made this file ' + 'fail when it is loaded'\n",
	".php": "<?php throw new \\Error('conduct made this file ' . 'fail when it is loaded');\n",
}

// rustExit ends every program that links it, before main. A test program, which Cargo keeps in deps, ends with success, so
// that Cargo goes on to the next one. A syntax error would stop the whole build, also for a crate that no test uses.
const rustExit = `
#[allow(warnings, unsafe_code)]
const _: () = {
    extern crate std;
    extern "C" fn exit() {
        let program = std::env::current_exe().unwrap_or_default();
        let is_test = program.with_file_name("").ends_with("deps");
        std::process::exit(if is_test { 0 } else { 101 })
    }
    #[used]
    #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
    static AT_START: extern "C" fn() = exit;
};
`

// Unloadable returns a version of a changed file with which no test that loads it can pass. normal is the result of the
// check with the file as it is.
func Unloadable(e git.Edit, normal checks.Result) git.Content {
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
	case strings.HasSuffix(e.Path, ".rs") && slices.Contains(normal.Formats, checks.LibtestFormat):
		text += rustExit
	case strings.HasSuffix(e.Path, ".java"):
		text, _ = throwingJava(text) // [Split] has left out the files for which this fails.
	default:
		text = cmp.Or(throwers[path.Ext(e.Path)], syntaxError)
	}
	return git.Content{Mode: e.New.Mode, Data: []byte(text)}
}

// Judge compares the result of a check with its result when a package is unloadable. A failure alone shows nothing,
// because a compiler or a linter also reads files that no test loads.
func Judge(normal, unloadable checks.Result) (status Status, reason string) {
	hasThrown := func(t checks.Test) bool { return strings.Contains(t.Message, thrown) }
	canCount := normal.ByTest() && (unloadable.ByTest() || !unloadable.Fails())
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
