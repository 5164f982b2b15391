package sandbox

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"conduct/internal/tree"
)

// findProgram finds name as a shell with this environment would. It skips relative entries of PATH, because they would
// let the project supply the program.
func findProgram(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := envValue(env, "PATH")
	if search == "" {
		search = "/usr/local/bin:/usr/bin:/bin"
	}
	for _, dir := range filepath.SplitList(search) {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("%w %s: %w", ErrStart, name, exec.ErrNotFound)
}

// allowProgram keeps a program, its interpreter and the scripts in its arguments readable, even where they
// are installed inside a hidden folder.
func (r *resolvedPolicy) allowProgram(path string, args, env []string) {
	r.allowExecutable(path, env)
	for i, arg := range args {
		if i > 0 && args[i-1] == "-c" {
			continue // a shell line, which a model may have written
		}
		if flag, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(flag, "-") {
			arg = value
		}
		if !filepath.IsAbs(arg) || slices.Contains(r.Untrusted, arg) {
			continue
		}
		// An argument that names a withheld file is not enough to make that file readable.
		if resolved := RealPath(arg); r.accessAt(resolved) != hidden || isScript(resolved) || r.inCopy(resolved) {
			r.allowExecutable(arg, env)
		}
	}
}

func (r *resolvedPolicy) allowExecutable(path string, env []string) {
	const maxInterpreters = 4
	for range maxInterpreters {
		if !filepath.IsAbs(path) || !r.allowInstalled(path) {
			return
		}
		words := interpreter(path)
		if len(words) == 0 {
			return
		}
		path = words[0]
		if filepath.Base(path) == "env" {
			if i := slices.IndexFunc(words[1:], isCommandWord); i >= 0 {
				path, _ = findProgram(words[1+i], env)
			}
		}
	}
}

func isCommandWord(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") }

// allowInstalled makes a file readable, with the installation that it belongs to. It reports whether path is such a
// file.
func (r *resolvedPolicy) allowInstalled(path string) bool {
	resolved, links := tree.FollowLinks(path)
	if _, ok := r.followSafely(path); !ok || !tree.Exists(resolved) {
		return false
	}
	r.program = append(r.program, resolved)
	r.named = append(r.named, path)
	if tree.IsDir(resolved) {
		return false
	}
	for _, file := range append(links, resolved) {
		if r.accessAt(file) != hidden {
			continue
		}
		if root := installRoot(file, r.ruleFor(file)); root != "" && !r.inCopy(root) {
			r.byPath[root] = readable
		} else if file == resolved && (!r.mountsAtProject() || !r.inCopy(file)) {
			r.byPath[file] = readable
		}
	}
	return true
}

// installRoot returns the outermost folder, strictly inside within, that file needs in order to run: a
// node_modules, or the prefix that holds its bin and lib.
func installRoot(file, within string) string {
	root := ""
	for dir := filepath.Dir(file); dir != within && tree.IsBeneath(dir, within); dir = filepath.Dir(dir) {
		isPrefix := tree.IsBeneath(file, filepath.Join(dir, "bin")) && tree.IsDir(filepath.Join(dir, "lib"))
		if isPrefix || filepath.Base(dir) == "node_modules" {
			root = dir
		}
	}
	return root
}

// inCopy reports whether a real path is in the project and was not withheld from the copy.
func (r *resolvedPolicy) inCopy(path string) bool {
	project := RealPath(r.Project)
	return r.Dir != "" && tree.IsBeneath(path, project) && tree.Exists(filepath.Join(r.Dir, strings.TrimPrefix(path, project)))
}

func isScript(path string) bool {
	extensions := []string{".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".jar"}
	return slices.Contains(extensions, filepath.Ext(path)) || len(interpreter(path)) > 0
}

// interpreter returns the words of a file's #! line.
func interpreter(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		return strings.Fields(line)
	}
	return nil
}
