package markdown

import (
	"path"
	"slices"
	"strings"
)

// IsFileName reports whether name is that of a Markdown file. It also accepts the backups that an editor or a
// merge leaves beside one, such as bug.md~, #bug.md# and bug.md.orig, because they hold the same text.
func IsFileName(name string) bool {
	_, extensions, _ := strings.Cut(strings.TrimRight(path.Base(name), "~#"), ".")
	for extension := range strings.SplitSeq(strings.ToLower(extensions), ".") {
		if slices.Contains([]string{"md", "markdown", "mdx", "mdown", "mkd"}, extension) {
			return true
		}
	}
	return false
}
