package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox/home"
)

// closeHome hides the home folder, and opens again what the process needs there. It comes after all other rules, and opens
// only paths that none of them covers.
func (r *resolvedPolicy) closeHome(env []string) {
	if !r.CloseHome {
		return
	}
	for _, dir := range home.Closed(r.home()) {
		if r.ruleFor(dir) == "/" {
			r.byPath[dir] = hidden
			r.closed = append(r.closed, dir)
		}
	}
	env = lists.Filter(env, func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return !slices.Contains(r.Untrusted, value)
	})
	r.needed = home.Needed(home.Process{
		Home: r.home(), Project: r.Project, Env: env, Programs: slices.Concat(r.named, r.Helpers), Paths: slices.Concat(r.Needs, r.Private),
	})
	for _, path := range r.needed {
		if resolved, ok := r.followSafely(path); ok && r.isClosed(resolved) {
			r.byPath[resolved] = readable
		}
	}
}

// isClosed reports whether a real path is hidden only because the home folder is closed.
func (r *resolvedPolicy) isClosed(path string) bool {
	inOverlay := slices.ContainsFunc(r.Overlays, func(o Overlay) bool { return tree.IsBeneath(path, r.seenAt(o.At)) })
	return slices.Contains(r.closed, r.ruleFor(path)) && !inOverlay
}

// movedHome is the name of the folder that [Policy.MoveHome] makes.
const movedHome = ".home"

// avoidClosedFiles returns the variables that keep tools away from the closed home folder. It is for the levels at which a
// closed file still seems to exist, because many tools stop at settings that they can see and cannot read.
func (r *resolvedPolicy) avoidClosedFiles() ([]string, error) {
	if len(r.closed) == 0 || r.Level == Bubblewrap {
		return nil, nil
	}
	var env []string
	gitSettings := []string{filepath.Join(r.home(), ".gitconfig"), filepath.Join(r.home(), ".config/git/config")}
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		gitSettings = append(gitSettings, filepath.Join(dir, "git/config"))
	}
	if slices.ContainsFunc(gitSettings, func(path string) bool { return tree.Exists(path) && r.isClosed(RealPath(path)) }) {
		env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	if !r.MoveHome {
		return env, nil
	}
	dir := filepath.Join(r.Scratch, movedHome)
	if err := tree.Remove(dir); err != nil { // An earlier process may have left a link there.
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return append(env, "HOME="+dir), r.linkOpenPaths(dir)
}

// linkOpenPaths fills the new folder dir with links to what is open in the home folder.
func (r *resolvedPolicy) linkOpenPaths(dir string) error {
	linked := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(slices.Concat(r.needed, r.Open))) {
		for _, top := range []string{r.home(), RealPath(r.home())} {
			name, inside := strings.CutPrefix(path, strings.TrimSuffix(top, "/")+"/")
			link := filepath.Join(dir, name)
			if !inside || linked[deepest(linked, link)] || tree.Exists(link) || r.accessAt(RealPath(path)) == hidden {
				continue
			}
			linked[link] = true
			if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
				return err
			}
			if err := os.Symlink(path, link); err != nil {
				return err
			}
		}
	}
	return nil
}

// Closes reports whether the policy keeps a process from reading an existing file that is not part of a toolchain.
func (p Policy) Closes(file string) bool {
	if p.Level == CopyOnly || !tree.Exists(file) {
		return false
	}
	r := p.resolve()
	r.closeHome(nil)
	return r.accessAt(RealPath(file)) == hidden
}

var pathInText = regexp.MustCompile(`~?/[^\s"'` + "`" + `:,;()<>\[\]{}\\]+`)

// ClosedPathIn returns the first existing path in text that a process with this environment cannot read, and that [Policy.Open]
// could open. It returns "" if there is none.
func (p Policy) ClosedPathIn(text string, env []string) string {
	if p.Level == CopyOnly {
		return ""
	}
	r := p.resolve()
	r.closeHome(p.environment(env))
	for _, path := range pathInText.FindAllString(text, -1) {
		path = strings.TrimRight(path, ".")
		if rest, ok := strings.CutPrefix(path, "~"); ok {
			path = filepath.Join(p.home(), rest)
		} else if _, rest, ok := strings.Cut(path, "/"+movedHome+"/"); ok {
			path = filepath.Join(p.home(), rest)
		}
		resolved := RealPath(path)
		isSecret := r.accessAt(resolved) == hidden && !slices.Contains(r.closed, r.ruleFor(resolved))
		leadsToProject := tree.IsBeneath(RealPath(p.Project), resolved) || slices.Contains(r.closed, resolved)
		if (r.isClosed(resolved) || isSecret) && p.mayOpen(resolved) && !leadsToProject && tree.Exists(resolved) {
			return path
		}
	}
	return ""
}

// mayOpen reports whether a real path is outside the project and outside the paths in Hide.
func (p Policy) mayOpen(path string) bool {
	return !slices.ContainsFunc(append([]string{p.Project}, p.Hide...), func(dir string) bool {
		return dir != "" && tree.IsBeneath(path, RealPath(dir))
	})
}
