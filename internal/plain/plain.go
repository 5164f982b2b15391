// Package plain makes text from a user, a project or a model safe to show in a terminal or to put in a shell line.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Text removes terminal escapes, control characters and direction overrides, and replaces invalid UTF-8.
// Line feeds and tabs stay.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")))
}

// Line is Text with each sequence of white space replaced by one space.
func Line(s string) string {
	return strings.Join(strings.Fields(Text(s)), " ")
}

// Truncate is Line cut to at most width terminal cells, with an ellipsis where it was cut.
func Truncate(s string, width int) string {
	return ansi.Truncate(Line(s), width, "…")
}

// Shell quotes s as one word of a POSIX shell line.
func Shell(s string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"
	if s != "" && strings.Trim(s, bare) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Count writes a number with its noun: "1 call", "2 calls".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// JSON escapes the characters that encoding/json leaves raw and a terminal would act on. The value stays the same.
func JSON(data []byte) []byte {
	var safe []byte
	for _, r := range string(data) {
		if r >= 0x7f && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
