package report

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"conduct/internal/plain"
)

// inline writes one paragraph or table cell of Markdown in which text cannot become markup. Text is buffered until
// markup follows, because pieces that are harmless alone may form markup together.
type inline struct {
	out, pending strings.Builder
	inCell       bool
}

// autoLinkPattern matches URLs and @names. A code host such as GitHub links them even when they are escaped, and
// includes the backslashes and backticks that follow a URL in the link. So each match is written whole, as code or as
// an explicit link.
var autoLinkPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:(?:https?|ftp)://|www\.)(?:[\w.~:/?#@!$&+,;=%-]*[\w/#=-])?|@\w(?:[\w@/.-]*\w)?`)
})

// escapeLine returns one line of Markdown that is shown as the plain text s.
func escapeLine(s string) string {
	var w inline
	w.text(plain.Line(s))
	return w.String()
}

// escapeCell is like escapeLine, for a table cell.
func escapeCell(s string) string {
	w := inline{inCell: true}
	w.text(plain.Line(s))
	return w.String()
}

// escapePhraseCell is like escapeCell, but it keeps `code` as markup. It is also used for headings.
func escapePhraseCell(s string) string {
	w := inline{inCell: true}
	w.phrase(s)
	return w.String()
}

// phrase writes one line of a model's text, in which only `code` is treated as markup.
func (w *inline) phrase(s string) {
	for i, part := range phraseParts(plain.Line(s)) {
		if i%2 == 1 {
			w.code(part)
		} else {
			w.text(part)
		}
	}
}

// phraseParts splits s at its backticks, so that the parts at odd indexes are code. If the backticks are unbalanced or
// doubled, all of s is text.
func phraseParts(s string) []string {
	if strings.Count(s, "`")%2 == 1 || strings.Contains(s, "``") {
		return []string{s}
	}
	return strings.Split(s, "`")
}

func (w *inline) String() string {
	w.flush()
	return strings.TrimSpace(w.out.String())
}

func (w *inline) text(s string) { w.pending.WriteString(s) }

func (w *inline) markup(s string) {
	w.flush()
	w.out.WriteString(s)
}

func (w *inline) code(s string) {
	if strings.TrimSpace(s) == "" || w.inCell && strings.Contains(s, "|") {
		w.text(s) // parsers disagree on where a cell ends if its code contains a |
		return
	}
	w.flush()
	w.codeSpan(s)
}

func (w *inline) codeSpan(s string) {
	if strings.HasSuffix(w.out.String(), "`") {
		w.out.WriteByte(' ')
	}
	ticks := backticks(s, 1)
	// Some code hosts would read the opening backtick as part of an email address that directly follows it.
	firstWord, _, _ := strings.Cut(s, " ")
	_, domain, _ := strings.Cut(firstWord, "@")
	if strings.Contains(s, "`") || strings.Contains(domain, ".") {
		s = " " + s + " "
	}
	w.out.WriteString(ticks + s + ticks)
}

// backticks returns a sequence of at least minLength backticks that s does not contain.
func backticks(s string, minLength int) string {
	count := 0
	for i := range len(s) {
		if s[i] == '`' {
			count++
		} else {
			count = 0
		}
		minLength = max(minLength, count+1)
	}
	return strings.Repeat("`", minLength)
}

func (w *inline) flush() {
	s := w.pending.String()
	w.pending.Reset()
	done := 0
	for _, at := range autoLinkPattern().FindAllStringIndex(s, -1) {
		word := s[at[0]:at[1]]
		if word[0] == '@' && at[0] > done && isAlphanumeric(s[at[0]-1]) && isMailDomain(word[1:]) {
			continue
		}
		w.escape(s[done:at[0]])
		if strings.HasPrefix(word, "https://") && len(word) > len("https://") {
			w.out.WriteString("<" + word + ">")
		} else {
			w.codeSpan(word)
		}
		done = at[1]
	}
	w.escape(s[done:])
}

// isMailDomain reports whether s, the text after an @, is only the end of user@host or module@v1.2. It is false if s
// may contain another @name or the start of a URL.
func isMailDomain(s string) bool {
	s = strings.ToLower(s)
	return !strings.ContainsAny(s, "@/") && !strings.Contains(s, "www") &&
		!strings.HasSuffix(s, "http") && !strings.HasSuffix(s, "https") && !strings.HasSuffix(s, "ftp")
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// escape writes s, escaping only what could be read as markup, so that the file stays easy to read.
func (w *inline) escape(s string) {
	opensLine := !w.inCell && (w.out.Len() == 0 || strings.HasSuffix(w.out.String(), "\n"))
	marker := -1
	if opensLine {
		s = strings.TrimLeftFunc(s, unicode.IsSpace)
		marker = blockMarker(s)
	}
	for i := range len(s) {
		var before, after byte
		if i > 0 {
			before = s[i-1]
		}
		if i+1 < len(s) {
			after = s[i+1]
		}
		switch c := s[i]; {
		case c == '<' && after != ' ':
			w.out.WriteString("&lt;")
			continue
		case i == marker, isMarkup(before, c, after), c == '|' && w.inCell:
			w.out.WriteByte('\\')
		}
		w.out.WriteByte(s[i])
	}
}

// blockMarker returns the index of the character that would make the line start a block, or -1.
func blockMarker(line string) int {
	if line != "" && strings.IndexByte("#>-+*=|:~[", line[0]) >= 0 {
		return 0
	}
	rest := strings.TrimLeft(line, "0123456789")
	if rest != line && rest != "" && (rest[0] == '.' || rest[0] == ')') && (len(rest) == 1 || !isAlphanumeric(rest[1])) {
		return len(line) - len(rest)
	}
	return -1
}

// isMarkup reports whether c needs a backslash between its neighbours, which are 0 where unknown.
func isMarkup(before, c, after byte) bool {
	switch c {
	case '`':
		return true
	case '\\':
		return !isAlphanumeric(after)
	case '*':
		return before != ' ' || after != ' '
	case '_':
		return !isAlphanumeric(before) || !isAlphanumeric(after)
	case '~':
		return before != ' ' // after a space it can open a strikethrough, but then nothing closes it
	case '&':
		return after == '#' || isAlphanumeric(after)
	case '(':
		return before == ']'
	case '[':
		return after == '^' || after == '!'
	case '#':
		return before == ' ' && (after == 0 || after == '#')
	}
	return false
}
