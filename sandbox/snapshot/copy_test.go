package snapshot

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/fixtures/repo"
	"conduct/internal/fault"
	"conduct/internal/git"
)

const restrictedBug = "---\nvisibility: restricted\n---\nthe story"

// fakeKey is built from parts, so that conduct's own copy of this file is not withheld.
var fakeKey = "-----BEGIN RSA PRIVATE " + "KEY-----\n" + strings.Repeat("MIIE", 16) + "\n"

func mustList(t *testing.T, options CopyOptions) *Listing {
	t.Helper()
	options.Restricted = func(_ string, content []byte) bool { return bytes.Contains(content, []byte("visibility: restricted")) }
	l, err := List(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func copyOf(t *testing.T, l *Listing) *Copy {
	t.Helper()
	c, err := l.CopyTo(t.Context(), filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Remove(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func wantCopy(t *testing.T, l *Listing, want repo.Files) {
	t.Helper()
	wantSame(t, want, repo.Read(t, copyOf(t, l).Dir))
}

func wantSame[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestCopyHoldsTrackedAndUnignoredFilesAsOnDisk(t *testing.T) {
	p := repo.New(t, repo.Files{"edited": "old", "gone": "x", "forced.log": "tracked", "run.sh": "#!/bin/sh"})
	p.Git("submodule", "add", "-q", repo.New(t, repo.Files{"inner": "i"}).Dir, "sub")
	odd := "é \n\"*"
	if runtime.GOOS != "darwin" { // macOS takes only UTF-8 names.
		odd += "\xff"
	}
	want := repo.Files{"edited": "new", ".gitignore": "*.log", odd: "odd", "-rf": "", "a/b/c": "deep", "sub/new": "n"}
	p.Write(want)
	p.Write(repo.Files{"ignored.log": "no"})
	p.Remove("gone")
	if err := syscall.Mkfifo(filepath.Join(p.Dir, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	maps.Copy(want, repo.Files{"forced.log": "tracked", "run.sh": "#!/bin/sh", "sub/inner": "i"})
	want[".gitmodules"] = repo.Read(t, p.Dir)[".gitmodules"]
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
	wantSame(t, want, repo.Read(t, c.Dir))
	for name, mode := range map[string]fs.FileMode{"run.sh": 0o500, "edited": 0o400, "a": 0o500} {
		if info, err := os.Stat(filepath.Join(c.Dir, name)); err != nil || info.Mode().Perm()&0o722 != mode {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestCopyOutsideGitHonoursGitignore(t *testing.T) {
	want := repo.Files{".gitignore": "build/\n*.o\n!keep.o", "keep.o": "k", "src/.gitignore": "local", "src/a": "a"}
	p := repo.Plain(t, want)
	p.Write(repo.Files{"build/x": "", "src/a.o": "", "src/local": ""})
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir}), want)

	outer := repo.New(t, repo.Files{".gitignore": "scratch/", "lib/a": "a"})
	outer.In("scratch").Write(want)
	wantCopy(t, mustList(t, CopyOptions{Project: outer.In("scratch").Dir}), want)
	wantCopy(t, mustList(t, CopyOptions{Project: outer.In("lib").Dir}), repo.Files{"a": "a"})
}

func TestCopyWithholdsInEveryState(t *testing.T) {
	kept := repo.Files{
		".env.example": "A=", "pem.go": `const header = "-----BEGIN RSA PRIVATE KEY-----"`, "id_rsa.pub": "public",
		"bugs/2/bug.md": "ordinary", "config/run.json": "{}",
	}
	p := repo.New(t, kept)
	commit := p.Commit("Secrets", repo.Files{
		".env": "s", "web/.ENV.local": "s", ".npmrc": "s", ".aws/credentials": "s", "deploy/id_ed25519": "s",
		"notes.txt": fakeKey, "account.json": `{"key": "` + strings.ReplaceAll(fakeKey, "\n", `\n`) + `"}`,
		"any/where/run.json": "{}", "any/where/journal.jsonl": "", "any/where/round-0/a.md": "s",
		"bugs/1/bug.md": restrictedBug, "bugs/1/evidence/log": "s", "docs/hole.md": restrictedBug,
		"_reversa_bugs/intake.txt": "s", "db/dump.sql": "s",
	})
	for name, state := range map[string]State{"disk": {}, "index": {Staged: true}, "commit": {Commit: commit}} {
		t.Run(name, func(t *testing.T) {
			l := mustList(t, CopyOptions{Project: p.Dir, State: state, Withhold: []string{"*.sql"}, Include: []string{"**"}})
			wantCopy(t, l, kept)
			wantSame(t, []Omitted{
				{".aws/credentials", ReasonSecret}, {".env", ReasonSecret}, {".npmrc", ReasonSecret},
				{"_reversa_bugs/", ReasonRestricted}, {"account.json", ReasonPrivateKey}, {"any/where/", ReasonRunFolder},
				{"bugs/1/", ReasonRestricted}, {"db/dump.sql", ReasonGlob}, {"deploy/id_ed25519", ReasonSecret},
				{"docs/hole.md", ReasonRestricted}, {"notes.txt", ReasonPrivateKey}, {"web/.ENV.local", ReasonSecret},
			}, l.Withheld)
		})
	}
}

func TestCopyRecognisesFoldersByTheirIgnoredFiles(t *testing.T) {
	want := repo.Files{".gitignore": "*.jsonl\nbug.md"}
	p := repo.New(t, want)
	p.Write(repo.Files{"out/run.json": "{}", "out/journal.jsonl": "", "out/problem.md": "s"})
	p.Write(repo.Files{"b/bug.md": restrictedBug, "b/evidence/x": "s"})
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir}), want)
}

func TestOnlyTheUserCanIncludeASecretAndNobodyARestrictedBug(t *testing.T) {
	p := repo.New(t, repo.Files{".gitignore": ".env\ngen/"})
	p.Write(repo.Files{".env": "s", "gen/api.go": "g", "hole.md": restrictedBug})
	want := repo.Files{".gitignore": ".env\ngen/", "gen/api.go": "g"}
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, Include: []string{"gen/", ".env"}}), want)
	want[".env"] = "s"
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, UserInclude: []string{"**"}}), want)
}

func TestCopyHasNothingThatACLIWouldObey(t *testing.T) {
	p := repo.New(t, repo.Files{
		"a": "a", ".claude/settings.local.json": "{}", ".mcp.json": "{}", ".codex/config.toml": "", "web/.gemini/settings.json": "{}",
		"opencode.json": "{}", ".opencode/plugin/x.js": "", "web/.claude": "-> ..",
		".qwen/commands/task.md": "", ".github/copilot/settings.json": "{}", ".github/hooks/x.json": "{}", ".github/mcp.json": "{}",
		"AGENTS.md": "be brief", "CLAUDE.md": "-> AGENTS.md", "web/GEMINI.md": "-> ../a", "lib/AGENTS.md": "-> ../.env", ".env": "s",
		".github/hooks/pre-commit": "make",
	})
	l := mustList(t, CopyOptions{Project: p.Dir, UserInclude: []string{".mcp.json"}})
	wantCopy(t, l, repo.Files{"a": "a", ".github/hooks/pre-commit": "make"})
	wantSame(t, []Instruction{{"AGENTS.md", "be brief"}, {"web/GEMINI.md", "a"}}, l.Instructions)
}

func TestCopyFollowsNoLinkOutOfTheProject(t *testing.T) {
	outside := repo.Plain(t, repo.Files{"file": "secret"})
	p := repo.New(t, repo.Files{"a": "a", "was/file": "tracked"})
	p.Write(repo.Files{
		"d/in": "-> ../a", "d/absolute": "-> " + p.Dir + "/a", "here": "-> .",
		"was": "-> " + outside.Dir, "up": "-> ../x", "by-way-of": "-> here/..", "loop": "-> loop",
	})
	l := mustList(t, CopyOptions{Project: p.Dir, Include: []string{"was/*"}})
	wantCopy(t, l, repo.Files{"a": "a", "d/in": "-> ../a", "d/absolute": "-> ../a", "here": "-> ."})
	wantSame(t, []Omitted{{"by-way-of", ReasonLink}, {"loop", ReasonLink}, {"up", ReasonLink}, {"was", ReasonLink}}, l.LeftOut)
}

func TestCopyOfTheIndexACommitOrAPatchedTree(t *testing.T) {
	p := repo.New(t, nil)
	commit := p.Commit("One", repo.Files{"a": "committed\n", "l": "-> a"})
	p.Write(repo.Files{"a": "staged\n", "intended": "i"})
	p.Git("add", "a")
	p.Git("add", "-N", "intended")
	p.Write(repo.Files{"a": "disk\n"})
	const patch = "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-disk\n+patched\n--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+s\n"
	edits, err := git.PatchEdits(t.Context(), p.Dir, []byte(patch))
	if err != nil {
		t.Fatal(err)
	}
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, State: State{Commit: commit}}), repo.Files{"a": "committed\n", "l": "-> a"})
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, State: State{Staged: true}}), repo.Files{"a": "staged\n", "l": "-> a"})
	wantCopy(t, mustList(t, CopyOptions{Project: p.Dir, State: State{Edits: edits}}),
		repo.Files{"a": "patched\n", "l": "-> a", "intended": "i"})
}

func TestCopyScreensAFileEditedAfterThePlan(t *testing.T) {
	p := repo.New(t, repo.Files{"a": "a", "b": "b", "c": "c"})
	l := mustList(t, CopyOptions{Project: p.Dir})
	p.Write(repo.Files{"a": fakeKey, "b": "edited"})
	p.Remove("c")
	wantCopy(t, l, repo.Files{"b": "edited"})
}

func TestCopyLimits(t *testing.T) {
	p := repo.New(t, repo.Files{"a": "12", "b": "34", "big": "123456"})
	wantSame(t, []Omitted{{"big", ReasonTooLarge}}, mustList(t, CopyOptions{Project: p.Dir, MaxFileBytes: 5}).LeftOut)
	for _, options := range []CopyOptions{{MaxFiles: 2}, {MaxBytes: 9}, {Withhold: []string{"[a"}}, {Include: []string{"../*"}}} {
		options.Project = p.Dir
		if _, err := List(t.Context(), options); !fault.Is(err, fault.BadInput) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestCopyIsReopenedOnlyWhileUnchanged(t *testing.T) {
	p := repo.New(t, repo.Files{"a": "a", "b": "b", "c": "c"})
	c := copyOf(t, mustList(t, CopyOptions{Project: p.Dir}))
	if again, err := OpenCopy(c.Dir); err != nil || again.Hash != c.Hash || again.Project != p.Dir {
		t.Fatalf("%+v, %v", again, err)
	}
	p.Write(repo.Files{"a": "a"})
	wantSame(t, c.Hash, copyOf(t, mustList(t, CopyOptions{Project: p.Dir})).Hash)
	p.Write(repo.Files{"a": "A"})
	if copyOf(t, mustList(t, CopyOptions{Project: p.Dir})).Hash == c.Hash {
		t.Error("an edit left the hash as it was")
	}

	if err := os.Chmod(c.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	inCopy := p
	inCopy.Dir = c.Dir
	inCopy.Write(repo.Files{"a": "edited", "c": "c", "new": ""})
	inCopy.Remove("b")
	changed, err := c.Changed()
	if err != nil || !slices.Equal(changed, []string{"a", "b", "new"}) {
		t.Errorf("changed: %v, %v", changed, err)
	}
	if _, err := OpenCopy(c.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a changed copy was opened: %v", err)
	}
}

func TestHistorySaysNothingOfWhatIsWithheld(t *testing.T) {
	p := repo.New(t, repo.Files{"main.go": "1"})
	p.Commit("Report the hole, before it was marked", repo.Files{"hole.md": "the story"})
	p.Commit("Mark the hole", repo.Files{"hole.md": restrictedBug})
	p.Commit("File an older hole", repo.Files{"hole-2/bug.md": restrictedBug})
	p.Commit("Add the hole's evidence", repo.Files{"hole-2/evidence/log": "x"})
	p.Remove("hole-2")
	p.Commit("Close the older hole", nil)
	p.Commit("Configure", repo.Files{".env": "s", "main.go": "2"})
	history := mustList(t, CopyOptions{Project: p.Dir}).History(t.Context())
	if strings.Contains(history, "hole") || strings.Contains(history, ".env") ||
		!strings.Contains(history, "Configure\n    main.go\n") || !strings.Contains(history, "First commit") {
		t.Error(history)
	}
}

func TestAnAddedFileIsNoChangeToTheCopy(t *testing.T) {
	c := copyOf(t, mustList(t, CopyOptions{Project: repo.New(t, repo.Files{"a": "a", BriefDir: "-> ."}).Dir}))
	hash := c.Hash
	for _, text := range []string{"1", "2"} {
		if err := c.Add(BriefDir+"/log", []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	again, err := OpenCopy(c.Dir)
	if err != nil || again.Hash != hash {
		t.Fatalf("%+v, %v", again, err)
	}
	w, err := again.Throwaway(t.Context(), filepath.Join(t.TempDir(), "work"))
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, repo.Files{"a": "a", BriefDir + "/log": "2"}, repo.Read(t, w.Dir))
	wantSame(t, "", string(patchOf(t, w)))
}
