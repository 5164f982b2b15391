package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"conduct/conductor/brief"
	"conduct/fixtures/repo"
	"conduct/internal/tree"
)

func TestManyRestrictedRunsAreHiddenByFewPaths(t *testing.T) {
	project := newProject(t, repo.Files{"out/readme": ""})
	elsewhere := repo.Plain(t, nil).Dir
	var dirs []string
	for i := range 120 {
		m := manifest(project, fmt.Sprint("run-", i))
		m.Brief = &brief.Brief{Restricted: true}
		dir := []string{DefaultDir(project, m.ID), filepath.Join(project, "out", m.ID), filepath.Join(elsewhere, m.ID, "run")}[i%3]
		create(t, Place{Dir: dir}, m)
		dirs = append(dirs, dir)
	}
	wantHidden := func() {
		t.Helper()
		hidden := RestrictedPaths()
		for _, dir := range dirs {
			if !slices.ContainsFunc(hidden, func(path string) bool { return tree.IsBeneath(dir, path) }) || len(hidden) > 3 {
				t.Fatalf("%s is not hidden, or too many paths are: %q", dir, hidden)
			}
		}
	}
	wantHidden()
	// The release wrote only the index.
	if err := os.Remove(placesFile()); err != nil {
		t.Fatal(err)
	}
	wantHidden()

	if err := os.RemoveAll(dirs[1]); err != nil {
		t.Fatal(err)
	}
	inProject := RestrictedPathsIn(project)
	if slices.Contains(inProject, project+"/out") || slices.Contains(inProject, dirs[1]) || !slices.Contains(inProject, dirs[4]) {
		t.Errorf("the copy would lose ordinary files, or keep a run: %q", inProject)
	}
}
