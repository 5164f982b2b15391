package tree

import (
	"os"
	"path/filepath"
	"strings"
)

// FollowLinks returns the real path, and the real location of each link that it followed. The path need not exist.
func FollowLinks(path string) (resolved string, links []string) { return follow(path, linkTarget) }

// RealPaths returns the real path of each of paths. It looks only once at a folder that several of them share.
func RealPaths(paths []string) []string {
	targets := map[string]string{}
	cachedTarget := func(path string) string {
		if _, seen := targets[path]; !seen {
			targets[path] = linkTarget(path)
		}
		return targets[path]
	}
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i], _ = follow(path, cachedTarget)
	}
	return resolved
}

// linkTarget returns "" if path is not a link.
func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}

func follow(path string, targetOf func(path string) string) (resolved string, links []string) {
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
		target := targetOf(next)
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
