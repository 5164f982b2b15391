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
	// dependencies are the ignored folders that are copied from the project. venvs are its Python virtual environments,
	// which are only linked.
	dependencies, venvs []string
}

// testLeftovers are the names of what test runners create. They are ignored even if the project does not ignore them.
var testLeftovers = []string{
	"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".coverage", ".DS_Store",
}

// scratchSuffix names the temporary folder of a throwaway copy's commands, which is next to that copy.
const scratchSuffix = ".tmp"

// Throwaway makes a throwaway copy in dir, replacing whatever is there, and applies the patches in order.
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
	exclude := slices.Clone(testLeftovers)
	for _, dir := range t.dependencyDirs() {
		exclude = append(exclude, "/"+dir)
	}
	if err := git.InitAndCommit(ctx, t.Dir, exclude); err != nil {
		return err
	}
	if err := t.addDependencies(ctx); err != nil {
		return err
	}
	return os.MkdirAll(t.cache(), 0o700)
}

// cloneFiles copies the named files and links, and makes the files writable.
func cloneFiles(ctx context.Context, from, to string, names []string) error {
	if err := makeFolders(ctx, to, parentFolders(slices.Values(names))); err != nil {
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
	// Env is added to [sandbox.BaseEnv], as NAME=value.
	Env []string
	// Network leaves the network open, unless the base policy closes it.
	Network bool
	// Timeout limits the command's time. Zero means no limit.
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

// Command runs a confined command at the top of the throwaway copy. A command that fails or times out is a result and
// not an error. The error is for a cancelled ctx, or a shell that could not be started.
func (t *Throwaway) Command(ctx context.Context, base sandbox.Policy, c Command) (CommandResult, error) {
	policy := t.Policy(base)
	policy.NoNetwork = base.NoNetwork || !c.Network
	if policy.Scratch == "" {
		if err := os.MkdirAll(t.Dir+scratchSuffix, 0o700); err != nil {
			return CommandResult{}, fmt.Errorf("making the command's temporary folder: %w", err)
		}
		scratch, err := os.MkdirTemp(t.Dir+scratchSuffix, "")
		if err != nil {
			return CommandResult{}, fmt.Errorf("making the command's temporary folder: %w", err)
		}
		defer tree.Remove(scratch) //nolint:errcheck // Throwaway.Remove tries again.
		policy.Scratch = scratch
	}
	policy.Env = append(policy.Env, c.Env...)
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	process := sandbox.Process{Argv: []string{"/bin/sh", "-c", c.Line}, Env: sandbox.BaseEnv(), Stdout: c.Output, Stderr: c.Output}
	started := time.Now()
	exit, err := sandbox.Run(limited, policy, process)
	result := CommandResult{Exit: exit.Code, Seconds: time.Since(started).Seconds()}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		const timeoutExit = 124 // the code that timeout(1) uses
		return CommandResult{Exit: timeoutExit, TimedOut: true, Seconds: result.Seconds}, nil
	}
	return result, err
}

// Policy adapts base for a process that works in the throwaway copy. The process may write there and in the run's build
// caches, and may read the project's virtual environments.
func (t *Throwaway) Policy(base sandbox.Policy) sandbox.Policy {
	p := base
	p.Dir = t.Dir
	p.DirWritable = true
	p.Write = append(slices.Clone(base.Write), t.cache())
	p.Read = slices.Clone(base.Read)
	for _, venv := range t.venvs {
		p.Read = append(p.Read, filepath.Join(t.base.Project, venv))
	}
	p.Env = append(slices.Clone(base.Env), t.toolEnv(p.WorkDir())...)
	return p
}

// cache returns the folder of the build caches. A run's throwaway copies share it, so that only the first build is
// slow. To keep it between runs, the user names a folder in CONDUCT_BUILD_CACHE.
func (t *Throwaway) cache() string {
	if t.base.Cache != "" {
		return t.base.Cache
	}
	if kept := os.Getenv("CONDUCT_BUILD_CACHE"); filepath.IsAbs(kept) {
		return kept
	}
	return t.base.Dir + cacheSuffix
}

var cacheVariables = []string{
	"GOCACHE", "GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE", "npm_config_cache", "UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR",
}

// toolEnv moves the build caches to a writable folder, because their default locations in the user's home are
// read-only.
func (t *Throwaway) toolEnv(workDir string) []string {
	// Python validates bytecode by the source's size and its time in whole seconds, so it could run stale code after a
	// quick edit.
	env := []string{"PYTHONDONTWRITEBYTECODE=1", "npm_config_update_notifier=false"}
	for _, name := range cacheVariables {
		env = append(env, name+"="+filepath.Join(t.cache(), strings.ToLower(name)))
	}
	return append(env, t.pythonEnv(workDir)...)
}
