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

// findDependencies looks for dependency folders that the copy lacks, at the project's top and next to each package
// manifest.
func (t *Throwaway) findDependencies() {
	candidates := []string{"node_modules", ".venv", "venv"}
	for _, f := range t.base.files {
		for _, name := range dependencyFolders[path.Base(f.Path)] {
			candidates = append(candidates, path.Join(path.Dir(f.Path), name))
		}
	}
	slices.Sort(candidates)
	for _, dir := range slices.Compact(candidates) {
		// A link is not followed, because a project could point it at any of the user's files.
		if info, err := git.Lstat(t.base.Project, dir); err != nil || !info.IsDir() {
			continue
		}
		if parent, err := git.Lstat(t.Dir, path.Dir(dir)); err != nil || !parent.IsDir() {
			continue
		}
		if _, err := git.Lstat(t.Dir, dir); err == nil || t.base.withheld.covers(dir) {
			continue
		}
		if !strings.HasSuffix(dir, "venv") {
			t.dependencies = append(t.dependencies, dir)
		} else if _, err := git.Lstat(t.base.Project, dir+"/pyvenv.cfg"); err == nil {
			t.venvs = append(t.venvs, dir)
		}
	}
}

// addDependencies copies node_modules and vendor. Links would not work, because Node and PHP resolve a module from its
// real path, so a workspace's links would lead back to the unpatched project. A virtual environment is too large to
// copy and contains its own path, so it is only linked. Bubblewrap mounts it over the links.
func (t *Throwaway) addDependencies(ctx context.Context) error {
	for _, dir := range t.dependencies {
		from := filepath.Join(t.base.Project, dir)
		var names []string
		err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && (name == ".cache" || entry.Name() == ".git"):
				return fs.SkipDir
			case !entry.IsDir() && !isCredentialFile(name) && !IsInstruction(name) && !t.base.withheld.covers(dir+"/"+name):
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := cloneFiles(ctx, from, filepath.Join(t.Dir, dir), names); err != nil {
			return err
		}
	}
	for _, dir := range t.venvs {
		if err := linkEntries(filepath.Join(t.base.Project, dir), filepath.Join(t.Dir, dir)); err != nil {
			return err
		}
	}
	return nil
}

// linkEntries makes the folder to, with a link to each entry of the folder from.
func linkEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// isCredentialFile is narrower than isSecretName, since packages ship test keys that their code loads.
func isCredentialFile(name string) bool {
	return slices.Contains([]string{".env", ".npmrc", ".netrc"}, path.Base(name))
}

// pythonEnv activates the project's virtual environment, and puts the throwaway copy ahead of an editable
// install, which names the user's project.
func (t *Throwaway) pythonEnv(workDir string) []string {
	var env, roots []string
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	for _, venv := range t.venvs {
		prefixes = append(prefixes, filepath.Join(t.base.Project, venv))
	}
	if i := slices.IndexFunc(t.venvs, func(dir string) bool { return path.Dir(dir) == "." }); i >= 0 && prefixes[0] == "" {
		venv := filepath.Join(t.base.Project, t.venvs[i])
		env = append(env, "VIRTUAL_ENV="+venv, "PATH="+filepath.Join(venv, "bin")+":"+os.Getenv("PATH"), "UV_NO_SYNC=1")
	}
	for _, prefix := range prefixes {
		if prefix != "" {
			roots = append(roots, editableRoots(t.base.Project, prefix)...)
		}
	}
	isPythonManifest := func(f manifestEntry) bool { return f.Path == "pyproject.toml" || f.Path == "setup.py" }
	if len(roots) == 0 && slices.ContainsFunc(t.base.files, isPythonManifest) {
		// The install may be in an interpreter that is not known here; these are the two usual layouts.
		roots = []string{"src", "."}
	}
	for i, root := range roots {
		roots[i] = filepath.Join(workDir, root)
	}
	if len(roots) > 0 {
		env = append(env, "PYTHONPATH="+strings.Join(roots, ":"))
	}
	return env
}

// editableRoots returns the folders of the project that an environment imports from: the lines of .pth files,
// and the parents of the packages that a generated finder module names.
func editableRoots(project, prefix string) []string {
	var roots []string
	add := func(absolute string) {
		if root, ok := relativeToProject(project, absolute); ok {
			roots = lists.AppendNew(roots, root)
		}
	}
	environment := os.DirFS(prefix)
	pth, _ := fs.Glob(environment, "lib/python*/site-packages/*.pth")
	finders, _ := fs.Glob(environment, "lib/python*/site-packages/_*editable*.py")
	for _, name := range append(pth, finders...) {
		content, _ := git.ReadFile(prefix, name)
		for line := range strings.Lines(string(content.Data)) {
			add(strings.TrimSpace(line))
			if strings.HasPrefix(line, "MAPPING") || strings.Contains(line, "map_module(") {
				for quoted := range strings.SplitSeq(line, "'") {
					add(filepath.Dir(strings.TrimSuffix(quoted, "/__init__.py")))
				}
			}
		}
	}
	return roots
}
