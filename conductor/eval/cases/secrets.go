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
	paths := []string{s.Dir}
	folders := []string{s.Dir} // The repository around each of these is secret too.
	for _, c := range slices.Concat(s.all, s.siblings()) {
		if filepath.IsAbs(c.Repository) {
			paths = append(paths, c.Repository)
			folders = append(folders, c.Repository)
		}
		for _, path := range linkTargets(c.Dir) {
			if !strings.HasPrefix(path, s.Dir+"/") {
				paths = append(paths, path)
				folders = append(folders, filepath.Dir(path))
			}
		}
	}
	if source := shippedSource(); s.Shipped && source != "" {
		paths = append(paths, source)
		folders = append(folders, source)
	}
	if cache := persistentCache(); cache != "" {
		paths = append(paths, cache)
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		paths = append(paths, repository(ctx, folder)...)
	}
	if containsHome(s.Dir) {
		for _, c := range s.all {
			paths = append(paths, c.Dir)
		}
	}
	return slices.DeleteFunc(paths, containsHome)
}

// ProjectSecrets returns the folder in which an evaluation is run, and its repository. They must be hidden from seats too,
// because cases may have been exported there.
func ProjectSecrets(ctx context.Context, dir string) []string {
	return slices.DeleteFunc(append(repository(ctx, dir), dir), containsHome)
}

// siblings returns the cases in the parent folder, if the set is a single case that was named by its own folder.
func (s Set) siblings() []*Case {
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

// linkTargets returns the real path of a case's folder, and the target of every link in it outside project/.
func linkTargets(dir string) []string {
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
// A work tree that contains the home folder is left out, because the CLIs are installed there.
func repository(ctx context.Context, dir string) []string {
	history, trees := git.HistoryAndWorkTrees(ctx, dir)
	return slices.DeleteFunc(append(history, trees...), containsHome)
}

// containsHome reports whether dir is the user's home folder or contains it.
func containsHome(dir string) bool {
	home, _ := os.UserHomeDir()
	resolved, _ := filepath.EvalSymlinks(home)
	dir = strings.TrimSuffix(dir, "/") + "/"
	return strings.HasPrefix(home+"/", dir) || strings.HasPrefix(resolved+"/", dir)
}
