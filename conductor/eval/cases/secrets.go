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
// repositories that they are kept in or were mined from.
func Secrets(ctx context.Context, all []*Case) []string {
	var paths, folders []string
	for _, c := range all {
		folders = append(folders, filepath.Dir(c.Dir))
		if filepath.IsAbs(c.Repository) {
			paths, folders = append(paths, c.Repository), append(folders, c.Repository)
		}
		for _, path := range linked(c.Dir) {
			paths = append(paths, path)
			if !strings.HasPrefix(path, c.Dir+"/") {
				folders = append(folders, filepath.Dir(path))
			}
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		paths = append(paths, Repository(ctx, folder)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ShippedSecrets returns where the source of the shipped cases lies, if this program was built here.
func ShippedSecrets(ctx context.Context) []string {
	_, file, _, _ := runtime.Caller(0)
	source := filepath.Join(filepath.Dir(file), "shipped")
	if _, err := os.Stat(source); err != nil || !filepath.IsAbs(source) {
		return nil
	}
	return append(Repository(ctx, source), source)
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

// Repository returns the history and every work tree of the git repository that holds dir, if one does.
// A work tree that holds the home folder is left out, since the CLIs live there.
func Repository(ctx context.Context, dir string) []string {
	root, ok := git.Root(ctx, dir)
	if !ok {
		return nil
	}
	repo, paths := git.Repo{Dir: root}, []string{root, filepath.Join(root, ".git")}
	if common, err := repo.Line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err == nil {
		paths = append(paths, common)
	}
	trees, _ := repo.Run(ctx, "worktree", "list", "--porcelain")
	for line := range strings.SplitSeq(string(trees), "\n") {
		if tree, ok := strings.CutPrefix(line, "worktree "); ok {
			paths = append(paths, tree)
		}
	}
	return slices.DeleteFunc(paths, HoldsHome)
}

// HoldsHome reports whether dir is the user's home folder or lies above it.
func HoldsHome(dir string) bool {
	home, _ := os.UserHomeDir()
	resolved, _ := filepath.EvalSymlinks(home)
	dir = strings.TrimSuffix(dir, "/") + "/"
	return strings.HasPrefix(home+"/", dir) || strings.HasPrefix(resolved+"/", dir)
}
