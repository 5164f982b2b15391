package snapshot

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// mainVenv returns the virtual environment to activate, or "" if there is none or the user has activated one.
func (t *Throwaway) mainVenv() string {
	if os.Getenv("VIRTUAL_ENV") != "" {
		return ""
	}
	if venv := os.Getenv("UV_PROJECT_ENVIRONMENT"); filepath.IsAbs(venv) && tree.IsDir(venv) {
		return venv
	}
	if i := slices.IndexFunc(t.venvs, func(dir string) bool { return path.Dir(dir) == "." }); i >= 0 {
		return filepath.Join(t.base.Project, t.venvs[i])
	}
	return poetryVenv(t.base.Project)
}

// poetryVenv returns the environment that Poetry keeps for a project in its cache, or "". Its name has a hash of the
// project's path, so Poetry itself would not find it from a copy.
func poetryVenv(project string) string {
	userCache, _ := os.UserCacheDir()
	cache := cmp.Or(os.Getenv("POETRY_CACHE_DIR"), filepath.Join(userCache, "pypoetry"))
	dir := cmp.Or(os.Getenv("POETRY_VIRTUALENVS_PATH"), filepath.Join(cache, "virtualenvs"))
	sum := sha256.Sum256([]byte(sandbox.RealPath(project)))
	found, _ := fs.Glob(os.DirFS(dir), "*-"+base64.URLEncoding.EncodeToString(sum[:])[:8]+"-py*")
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[len(found)-1])
}

// pythonEnv activates the project's virtual environment, and puts the throwaway copy ahead of an editable
// install, which names the user's project.
func (t *Throwaway) pythonEnv(workDir string) []string {
	var env, roots []string
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	for _, venv := range t.venvs {
		prefixes = append(prefixes, filepath.Join(t.base.Project, venv))
	}
	if venv := t.mainVenv(); venv != "" {
		prefixes = append(prefixes, venv)
		env = append(env, "VIRTUAL_ENV="+venv, "UV_PROJECT_ENVIRONMENT="+venv)
		env = append(env, "PATH="+filepath.Join(venv, "bin")+":"+os.Getenv("PATH"))
	}
	if len(t.venvs) > 0 || len(env) > 0 {
		env = append(env, "UV_NO_SYNC=1") // the environment is read-only
	}
	if len(t.manifests("pyproject.toml", "setup.py")) > 0 {
		prefixes = append(prefixes, interpreterPrefixes()...)
	}
	for _, prefix := range prefixes {
		if prefix != "" {
			roots = append(roots, editableRoots(t.base.Project, prefix)...)
		}
	}
	if len(roots) == 0 {
		roots = t.usualRoots()
	}
	for i, root := range roots {
		roots[i] = filepath.Join(workDir, root)
	}
	if len(roots) > 0 {
		env = append(env, "PYTHONPATH="+strings.Join(roots, ":"))
	}
	return env
}

// interpreterPrefixes returns the folders into which pip may have installed the project, if no environment is activated.
func interpreterPrefixes() []string {
	prefixes := []string{filepath.Join(os.Getenv("HOME"), ".local")}
	for _, dir := range lists.Filter(filepath.SplitList(os.Getenv("PATH")), filepath.IsAbs) {
		prefix := filepath.Dir(filepath.Clean(dir))
		behindShims, _ := filepath.Glob(filepath.Join(prefix, "versions", "*")) // These are pyenv's interpreters.
		prefixes = slices.Concat(prefixes, []string{prefix}, behindShims)
	}
	return prefixes
}

// usualRoots returns the folders that a Python project is imported from if no known environment says so. It may be installed in
// another interpreter, or be tested with `python -m pytest`.
func (t *Throwaway) usualRoots() []string {
	has := func(name string) bool {
		return slices.ContainsFunc(t.base.files, func(f manifestEntry) bool { return f.Path == name })
	}
	isInstallable := has("pyproject.toml") || has("setup.py")
	switch {
	case isInstallable && !t.srcIsPackage(): // In a package, a module such as src/logging.py would hide the standard library's.
		return []string{"src", "."}
	case isInstallable || has("requirements.txt"):
		return []string{"."}
	}
	return nil
}

// srcIsPackage reports whether the project imports its folder src by that name.
func (t *Throwaway) srcIsPackage() bool {
	if !tree.IsDir(filepath.Join(t.Dir, "src")) {
		return false
	}
	importsSrc := regexp.MustCompile(`(?m)^(from|import) src\b`)
	return slices.ContainsFunc(t.base.files, func(f manifestEntry) bool {
		if path.Ext(f.Path) != ".py" {
			return false
		}
		content, _ := git.ReadFile(t.Dir, f.Path)
		return importsSrc.Match(content.Data)
	})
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
