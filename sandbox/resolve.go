package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/tree"
)

// access is what a process may do with a path and everything under it.
type access int

const (
	hidden access = iota
	readable
	writable
)

// resolvedPolicy is a policy with its links resolved and exactly one access for each path. Each back end translates it.
type resolvedPolicy struct {
	Policy
	byPath map[string]access
	// links are the links on the way to allowed paths. They must exist even inside a hidden folder.
	links []string
	// program holds the real paths of the executable, its interpreters and its scripts.
	program []string
	// writableDirs are the folders in which an earlier call could have left a link.
	writableDirs []string
	// named holds the paths of program as they were named, with their links.
	named []string
	// closed are the folders that CloseHome hides, and needed the paths that the process needs in spite of that.
	closed, needed []string
}

func (p Policy) resolve() *resolvedPolicy {
	r := &resolvedPolicy{Policy: p, byPath: map[string]access{}}
	writes := append([]string{p.Scratch}, p.Write...)
	if p.DirWritable {
		writes = append(writes, p.Dir)
	}
	for _, path := range writes {
		r.writableDirs = append(r.writableDirs, RealPath(path))
	}
	for _, path := range tree.RealPaths(slices.Concat(WellKnownSecrets(p.home()), p.Hide, []string{p.Project})) {
		if path != "" {
			r.byPath[path] = hidden
		}
	}
	r.byPath["/"] = readable
	for _, path := range p.Open {
		if p.mayOpen(RealPath(path)) {
			r.allow(path, readable)
		}
	}
	for _, path := range append([]string{p.Dir}, p.Read...) {
		r.allow(path, readable)
	}
	for _, path := range writes {
		r.allow(path, writable)
	}
	return r
}

func (r *resolvedPolicy) allow(path string, a access) {
	if resolved, ok := r.followSafely(path); ok {
		r.byPath[resolved] = a
	}
}

// followSafely resolves a path that is about to be allowed, and records its links. It refuses a link that leads out of
// a writable folder, because an earlier call may have created that link to make this call's rules expose a secret.
func (r *resolvedPolicy) followSafely(path string) (string, bool) {
	resolved, links := tree.FollowLinks(path)
	for _, link := range links {
		for _, dir := range r.writableDirs {
			if tree.IsBeneath(link, dir) && !tree.IsBeneath(resolved, dir) {
				return "", false
			}
		}
	}
	r.links = append(r.links, links...)
	return resolved, resolved != ""
}

// ruleFor returns the path of the deepest rule that covers a real path.
func (r *resolvedPolicy) ruleFor(path string) string { return deepest(r.byPath, path) }

func (r *resolvedPolicy) accessAt(path string) access { return r.byPath[r.ruleFor(path)] }

// paths returns the paths of the rules, parents first.
func (r *resolvedPolicy) paths() []string { return slices.Sorted(maps.Keys(r.byPath)) }

// deepest returns the longest key of byPath that is path or a folder above it, or "/" if there is none.
func deepest[V any](byPath map[string]V, path string) string {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if _, ok := byPath[path]; ok {
			return path
		}
	}
	return "/"
}

// protectedSettings returns the real paths of the settings that would otherwise be writable.
func (r *resolvedPolicy) protectedSettings() []string {
	var paths []string
	for _, path := range r.Settings {
		path = RealPath(path)
		if path != "" && r.accessAt(path) == writable {
			paths = append(paths, path)
		}
	}
	return paths
}

// isOrWillBeFolder reports whether path is a folder. For a missing path it guesses from the name.
func isOrWillBeFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return filepath.Ext(path) == ""
}

// RealPath resolves the links in path. Unlike filepath.EvalSymlinks, it accepts a path that does not exist yet.
func RealPath(path string) string {
	resolved, _ := tree.FollowLinks(path)
	return resolved
}
