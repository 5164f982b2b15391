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
)

// installedBeside maps a package's manifest to the folders in which its dependencies are installed.
var installedBeside = map[string][]string{
	"package.json":     {"node_modules"},
	"go.mod":           {"vendor"},
	"composer.json":    {"vendor"},
	"Gemfile":          {"vendor"},
	"Cargo.toml":       {"vendor"},
	"pyproject.toml":   {".venv", "venv"},
	"setup.py":         {".venv", "venv"},
	"requirements.txt": {".venv", "venv"},
}

func (t *Throwaway) borrowed() []string { return slices.Concat(t.dependencies, t.venvs) }

// findDependencies looks at the project's top and beside each manifest for dependency folders that the copy lacks.
func (t *Throwaway) findDependencies() {
	candidates := []string{"node_modules", ".venv", "venv"}
	for _, f := range t.base.files {
		for _, name := range installedBeside[path.Base(f.Path)] {
			candidates = append(candidates, path.Join(path.Dir(f.Path), name))
		}
	}
	slices.Sort(candidates)
	for _, dir := range slices.Compact(candidates) {
		// A link is not followed: a project could point it at anything of the user's.
		if info, err := git.Lstat(t.base.Project, dir); err != nil || !info.IsDir() {
			continue
		}
		if parent, err := git.Lstat(t.Dir, path.Dir(dir)); err != nil || !parent.IsDir() {
			continue
		}
		if _, err := git.Lstat(t.Dir, dir); err == nil || t.base.kept.covers(dir) {
			continue
		}
		if !strings.HasSuffix(dir, "venv") {
			t.dependencies = append(t.dependencies, dir)
		} else if _, err := git.Lstat(t.base.Project, dir+"/pyvenv.cfg"); err == nil {
			t.venvs = append(t.venvs, dir)
		}
	}
}

// bringDependencies copies node_modules and vendor. Links to them would not do: Node and PHP resolve a module
// from its real path, and a workspace's links would lead back to the unpatched project. A virtual environment
// is too large and names its own path, so it stays, with links to it; bubblewrap mounts it over the links.
func (t *Throwaway) bringDependencies(ctx context.Context) error {
	for _, dir := range t.dependencies {
		from := filepath.Join(t.base.Project, dir)
		var names []string
		err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && (name == ".cache" || entry.Name() == ".git"):
				return fs.SkipDir
			case !entry.IsDir() && !isCredentialFile(name) && !IsInstruction(name) && !t.base.kept.covers(dir+"/"+name):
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
		from, to := filepath.Join(t.base.Project, dir), filepath.Join(t.Dir, dir)
		entries, err := os.ReadDir(from)
		if err == nil {
			err = os.Mkdir(to, 0o755)
		}
		for i := 0; err == nil && i < len(entries); i++ {
			err = os.Symlink(filepath.Join(from, entries[i].Name()), filepath.Join(to, entries[i].Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isCredentialFile is narrower than secretName, since packages ship test keys that their code loads.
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
	if len(roots) == 0 && slices.ContainsFunc(t.base.files, func(f copied) bool { return f.Path == "pyproject.toml" || f.Path == "setup.py" }) {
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
		if root, ok := inProject(project, absolute); ok && !slices.Contains(roots, root) {
			roots = append(roots, root)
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
