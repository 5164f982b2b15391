package conductor

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/brief"
	"conduct/harness"
	"conduct/internal/git"
	"conduct/internal/xdg"
)

// ownPlaces are conduct's own: the copies and calls of every run, the index, and the user's definitions, which
// may hold a key.
func ownPlaces() []string { return []string{workRoot(), xdg.State(), harness.UserFile()} }

// restrictedPlaces adds this run's own, since it may not be in the index yet.
func (m *Manifest) restrictedPlaces() []string {
	return append(restrictedPlaces(), m.Brief.RestrictedPlaces(m.Project)...)
}

// restrictedPlaces lists where the text of this user's restricted runs lies: their folders, and the bugs
// that they were made from, which may be outside any project.
func restrictedPlaces() []string {
	var places []string
	entries, _ := readIndex(restrictedSuffix)
	for _, entry := range entries {
		places = append(places, filepath.Join(entry.Project, brief.RegistryFolder))
		// The name of a run folder that was removed may have come to mean something else.
		if _, err := os.Stat(filepath.Join(entry.Dir, JournalFile)); err == nil || isRunFolder(entry.Dir) {
			places = append(places, entry.Dir)
		}
		if manifest, err := readManifest(entry.Dir); err == nil {
			places = append(places, manifest.Brief.RestrictedPlaces(entry.Project)...)
		}
	}
	return places
}

// repositoryBeyond lists what a project's repository keeps outside the project, as that of a subfolder, a
// linked work tree or a submodule does. The history has every withheld file that was ever committed.
func repositoryBeyond(ctx context.Context, project string) []string {
	dotGit := filepath.Join(project, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.IsDir() {
		if _, err := os.Lstat(filepath.Join(dotGit, "worktrees")); err != nil {
			return nil
		}
	}
	places, trees := git.Places(ctx, project)
	for _, tree := range trees {
		places = append(places, filepath.Join(tree, brief.RegistryFolder))
	}
	return slices.DeleteFunc(places, func(path string) bool { return strings.HasPrefix(path, project+"/") })
}
