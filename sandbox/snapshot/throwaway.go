package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// Throwaway is a writable copy of a [Copy], for a step that edits or for the project's own commands. It is a
// git repository with one commit, and has the project's installed dependencies.
type Throwaway struct {
	Dir string

	base *Copy
	// patched are the paths that the given patches wrote, which .gitignore must not hide from Patch.
	patched []string
	// dependencies are the ignored folders brought in from the project, and venvs those that stay there.
	dependencies, venvs []string
}

// litter is what test runners leave behind in a project that has not ignored it.
var litter = []string{
	"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".coverage", ".DS_Store",
}

// scratchSuffix names the temporary folder of a throwaway copy's commands, which is beside it.
const scratchSuffix = ".tmp"

// Throwaway makes a throwaway copy in dir, in place of whatever is there, with the patches applied in order.
func (c *Copy) Throwaway(ctx context.Context, dir string, patches ...[]byte) (*Throwaway, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t := &Throwaway{Dir: dir, base: c}
	if err := t.Remove(); err != nil {
		return nil, err
	}
	if err := t.fill(ctx, patches); err != nil {
		return nil, errors.Join(fmt.Errorf("making a throwaway copy: %w", err), t.Remove())
	}
	return t, nil
}

func (t *Throwaway) fill(ctx context.Context, patches [][]byte) error {
	if err := cloneFiles(ctx, t.base.Dir, t.Dir, append(t.base.Paths(), t.base.addedPaths()...)); err != nil {
		return err
	}
	for _, patch := range patches {
		if len(patch) == 0 {
			continue
		}
		written, err := Apply(ctx, t.Dir, patch)
		if err != nil {
			return err
		}
		t.patched = append(t.patched, written...)
	}
	t.findDependencies()
	exclude := slices.Clone(litter)
	for _, dir := range t.borrowed() {
		exclude = append(exclude, "/"+dir)
	}
	if err := git.Snapshot(ctx, t.Dir, exclude); err != nil {
		return err
	}
	return errors.Join(t.bringDependencies(ctx), os.MkdirAll(t.cache(), 0o700))
}

// cloneFiles copies the named files and links, and makes the files writable.
func cloneFiles(ctx context.Context, from, to string, names []string) error {
	if err := makeFolders(ctx, to, foldersOf(slices.Values(names))); err != nil {
		return err
	}
	var cloner cloner
	return tree.InParallel(ctx, len(names), func(i int, _ *[]byte) error {
		source, target := from+"/"+names[i], to+"/"+names[i]
		now, err := stampOf(source)
		switch {
		case err != nil || now.mode() == "":
			return err
		case now.mode() == git.Symlink:
			link, err := os.Readlink(source)
			if err != nil {
				return err
			}
			return os.Symlink(link, target)
		}
		return cloner.copy(source, target, now.Size, readOnly(now.mode())|0o200)
	})
}

// Remove deletes the throwaway copy.
func (t *Throwaway) Remove() error {
	return errors.Join(tree.Remove(t.Dir), tree.Remove(t.Dir+scratchSuffix))
}

// Command is a shell line to run in a throwaway copy.
type Command struct {
	Line string
	// Env is added to [BaseEnv], as NAME=value.
	Env []string
	// Network leaves the network open, unless the base policy closes it.
	Network bool
	// Timeout is no limit if zero.
	Timeout time.Duration
	// Output gets stdout and stderr, in the order written.
	Output io.Writer
}

// CommandResult is how a command ended.
type CommandResult struct {
	// Exit is never 0 for a command that timed out.
	Exit     int     `json:"exit"`
	TimedOut bool    `json:"timed_out"`
	Seconds  float64 `json:"seconds"`
}

// Command runs a command at the top of the throwaway copy, confined. Its failing or timing out is a result; the
// error is for a cancelled ctx, or a shell that could not be started.
func (t *Throwaway) Command(ctx context.Context, base sandbox.Policy, c Command) (CommandResult, error) {
	policy := t.Policy(base)
	policy.NoNetwork = base.NoNetwork || !c.Network
	if policy.Scratch == "" {
		if err := os.MkdirAll(t.Dir+scratchSuffix, 0o700); err != nil {
			return CommandResult{}, err
		}
		scratch, err := os.MkdirTemp(t.Dir+scratchSuffix, "")
		if err != nil {
			return CommandResult{}, err
		}
		defer tree.Remove(scratch) //nolint:errcheck // Remove tries again.
		policy.Scratch = scratch
	}
	policy.Env = append(policy.Env, c.Env...)
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	started := time.Now()
	exit, err := sandbox.Run(limited, policy, sandbox.Process{Argv: []string{"/bin/sh", "-c", c.Line}, Env: sandbox.BaseEnv(), Stdout: c.Output, Stderr: c.Output})
	result := CommandResult{Exit: exit.Code, Seconds: time.Since(started).Seconds()}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		const timeoutExit = 124 // as timeout(1)
		result.Exit, result.TimedOut, err = timeoutExit, true, nil
	}
	return result, err
}

// Policy returns base for a process that works in the throwaway copy: it may write there and in the run's build
// caches, and read the project's virtual environments.
func (t *Throwaway) Policy(base sandbox.Policy) sandbox.Policy {
	p := base
	p.Dir, p.DirWritable = t.Dir, true
	p.Write = append(slices.Clone(base.Write), t.cache())
	p.Read = slices.Clone(base.Read)
	for _, venv := range t.venvs {
		p.Read = append(p.Read, filepath.Join(t.base.Project, venv))
	}
	p.Env = append(slices.Clone(base.Env), t.toolEnv(p.WorkDir())...)
	return p
}

// cache is shared by a run's throwaway copies, so that a toolchain's cold start is paid once. A user who keeps
// it between runs names a folder in CONDUCT_BUILD_CACHE.
func (t *Throwaway) cache() string {
	if t.base.Cache != "" {
		return t.base.Cache
	}
	if kept := os.Getenv("CONDUCT_BUILD_CACHE"); filepath.IsAbs(kept) {
		return kept
	}
	return t.base.Dir + cacheSuffix
}

// toolEnv points build caches, which are unwritable in the user's home, at scratch space.
func (t *Throwaway) toolEnv(workDir string) []string {
	// Python trusts bytecode by a source's size and second, so it could run code from before a quick edit.
	env := []string{"PYTHONDONTWRITEBYTECODE=1", "npm_config_update_notifier=false"}
	for _, name := range []string{"GOCACHE", "GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR"} {
		env = append(env, name+"="+filepath.Join(t.cache(), strings.ToLower(name)))
	}
	return append(env, t.pythonEnv(workDir)...)
}
