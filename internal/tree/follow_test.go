package tree_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"conduct/internal/tree"
)

func TestRealPathsFollowsALinkThatThePathsShare(t *testing.T) {
	dir, _ := tree.FollowLinks(t.TempDir())
	if err := os.Symlink("target", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	got := tree.RealPaths([]string{dir + "/link/a", "", dir + "/link/b", dir + "/plain", dir + "/link", dir + "/link/.."})
	if want := []string{dir + "/target/a", "", dir + "/target/b", dir + "/plain", dir + "/target", dir}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
