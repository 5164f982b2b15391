package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"conduct/internal/tree"
)

// access is what a process may do with a path and all beneath it.
type access int

const (
	hidden access = iota
	readable
	writable
)

// ruling is a policy with its links resolved and its conflicts settled. Each back end translates it.
type ruling struct {
	Policy
	resolver
	byPath map[string]access
	// links lead to what the rules open, so they must exist even inside a hidden folder.
	links []string
	// program holds the real paths of the files that the process is made of.
	program []string
	// changeable are the folders in which an earlier call could have left a link.
	changeable []string
}

func (p Policy) ruling() *ruling {
	r := &ruling{Policy: p, resolver: resolver{}, byPath: map[string]access{}}
	writes := append([]string{p.Scratch}, p.Write...)
	if p.DirWritable {
		writes = append(writes, p.Dir)
	}
	for _, path := range writes {
		r.changeable = append(r.changeable, r.realPath(path))
	}
	for _, path := range slices.Concat(WellKnownSecrets(p.home()), p.Hide, []string{p.Project}) {
		if path != "" {
			r.byPath[r.realPath(path)] = hidden
		}
	}
	r.byPath["/"] = readable
	for _, path := range append([]string{p.Dir}, p.Read...) {
		r.open(path, readable)
	}
	for _, path := range writes {
		r.open(path, writable)
	}
	return r
}

func (r *ruling) open(path string, a access) {
	if resolved, ok := r.follow(path); ok {
		r.byPath[resolved] = a
	}
}

// follow resolves a path that is about to be opened. It refuses to leave a writable folder by a link, which
// an earlier call may have planted there to have this one's rules open a secret.
func (r *ruling) follow(path string) (string, bool) {
	resolved, links := r.followLinks(path)
	for _, link := range links {
		for _, dir := range r.changeable {
			if tree.IsBeneath(link, dir) && !tree.IsBeneath(resolved, dir) {
				return "", false
			}
		}
	}
	r.links = append(r.links, links...)
	return resolved, resolved != ""
}

// governing returns the path of the deepest rule that covers a real path.
func (r *ruling) governing(path string) string { return deepest(r.byPath, path) }

func (r *ruling) at(path string) access { return r.byPath[r.governing(path)] }

// paths returns the rules' paths, each before those beneath it.
func (r *ruling) paths() []string { return slices.Sorted(maps.Keys(r.byPath)) }

func deepest[V any](byPath map[string]V, path string) string {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if _, ok := byPath[path]; ok {
			return path
		}
	}
	return "/"
}

// frozen returns the real paths of the settings that would otherwise be writable.
func (r *ruling) frozen() []string {
	var paths []string
	for _, path := range r.Settings {
		if path = r.realPath(path); path != "" && r.at(path) == writable {
			paths = append(paths, path)
		}
	}
	return paths
}

// meansFolder says what a path is, or by its name what it will be.
func meansFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return filepath.Ext(path) == ""
}
