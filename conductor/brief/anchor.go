package brief

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// passageAt returns the part of a document that an anchor points to: lines, a section, a table row or a list item.
func passageAt(text, anchor string) (string, bool) {
	if passage, ok := linesAt(text, anchor); ok {
		return passage, true
	}
	body := splitFrontMatter(text).body
	if passage, ok := sectionAt(body, anchor); ok {
		return passage, true
	}
	return entryAt(body, anchor)
}

// linesAt reads anchors such as #L288-L308 and :7,15-23.
func linesAt(text, anchor string) (string, bool) {
	if !regexp.MustCompile(`^(?:#L|:L?)\d+(?:(?:[-–]|, ?)L?\d+)*$`).MatchString(anchor) {
		return "", false
	}
	lines := slices.Collect(strings.Lines(text))
	var parts []string
	for _, match := range regexp.MustCompile(`(\d+)(?:[-–]L?(\d+))?`).FindAllStringSubmatch(anchor, -1) {
		first, _ := strconv.Atoi(match[1])
		last, err := strconv.Atoi(match[2])
		if err != nil {
			last = first
		}
		if first < 1 || first > len(lines) || last < first {
			return "", false
		}
		part := trimBlankLines(strings.Join(lines[first-1:min(last, len(lines))], ""))
		if part == "" {
			return "", false
		}
		parts = append(parts, part+"\n")
	}
	return strings.Join(parts, "[…]\n"), true
}

// sectionAt returns the section that an anchor points to. The anchor may be made from a whole heading or be written in
// it. If none matches, it may be made from a heading's first words, such as the "RF-03" of "RF-03: Row order".
func sectionAt(text, anchor string) (string, bool) {
	want := letters(anchor)
	if want == "" {
		return "", false
	}
	all := sections(text)
	i := slices.IndexFunc(all, func(s section) bool { return letters(s.heading) == want || declares(s.heading, anchor) })
	if i < 0 {
		i = slices.IndexFunc(all, func(s section) bool { return startsWithName(s.heading, anchor) })
	}
	if i < 0 {
		return "", false
	}
	return trimBlankLines(all[i].whole) + "\n", true
}

// declares reports whether a line gives itself the anchor, as {#anchor} or with HTML.
func declares(line, anchor string) bool {
	name := strings.TrimPrefix(anchor, "#")
	return strings.Contains(line, "{#"+name+"}") || strings.Contains(line, `id="`+name+`"`) || strings.Contains(line, `name="`+name+`"`)
}

// startsWithName reports whether the first whole words of text spell the anchor. Punctuation is ignored, except
// that it must separate the same numbers: 2.1 is not 21.
func startsWithName(text, anchor string) bool {
	numbers := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsDigit(r) })
	}
	want := letters(anchor)
	start := ""
	for word := range strings.FieldsSeq(text) {
		start += word + " "
		if got := letters(start); len(got) >= len(want) {
			isSlug := strings.ContainsFunc(anchor, unicode.IsLetter) // a slug drops the dots of a number
			return want != "" && got == want && (isSlug || slices.Equal(numbers(start), numbers(anchor)))
		}
	}
	return false
}

// entryAt returns the table rows and list items that start with an id such as RF-02. A spec may have several, such as
// the requirement and its acceptance test.
func entryAt(text, anchor string) (string, bool) {
	if !strings.ContainsFunc(anchor, unicode.IsDigit) || !strings.ContainsFunc(anchor, unicode.IsLetter) {
		return "", false
	}
	marker := regexp.MustCompile(`^\s*(?:\||[-*+] (?:\[.\])?|\d+[.)] )`)
	lines := slices.Collect(strings.Lines(withoutCode(text)))
	var entries []string
	for i, line := range lines {
		start := marker.FindString(line)
		firstCell, _, _ := strings.Cut(line[len(start):], "|")
		switch {
		case start == "" || !startsWithName(firstCell, anchor) && !declares(line, anchor):
		case strings.HasSuffix(start, "|"):
			entries = append(entries, rowWithHeader(lines, i))
		default:
			entries = append(entries, listItem(slices.Collect(strings.Lines(text))[i:]))
		}
	}
	return strings.Join(entries, "\n"), len(entries) > 0
}

func rowWithHeader(lines []string, row int) string {
	const headerLines = 2
	top := row
	for top > 0 && strings.HasPrefix(strings.TrimSpace(lines[top-1]), "|") {
		top--
	}
	return strings.Join(lines[top:min(top+headerLines, row)], "") + trimBlankLines(lines[row]) + "\n"
}

// listItem returns the first line, with the lines after it that are indented further.
func listItem(lines []string) string {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	end := 1
	for end < len(lines) && (strings.TrimSpace(lines[end]) == "" || indent(lines[end]) > indent(lines[0])) {
		end++
	}
	return trimBlankLines(strings.Join(lines[:end], "")) + "\n"
}
