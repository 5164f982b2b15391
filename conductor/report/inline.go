package report

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"conduct/internal/plain"
)

// inline writes one paragraph or table cell of Markdown in which text cannot become markup. Text is held
// back until markup follows, so pieces that are harmless apart are escaped together.
type inline struct {
	out, held strings.Builder
	inCell    bool
}

// A forge acts on addresses and @names even when they are escaped, and its address reader swallows the
// backslashes and backticks that follow, so both are set apart as a whole.
var live = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:(?:https?|ftp)://|www\.)(?:[\w.~:/?#@!$&+,;=%-]*[\w/#=-])?|@\w(?:[\w@/.-]*\w)?`)
})

// literal is plain text as one line of Markdown that says the same.
func literal(s string) string {
	var w inline
	w.text(plain.Line(s))
	return w.String()
}

// cell is literal for a table.
func cell(s string) string {
	w := inline{inCell: true}
	w.text(plain.Line(s))
	return w.String()
}

// phraseCell is a phrase for a table or a heading.
func phraseCell(s string) string {
	w := inline{inCell: true}
	w.phrase(s)
	return w.String()
}

// phrase is text that a model wrote for a line of its own, where only `code` is markup.
func (w *inline) phrase(s string) {
	for i, part := range phraseParts(plain.Line(s)) {
		if i%2 == 1 {
			w.code(part)
		} else {
			w.text(part)
		}
	}
}

// phraseParts gives text and code in turn.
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

func (w *inline) text(s string) { w.held.WriteString(s) }

func (w *inline) markup(s string) {
	w.flush()
	w.out.WriteString(s)
}

func (w *inline) code(s string) {
	if strings.TrimSpace(s) == "" || w.inCell && strings.Contains(s, "|") {
		w.text(s) // readers disagree on where a cell with a bar in its code ends
		return
	}
	w.flush()
	w.span(s)
}

func (w *inline) span(s string) {
	if strings.HasSuffix(w.out.String(), "`") {
		w.out.WriteByte(' ')
	}
	ticks := backticks(s, 1)
	// Some forges would read the opening backtick as part of a mail address that follows it at once.
	firstWord, _, _ := strings.Cut(s, " ")
	_, domain, _ := strings.Cut(firstWord, "@")
	if strings.Contains(s, "`") || strings.Contains(domain, ".") {
		s = " " + s + " "
	}
	w.out.WriteString(ticks + s + ticks)
}

// backticks is a run of at least the given length that s does not contain.
func backticks(s string, least int) string {
	run := 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func (w *inline) flush() {
	s, done := w.held.String(), 0
	w.held.Reset()
	for _, at := range live().FindAllStringIndex(s, -1) {
		word := s[at[0]:at[1]]
		if word[0] == '@' && at[0] > done && isAlphanumeric(s[at[0]-1]) && isMailDomain(word[1:]) {
			continue
		}
		w.escape(s[done:at[0]])
		if strings.HasPrefix(word, "https://") && len(word) > len("https://") {
			w.out.WriteString("<" + word + ">")
		} else {
			w.span(word)
		}
		done = at[1]
	}
	w.escape(s[done:])
}

// isMailDomain tells the end of user@host or module@v1.2 from something that holds another live word.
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

// blockMarker is the index of the character that would make a line open a block, or -1.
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
		return before != ' ' // after a space it can open a strike, but then nothing closes it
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
