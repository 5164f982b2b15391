package markdown

import "testing"

func TestIsFileName(t *testing.T) {
	for name, want := range map[string]bool{
		"bug.md":           true,
		"docs/BUG.MD":      true,
		"bug.markdown":     true,
		"bug.mdx":          true,
		"bug.mdown":        true,
		"bug.mkd":          true,
		"bug.v2.md":        true,
		"bug.md~":          true,
		"docs/#bug.md#":    true,
		"bug.md.orig":      true,
		".bug.md.swp":      true,
		"":                 false,
		"md":               false,
		"md.go":            false,
		"bug.md5":          false,
		"run.cmd":          false,
		"notes.md/main.go": false,
	} {
		if got := IsFileName(name); got != want {
			t.Errorf("IsFileName(%q) = %v, want %v", name, got, want)
		}
	}
}
