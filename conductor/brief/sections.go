package brief

import (
	"iter"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// proseLines yields each line of text with whether it is outside every fenced code block.
func proseLines(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		open := ""
		for line := range strings.Lines(text) {
			bare := strings.TrimSpace(line)
			prose := open == ""
			switch {
			case prose && (strings.HasPrefix(bare, "```") || strings.HasPrefix(bare, "~~~")):
				if info := strings.TrimLeft(bare, bare[:1]); !strings.Contains(info, "`") {
					open = bare[:len(bare)-len(info)]
					prose = false
				}
			case !prose && strings.HasPrefix(bare, open) && strings.Trim(bare, open[:1]) == "":
				open = ""
			}
			if !yield(line, prose) {
				return
			}
		}
	}
}

// withoutCode replaces each line of a fenced code block with a blank line.
func withoutCode(text string) string {
	var kept strings.Builder
	for line, prose := range proseLines(text) {
		if prose {
			kept.WriteString(line)
		} else {
			kept.WriteByte('\n')
		}
	}
	return kept.String()
}

// section is a heading with all that is under it, deeper headings included.
type section struct {
	level   int
	heading string
	// whole starts at the heading, and body after it.
	whole, body string
}

func sections(text string) []section {
	type opened struct{ index, start, bodyStart int }
	var (
		found []section
		open  []opened
	)
	closeFrom := func(level, end int) {
		for len(open) > 0 {
			last := open[len(open)-1]
			s := &found[last.index]
			if s.level < level {
				return
			}
			s.whole = text[last.start:end]
			s.body = trimBlankLines(text[last.bodyStart:end])
			open = open[:len(open)-1]
		}
	}
	at := 0
	above := "" // This is the previous line, if it could be the title of an underlined heading.
	for line, prose := range proseLines(text) {
		if level, heading, underlined := headingOf(line, above); prose && level > 0 {
			start := at
			if underlined {
				start -= len(above)
			}
			closeFrom(level, start)
			open = append(open, opened{len(found), start, at + len(line)})
			found = append(found, section{level: level, heading: heading})
			prose = false
		}
		at += len(line)
		above = ""
		if prose {
			above = line
		}
	}
	closeFrom(1, len(text))
	return found
}

// headingOf reads "## Title", or a line of = or - under a title. The level is 0 for any other line.
func headingOf(line, above string) (level int, heading string, underlined bool) {
	line = strings.TrimRight(plainSpaces(line), " \t\n")
	above = strings.TrimSpace(plainSpaces(above))
	rest := strings.TrimLeft(line, "#")
	level = len(line) - len(rest)
	switch {
	case level >= 1 && level <= 6 && strings.IndexAny(rest, " \t") == 0:
		return level, strings.TrimSpace(strings.TrimRight(rest, "#")), false
	case above == "" || len(line) < 3:
	case strings.Trim(line, "=") == "":
		return 1, above, true
	case strings.Trim(line, "-") == "":
		return 2, above, true
	}
	return 0, "", false
}

// plainSpaces replaces no-break spaces, which are common in text that was pasted from a web page or a word processor.
func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// letters keeps only letters and digits, in lower case. Sites differ in how they make an anchor from a heading, but all
// of them keep these.
func letters(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(s))
}
