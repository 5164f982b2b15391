package tree

import (
	"os"
	"path/filepath"
	"strings"
)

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
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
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
