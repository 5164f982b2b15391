package change

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/sandbox"
)

func TestAnotherCheckoutInTheTreeDoesNotHideTheBranch(t *testing.T) {
	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("checkout", "-qb", "topic")
	p.Commit("Work", repo.Files{"work": "w\n"})
	p.Git("worktree", "add", "-q", "--detach", "agents/one", "main")
	want(t, p, Spec{}, added("work"))
	if files, _ := describe(t, p, Spec{Paths: []string{"."}}); strings.Contains(files, "agents") {
		t.Errorf("the other checkout is in the copy:\n%s", files)
	}
	p.Git("init", "-q", "clone")
	p.Write(repo.Files{"clone/file": "f\n"})
	want(t, p, Spec{}, added("clone/file"), added("work"))
}

func TestTheDefaultBaseIsTheNearest(t *testing.T) {
	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("checkout", "-qb", "topic")
	p.Commit("Merged", repo.Files{"merged": "m\n"})
	p.Git("update-ref", "refs/remotes/origin/main", "HEAD")
	p.Commit("Work", repo.Files{"work": "w\n"})
	want(t, p, Spec{}, added("work"))
	p.Git("branch", "-f", "main", "HEAD")
	p.Commit("More", repo.Files{"more": "m\n"})
	want(t, p, Spec{}, added("more"))

	p.Git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
	p.Git("update-ref", "refs/remotes/upstream/main", "HEAD")
	p.Commit("In a fork", repo.Files{"fork": "f\n"})
	want(t, p, Spec{}, added("fork"))

	p.Write(repo.Files{"stray": "s\n"})
	if c, err := Find(t.Context(), p.Dir, Spec{}); err != nil || c.UnreviewedBase != "upstream/main" {
		t.Errorf("with a stray file: %+v, %v", c, err)
	}
}

func TestATouchedLFSFileOfAnySizeIsUnchanged(t *testing.T) {
	large := strings.Repeat("x", 2<<20)
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(large)), len(large))
	p := repo.New(t, repo.Files{"video": pointer})
	p.Write(repo.Files{"video": large, "new": "n\n"})
	want(t, p, Spec{}, added("new"))
}

func TestATouchedFileUnderAFilterIsUnchangedAndTheFilterIsConfined(t *testing.T) {
	skipIfShort(t)
	if err := sandbox.Bubblewrap.Check(t.Context()); err != nil {
		lab.Unavailable(t, "%v", err)
	}
	p := repo.New(t, repo.Files{".gitattributes": "*.up filter=upper\n", "same.up": "A\n", "edited.up": "A\n"})
	// Whatever the filter can reach gets into its output, and the file would then count as changed.
	t.Setenv("API_TOKEN", "secret")
	t.Setenv("HOME", repo.Plain(t, repo.Files{"diary.txt": "secret"}).Dir)
	network, _ := os.Readlink("/proc/self/ns/net")
	p.Git("config", "filter.upper.clean",
		`touch ran; printf %s "$API_TOKEN"; cat ~/diary.txt; readlink /proc/self/ns/net | grep -F '`+network+`'; tr a-z A-Z`)
	p.Write(repo.Files{"same.up": "a\n", "edited.up": "b\n"})
	want(t, p, Spec{}, `"edited.up" (modified, +1 -1)`)
	if repo.Exists(filepath.Join(p.Dir, "ran")) {
		t.Error("the filter wrote in the project")
	}
}

func TestWithoutBubblewrapNoFilterRuns(t *testing.T) {
	p := repo.New(t, repo.Files{".gitattributes": "*.up filter=upper\n", "same.up": "A\n"})
	p.Git("config", "filter.upper.clean", "echo > ran; echo A")
	p.Write(repo.Files{"same.up": "a\n"})
	git, err := exec.LookPath("git")
	onlyGit := t.TempDir()
	if err = errors.Join(err, os.Symlink(git, filepath.Join(onlyGit, "git"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", onlyGit)
	want(t, p, Spec{}, `"same.up" (modified, +1 -1)`)
	if repo.Exists(filepath.Join(p.Dir, "ran")) {
		t.Error("the filter ran")
	}
}
