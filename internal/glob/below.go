package glob

import (
	"regexp"
	"strings"
)

// Below rewrites a pattern for a project whose root is a folder further down, given by its path's parts.
// The result covers the same files there, and is empty if the pattern covers none.
func Below(pattern string, folder []string) []string {
	// A choice that has a slash in it cannot be matched one part at a time.
	if choice := regexp.MustCompile(`^(.*)\{([^{}]*/[^{}]*)\}(.*)$`).FindStringSubmatch(pattern); choice != nil {
		var patterns []string
		for option := range strings.SplitSeq(choice[2], ",") {
			patterns = append(patterns, Below(choice[1]+option+choice[3], folder)...)
		}
		return patterns
	}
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
	case Set{pattern[0]}.MatchAnyCase(folder[0]):
		return below(pattern[1:], folder[1:])
	}
	return nil
}
