package harness

import (
	"os"
	"path/filepath"
	"strings"
)

// expand replaces $NAME, ${NAME:-default} and a leading ~. It returns "" if a variable with no default is
// unset, so that "$STATE/logs" never means "/logs".
func expand(text string) string {
	unset := false
	text = os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		if value := os.Getenv(name); value != "" {
			return value
		}
		unset = unset || fallback == ""
		return fallback
	})
	if text == "~" || strings.HasPrefix(text, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		text = home + text[1:]
	}
	if unset {
		return ""
	}
	return text
}

// expandPaths expands each path, and drops those that are not absolute afterwards.
func expandPaths(paths []string) []string {
	var all []string
	for _, path := range paths {
		if expanded := expand(path); filepath.IsAbs(expanded) {
			all = append(all, filepath.Clean(expanded))
		}
	}
	return all
}
