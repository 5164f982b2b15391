package snapshot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
	"conduct/internal/fault"
)

func throwawayOf(t *testing.T, p repo.Project, patches ...[]byte) (*Throwaway, repo.Project) {
	t.Helper()
	w, err := copyOf(t, mustList(t, CopyOptions{Project: p.Dir})).Throwaway(t.Context(), filepath.Join(t.TempDir(), "work"), patches...)
	if err != nil {
		t.Fatal(err)
	}
	p.Dir = w.Dir
	return w, p
}

func patchOf(t *testing.T, w *Throwaway) []byte {
	t.Helper()
	patch, err := w.Patch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return patch
}

func TestPatchCarriesEveryKindOfEditIntoTheProject(t *testing.T) {
	long := strings.Repeat("a line that stays\n", 20)
	for name, newProject := range map[string]func(testing.TB, repo.Files) repo.Project{"in git": repo.New, "outside git": repo.Plain} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, repo.Files{
				".gitattributes": "* text=auto eol=lf\n*.txt -diff", "crlf.txt": "a\r\nb\r\n", "old/name": long, "gone": "x", "image": "\x00\x01",
				"script": "echo", "link": "-> gone", "file": "f", "dir/inner": "i", "private": "1", "no-newline": "a",
			})
			if err := os.Chmod(filepath.Join(p.Dir, "private"), 0o600); err != nil {
				t.Fatal(err)
			}
			w, work := throwawayOf(t, p)
			wantSame(t, "", work.Git("status", "--short")+string(patchOf(t, w)))
			work.Remove("old", "gone", "file", "dir")
			work.Write(repo.Files{
				"crlf.txt": "a\r\nc\r\n", "new/näme \"q\"\t": long, "image": "\x00\x02\xff", "script": "#!/bin/sh", "link": "-> image",
				"file/now-a-folder": "n", "dir": "now a file", "private": "2", "no-newline": "b", "empty": "",
			})
			patch := patchOf(t, w)
			if _, err := Apply(t.Context(), p.Dir, patch); err != nil {
				t.Fatalf("%v\n%s", err, patch)
			}
			wantSame(t, repo.Read(t, w.Dir), repo.Read(t, p.Dir))
			script, _ := os.Stat(filepath.Join(p.Dir, "script"))
			private, _ := os.Stat(filepath.Join(p.Dir, "private"))
			if _, err := os.Stat(filepath.Join(p.Dir, "old")); err == nil || script.Mode()&0o100 == 0 || private.Mode() != 0o600 {
				t.Errorf("old: %v, script: %v, private: %v", err, script.Mode(), private.Mode())
			}
		})
	}
}

func TestPatchTrustsNothingThatTheAgentLeft(t *testing.T) {
	outside := repo.Plain(t, repo.Files{"file": "the user's secret"})
	p := repo.New(t, repo.Files{"a": "1\n", "dir/file": "f", ".gitignore": "*.log\n"})
	w, work := throwawayOf(t, p, []byte("--- /dev/null\n+++ b/given.log\n@@ -0,0 +1 @@\n+g\n"))
	work.Commit("Hide the edit from git diff", repo.Files{"a": "2\n"})
	work.Git("config", "core.fsmonitor", "touch "+outside.Dir+"/ran")
	work.Write(repo.Files{
		".git/info/exclude": "hidden", "hidden": "h\n", "dir": "-> " + outside.Dir,
		"debug.log": "junk", "x/__pycache__/a.pyc": "junk", ".claude/settings.json": "junk", "AGENTS.md": "junk",
	})
	patch := string(patchOf(t, w))
	for text, want := range map[string]bool{"+2\n": true, "+h\n": true, "+g\n": true, "junk": false, "secret": false} {
		if strings.Contains(patch, text) != want {
			t.Errorf("%q in the patch is not %v:\n%s", text, want, patch)
		}
	}
	wantSame(t, repo.Files{"file": "the user's secret"}, repo.Read(t, outside.Dir))
}

func TestApplyChangesNothingUnlessItCanChangeAll(t *testing.T) {
	create := func(name string) string { return "--- /dev/null\n+++ b/" + name + "\n@@ -0,0 +1 @@\n+x\n" }
	for name, rest := range map[string]string{
		"stale context":        "--- a/b\n+++ b/b\n@@ -1 +1 @@\n-before\n+after\n",
		"already there":        create("b"),
		"outside":              create("../escaped"),
		"inside .git":          create(".git/hooks/pre-commit"),
		"inside .GIT":          create("sub/.GIT/config"),
		"by a link into .git":  create("to-git/hooks/pre-commit"),
		"by a link to outside": create("to-parent/escaped"),
		"by a link of its own": "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+.git\n" +
			"\\ No newline at end of file\n" + create("l/x"),
		"a folder in the way": create("new/file") + create("to"),
		"cut short":           "--- a/b\n+++ b/b\n@@ -1,5 +1,5 @@\n-b\n",
	} {
		t.Run(name, func(t *testing.T) {
			outer := repo.Plain(t, nil)
			outer.In("p").Write(repo.Files{
				"a": "a\n", "b": "b\n", ".git/hooks/x": "", "to/file": "", "to-git": "-> .git", "to-parent": "-> ..",
			})
			before := repo.Read(t, outer.Dir)
			_, err := Apply(t.Context(), outer.In("p").Dir, []byte("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+A\n"+rest))
			if !fault.Is(err, fault.BadInput) {
				t.Errorf("error: %v", err)
			}
			wantSame(t, before, repo.Read(t, outer.Dir))
		})
	}
}

func TestApplyKeepsTheLineEndsOfAnAutocrlfCheckout(t *testing.T) {
	p := repo.Plain(t, repo.Files{"a": "1\r\n2\r\n"})
	if _, err := Apply(t.Context(), p.Dir, []byte("--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n")); err != nil {
		t.Fatal(err)
	}
	wantSame(t, repo.Files{"a": "1\r\n3\r\n"}, repo.Read(t, p.Dir))
}
