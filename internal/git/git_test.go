package git_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
	"conduct/internal/git"
)

func TestARepositorysSettingsRunNothing(t *testing.T) {
	p := repo.New(t, repo.Files{"a.txt": "1\n", ".gitattributes": "*.txt filter=a=b diff=evil\n"})
	marks := repo.Plain(t, nil)
	trap := func(name string) string { return "touch " + filepath.Join(marks.Dir, name) + "; cat" }
	for _, key := range []string{"core.fsmonitor", "filter.a=b.clean", "diff.external", "diff.evil.textconv"} {
		p.Git("config", key, trap(key))
	}
	p.Git("config", "filter.a=b.required", "true")
	p.Write(repo.Files{"a.txt": "2\n", ".git/hooks/pre-commit": "#!/bin/sh\n" + trap("hook")})
	r := git.Repo{Dir: p.Dir}
	for _, args := range [][]string{{"status"}, {"diff"}, {"log", "-p"}, {"add", "a.txt"}, {"commit", "-m", "Two"}} {
		t.Setenv("GIT_AUTHOR_NAME", "a")
		t.Setenv("GIT_COMMITTER_NAME", "a")
		t.Setenv("EMAIL", "a@example.com")
		if _, err := r.Run(t.Context(), args...); err != nil {
			t.Error(err)
		}
	}
	if ran := repo.Read(t, marks.Dir); len(ran) > 0 {
		t.Fatalf("ran: %v", ran)
	}

	p.Commit("Plain git runs the commands", repo.Files{"a.txt": "3\n"})
	if ran := repo.Read(t, marks.Dir); len(ran) < 3 {
		t.Errorf("the control ran only: %v", ran)
	}
}

func TestNeitherSettingsNorVariablesMoveTheRoot(t *testing.T) {
	other := repo.New(t, repo.Files{"other": ""})
	p := repo.New(t, repo.Files{"dir/own": ""})
	p.Git("config", "core.worktree", other.Dir)
	t.Setenv("GIT_DIR", filepath.Join(other.Dir, ".git"))
	t.Setenv("GIT_INDEX_FILE", filepath.Join(other.Dir, ".git", "index"))
	if root, ok := git.Root(t.Context(), p.In("dir").Dir); !ok || root != p.Dir {
		t.Errorf("root: %q, %v", root, ok)
	}
	if files, _, err := (git.Repo{Dir: p.Dir}).Files(t.Context()); err != nil || strings.Join(files, " ") != "dir/own" {
		t.Errorf("files: %v, %v", files, err)
	}
}

func TestAMissingObjectIsNotFetched(t *testing.T) {
	origin := repo.New(t, repo.Files{"a": "content"})
	origin.Git("config", "uploadpack.allowFilter", "true")
	clone := repo.Plain(t, nil)
	clone.Git("clone", "-q", "--no-checkout", "--filter=blob:none", "file://"+origin.Dir, ".")
	mark := filepath.Join(t.TempDir(), "ran")
	clone.Git("config", "protocol.file.allow", "always")
	clone.Git("config", "remote.origin.uploadpack", "touch "+mark+"; git-upload-pack")
	entries, err := git.Repo{Dir: clone.Dir}.Tree(t.Context(), "HEAD")
	if err != nil {
		t.Fatal(err)
	}
	err = git.Read(t.Context(), entries, 100, func(int, int64, []byte) error { return nil })
	if _, ran := os.Stat(mark); ran == nil || err == nil || !strings.Contains(err.Error(), `the content of "a"`) {
		t.Errorf("the remote's command ran: %v; error: %v", ran == nil, err)
	}
}
