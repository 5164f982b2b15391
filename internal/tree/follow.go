package tree

import (
	"os"
	"path/filepath"
	"strings"
)

// RealPaths returns the real path of each of paths. It looks only once at a folder that several of them share.
func RealPaths(paths []string) []string {
	realDirs := map[string]string{}
	resolved := make([]string, len(paths))
	for i, path := range paths {
		if path == "" {
			continue
		}
		dir, name := filepath.Split(path)
		if _, seen := realDirs[dir]; !seen {
			realDirs[dir], _ = FollowLinks(dir + ".")
		}
		resolved[i] = filepath.Join(realDirs[dir], name)
		if linkTarget(resolved[i]) != "" {
			resolved[i], _ = FollowLinks(path)
		}
	}
	return resolved
}

// linkTarget returns "" if path is not a link.
func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

// FollowLinks returns the real path, and the real location of each link that it followed. The path need not exist.
func FollowLinks(path string) (resolved string, links []string) {
	const maxLinks = 40 // the kernel's limit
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
		target := linkTarget(next)
		if target == "" || len(links) == maxLinks {
			resolved = next
			continue
		}
		links = append(links, next)
		rest = target + "/" + rest
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links
}
