package checks

import (
	"regexp"
	"strings"
	"sync"
)

// stopSigns say why a command failed before any test had a result.
var stopSigns = sync.OnceValue(func() (signs struct {
	missingCommand, missingDependency, unbuiltModule, badCode, onlyAssertions *regexp.Regexp
}) {
	either := func(patterns ...string) *regexp.Regexp {
		return regexp.MustCompile(`(?m)` + strings.Join(patterns, "|"))
	}
	signs.missingCommand = either(
		`(?i)\b(command|script|task|file or directory|executable)( "[^"]*"| '[^']*')? (not found|doesn't exist)`,
		`(?i)\bmissing (script|packages)\b|\b(can't|cannot|could not) open (input )?file|\bsh: 0: can(no|')t open`,
		`No module named pytest|No rule to make target|Don't know how to build task|unrecognized arguments`,
		`main module|Could not find '|could not determine executable|Failed to spawn`)
	signs.missingDependency = either(
		`(?i)\b(offline mode|--offline was|network access disabled)\b|\bgo: download go|^Downloading https?:`,
		`(?i)\b(could not|failed to|unable to) (download|fetch|get .* as a dependency|find gem|find .* in locally installed gems)`,
		`\berror NU1\d+|\brequires rustc \d|No interpreter found|EBADDEVENGINES|\bCorepack\b`,
		`cc-rs: failed to find tool|error: linker \S+ not found`)
	signs.unbuiltModule = either(`^\[ERROR\] .*(offline mode|requires Maven version)|No cached version .* offline mode`)
	signs.badCode = either(
		`\b(Syntax|Indentation|ModuleNotFound|Import|Load|Parse)Error\b|(?i:\b(syntax|compilation) (error|failed)|could not compile)`,
		`Cannot find module|ERR_MODULE_NOT_FOUND|\[(build|setup) failed\]|\berror (TS|CS)\d|errors? generated\.`,
		`Test suite failed to run|# command-line-arguments|undefined reference to`)
	// This is unittest's last line when every test loaded and ran to its assertion.
	signs.onlyAssertions = either(`^FAILED \(failures=\d+(, skipped=\d+)?\)$`)
	return signs
})

// Go reports a module that it could not fetch as a package that does not compile.
var failedGoDownload = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)go: downloading .*(read-only file system|permission denied|not permitted|dial tcp|lookup disabled)`)
})

// classify returns the status that follows from the exit code, the tests, the summary lines and the line's script.
func (r *Result) classify(script Script, summary tally, expectsTests bool) Status {
	reported := len(r.Named(Passed, Failed)) > 0
	switch {
	case r.TimedOut:
		return TimedOut
	case r.Code == 0 && script.Idle():
		return DoesNothing
	case r.Code != 0 && len(r.Named(Failed)) == 0 && failedGoDownload().MatchString(r.Output):
		return CannotStart
	case len(r.Named(Broken)) > 0:
		return Broken
	case len(r.Named(Failed)) > 0:
		return Failed // This also applies when `|| true` hid the failure from the exit code.
	case r.Code != 0:
		return r.whyItFailed(reported, summary)
	case reported:
		return Passed
	case summary.seen && summary.failed > 0:
		return Failed
	case !summary.ran() && (summary.seen || r.ByTest() || expectsTests):
		return NoTests
	case script.Masked:
		return DoesNothing
	}
	return Passed
}

// whyItFailed classifies an exit code that is not 0, and that no failing test explains.
func (r *Result) whyItFailed(reported bool, summary tally) Status {
	const pytestFoundNothing = 5
	signs := stopSigns()
	switch {
	case signs.onlyAssertions.MatchString(r.Output):
		return Failed // This comes first, because an assertion's message may quote one of the errors below.
	case r.Code == 126 || r.Code == 127:
		return CannotStart
	case signs.unbuiltModule.MatchString(r.Output) && !signs.badCode.MatchString(r.Output):
		return CannotStart // The tests of other modules may have passed.
	case reported:
		return Failed
	case !summary.ran() && (signs.missingCommand.MatchString(r.Output) || signs.missingDependency.MatchString(r.Output)):
		return CannotStart
	case signs.badCode.MatchString(r.Output):
		return Broken
	case r.Code == pytestFoundNothing && r.ByTest():
		return NoTests
	case summary.seen && !summary.ran() && summary.failed == 0 && !strings.Contains(r.Output, "FAIL"):
		return NoTests
	}
	return Failed
}
