package snapshot

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// Dependencies lists the project's folders of installed dependencies, which are not part of the copy.
func (c *Copy) Dependencies() []string {
	folders, venvs := c.findDependencies(c.Dir)
	return append(folders, venvs...)
}

// maxDependencyMounts keeps a large workspace below bwrap's limit on arguments. To add a folder to the read-only copy,
// bwrap must mount each of its neighbours, and each hidden entry.
const maxDependencyMounts = 600

// WithDependencies lets a process that works in the copy read those folders at their paths in the project, without the
// entries that a throwaway copy would lack. If there are too many, the deepest are left out.
func (c *Copy) WithDependencies(base sandbox.Policy) sandbox.Policy {
	p := base
	p.Read = slices.Clone(base.Read)
	p.Hide = slices.Clone(base.Hide)
	folders := c.Dependencies()
	slices.SortStableFunc(folders, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	mountsLeft := maxDependencyMounts
	for _, dir := range folders {
		s := c.dependencySource(dir)
		neighbours, err := os.ReadDir(filepath.Dir(filepath.Join(c.Dir, dir)))
		if err != nil || len(neighbours) > mountsLeft || s.scan() != nil || len(neighbours)+len(s.hidden) > mountsLeft {
			continue
		}
		mountsLeft -= len(neighbours) + len(s.hidden)
		p.Read = append(p.Read, s.dir)
		for _, name := range s.hidden {
			p.Hide = append(p.Hide, filepath.Join(s.dir, name))
		}
	}
	return p
}

// ReadDependency returns the text of a dependency's file, named from the project's root or, in Go's and Cargo's stores of
// downloads, by its absolute path. It reports whether the path is in such a folder. The text of a hidden file is "".
func (c *Copy) ReadDependency(name string) (text string, ok bool) {
	for _, store := range downloadStores() {
		if rest, inside := strings.CutPrefix(name, store+"/"); inside {
			return readRegular(store, rest), true
		}
	}
	folders := c.Dependencies()
	if !slices.ContainsFunc(folders, func(dir string) bool { return tree.IsBeneath(name, dir) }) {
		return "", false
	}
	target, inside := strings.CutPrefix(sandbox.RealPath(filepath.Join(c.Project, name)), sandbox.RealPath(c.Project)+"/")
	if !inside {
		return "", true
	}
	for _, dir := range folders {
		if rest, inside := strings.CutPrefix(target, dir+"/"); inside {
			s := c.dependencySource(dir)
			if s.scan() != nil || !slices.Contains(s.names, rest) {
				return "", true
			}
			return readRegular(s.dir, rest), true
		}
	}
	return readRegular(c.Dir, target), true // a link to a package of the project itself
}

func downloadStores() []string {
	home := os.Getenv("HOME")
	goPath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(home, "go")), ":")
	return []string{
		filepath.Clean(cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod"))),
		filepath.Join(cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo")), "registry", "src"),
	}
}

// readRegular returns the text of a file under dir, or "". It follows no link.
func readRegular(dir, name string) string {
	info, err := git.Lstat(dir, name)
	if err != nil || !git.IsSafePath(name) || !info.Mode().IsRegular() || info.Size() > DefaultMaxFileBytes {
		return ""
	}
	content, _ := git.ReadFile(dir, name)
	return string(content.Data)
}
