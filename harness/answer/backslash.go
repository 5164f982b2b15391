package answer

import (
	"bytes"
	"encoding/json"
	"regexp"
	"sync"
)

var (
	// wordPattern matches a part of a JSON text between spaces and quotes. An escaped quote does not end it.
	wordPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\\[^ ]|\\|[^ "\\])+`) })
	// escapePattern matches one valid escape, or else a backslash alone.
	escapePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])?`) })
	// pathPattern matches a word that starts with a drive or .\, or that is a file name with its folders.
	pathPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\W?(?:(?:[A-Za-z]:|\.\.?)\\[^\\]|[\w.-]+(?:\\[\w.-]+)+\.\w+(?::\d+)?\W*$)`)
	})
)

// keepBackslashes repairs an object in which a model wrote backslashes without escaping them, as in \d+ or C:\Users.
// Valid JSON is returned unchanged. In other text, \b and \f are also kept as written, because a word boundary or a
// folder is far more likely than a backspace or a form feed. \n, \r and \t are kept only in a path that has an invalid escape.
func keepBackslashes(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 || json.Valid(text) {
		return text
	}
	return wordPattern().ReplaceAllFunc(text, func(word []byte) []byte {
		literal := "bf"
		if pathPattern().Match(word) && !json.Valid([]byte(`"`+string(word)+`"`)) {
			literal = "bfnrt"
		}
		return escapePattern().ReplaceAllFunc(word, func(escape []byte) []byte {
			if len(escape) == 1 || len(escape) == 2 && bytes.ContainsAny(escape, literal) {
				return append([]byte{'\\'}, escape...)
			}
			return escape
		})
	})
}
