package cases

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Span is a range of lines in one file of the buggy project, both ends included.
type Span struct {
	File  string `json:"file"`
	First int    `json:"first"`
	Last  int    `json:"last"`
}

// Near reports whether a line is in the span or at most distance lines from it.
func (s Span) Near(file string, line, distance int) bool {
	return file == s.File && line >= s.First-distance && line <= s.Last+distance
}

// Change is one group of adjacent removed and added lines in a patch.
type Change struct {
	// Span is the removed lines. If lines are only added, it is the two lines around them.
	// Its File is empty for a new file.
	Span
	Removed, Added []string
}

var hunkHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
})

// incidental matches lines that change along with a fix but are never its cause: blank lines, comments
// and imports.
var incidental = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*($|//|# |#$|/\*|\*( |/|$)|import\b|from \S+ import\b|"[\w./-]+"$)`)
})

// ChangedLines returns the lines that a unified diff changes, with their old numbers. Changes to comments,
// imports, tests and prose count only if the patch has no other.
func ChangedLines(patch []byte) []Span {
	var code, rest []Span
	for _, c := range Changes(patch) {
		switch {
		case c.File == "":
		case IsCode(c.File) && (hasCode(c.Removed) || hasCode(c.Added)):
			code = append(code, c.Span)
		default:
			rest = append(rest, c.Span)
		}
	}
	if len(code) == 0 {
		return rest
	}
	return code
}

// IsCode reports whether a file is neither a test nor prose, such as the change log that often comes with a fix.
func IsCode(file string) bool {
	prose := slices.Contains([]string{".md", ".rst", ".adoc", ".markdown"}, path.Ext(file)) ||
		slices.ContainsFunc([]string{"CHANGE", "README", "AUTHORS", "CONTRIBUTORS", "NEWS", "HISTORY"}, func(name string) bool {
			return strings.HasPrefix(path.Base(file), name)
		})
	return !prose && !IsTestFile(file)
}

func hasCode(lines []string) bool {
	for _, line := range lines {
		if !incidental().MatchString(line) {
			return true
		}
	}
	return false
}

// Changes reads a unified diff, and ignores any text that is not part of a hunk. It does not use gitdiff, because that
// library drops the old file name if a patch has no "diff --git" line, and a user's own case may have such a patch.
func Changes(patch []byte) []Change {
	var changes []Change
	file := ""
	lines := strings.Split(strings.ReplaceAll(string(patch), "\r\n", "\n"), "\n")
	for len(lines) > 0 {
		line := lines[0]
		lines = lines[1:]
		if name, ok := strings.CutPrefix(line, "--- "); ok {
			file = oldName(name)
		} else if header := hunkHeader().FindStringSubmatch(line); header != nil {
			changes, lines = readHunk(changes, file, header, lines)
		}
	}
	return changes
}

// readHunk appends one hunk's changes, and returns the lines after it. It finds the end of the hunk from the header's
// counts, because a removed line may look like a file's header.
func readHunk(changes []Change, file string, header, lines []string) ([]Change, []string) {
	at, before, after := number(header[1]), number(header[2]), number(header[3])
	if before == 0 {
		at++
	}
	open := false
	for ; len(lines) > 0 && (before > 0 || after > 0); lines = lines[1:] {
		line := lines[0]
		removed, added := strings.HasPrefix(line, "-"), strings.HasPrefix(line, "+")
		if (removed || added) && !open {
			changes = append(changes, Change{Span: Span{file, max(at-1, 1), at}})
			open = true
		}
		switch {
		case removed:
			c := &changes[len(changes)-1]
			c.First, c.Last = at-len(c.Removed), at
			c.Removed = append(c.Removed, line[1:])
			at++
			before--
		case added:
			c := &changes[len(changes)-1]
			c.Added = append(c.Added, line[1:])
			after--
		case !strings.HasPrefix(line, `\`):
			at++
			before--
			after--
			open = false
		}
	}
	return changes, lines
}

// number reads a part of a hunk's header, where an absent count is 1.
func number(digits string) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 1
}

func oldName(field string) string {
	name, _, _ := strings.Cut(field, "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if name == "/dev/null" {
		return ""
	}
	return strings.TrimPrefix(name, "a/")
}
