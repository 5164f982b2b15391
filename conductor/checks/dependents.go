package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"conduct/internal/lists"
)

// withDependents adds to near the folders of the project that use one of its packages by path, as with Go's replace, npm's
// file: or a path in Cargo.toml. Such packages share no workspace, so no other check would run their tests.
func withDependents(root folder, near []folder) []folder {
	parts := wholeProject(root, nil)
	for {
		isNear := func(dir string) bool { return slices.ContainsFunc(near, func(f folder) bool { return f.dir == dir }) }
		more := lists.Filter(parts, func(f folder) bool { return !isNear(f.dir) && slices.ContainsFunc(pathDependencies(f), isNear) })
		if len(more) == 0 {
			return parentsFirst(near)
		}
		near = append(near, more...)
	}
}

var pathUp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\.(/[\w.@-]+)+`) })

// pathDependencies returns the folders that f's manifests name by a path that leads out of f, if they have such a manifest too.
// The root is not among them, because it is above every change.
func pathDependencies(f folder) []string {
	var dirs []string
	for _, manifest := range []string{"go.mod", "package.json", "Cargo.toml", "pyproject.toml", "composer.json"} {
		for _, up := range pathUp().FindAllString(f.read(manifest), -1) {
			if dir := path.Join(f.dir, up); dir != "." && !strings.HasPrefix(dir, "..") && (folder{f.project, dir}).has(manifest) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
