package mine

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"conduct/conductor/eval/cases"
	"conduct/internal/plain"
)

const (
	maxSymptomLines = 30
	maxSymptomWidth = 400
	// minRevealingLength is the length at which a line of the fix starts to reveal something. A line such as "}" does not.
	minRevealingLength = 12
)

// symptom turns a failing test's output into what seats are told. It drops whatever points at the fix: stack
// frames, the names of source files, and any line that holds a line of the fix. It returns "" if no failure
// message is left.
func symptom(output string, fix []byte) string {
	var (
		frame = regexp.MustCompile(`^\s*(at .*(:\d+|<anonymous>\)|\(index \d+\))|File ".*", line \d+|\S+:\d+: in \S+$` +
			`|\S+:\d+( \+0x\w+)?$|stack: |goroutine \d+ |created by |\S+\(.*\)$|\[signal )`)
		place = regexp.MustCompile(`(file://)?[^\s"'(]*\.(go|py|[cm]?[jt]sx?|rs|rb|java|php|sh)\b(:\d+)*:* ?`)
		// These are the status lines of go test, pytest, unittest and TAP.
		statusLine = regexp.MustCompile(`^\s*($|(FAIL|ok)(\s|$)|exit status |[=-]{4,}|[.FEsx]+\s*(\[.*%\])?$|Traceback ` +
			`|Ran \d+ test|FAILED \(|\d+ (failed|passed)|TAP version|# |\d+\.\.\d+$|---$|(duration_ms|location|failureType|type):)`)
		title = regexp.MustCompile(`^\s*(--- FAIL|not ok|_{3,} |FAILED |(FAIL|ERROR): )`)
	)
	revealing := revealingTexts(fix)
	var kept []string
	hasMessage := false
	frameIndent := -1
	for line := range strings.SplitSeq(plain.Text(output), "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if frameIndent >= 0 && indent > frameIndent {
			continue // This is the source code that is printed under a stack frame.
		}
		frameIndent = -1
		if frame.MatchString(line) && !title.MatchString(line) {
			frameIndent = indent
			continue
		}
		line = place.ReplaceAllString(line, "")
		revealsFix := slices.ContainsFunc(revealing, func(text string) bool { return strings.Contains(plain.Line(line), text) })
		if revealsFix || statusLine.MatchString(line) {
			continue
		}
		if len(kept) < maxSymptomLines {
			hasMessage = hasMessage || !title.MatchString(line)
			kept = append(kept, "    "+truncate(line))
		}
	}
	if !hasMessage {
		return ""
	}
	return "A test that is not in the project shows this bug. It fails with:\n\n" + strings.Join(kept, "\n") + "\n"
}

// needsNewCode reports whether the test fails because a function or parameter that the fix defines is missing, which a
// compiled language would report as a compile error. Such a commit adds a feature, and its symptom would reveal the answer.
func needsNewCode(output string, fix []byte) bool {
	definition := regexp.MustCompile(`\b(?:def|class|function|const)\s+(\w+)`)
	for _, change := range cases.Changes(fix) {
		for _, defined := range definition.FindAllStringSubmatch(strings.Join(change.Added, "\n"), -1) {
			missing := `(has no attribute|NameError: name) 'NAME'|\bNAME(\(\) (takes|missing|got an unexpected)| is not a (function|constructor))`
			if regexp.MustCompile(strings.ReplaceAll(missing, "NAME", defined[1])).MatchString(output) {
				return true
			}
		}
	}
	return false
}

// revealingTexts returns the texts that would reveal the fix: the names of its files, and its longer lines.
func revealingTexts(fix []byte) []string {
	var revealing []string
	for _, change := range cases.Changes(fix) {
		if change.File != "" {
			revealing = append(revealing, path.Base(change.File))
		}
		for _, line := range slices.Concat(change.Removed, change.Added) {
			if line = plain.Line(line); len(line) >= minRevealingLength {
				revealing = append(revealing, line)
			}
		}
	}
	return revealing
}

// truncate shortens a long line. It keeps white space, because that may be what the test failed on.
func truncate(line string) string {
	if runes := []rune(line); len(runes) > maxSymptomWidth {
		return string(runes[:maxSymptomWidth]) + "…"
	}
	return line
}
