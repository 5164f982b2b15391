package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// RealPath is path without links. Unlike filepath.EvalSymlinks, it accepts a path that does not exist yet.
func RealPath(path string) string {
	resolved, _ := followLinks(path)
	return resolved
}

// resolver is realPath and followLinks for many paths at one moment. It resolves each folder once, since a call's
// paths are many and nearly all lie in the home folder.
type resolver map[string]resolution

type resolution struct {
	path  string
	links []string
}

func (known resolver) realPath(path string) string {
	resolved, _ := known.followLinks(path)
	return resolved
}

func (known resolver) followLinks(path string) (resolved string, links []string) {
	if r, ok := known[path]; ok {
		return r.path, r.links
	}
	if path == "/" || !filepath.IsAbs(path) || path != filepath.Clean(path) {
		return followLinks(path)
	}
	dir, links := known.followLinks(filepath.Dir(path))
	resolved = filepath.Join(dir, filepath.Base(path))
	if _, err := os.Readlink(resolved); err == nil {
		resolved, links = followLinks(path)
	}
	known[path] = resolution{resolved, slices.Clip(links)}
	return resolved, slices.Clip(links)
}

// followLinks returns the real path, and the real place of each link on the way there.
func followLinks(path string) (resolved string, links []string) {
	const maxLinks = 40 // as the kernel
	if path == "" {
		return "", nil
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(path)
	}
	resolved = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			resolved = next
			continue
		}
		links = append(links, next)
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links
}
