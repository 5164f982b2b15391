// Package glob matches a project's paths against the patterns that users write in flags and conduct.toml.
//
// Patterns work as in .gitignore: one without a slash matches at any depth, one with a slash starts at the
// project's root, and a match on a folder covers all that is in it. "**" and "{a,b}" work.
package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"conduct/internal/fault"
	"conduct/internal/lists"
)

// Set is a list of patterns. The zero value matches nothing.
type Set []string

// Compile checks patterns. setting names where they came from, for the error message.
func Compile(setting string, patterns []string) (Set, error) {
	var set Set
	for _, written := range patterns {
		pattern := strings.TrimSuffix(written, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if written == "" || written[0] == '!' || strings.Contains("/"+pattern+"/", "/../") || !doublestar.ValidatePattern(pattern) {
			return nil, fault.Usage("%s has the bad pattern %q", setting, written).
				Hint(`write a glob inside the project, such as "secrets/**" or "*.sql"`)
		}
		set = append(set, pattern)
	}
	return set, nil
}

// Match reports whether a pattern covers the slash-separated path.
func (s Set) Match(path string) bool {
	for _, pattern := range s {
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
			if doublestar.MatchUnvalidated(pattern, path[:end]) {
				return true
			}
		}
	}
	return false
}

// MatchAnyCase is like Match, but also ignores letter case and the way in which an accent is encoded, as macOS does.
func (s Set) MatchAnyCase(path string) bool {
	fold := func(text string) string { return norm.NFC.String(strings.ToLower(text)) }
	return len(s) > 0 && (s.Match(path) || Set(lists.Map(s, fold)).Match(fold(path)))
}

// Readings returns a pattern, and the valid patterns that its writer may have meant by it. A list of private files uses them
// all, because a pattern that matches nothing would send those files without a word.
func Readings(pattern string) []string {
	parts := []string{pattern}
	if !strings.Contains(pattern, "{") {
		parts = append(parts, strings.Split(pattern, ",")...)
	}
	readings := []string{pattern}
	for _, part := range lists.Map(parts, strings.TrimSpace) {
		withSlashes := strings.ReplaceAll(part, `\`, "/")
		// Web frameworks name folders such as app/[id].
		for _, reading := range []string{part, withSlashes, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(withSlashes)} {
			if _, err := Compile("", []string{reading}); err == nil {
				readings = lists.AppendNew(readings, reading)
			}
		}
	}
	return readings
}

// Bases returns, for each pattern, the folder that contains all of its matches.
func (s Set) Bases() []string {
	bases := make([]string, len(s))
	for i, pattern := range s {
		bases[i], _ = doublestar.SplitPattern(pattern)
	}
	return bases
}
