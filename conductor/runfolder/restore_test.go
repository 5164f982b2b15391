package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
)

func TestARestrictedFolderComesBackPrivateAndIgnored(t *testing.T) {
	project := newProject(t, nil)
	m := manifest(project, "run-a")
	m.Brief.Restricted = true
	dir := DefaultDir(project, m.ID)
	w := create(t, Place{Dir: dir}, m)
	if err := errors.Join(os.RemoveAll(project+"/.conduct"), w.WriteFile("round-0/a.md", []byte("secret"))); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode().Perm() != 0o700 || repo.Text(t, dir+"/.gitignore") != "*\n" || !isRunFolder(dir) {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestTheJournalOfAnotherProcessIsNotOverwritten(t *testing.T) {
	project := newProject(t, nil)
	dir := DefaultDir(project, "run-a")
	first := create(t, Place{Dir: dir}, manifest(project, "run-a"))
	if err := os.Remove(filepath.Join(dir, JournalFile)); err != nil {
		t.Fatal(err)
	}
	second, err := Open(first.Record())
	if err != nil {
		t.Fatal(err)
	}
	if err := second.Append(EventNote, "", "theirs"); err != nil {
		t.Fatal(err)
	}
	if first.Append(EventNote, "", "ours") == nil {
		t.Error("a journal that another process holds was written")
	}
	if err := errors.Join(second.Close(), first.Append(EventNote, "", "more")); err != nil {
		t.Fatal(err)
	}
	kept, _ := filepath.Glob(dir + "/*.replaced-*")
	if len(kept) != 1 || !strings.Contains(repo.Text(t, kept[0]), "theirs") || !strings.Contains(repo.Text(t, dir+"/"+JournalFile), "ours") {
		t.Errorf("a journal was lost; kept: %q", kept)
	}
}
