package sandbox

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"conduct/internal/tree"
)

func linkedTree(t *testing.T) string {
	cmd := exec.Command("sh", "-ec", `mkdir -p kept/in tree/a/b; touch kept/in/file tree/a/b/file tree/top
		ln -s ../../kept tree/a/out; ln -s "$PWD/tree/a" abs; ln -s kept link; ln -s loop loop; chmod 500 tree/a/b; chmod 0 tree/a`)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	t.Cleanup(func() { _ = tree.Remove(cmd.Dir) })
	return cmd.Dir
}

func TestAResolverAgreesWithFollowLinks(t *testing.T) {
	dir, known := linkedTree(t), resolver{}
	if err := os.Chmod(dir+"/tree/a", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"abs/out/in/file", "abs/out", "link/in", "link/new/deeper", "abs/../top", "loop/x", "tree/top"} {
		got, gotLinks := known.followLinks(dir + "/" + name)
		if want, wantLinks := followLinks(dir + "/" + name); got != want || !slices.Equal(gotLinks, wantLinks) {
			t.Errorf("%s: got %s by %q, want %s by %q", name, got, gotLinks, want, wantLinks)
		}
	}
}
