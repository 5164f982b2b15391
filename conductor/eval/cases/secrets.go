package cases

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"conduct/internal/git"
)

// Secrets returns the paths that hold the truth of the cases: their folders, whatever those link to, and the
// repositories that they are kept in or were mined from. Cases that were not chosen count too, since the
// project of a later one holds the fix of an earlier one.
func (s Set) Secrets(ctx context.Context) []string {
	paths, folders := []string{s.Dir}, []string{s.Dir}
	for _, c := range slices.Concat(s.all, s.neighbours()) {
		if filepath.IsAbs(c.Repository) {
			paths, folders = append(paths, c.Repository), append(folders, c.Repository)
		}
		for _, path := range linked(c.Dir) {
			if !strings.HasPrefix(path, s.Dir+"/") {
				paths, folders = append(paths, path), append(folders, filepath.Dir(path))
			}
		}
	}
	if source := shippedSource(); s.Shipped && source != "" {
		paths, folders = append(paths, source), append(folders, source)
	}
	if kept := keptCache(); kept != "" {
		paths = append(paths, kept)
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		paths = append(paths, repository(ctx, folder)...)
	}
	if holdsHome(s.Dir) {
		for _, c := range s.all {
			paths = append(paths, c.Dir)
		}
	}
	return slices.DeleteFunc(paths, holdsHome)
}

// Project returns the folder in which an evaluation is run, and its repository. Cases may have been exported there.
func Project(ctx context.Context, dir string) []string {
	return slices.DeleteFunc(append(repository(ctx, dir), dir), holdsHome)
}

// neighbours are the cases beside one that was named by its own folder.
func (s Set) neighbours() []*Case {
	if !isCase(s.Dir) {
		return nil
	}
	var found []*Case
	entries, _ := os.ReadDir(filepath.Dir(s.Dir))
	for _, entry := range entries {
		if dir := filepath.Join(filepath.Dir(s.Dir), entry.Name()); isCase(dir) {
			found = append(found, &Case{Dir: dir})
		}
	}
	return found
}

// shippedSource returns the folder that the shipped cases were built from, if it is on this machine.
func shippedSource() string {
	_, file, _, _ := runtime.Caller(0)
	source := filepath.Join(filepath.Dir(file), "shipped")
	if _, err := os.Stat(source); err != nil || !filepath.IsAbs(source) {
		return ""
	}
	return source
}

// linked returns the real path of a case's folder, and of every link in it but those of its project.
func linked(dir string) []string {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	paths := []string{dir}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path == filepath.Join(dir, projectDir) {
			return fs.SkipDir
		}
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			paths = append(paths, target)
		}
		return nil
	})
	return paths
}

// repository returns the history and every work tree of the git repository that holds dir, if one does.
// A work tree that holds the home folder is left out, since the CLIs live there.
func repository(ctx context.Context, dir string) []string {
	history, trees := git.Places(ctx, dir)
	return slices.DeleteFunc(append(history, trees...), holdsHome)
}

// holdsHome reports whether dir is the user's home folder or lies above it.
func holdsHome(dir string) bool {
	home, _ := os.UserHomeDir()
	resolved, _ := filepath.EvalSymlinks(home)
	dir = strings.TrimSuffix(dir, "/") + "/"
	return strings.HasPrefix(home+"/", dir) || strings.HasPrefix(resolved+"/", dir)
}
