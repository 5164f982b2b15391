package tree

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func linkedTree(t *testing.T) string {
	cmd := exec.Command("sh", "-ec", `mkdir -p kept/in tree/a/b; touch kept/in/file tree/a/b/file tree/top
		ln -s ../../kept tree/a/out; ln -s "$PWD/tree/a" abs; ln -s kept link; ln -s loop loop; chmod 500 tree/a/b; chmod 0 tree/a`)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { _ = Remove(cmd.Dir) })
	return cmd.Dir
}

func TestRemoveDeletesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	dir := linkedTree(t)
	for _, name := range []string{"tree", "link", "missing"} {
		if err := Remove(filepath.Join(dir, name)); err != nil || Exists(filepath.Join(dir, name)) {
			t.Errorf("%s is still there: %v", name, err)
		}
	}
	if !Exists(filepath.Join(dir, "kept/in/file")) {
		t.Error("a link was followed")
	}
}
