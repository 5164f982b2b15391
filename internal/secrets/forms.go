package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

var passwordField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:password|pwd)"?\s*[=:]\s*["']?([^\s"';&,]+)`)
})

// formsOf returns the ways in which programs write a value. Each line of the value is a form too, because a program may
// put a prefix before every line, and so is the password of a URL or a connection string.
func formsOf(value string) []string {
	plain := []string{value}
	for line := range strings.Lines(value) {
		plain = append(plain, strings.TrimSpace(line))
	}
	if u, err := url.Parse(value); err == nil {
		password, _ := u.User.Password()
		plain = append(plain, password)
	}
	for _, found := range passwordField().FindAllStringSubmatch(value, -1) {
		plain = append(plain, found[1])
	}
	forms := []string{strings.ToUpper(value), strings.ToLower(value)}
	for _, text := range plain {
		if len(text) >= minLength {
			forms = append(forms, escaped(text)...)
		}
	}
	forms = append(forms, encoded(value)...)
	slices.Sort(forms)
	return slices.Compact(forms)
}

// escaped returns text as it is, and as it stands in a string literal, a shell line, a URL or XML.
func escaped(text string) []string {
	inJSON, _ := json.Marshal(text)
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	var pythonBytes strings.Builder
	for _, c := range []byte(strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace(text)) {
		if c < utf8.RuneSelf {
			pythonBytes.WriteByte(c)
		} else {
			fmt.Fprintf(&pythonBytes, `\x%02x`, c)
		}
	}
	return []string{
		text, unquote(string(inJSON)), unquote(strconv.Quote(text)), unquote(strconv.QuoteToASCII(text)), pythonBytes.String(),
		strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", `'"'"'`),
		url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text),
	}
}

// encoded returns value in hex, as a list of bytes and in base64. Inside a longer text, such as user:password, the base64
// depends on the offset of the value, so there is a form for each of the three offsets.
func encoded(value string) []string {
	forms := []string{fmt.Sprintf("%x", value), fmt.Sprintf("%X", value), fmt.Sprintf("%d", []byte(value))}
	for offset := range 3 {
		forms = append(forms, base64.RawStdEncoding.EncodeToString([]byte(value[offset:])))
	}
	return forms
}
