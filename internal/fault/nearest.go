package fault

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that is closest to a mistyped one, or "" if none is known.
func Nearest(word string, known []string) string {
	best, bestDistance := "", 0
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(k)); best == "" || d < bestDistance {
			best, bestDistance = k, d
		}
	}
	return best
}
