// Package home says which folders are closed when the home folder is, and which paths in them a process still needs.
//
// It lists what is needed and not what is secret, so a path that it does not know stays closed. It only looks at the
// disk: package sandbox applies its answers, and never lets them open a path that another rule hides.
package home

import (
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/tree"
)

// xdgFolders maps each XDG variable to its default inside the home folder.
var xdgFolders = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state", "XDG_CACHE_HOME": ".cache",
}

// Closed returns the real paths to close, parents first: the home folder, and the XDG folders wherever they are. A folder that
// holds the system, as with HOME=/ in a container, cannot be closed. Its entries that start with a dot are closed instead.
func Closed(home string) []string {
	folders := []string{home}
	for variable := range xdgFolders {
		folders = append(folders, os.Getenv(variable))
	}
	var closed []string
	for _, dir := range folders {
		if !filepath.IsAbs(dir) {
			continue
		}
		if dir = realPath(dir); holdsSystem(dir) {
			closed = append(closed, matches(dir, ".*")...)
		} else {
			closed = append(closed, dir)
		}
	}
	slices.Sort(closed)
	return slices.Compact(closed)
}

func holdsSystem(dir string) bool {
	return slices.ContainsFunc([]string{"/bin", "/sbin", "/etc", "/usr/share", "/usr/local/share", "/dev/null"}, func(system string) bool {
		return tree.IsBeneath(realPath(system), dir)
	})
}

// sharedFolders returns the real paths of the folders in which many programs keep their files.
func sharedFolders(home string) []string {
	folders := []string{realPath(home), realPath(filepath.Join(home, "Library/Application Support"))}
	for variable, fallback := range xdgFolders {
		folders = append(folders, realPath(filepath.Join(home, fallback)), realPath(os.Getenv(variable)))
	}
	return folders
}

func realPath(path string) string {
	resolved, _ := tree.FollowLinks(path)
	return resolved
}

// matches returns the paths in dir that match a pattern. The name of dir is not a pattern.
func matches(dir, pattern string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
