package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
)

// dependencyFolders maps a package's manifest to the folders in which its dependencies are installed.
var dependencyFolders = map[string][]string{
	"package.json":     {"node_modules"},
	"go.mod":           {"vendor"},
	"composer.json":    {"vendor"},
	"Gemfile":          {"vendor"},
	"Cargo.toml":       {"vendor"},
	"pyproject.toml":   {".venv", "venv"},
	"setup.py":         {".venv", "venv"},
	"requirements.txt": {".venv", "venv"},
}

func (t *Throwaway) dependencyDirs() []string { return slices.Concat(t.dependencies, t.venvs) }

// findDependencies looks for dependency folders that root lacks, at the project's top and next to each package manifest.
// root is the copy, or a throwaway copy of it.
func (c *Copy) findDependencies(root string) (folders, venvs []string) {
	candidates := []string{"node_modules", ".venv", "venv"}
	for _, f := range c.files {
		for _, name := range dependencyFolders[path.Base(f.Path)] {
			candidates = append(candidates, path.Join(path.Dir(f.Path), name))
		}
	}
	slices.Sort(candidates)
	for _, dir := range slices.Compact(candidates) {
		// A link is not followed, because a project could point it at any of the user's files.
		if info, err := git.Lstat(c.Project, dir); err != nil || !info.IsDir() {
			continue
		}
		if parent, err := git.Lstat(root, path.Dir(dir)); err != nil || !parent.IsDir() {
			continue
		}
		if _, err := git.Lstat(root, dir); err == nil || c.withheld.covers(dir) {
			continue
		}
		if !strings.HasSuffix(dir, "venv") {
			folders = append(folders, dir)
		} else if _, err := git.Lstat(c.Project, dir+"/pyvenv.cfg"); err == nil {
			venvs = append(venvs, dir)
		}
	}
	return folders, venvs
}

// dependencySource returns the source for a dependency folder of the project.
func (c *Copy) dependencySource(dir string) *source {
	return c.source(filepath.Join(c.Project, dir), func(name string, entry fs.DirEntry) bool { return c.hidesDependency(dir, name, entry) })
}

// addDependencies adds node_modules and vendor as layers. Links would not work, because Node and PHP resolve a module from
// its real path, so a workspace's links would lead back to the unpatched project. A virtual environment contains its own
// path, so it is only linked. Bubblewrap mounts it over the links.
func (t *Throwaway) addDependencies(ctx context.Context) error {
	t.dependencies, t.venvs = t.base.findDependencies(t.Dir)
	local := t.localPackages()
	for _, dir := range t.dependencies {
		from := t.base.dependencySource(dir)
		l := &layer{source: from, at: filepath.Join(t.Dir, dir)}
		if err := from.scan(); err != nil {
			return err
		}
		l.hide = slices.Clone(from.hidden)
		t.refreshInstalled(l, local)
		if err := t.addLayer(ctx, l); err != nil {
			return err
		}
	}
	for _, dir := range t.venvs {
		if err := linkEntries(filepath.Join(t.base.Project, dir), filepath.Join(t.Dir, dir), nil); err != nil {
			return err
		}
		if err := t.hideInstalledWithheld(dir); err != nil {
			return err
		}
	}
	return nil
}

// hidesDependency reports whether an entry of the dependency folder dir must stay out of a throwaway copy.
func (c *Copy) hidesDependency(dir, name string, entry fs.DirEntry) bool {
	if entry.IsDir() {
		// With --include, a file may come back from a withheld folder, so each file is asked about.
		return name == ".cache" || entry.Name() == ".git" || len(c.withheld.Bring) == 0 && c.withheld.covers(dir+"/"+name)
	}
	return isCredentialFile(name) || IsInstruction(name) || c.withheld.covers(dir+"/"+name) || c.isInstalledWithheld(dir+"/"+name)
}

// linkEntries makes the folder to, with a link to each entry of the folder from that skip does not match. skip may be nil.
func linkEntries(from, to string, skip func(name string) bool) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if skip != nil && skip(entry.Name()) {
			continue
		}
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// manifests returns the paths of the files with one of these names, including those that a patch has added or removed.
func (t *Throwaway) manifests(names ...string) []string {
	isNamed := func(file string) bool { return slices.Contains(names, path.Base(file)) }
	return append(lists.Filter(t.base.Paths(), isNamed), lists.Filter(t.patched, isNamed)...)
}

// isCredentialFile is narrower than isSecretName, since packages ship test keys that their code loads.
func isCredentialFile(name string) bool {
	return slices.Contains([]string{".env", ".npmrc", ".netrc"}, path.Base(name))
}
