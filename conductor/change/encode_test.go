package change

import (
	"os"
	"reflect"
	"testing"

	"conduct/internal/git"
)

// format1Edits are the edits in testdata/format-1.gob. The first release wrote that file, so never write it again.
// Every field is set in at least one edit.
var format1Edits = []git.Edit{
	{
		Path: "modified.go",
		Old:  git.Content{Mode: git.Regular, Data: []byte("old\n")},
		New:  git.Content{Mode: git.Executable, Data: []byte("new\x00\xff\n")},
	},
	{Path: "added \xff link", New: git.Content{Mode: git.Symlink, Data: []byte("modified.go")}},
	{Path: "deleted", Old: git.Content{Mode: git.Submodule, Data: []byte("0123abcd")}},
	{Path: "large", Old: git.Content{Mode: git.Regular, TooLarge: true}, New: git.Content{Mode: git.Regular, TooLarge: true}},
}

// wantDecoded compares with reflect.DeepEqual, because Content.Equal ignores TooLarge.
func wantDecoded(t *testing.T, data []byte, want []git.Edit) {
	t.Helper()
	if got, err := DecodeEdits(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestEditsOfFormat1AreDecoded(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.gob")
	if err != nil {
		t.Fatal(err)
	}
	wantDecoded(t, data, format1Edits)
	if _, err := DecodeEdits(data[:len(data)-1]); err == nil {
		t.Error("a truncated file was accepted")
	}
}

func TestEncodedEditsAreDecodedUnchanged(t *testing.T) {
	for _, edits := range [][]git.Edit{format1Edits, nil} {
		data, err := EncodeEdits(edits)
		if err != nil {
			t.Fatal(err)
		}
		wantDecoded(t, data, edits)
	}
}
