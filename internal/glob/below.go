package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Below rewrites a pattern for a project whose root is a folder further down, given by its path's parts.
// The result covers the same files there, and is empty if the pattern covers none.
func Below(pattern string, folder []string) []string {
	pattern = strings.TrimSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return below(strings.Split(strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"), "/"), folder)
}

func below(pattern, folder []string) []string {
	switch {
	case len(pattern) == 0:
		return []string{"*"}
	case len(folder) == 0:
		return []string{"/" + strings.Join(pattern, "/")}
	case pattern[0] == "**":
		return append(below(pattern[1:], folder), below(pattern, folder[1:])...)
	case doublestar.MatchUnvalidated(pattern[0], folder[0]):
		return below(pattern[1:], folder[1:])
	}
	return nil
}
