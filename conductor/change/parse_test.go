package change

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"conduct/internal/git"
)

func regular(text string) git.Content { return git.Content{Mode: git.Regular, Data: []byte(text)} }

func wantParsed(t *testing.T, edits []git.Edit, want []File) {
	t.Helper()
	d, err := NewDiff(t.Context(), edits)
	if err != nil {
		t.Fatal(err)
	}
	ignoreText := cmpopts.IgnoreFields(File{}, "header", "hunks")
	if diff := cmp.Diff(want, d.Files, cmp.AllowUnexported(File{}, line{}), ignoreText); diff != "" {
		t.Errorf("(-want +got):\n%s\nfrom:\n%s", diff, d.Text)
	}
}

func TestUnusualFileNamesAreParsed(t *testing.T) {
	// The names are in git's order. Git writes a name in a different header for each kind of edit.
	names := []string{" space ", `"quoted"`, `\`, `a\"b`, "latin-1 \xe9", "new\nline\r", "tab\t", `two\\`, "x b/x", "日本"}
	for kind, newCase := range map[string]func(name string) (git.Edit, File){
		"modified": func(name string) (git.Edit, File) {
			lines := []line{{'-', 1, "a"}, {'+', 1, "b"}}
			return git.Edit{Path: name, Old: regular("a\n"), New: regular("b\n")},
				File{Path: name, Status: "modified", Added: 1, Removed: 1, lines: lines}
		},
		"mode only": func(name string) (git.Edit, File) {
			return git.Edit{Path: name, Old: regular(""), New: git.Content{Mode: git.Executable}}, File{Path: name, Status: "modified"}
		},
		"added and empty": func(name string) (git.Edit, File) {
			return git.Edit{Path: name, New: regular("")}, File{Path: name, Status: "added"}
		},
		"deleted and binary": func(name string) (git.Edit, File) {
			return git.Edit{Path: name, Old: regular("\x89PNG\x00\x00\x01")}, File{Path: name, Status: "deleted", Binary: true}
		},
	} {
		t.Run(kind, func(t *testing.T) {
			edits := make([]git.Edit, len(names))
			want := make([]File, len(names))
			for i, name := range names {
				edits[i], want[i] = newCase(name)
			}
			wantParsed(t, edits, want)
		})
	}
	t.Run("renamed", func(t *testing.T) {
		var edits []git.Edit
		var want []File
		for _, name := range names {
			edits = append(edits, git.Edit{Path: name, Old: regular(name)}, git.Edit{Path: "new/" + name, New: regular(name)})
			want = append(want, File{Path: "new/" + name, From: name, Status: "renamed"})
		}
		wantParsed(t, edits, want)
	})
}

func TestUnusualContentIsParsed(t *testing.T) {
	const middle = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n"
	context := func(first int) (lines []line) {
		for i := range 5 {
			lines = append(lines, line{' ', first + i, strconv.Itoa(first + i)})
		}
		return lines
	}
	twoHunks := append([]line{{'-', 1, "first"}}, context(1)...)
	twoHunks = append(twoHunks, context(7)...)
	twoHunks = append(twoHunks, line{'+', 12, "last"})

	wantParsed(t, []git.Edit{
		{Path: "backslashes", New: regular(`"\\" \\\` + "\x00 and more text\n")},
		{Path: "crlf", Old: regular("a\r\nb\r\n"), New: regular("a\r\nc\r\n")},
		{Path: "emptied", Old: regular("a\n"), New: regular("")},
		{Path: "file to link", Old: regular("text\n"), New: git.Content{Mode: git.Symlink, Data: []byte("target")}},
		{Path: "like headers", Old: regular("-- a/x\n"), New: regular("++ b/x\n@@ -1 +1 @@\n")},
		{Path: "no final newline", Old: regular("a"), New: regular("b")},
		{Path: "submodule", Old: git.Content{Mode: git.Submodule, Data: []byte("abc")}},
		{Path: "two hunks", Old: regular("first\n" + middle), New: regular(middle + "last\n")},
	}, []File{
		{Path: "backslashes", Status: "added", Added: 1, lines: []line{{'+', 1, `"\\" \\\<U+0000> and more text`}}},
		{Path: "crlf", Status: "modified", Added: 1, Removed: 1, lines: []line{{' ', 1, "a\r"}, {'-', 2, "b\r"}, {'+', 2, "c\r"}}},
		{Path: "emptied", Status: "modified", Removed: 1, lines: []line{{'-', 1, "a"}}},
		{Path: "file to link", Status: "deleted", Removed: 1, lines: []line{{'-', 1, "text"}}},
		{Path: "file to link", Status: "added", Added: 1, lines: []line{{'+', 1, "target"}}},
		{
			Path: "like headers", Status: "modified", Added: 2, Removed: 1,
			lines: []line{{'-', 1, "-- a/x"}, {'+', 1, "++ b/x"}, {'+', 2, "@@ -1 +1 @@"}},
		},
		{Path: "no final newline", Status: "modified", Added: 1, Removed: 1, lines: []line{{'-', 1, "a"}, {'+', 1, "b"}}},
		{Path: "submodule", Status: "deleted", Removed: 1, lines: []line{{'-', 1, "Subproject commit abc"}}},
		{Path: "two hunks", Status: "modified", Added: 1, Removed: 1, lines: twoHunks},
	})
}
