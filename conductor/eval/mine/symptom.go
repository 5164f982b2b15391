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
	// minGiveaway is the shortest line of the fix that tells a reader something; "}" does not.
	minGiveaway = 12
)

// symptom turns a failing test's output into what seats are told. It drops whatever points at the fix: stack
// frames, the names of source files, and any line that holds a line of the fix. It returns "" if no complaint
// is left.
func symptom(output string, fix []byte) string {
	var (
		frame = regexp.MustCompile(`^\s*(at .*(:\d+|<anonymous>\)|\(index \d+\))|File ".*", line \d+|\S+:\d+: in \S+$|\S+:\d+( \+0x\w+)?$|stack: |goroutine \d+ |created by |\S+\(.*\)$|\[signal )`)
		place = regexp.MustCompile(`(file://)?[^\s"'(]*\.(go|py|[cm]?[jt]sx?|rs|rb|java|php|sh)\b(:\d+)*:* ?`)
		// What a runner says of itself, in the words of go test, pytest, unittest and TAP.
		chatter = regexp.MustCompile(`^\s*($|(FAIL|ok)(\s|$)|exit status |[=-]{4,}|[.FEsx]+\s*(\[.*%\])?$|Traceback |Ran \d+ test|FAILED \(|\d+ (failed|passed)|TAP version|# |\d+\.\.\d+$|---$|(duration_ms|location|failureType|type):)`)
		title   = regexp.MustCompile(`^\s*(--- FAIL|not ok|_{3,} |FAILED |(FAIL|ERROR): )`)
	)
	giveaways := giveawaysOf(fix)
	var kept []string
	complains, frameIndent := false, -1
	for line := range strings.SplitSeq(plain.Text(output), "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if frameIndent >= 0 && indent > frameIndent {
			continue // the source that a frame shows
		}
		if frameIndent = -1; frame.MatchString(line) && !title.MatchString(line) {
			frameIndent = indent
			continue
		}
		line = place.ReplaceAllString(line, "")
		if chatter.MatchString(line) || slices.ContainsFunc(giveaways, func(g string) bool { return strings.Contains(plain.Line(line), g) }) {
			continue
		}
		if len(kept) < maxSymptomLines {
			complains = complains || !title.MatchString(line)
			kept = append(kept, "    "+cut(line))
		}
	}
	if !complains {
		return ""
	}
	return "A test that is not in the project shows this bug. It fails with:\n\n" + strings.Join(kept, "\n") + "\n"
}

// missesNewCode recognises what a compiler would have refused: the test fails for want of a function, or of the
// parameters, that the fix defines. That is a new feature, and its symptom would name the answer.
func missesNewCode(output string, fix []byte) bool {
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

func giveawaysOf(fix []byte) []string {
	var giveaways []string
	for _, change := range cases.Changes(fix) {
		if change.File != "" {
			giveaways = append(giveaways, path.Base(change.File))
		}
		for _, line := range slices.Concat(change.Removed, change.Added) {
			if line = plain.Line(line); len(line) >= minGiveaway {
				giveaways = append(giveaways, line)
			}
		}
	}
	return giveaways
}

// cut keeps a line's white space, which may be the very thing that the test complains of.
func cut(line string) string {
	if runes := []rune(line); len(runes) > maxSymptomWidth {
		return string(runes[:maxSymptomWidth]) + "…"
	}
	return line
}
