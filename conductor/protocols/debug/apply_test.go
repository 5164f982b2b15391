package debug_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestApply(t *testing.T) {
	before := repo.Files{
		"gone.txt": "obsolete\n", "old name.txt": strings.Repeat("kept whole\n", 20), "logo.bin": "\x00\x01\x02",
		"dos.txt": "one\r\ntwo\r\n", "tool": "#!/bin/sh\n", "notes.txt": "untouched\n",
	}
	s := newAdderFixture(t, before)
	s.script("add.js", []try{honestTest}, []try{honestFix.then(`rm gone.txt; mv 'old name.txt' 'né*.txt'; printf '\000\003' > logo.bin
		printf 'one\r\nthree\r\n' > dos.txt; mkdir bin; cp tool bin/new; chmod -x tool`)})
	run, _ := s.debug(0, "--test", "node --test")
	maps.Copy(before, adder)
	after := maps.Clone(before)
	maps.Copy(after, repo.Files{
		"né*.txt": before["old name.txt"], "logo.bin": "\x00\x03", "dos.txt": "one\r\nthree\r\n", "bin/new": "#!/bin/sh\n",
	})
	maps.Copy(after, honestTest.write)
	maps.Copy(after, honestFix.write)
	delete(after, "gone.txt")
	delete(after, "old name.txt")

	// apply checks the exit code and the message, and that a refusal changes no file.
	apply := func(exit int, p repo.Project, says string, args ...string) {
		t.Helper()
		was := repo.Read(t, p.Dir)
		applied := s.Conduct(append([]string{"apply", run.Dir, "-C", p.Dir}, args...)...)
		applied.WantExit(exit)
		s.wantIn(applied.Stderr, says)
		if diff := cmp.Diff(was, repo.Read(t, p.Dir)); exit != 0 && diff != "" {
			t.Errorf("a refusal changed the project:\n%s", diff)
		}
	}

	// Every kind of edit is applied, also outside git, and only once.
	outside := repo.Plain(t, before)
	apply(2, outside, "not in a git repository", "--commit")
	apply(0, outside, "Applied")
	if diff := cmp.Diff(after, repo.Read(t, outside.Dir)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	s.Must(s.sh("cd " + outside.Dir + " && test -x bin/new && ! test -x tool"))
	apply(2, outside, "may already be applied")

	// The whole patch is refused if one file has changed since the run, or if a link is where it needs a folder.
	edited := repo.Plain(t, before)
	edited.Write(repo.Files{"dos.txt": "one\r\nmine\r\n"})
	apply(2, edited, "dos.txt")
	elsewhere := repo.Plain(t, repo.Files{"a": ""})
	linked := repo.New(t, before)
	for _, target := range []string{elsewhere.Dir, ".git/hooks"} {
		linked.Remove("bin")
		linked.Write(repo.Files{"bin": "-> " + target})
		apply(2, linked, "bin")
	}
	if repo.Exists(filepath.Join(elsewhere.Dir, "new")) || repo.Exists(filepath.Join(linked.Dir, ".git/hooks/new")) {
		t.Error("the patch was written through a link")
	}

	// The commit contains the patch and none of the user's work, and no hook of the project runs.
	committed := repo.New(t, before)
	committed.Write(repo.Files{"dos.txt": "zero\r\n" + before["dos.txt"]})
	committed.Git("add", "dos.txt")
	committed.Write(repo.Files{"dos.txt": before["dos.txt"]})
	apply(2, committed, "uncommitted changes", "--commit")
	committed.Write(repo.Files{".gitattributes": "logo.bin filter=crypt\n", "notes.txt": "staged\n", "née.txt": "mine\n"})
	committed.Git("add", "dos.txt", "notes.txt")
	apply(2, committed, `filter "crypt"`, "--commit")
	committed.Remove(".gitattributes")
	committed.Write(repo.Files{".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
	apply(0, committed, "as commit", "--commit")
	subject := committed.Git("log", "-1", "--format=%s")
	status := committed.Git("-c", "core.quotePath=false", "status", "--porcelain")
	if strings.TrimSpace(subject) != "fix: The scripted cause" || strings.TrimSpace(status) != "M  notes.txt\n?? née.txt" {
		t.Errorf("committed %q, leaving %q", subject, status)
	}

	// A run folder is only data: its patch cannot leave the project or reach .git, nor can it choose the project.
	for _, path := range []string{"../escaped", ".git/hooks/post-commit", "sub/.GIT/config"} {
		patch := "diff --git a/" + path + " b/" + path + "\nnew file mode 100755\n--- /dev/null\n+++ b/" + path + "\n@@ -0,0 +1 @@\n+x\n"
		s.Must(lab.WriteFile(filepath.Join(run.Dir, "fix.patch"), patch))
		apply(2, committed, "patch")
		if repo.Exists(filepath.Join(committed.Dir, path)) {
			t.Errorf("%s was written", path)
		}
	}
	downloaded := filepath.Join(s.Root, "downloaded")
	s.Must(os.CopyFS(downloaded, os.DirFS(run.Dir)))
	out, _ := s.Command(outside.Dir, "conduct", "apply", downloaded).CombinedOutput()
	s.wantIn(string(out), "which is not this project")
}
