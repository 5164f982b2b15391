package change_test

import (
	"testing"

	"conduct/conductor/change"
)

func TestSplitRange(t *testing.T) {
	for text, want := range map[string]string{
		"main..topic": "main topic", "origin/main...v1.2": "origin/main v1.2", "HEAD~3..": "HEAD~3 HEAD", "..topic": "HEAD topic",
		"main": "", "..": "", "...": "", "../a": "", "a/../b": "", "a/..": "", "./...": "",
	} {
		got := ""
		if base, commit, ok := change.SplitRange(text); ok {
			got = base + " " + commit
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
