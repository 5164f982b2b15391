// Package git runs the git program on a project whose settings are untrusted.
//
// A repository's configuration can name programs for git to run: hooks, a file system monitor, filters, diff
// drivers, a signature checker, a transport for missing objects. [Repo.Run] turns each of them off, and drops
// the GIT_* variables that would point git at another repository.
//
// Work that needs no history is done in a [Scratch] repository, where no setting or attribute of the project
// or the user applies. [Diff] and [PatchEdits] work that way, so they behave alike inside and outside git.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

// Repo is a folder to run git in.
type Repo struct {
	Dir string
	// Index is an index file to use in place of the repository's own.
	Index string

	// gitDir is set for a repository that conduct made, whose settings can be trusted.
	gitDir string
}

// Root returns the top of the work tree that holds dir. A repository cannot move it with core.worktree.
func Root(ctx context.Context, dir string) (root string, ok bool) {
	if root = findTop(dir); root == "" {
		return "", false
	}
	if _, err := (Repo{Dir: dir}).Run(ctx, "rev-parse", "--git-dir"); err != nil {
		return "", false
	}
	return root, true
}

// IsTop reports whether dir has a .git of its own, as a submodule that is checked out does.
func IsTop(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

func findTop(dir string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return ""
	}
	for ; !IsTop(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// Error is a failure that git itself reported.
type Error struct {
	Command string
	Code    int
	Stderr  string
}

func (e *Error) Error() string { return fmt.Sprintf("git %s: %s", e.Command, e.Message()) }

// Message is what git said, on one line.
func (e *Error) Message() string {
	if e.Stderr == "" {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	cleaner := strings.NewReplacer("fatal: ", "", "error: ", "", "\n", "; ")
	return plain.Truncate(cleaner.Replace(strings.TrimSpace(e.Stderr)), 600)
}

// IsNoRepository reports whether git failed because it found no repository, and not because it refused the one it
// found.
func IsNoRepository(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(e.Stderr, "not a git repository")
}

// Run runs a git subcommand and returns its output.
func (r Repo) Run(ctx context.Context, args ...string) ([]byte, error) {
	return r.RunWithInput(ctx, nil, args...)
}

// Line is Run for output of one line.
func (r Repo) Line(ctx context.Context, args ...string) (string, error) {
	out, err := r.Run(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// Records is Run for output that is separated by NUL bytes.
func (r Repo) Records(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.Run(ctx, args...)
	return records(out), err
}

func records(out []byte) []string {
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
}

// RunWithInput is Run with standard input.
func (r Repo) RunWithInput(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := r.stream(ctx, stdin, &out, args...)
	return out.Bytes(), err
}

func (r Repo) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	env, err := r.environment(ctx, args[0])
	if err != nil {
		return err
	}
	if slices.Contains([]string{"diff", "diff-tree", "diff-index", "diff-files", "log", "show"}, args[0]) {
		args = slices.Insert(slices.Clone(args), 1, "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = env
	cmd.WaitDelay = 10 * time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err = cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case exited:
		return &Error{Command: args[0], Code: exit.ExitCode(), Stderr: stderr.String()}
	case errors.Is(err, exec.ErrNotFound):
		return fault.Usage("git is not installed, and conduct needs it to read a project").Hint("install git 2.31 or later")
	}
	return err
}

// safeSettings override the repository's own configuration.
var safeSettings = [][2]string{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", ""},
	{"core.quotePath", "false"},
	{"core.bare", "false"},
	{"log.showSignature", "false"},
	{"commit.gpgSign", "false"},
	{"submodule.recurse", "false"},
	{"diff.ignoreSubmodules", "dirty"},
	{"gc.auto", "0"},
	{"maintenance.auto", "false"},
}

// filterless are the subcommands that never pass a file through a filter, as conduct uses them.
var filterless = []string{"config", "rev-parse", "rev-list", "merge-base", "ls-files", "ls-tree", "cat-file", "log", "symbolic-ref"}

func (r Repo) environment(ctx context.Context, subcommand string) ([]string, error) {
	env := append(slices.DeleteFunc(os.Environ(), r.redirects),
		"LC_ALL=C", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=:", "GIT_FLUSH=0")
	if r.Index != "" {
		env = append(env, "GIT_INDEX_FILE="+r.Index)
	}
	if r.gitDir != "" {
		return withSettings(append(env, r.scratchEnvironment()...), 0, append(scratchSettings(), safeSettings...)), nil
	}
	if top := findTop(r.Dir); top != "" && subcommand != "init" {
		env = append(env, "GIT_WORK_TREE="+top)
	}
	settings := slices.Clone(safeSettings)
	if !slices.Contains(filterless, subcommand) {
		keys, err := r.Records(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
		gitErr, ok := errors.AsType[*Error](err)
		noFilters := ok && gitErr.Code == 1
		if err != nil && !noFilters {
			return nil, err
		}
		for _, key := range keys {
			settings = append(settings, [2]string{key, ""})
		}
	}
	inherited, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	return withSettings(env, max(inherited, 0), settings), nil
}

// redirects reports whether a variable could change which repository git works on, or how. For a project, the user's
// own settings and identity are kept, because safe.directory and the global ignore file are set there.
func (r Repo) redirects(variable string) bool {
	name, ok := strings.CutPrefix(variable, "GIT_")
	if !ok || strings.HasPrefix(name, "EXEC_PATH=") {
		return false
	}
	isUserSetting := slices.ContainsFunc([]string{"CONFIG_", "AUTHOR_", "COMMITTER_", "CEILING_"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
	return r.gitDir != "" || !isUserSetting || strings.HasPrefix(name, "CONFIG_PARAMETERS=")
}

// withSettings passes settings in the environment, because -c cannot name a key that holds "=".
func withSettings(env []string, first int, settings [][2]string) []string {
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", first+i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", first+i, s[1]))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", first+len(settings)))
}

// Commit resolves a revision that a user typed to a commit's id.
func (r Repo) Commit(ctx context.Context, revision string) (id string, ok bool) {
	id, err := r.Line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return id, err == nil && !strings.HasPrefix(id, "^")
}

// HookIndex returns the index that git has named for a hook of this repository, or "". During git commit -a or git
// commit PATH, this index and not the default one holds what will be committed.
func (r Repo) HookIndex(ctx context.Context) string {
	named := os.Getenv("GIT_INDEX_FILE")
	if named == "" {
		return ""
	}
	gitDir, err := r.Line(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return ""
	}
	if !filepath.IsAbs(named) {
		named = filepath.Join(findTop(r.Dir), named)
	}
	if dir, _ := filepath.EvalSymlinks(filepath.Dir(named)); dir != gitDir {
		return ""
	}
	return named
}
