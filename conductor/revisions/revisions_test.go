package revisions

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"conduct/conductor/brief"
	"conduct/conductor/privacy"
	"conduct/fixtures/repo"
	"conduct/sandbox/snapshot"
)

// reader copies the project as a run does, and returns its history up to a revision.
func reader(t testing.TB, p repo.Project, revision string) Reader {
	t.Helper()
	rules, err := privacy.Ask(privacy.Question{Project: p.Dir})
	if err != nil {
		t.Fatal(err)
	}
	options := rules.Apply(snapshot.CopyOptions{Project: p.Dir, Restricted: brief.RestrictedFile})
	listing, err := snapshot.List(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	shared, err := listing.CopyTo(t.Context(), filepath.Join(t.TempDir(), "copy"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = shared.Remove() })
	return New(p.Dir, revision).For(shared, options)
}

// said is what a seat gets.
func said(text string, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

func wantIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func wantNotIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

// filler makes a file long enough for git to follow it through a rename with a small edit.
func filler(word string) string { return strings.Repeat("a line about "+word+"\n", 12) }

func TestARegressionCanBeTracedThroughARename(t *testing.T) {
	p := repo.New(t, repo.Files{"old.go": "limit = 10\n" + filler("limits"), "other": "1"})
	bad := p.Commit("Lower the limit\n\nIt saves memory.\n\nSigned-off-by: Ann <ann@example.org>\nAsk bob@example.org about lib@v1.2.3",
		repo.Files{"old.go": "limit = 1\n" + filler("limits")})
	p.Commit("Change another file", repo.Files{"other": "2"})
	p.Remove("old.go")
	p.Commit("Move the file", repo.Files{"pkg/new.go": "limit = 1\n" + filler("limits")})
	r, ctx := reader(t, p, "HEAD"), t.Context()

	for _, path := range []string{"pkg/new.go", "./pkg/", r.copy.Dir + "/pkg/new.go"} {
		log := said(r.Log(ctx, path))
		wantIn(t, log, "Move the file", "pkg/new.go (renamed from old.go)", bad[:10]+" 20", "Test: Lower the limit", "First commit")
		wantNotIn(t, log, "another", "@")
	}
	wantIn(t, said(r.Log(ctx, "")), "Move the file", "Change another file", "Lower the limit")
	wantIn(t, said(r.Blame(ctx, "pkg/new.go", 1, 2)), bad[:10], "Lower the limit\n     1  limit = 1\n", "First commit\n     2  a line")
	for _, revision := range []string{bad, bad[:7], "HEAD~2", "HEAD^^", "HEAD~^1"} {
		shown := said(r.Show(ctx, revision, "pkg/new.go"))
		wantIn(t, shown, "commit "+bad, "It saves memory.", "lib@v1.2.3", "-limit = 10\n+limit = 1\n")
		wantNotIn(t, shown, "example.")
	}
	wantIn(t, said(r.Show(ctx, "HEAD", "")), "rename from old.go")
	wantIn(t, said(r.Show(ctx, bad, "other")), "The file in this commit:\n\n1")
	wantIn(t, said(r.Show(ctx, "HEAD~1", "pkg/new.go")), "The file in this commit, as old.go:\n\nlimit = 1\n")
}

func TestBlameNumbersTheLinesOfTheCopy(t *testing.T) {
	p := repo.New(t, repo.Files{"f": "a\nb\nc\nd\n"})
	p.Commit("Add e", repo.Files{"f": "a\nb\nc\nd\ne\n"})
	p.Write(repo.Files{"f": "new\r\nnewer\r\na\r\nd\r\ne\r\n", "untracked": "x\n"})
	r, ctx := reader(t, p, "HEAD"), t.Context()
	wantIn(t, said(r.Blame(ctx, "f", 0, 0)),
		uncommitted+"\n     1  new\n     2  newer\n", "First commit\n     3  a\n     4  d\n", "Add e\n     5  e\n")
	wantIn(t, said(r.Blame(ctx, "f", 5, 99)), "Add e\n     5  e\n")
	wantIn(t, said(r.Blame(ctx, "f", 1, 1)), uncommitted)
	wantIn(t, said(r.Blame(ctx, "untracked", 0, 0)), "no commit to show")
	for _, lines := range [][2]int{{6, 7}, {3, 2}, {-1, 2}, {1, -2}} {
		wantIn(t, said(r.Blame(ctx, "f", lines[0], lines[1])), "error: the file has 5 lines")
	}
	wantIn(t, said(r.Blame(ctx, "", 0, 0)), "error: blame needs a text file")
}

func TestOddNamesAreOnlyNames(t *testing.T) {
	p := repo.New(t, repo.Files{".env": "SECRET=1\n"})
	names := []string{"--output=x", ":(top)*", "*", "a b\n\"é", ":!x", "-L1,2"}
	for i, name := range names {
		p.Commit(fmt.Sprint("Add number ", i), repo.Files{name: fmt.Sprintln("text", i)})
	}
	r, ctx := reader(t, p, "HEAD"), t.Context()
	for i, name := range names {
		wantIn(t, said(r.Blame(ctx, name, 0, 0)), fmt.Sprint("Add number ", i))
		wantIn(t, said(r.Show(ctx, "HEAD", name)), fmt.Sprint("text ", i))
		if log := said(r.Log(ctx, name)); strings.Count(log, "Add number") != 1 {
			t.Errorf("log %q:\n%s", name, log)
		}
	}
}

func TestOtherKindsOfProject(t *testing.T) {
	ctx := t.Context()
	wantIn(t, said(reader(t, repo.Plain(t, repo.Files{"f": "1"}), "HEAD").Log(ctx, "")), errNoHistory.Error())
	wantIn(t, said(reader(t, repo.New(t, nil), "").Log(ctx, "")), errNoHistory.Error())

	p := repo.New(t, repo.Files{"f": "1\n", "image": "\x00\x01"})
	p.Git("submodule", "add", "-q", repo.New(t, repo.Files{"inner": "i\n"}).Dir, "sub")
	p.Commit("Add a library", repo.Files{"image": "\x00\x02", "long": strings.Repeat("a long line\n", 9000)})
	r := reader(t, p, "HEAD")
	wantIn(t, said(r.Show(ctx, "HEAD", "sub")), "+Subproject commit")
	wantIn(t, said(r.Blame(ctx, "sub/inner", 0, 0)), "no commit to show")
	wantIn(t, said(r.Show(ctx, "HEAD", "image")), "Binary files")
	wantIn(t, said(r.Blame(ctx, "image", 0, 0)), "error: blame needs a text file")
	wantIn(t, said(r.Blame(ctx, "long", 0, 0)), "The lines 301,9000 are not shown")
	r.options.NoHistory = true
	wantIn(t, said(r.Log(ctx, "")), errNoHistory.Error())

	shallow := repo.Plain(t, nil)
	shallow.Git("clone", "-q", "--depth=1", "file://"+p.Dir, ".")
	r = reader(t, shallow, "HEAD")
	wantIn(t, said(r.Blame(ctx, "f", 0, 0)), "Add a library", incompleteNote)
	wantIn(t, said(r.Show(ctx, "HEAD^", "")), errNoCommit.Error())
}

func TestSettingsOfTheRepositoryRunNothingAndBreakNothing(t *testing.T) {
	p := repo.New(t, repo.Files{"f": "1\n", ".gitattributes": "f diff=x filter=x\n"})
	p.Commit("Second", repo.Files{"f": "2\n"})
	p.Git("notes", "add", "-m", "SECRET")
	mark := filepath.Join(t.TempDir(), "ran")
	for _, key := range []string{"diff.x.textconv", "diff.x.command", "diff.external", "filter.x.clean", "core.pager", "core.fsmonitor"} {
		p.Git("config", key, "touch "+mark+"; cat")
	}
	p.Git("config", "blame.ignoreRevsFile", "missing")
	p.Git("config", "diff.orderFile", "missing")
	r, ctx := reader(t, p, "HEAD"), t.Context()
	text := said(r.Blame(ctx, "f", 0, 0)) + said(r.Show(ctx, "HEAD", ""))
	wantIn(t, text, "Second\n     1  2", "-1\n+2")
	wantNotIn(t, text, "SECRET")
	if repo.Exists(mark) {
		t.Error("git ran a program that the repository named")
	}
}

// BenchmarkLongHistory reads 50,000 commits over 2,000 files. "first" includes reading the index.
func BenchmarkLongHistory(b *testing.B) {
	p := repo.New(b, nil)
	var stream strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter A <a@b> %d +0000\ndata <<E\nChange %d\nE\n", 1e9+int64(i), i)
		fmt.Fprintf(&stream, "M 100644 inline d%d/f%d\ndata <<E\nfile %d\nversion %d\nE\n", i%40, i%2000, i%2000, i)
	}
	load := exec.Command("git", "fast-import", "--quiet")
	load.Dir, load.Stdin, load.Env = p.Dir, strings.NewReader(stream.String()), []string{"PATH=" + os.Getenv("PATH")}
	if out, err := load.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	p.Git("reset", "-q", "--hard")
	r := reader(b, p, "HEAD")
	for _, request := range []struct {
		name string
		ask  func() (string, error)
	}{
		{"first", func() (string, error) { return New(p.Dir, "HEAD").For(r.copy, r.options).Log(b.Context(), "") }},
		{"log", func() (string, error) { return r.Log(b.Context(), "d1/f1") }},
		{"show", func() (string, error) { return r.Show(b.Context(), "HEAD~40000", "") }},
		{"blame", func() (string, error) { return r.Blame(b.Context(), "d1/f1", 0, 0) }},
	} {
		wantIn(b, said(r.Log(b.Context(), "")), "Change 49999")
		b.Run(request.name, func(b *testing.B) {
			for b.Loop() {
				wantIn(b, said(request.ask()), "Change ")
			}
		})
	}
}
