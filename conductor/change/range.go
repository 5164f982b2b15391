package change

import (
	"cmp"
	"strings"
)

// SplitRange reads A..B or A...B as the Base and the Commit of a [Spec]: the commits that B has and A lacks. As in git, a
// missing side is HEAD. A path such as ../a or a/../b is no range.
func SplitRange(text string) (base, commit string, ok bool) {
	base, commit, ok = strings.Cut(text, "..")
	commit = strings.TrimPrefix(commit, ".")
	if !ok || base+commit == "" || strings.HasSuffix(base, "/") || strings.HasPrefix(commit, "/") {
		return "", "", false
	}
	return cmp.Or(base, "HEAD"), cmp.Or(commit, "HEAD"), true
}
