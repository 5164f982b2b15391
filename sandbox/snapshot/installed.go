package snapshot

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/tree"
)

// localPackage is a folder of the project that a package.json depends on with "file:" or "workspace:". A package manager
// may install it as a copy, which would then stand in for the source under test.
type localPackage struct {
	name, dir string
	// byPath is set for "file:". Only then is a folder of this name directly in node_modules known to be its copy.
	byPath bool
}

func (t *Throwaway) localPackages() (local []localPackage) {
	for _, file := range t.manifests("package.json") {
		var manifest struct {
			Name                                                string
			Dependencies, DevDependencies, OptionalDependencies map[string]string
		}
		content, _ := git.ReadFile(t.Dir, file)
		if json.Unmarshal(content.Data, &manifest) != nil {
			continue
		}
		local = append(local, localPackage{name: manifest.Name, dir: path.Dir(file)})
		for _, group := range []map[string]string{manifest.Dependencies, manifest.DevDependencies, manifest.OptionalDependencies} {
			for name, version := range group {
				if target, ok := strings.CutPrefix(version, "file:"); ok && !path.IsAbs(target) {
					local = append(local, localPackage{name: name, dir: path.Join(path.Dir(file), target), byPath: true})
				}
			}
		}
	}
	return slices.DeleteFunc(local, func(p localPackage) bool { return !filepath.IsLocal(p.name) || !filepath.IsLocal(p.dir) })
}

// refreshInstalled makes the layer show the throwaway copy's source in each installed copy of a local package.
func (t *Throwaway) refreshInstalled(l *layer, local []localPackage) {
	l.replace = map[string]replacement{}
	byPnpm, _ := fs.Glob(os.DirFS(l.source.dir), ".pnpm/*file+*")
	for _, p := range local {
		var folders []string
		if p.byPath {
			folders = append(folders, p.name)
		}
		for _, entry := range byPnpm {
			folders = append(folders, path.Join(entry, "node_modules", p.name))
		}
		for _, folder := range folders {
			_, done := l.replace[folder]
			if info, err := git.Lstat(l.source.dir, folder); err == nil && info.IsDir() && !done {
				t.refreshFolder(l, folder, p.dir)
			}
		}
	}
}

// refreshFolder replaces one installed copy's files with those of the project's folder dir. It keeps what was built or
// installed there, and hides the files that have been deleted from the source.
func (t *Throwaway) refreshFolder(l *layer, folder, dir string) {
	if info, err := git.Lstat(t.Dir, dir); err != nil || !info.IsDir() {
		if t.base.withheld.covers(dir + "/") {
			l.hide = append(l.hide, folder)
		}
		return
	}
	r := replacement{dir: filepath.Join(t.Dir, dir)}
	_ = fs.WalkDir(os.DirFS(r.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == "node_modules" && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && !slices.ContainsFunc(l.hide, func(h string) bool { return tree.IsBeneath(folder+"/"+name, h) }):
			r.names = append(r.names, name)
		}
		return nil
	})
	l.replace[folder] = r
	for _, installed := range l.source.names {
		name, inside := strings.CutPrefix(installed, folder+"/")
		if !inside || strings.HasPrefix(name, "node_modules/") || tree.Exists(filepath.Join(r.dir, name)) {
			continue
		}
		original := path.Join(dir, name)
		if slices.Contains(t.patched, original) || t.base.withheld.covers(original) || !tree.Exists(filepath.Join(t.base.Project, original)) {
			l.hide = append(l.hide, installed)
		}
	}
}
