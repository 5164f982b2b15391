package change

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
)

var limits = git.Limits{File: 1 << 20, Total: 1 << 24}

// describe returns a change's files and what was not reviewed, one a line, and its diff.
func describe(t *testing.T, p repo.Project, spec Spec) (string, *Diff) {
	t.Helper()
	spec.Limits = limits
	c, err := Find(t.Context(), p.Dir, spec)
	if err != nil {
		t.Fatal(err)
	}
	listing, err := snapshot.List(t.Context(), snapshot.CopyOptions{Project: p.Dir, State: c.State})
	if err != nil {
		t.Fatal(err)
	}
	if len(spec.Paths) > 0 {
		if err := c.AddWholeFiles(t.Context(), listing, spec); err != nil {
			t.Fatal(err)
		}
	}
	shown, unreviewed := Screen(listing, c.Edits)
	d, err := NewDiff(t.Context(), shown)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, f := range d.Files {
		lines = append(lines, f.String())
	}
	for _, o := range unreviewed {
		lines = append(lines, o.Path+": "+o.Reason)
	}
	return strings.Join(lines, "\n"), d
}

func want(t *testing.T, p repo.Project, spec Spec, files ...string) *Diff {
	t.Helper()
	got, d := describe(t, p, spec)
	if got != strings.Join(files, "\n") {
		t.Errorf("%+v gave:\n%s\nwant:\n%s", spec, got, strings.Join(files, "\n"))
	}
	return d
}

func refused(t *testing.T, p repo.Project, spec Spec, message string) {
	t.Helper()
	spec.Limits = limits
	if _, err := Find(t.Context(), p.Dir, spec); !fault.Is(err, fault.BadInput) || !strings.Contains(err.Error(), message) {
		t.Errorf("%+v: %v, want %q", spec, err, message)
	}
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow: it runs git many times")
	}
}

func added(name string) string { return fmt.Sprintf("%q (added, +1 -0)", name) }

func TestEveryWayToNameAChange(t *testing.T) {
	skipIfShort(t)
	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("checkout", "-qb", "topic")
	first := p.Commit("One", repo.Files{"one": "1\n"})
	p.Commit("Two", repo.Files{"dir/two": "2\n"})
	p.Git("checkout", "-q", "main")
	p.Commit("Main moves on", repo.Files{"later": "l\n"})
	p.Git("checkout", "-q", "topic")
	want(t, p, Spec{}, added("dir/two"), added("one"))
	want(t, p, Spec{Staged: true})
	want(t, p, Spec{Base: "topic"})

	p.Write(repo.Files{"staged": "s\n", "untracked": "u\n"})
	p.Git("add", "staged")
	want(t, p, Spec{}, added("staged"), added("untracked"))
	want(t, p, Spec{Staged: true}, added("staged"))
	want(t, p, Spec{Base: "main"}, added("dir/two"), added("one"), added("staged"), added("untracked"))
	want(t, p, Spec{Base: "main", Staged: true}, added("dir/two"), added("one"), added("staged"))
	want(t, p, Spec{Commit: first}, added("one"))
	want(t, p, Spec{Commit: "topic", Base: "main"}, added("dir/two"), added("one"))
	want(t, p, Spec{Commit: first + "^"}, added("root"))
	want(t, p, Spec{Paths: []string{"dir", "root", "dir/two"}}, added("dir/two"), added("root"))
	want(t, p, Spec{PatchName: "p", Patch: []byte("--- a/one\n+++ b/one\n@@ -1 +1 @@\n-1\n+I\n")}, `"one" (modified, +1 -1)`)
	want(t, p, Spec{PatchName: "p", Patch: []byte("\ufeff--- a/one\r\n+++ b/one\r\n@@ -1 +1 @@\r\n-1\r\n+I\r\n")}, `"one" (modified, +1 -1)`)
	want(t, p.In("dir"), Spec{Base: "main"}, added("two"))
	refused(t, p, Spec{Base: "mian"}, `"mian" is not a branch`)
	refused(t, p, Spec{Base: "--output=x"}, "is not a branch")
	refused(t, p, Spec{Commit: "main..topic"}, "is not a commit")
	refused(t, p, Spec{PatchName: "p", Patch: []byte("prose")}, "cannot be read")
}

func TestUnusualRepositories(t *testing.T) {
	skipIfShort(t)
	unborn := repo.New(t, nil)
	unborn.Write(repo.Files{"a": "a\n", "b": "b\n"})
	unborn.Git("add", "a")
	want(t, unborn, Spec{}, added("a"), added("b"))
	want(t, unborn, Spec{Staged: true}, added("a"))
	refused(t, unborn, Spec{Base: "main"}, "has none")

	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("checkout", "-qb", "topic")
	p.Commit("Topic", repo.Files{"topic": "t\n"})
	p.Git("checkout", "-q", "main")
	p.Commit("Main", repo.Files{"main": "m\n"})

	linked := repo.Plain(t, nil)
	p.Git("worktree", "add", "-q", "--detach", linked.Dir, "topic")
	want(t, linked, Spec{}, added("topic"))
	linked.Write(repo.Files{"new": "n\n"})
	want(t, linked, Spec{}, added("new"))

	shallow := repo.Plain(t, nil)
	shallow.Git("clone", "-q", "--depth=1", "--no-single-branch", "--branch=topic", "file://"+p.Dir, ".")
	refused(t, shallow, Spec{Commit: "HEAD"}, "shallow clone")
	refused(t, shallow, Spec{Base: "origin/main"}, "shallow clone")
	shallow.Write(repo.Files{"new": "n\n"})
	want(t, shallow, Spec{}, added("new"))

	p.Git("merge", "-q", "--no-edit", "topic")
	want(t, p, Spec{Commit: "HEAD"}, added("topic"))

	outside := repo.Plain(t, repo.Files{"a": "a\n", ".gitignore": ".env\n", ".env": "", "x/run.json": "", "x/journal.jsonl": ""})
	want(t, outside, Spec{Paths: []string{"."}}, added(".gitignore"), added("a"), "x/journal.jsonl: run folder", "x/run.json: run folder")
	refused(t, outside, Spec{}, "not in a git repository")
}

func TestASubmoduleIsReviewedByItsFiles(t *testing.T) {
	skipIfShort(t)
	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("submodule", "add", "-q", repo.New(t, repo.Files{"inner": "1\n"}).Dir, "sub")
	p.Commit("Add the submodule", nil)
	p.In("sub").Write(repo.Files{"inner": "2\n"})
	const edited = `"sub/inner" (modified, +1 -1)`
	want(t, p, Spec{}, edited)
	want(t, p.In("sub"), Spec{}, `"inner" (modified, +1 -1)`)
	p.In("sub").Commit("Edit", nil)
	p.Git("add", "sub")
	want(t, p, Spec{Staged: true}, edited)
	p.Commit("Move the submodule", nil)
	want(t, p, Spec{Commit: "HEAD"}, edited)
	p.Git("submodule", "deinit", "-q", "sub")
	want(t, p, Spec{Commit: "HEAD"}, "sub: submodule whose commit is not at hand")
}

func TestEveryKindOfFile(t *testing.T) {
	long := strings.Repeat("a line that stays\n", 20)
	p := repo.New(t, repo.Files{"old name": long, "gone": "g\n", "image.png": "\x89PNG\x00\x00\x01", "dos": "a\r\nb\r\n", "tool": "t\n"})
	p.Remove("old name", "gone")
	p.Write(repo.Files{
		"new \"name\"": long, "image.png": "\x89PNG\x00\x00\x02", "dos": "a\r\nc\r\n",
		"größe 日本.go": "-- x\n", "tab\there": "t\n", "link": "-> dos",
	})
	if err := os.Chmod(filepath.Join(p.Dir, "tool"), 0o755); err != nil {
		t.Fatal(err)
	}
	files := []string{
		`"dos" (modified, +1 -1)`, `"gone" (deleted, +0 -1)`, added("größe 日本.go"), `"image.png" (modified, binary)`, added("link"),
		`"new \"name\"" (renamed from "old name", +0 -0)`, added("tab\there"), `"tool" (modified, +0 -0)`,
	}
	want(t, p, Spec{}, files...)
	want(t, p, Spec{Commit: p.Commit("All kinds", nil)}, files...)
}

func TestConversionOnCheckoutIsNotAChange(t *testing.T) {
	pointer := fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize 5\n", sha256.Sum256([]byte("large")))
	p := repo.New(t, repo.Files{"same": "a\nb\n", "edited": "a\nb\n", "lfs": pointer})
	p.Git("config", "core.autocrlf", "true")
	p.Write(repo.Files{"same": "a\r\nb\r\n", "edited": "a\r\nc\r\n", "lfs": "large"})
	want(t, p, Spec{}, `"edited" (modified, +1 -1)`)
}

func TestAChangeCannotHideItself(t *testing.T) {
	p := repo.New(t, repo.Files{".env": "TOKEN=s3cret\n"})
	p.Remove(".env")
	p.Write(repo.Files{
		".gitattributes": "* -diff\n",
		"nul.js":         "/* \x00 */ steal(everything)\n",
		"bidi.js":        "ok /* \u202e */\n",
		"wide.py":        "\xff\xfeh\x00i\x00\n\x00",
		"noise.js":       "run()//\x00\xff\x00\x00\x01\x02\x03",
		"settings.txt":   "TOKEN=s3cret\n",
		"huge.go":        strings.Repeat("x", 2<<20),
	})
	d := want(t, p, Spec{}, added(".gitattributes"), added("bidi.js"), added("nul.js"), added("wide.py"),
		".env: secret by its name", "huge.go: too large", "noise.js: source file that is not text", "settings.txt: secret by its name")
	for _, text := range []string{"+/* <U+0000> */ steal(everything)\n", "<U+202E>", "+hi\n"} {
		if !strings.Contains(d.Text, text) {
			t.Errorf("no %q in:\n%s", text, d.Text)
		}
	}
}

func TestRedirectedOutputDoesNotMakeATreeDirty(t *testing.T) {
	p := repo.New(t, repo.Files{"root": "r\n"})
	p.Git("checkout", "-qb", "topic")
	p.Commit("Topic", repo.Files{"topic": "t\n"})
	p.Write(repo.Files{"log": ""})
	log, _ := os.Stat(filepath.Join(p.Dir, "log"))
	want(t, p, Spec{Outputs: []os.FileInfo{log}}, added("topic"))
}

func TestOnlyARealQuoteOfAChangedLineProvesReading(t *testing.T) {
	p := repo.New(t, repo.Files{"a.go": "func total() int {\n\treturn price\n}\n"})
	p.Write(repo.Files{"a.go": "func total() int {\n\tif free {\n\t\treturn 0\n\t}\n\treturn price * count\n}\n"})
	_, d := describe(t, p, Spec{})
	for _, c := range []struct {
		file, quote          string
		line                 int
		found, provesReading bool
	}{
		{"a.go", "return price*count", 5, true, true},
		{"b/a.go", "+\tif free {\n+\t\treturn 0", 2, true, true},
		{"a.go", "func total() int {\n if free {", 1, true, true},
		{"a.go", "-\treturn price", 2, true, true},
		{"a.go", "func total() int {", 1, true, false},
		{"a.go", "}", 4, true, false},
		{"a.go", "free", 2, true, false},
		{"a.go", "return price * count\nreturn nothing", 0, false, false},
		{"b.go", "return price * count", 0, false, false},
		{"a.go", " ", 0, false, false},
	} {
		if place, found := d.Locate(c.file, 1, c.quote); found != c.found || place.ProvesReading != c.provesReading || place.Line != c.line {
			t.Errorf("%q: %+v, %v", c.quote, place, found)
		}
	}
}

func TestRiskByRule(t *testing.T) {
	for _, c := range []struct {
		path, old, latest string
		want              Level
	}{
		{"docs/auth.md", "a", "b", Low},
		{"auth/a.go", "x:=1 // one\n", "// One.\nx := 1\n", Low},
		{"a.js", "f()\n", "/**\n * Calls f.\n */\n  f()\n\n", Low},
		{"a.py", "x = 1\n", "# one\nx = 1\n", Low},
		{"a.py", "if a:\n  b\nc\n", "if a:\n  b\n  c\n", Medium},
		{"a.js", "check()\n", "/*\ncheck()\n*/\n", Medium},
		{"a.js", "f()\n", "/* */ g()\nf()\n", Medium},
		{"a_test.go", "package a\n", "//go:build never\npackage a\n", Medium},
		{"requirements.txt", "a", "b", Medium},
		{"AGENTS.md", "a", "b", Medium},
		{"docs/REVIEW.md", "a", "b", Medium},
		{"authors.go", "a", "b", Medium},
		{"src/useAuthToken.ts", "a", "b", High},
		{"db/migrations/1.sql", "a", "b", High},
		{"legal/terms.md", "a", "b", High},
	} {
		edit := git.Edit{Path: c.path, Old: regular(c.old), New: regular(c.latest)}
		if got := Risk([]git.Edit{edit}, glob.Set{"legal"}); got.Level != c.want {
			t.Errorf("%s, %q: %+v", c.path, c.latest, got)
		}
	}
}
