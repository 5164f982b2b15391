package snapshot

import (
	"errors"
	"io/fs"
	"testing"
	"testing/fstest"

	"conduct/fixtures/repo"
)

func TestAListingReadsAsTheCopyWould(t *testing.T) {
	// Sorted by path, the files of the folder a come between other names that start with a.
	files := repo.Files{"a-b": "1", "a.go": "2", "a/b/c": "3", "a/b0": "4", "a/d": "", "a0/e": "5", ".env": "KEY=1"}
	view := mustList(t, CopyOptions{Project: repo.Plain(t, files).Dir}).FS(t.Context())
	if err := fstest.TestFS(view, "a-b", "a.go", "a/b/c", "a/b0", "a/d", "a0/e"); err != nil {
		t.Error(err)
	}
	if text, _ := fs.ReadFile(view, "a/b/c"); string(text) != "3" {
		t.Errorf("a/b/c holds %q", text)
	}
	for _, name := range []string{".env", "a/b/c/d", "b"} {
		if _, err := view.Open(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}
