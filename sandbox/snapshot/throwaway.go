package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// ThrowawayOptions says what a throwaway copy is for. The zero value suits a CLI at any level.
type ThrowawayOptions struct {
	// Patches are applied in order.
	Patches [][]byte
	// Level is the level of every process that will work in the copy. It decides whether overlays can be used.
	Level sandbox.Level
	// ForCommands adds the instruction files and CLI settings. No CLI may be started in such a copy.
	ForCommands bool
	// OwnCode says that only the user's own code will run, which may read the user's build caches. For any other code the
	// home folder is closed.
	OwnCode bool
	// Lasting keeps what one command writes into dependencies, caches and TMPDIR for the next command. Commands must
	// then run one at a time.
	Lasting bool
	// OwnCaches keeps what its commands write into caches away from every other throwaway copy.
	OwnCaches bool
	// KeptBuilds returns the folder that [Throwaway.SaveBuilds] has filled for this project, or "". It is called only
	// if that folder is needed, and may be nil.
	KeptBuilds func() string
}

// Throwaway is a writable copy of a [Copy], for a step that edits or for the project's own commands. It is a git
// repository with one commit, and its processes see the project's installed dependencies and warm build caches.
type Throwaway struct {
	// Dir holds the project's files. A dependency folder that is an overlay is empty here.
	Dir string

	base    *Copy
	options ThrowawayOptions
	// root is Dir, or a folder above it that stands for the workspace of which the project is a member.
	root string
	// patched are the paths that the given patches wrote, which .gitignore must not hide from Patch.
	patched []string
	// dependencies are the ignored folders that come from outside the copy. venvs are the project's Python virtual
	// environments, which are only linked.
	dependencies, venvs []string
	layers              []*layer
	// mavenRepository is the local repository of a project that Maven builds.
	mavenRepository string
	// env, hide and needs are added to the policy of each process.
	env, hide, needs []string
	// lastingScratch is the TMPDIR that its commands share, if it is Lasting. It may be outside the folder next to it.
	lastingScratch string
}

// sharedParts is what the throwaway copies of one [Copy] prepare only once. Its files are in one folder next to the copy.
type sharedParts struct {
	gitMu  sync.Mutex
	hasGit bool

	mu      sync.Mutex
	sources map[string]*source

	withheldOnce    sync.Once
	withheldSources map[string][]string

	// diskWorks says whether an overlay can keep its writes next to the copy.
	diskOnce  sync.Once
	diskWorks bool
}

// testLeftovers are the names of what test runners create. They are ignored even if the project does not ignore them.
var testLeftovers = []string{
	"node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".nyc_output", ".coverage", ".DS_Store",
}

// sideSuffix names the folder next to a throwaway copy that holds its layers and temporary files.
const sideSuffix = ".tmp"

// Throwaway is [Copy.NewThrowaway] with only patches.
func (c *Copy) Throwaway(ctx context.Context, dir string, patches ...[]byte) (*Throwaway, error) {
	return c.NewThrowaway(ctx, dir, ThrowawayOptions{Patches: patches})
}

// NewThrowaway makes a throwaway copy in or under dir, replacing whatever is there.
func (c *Copy) NewThrowaway(ctx context.Context, dir string, options ThrowawayOptions) (*Throwaway, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t := &Throwaway{Dir: dir, root: dir, base: c, options: options}
	if err := t.Remove(); err != nil {
		return nil, err
	}
	if err := t.fill(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("making a throwaway copy: %w", err), t.Remove())
	}
	return t, nil
}

// side returns a path in the folder next to the throwaway copy.
func (t *Throwaway) side(name string) string { return filepath.Join(t.root+sideSuffix, name) }

func (t *Throwaway) fill(ctx context.Context) error {
	for _, dir := range []string{t.cache(), t.side("tools")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := t.joinWorkspace(); err != nil {
		return err
	}
	// A run's first commit takes longer than all the rest, and uses only one processor.
	var commit errgroup.Group
	commit.Go(func() error { return t.base.commitOnce(ctx) })
	defer commit.Wait() //nolint:errcheck // An earlier error is being returned.
	extra, err := t.writeFiles(ctx)
	if err != nil {
		return err
	}
	if err := t.addDependencies(ctx); err != nil {
		return err
	}
	if err := t.addBuildCaches(ctx); err != nil {
		return err
	}
	if err := t.addToolFolders(ctx); err != nil {
		return err
	}
	if err := commit.Wait(); err != nil {
		return err
	}
	exclude := slices.Clone(testLeftovers)
	for _, dir := range t.dependencyDirs() {
		exclude = append(exclude, "/"+dir)
	}
	return git.InitFrom(ctx, t.base.gitDir(), t.Dir, append(extra, t.patched...), exclude)
}

// writeFiles copies and patches the project's files. It returns those that it copied beyond [Copy.Paths].
func (t *Throwaway) writeFiles(ctx context.Context) (extra []string, err error) {
	extra = t.base.addedPaths()
	if err := cloneFiles(ctx, t.base.Dir, t.Dir, append(t.base.Paths(), extra...)); err != nil {
		return nil, err
	}
	if t.options.ForCommands && t.base.agentFiles != nil {
		if err := cloneFiles(ctx, t.base.agentFiles.Dir, t.Dir, t.base.agentPaths()); err != nil {
			return nil, err
		}
		extra = append(extra, t.base.agentPaths()...)
	}
	for _, patch := range t.options.Patches {
		if len(patch) == 0 {
			continue
		}
		written, err := Apply(ctx, t.Dir, patch)
		if err != nil {
			return nil, err
		}
		t.patched = append(t.patched, written...)
	}
	return extra, nil
}

// gitDir is the repository from which the throwaway copies borrow their objects.
func (c *Copy) gitDir() string { return filepath.Join(c.Dir+sharedSuffix, "git") }

func (c *Copy) commitOnce(ctx context.Context) error {
	c.shared.gitMu.Lock()
	defer c.shared.gitMu.Unlock()
	if c.shared.hasGit {
		return nil
	}
	if err := tree.Remove(c.gitDir()); err != nil {
		return err
	}
	err := git.CommitAll(ctx, c.gitDir(), c.Dir)
	c.shared.hasGit = err == nil
	return err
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

// Release hands the copied dependencies and caches on to later throwaway copies. No process may use this one afterwards.
func (t *Throwaway) Release() {
	for _, l := range t.layers {
		l.release()
	}
	t.layers = nil
	if t.lastingScratch != "" {
		_ = tree.Remove(t.lastingScratch) // what stays is hidden from every seat
	}
}

// Remove releases and deletes the throwaway copy.
func (t *Throwaway) Remove() error {
	t.Release()
	return errors.Join(tree.Remove(t.root), tree.Remove(t.root+sideSuffix))
}

// ReadPolicy adapts base for a process that only reads the throwaway copy.
func (t *Throwaway) ReadPolicy(base sandbox.Policy) sandbox.Policy {
	p := base
	p.Dir = t.Dir
	p.Read = append(slices.Clone(base.Read), t.root, t.base.gitDir())
	p.Hide = slices.Concat(base.Hide, t.hide)
	for _, venv := range t.venvs {
		p.Read = append(p.Read, filepath.Join(t.base.Project, venv))
	}
	for _, l := range t.layers {
		if l.overlay != nil {
			p.Overlays = append(slices.Clip(p.Overlays), sandbox.Overlay{At: l.overlay.At, Sources: l.overlay.Sources})
		}
	}
	return p
}

// Policy adapts base for a process that works in the throwaway copy. The process may write there and in its caches. What
// it writes into an overlay ends with it, so a CLI can run under this policy while [Throwaway.Command] is in use.
func (t *Throwaway) Policy(base sandbox.Policy) sandbox.Policy {
	p := t.ReadPolicy(base)
	p.DirWritable = true
	p.CloseHome = base.CloseHome || !t.options.OwnCode
	p.Needs = slices.Concat(base.Needs, t.needs)
	p.Write = append(slices.Clone(base.Write), t.cache(), t.side("tools"))
	p.Env = slices.Concat(base.Env, t.toolEnv(p.WorkDir()))
	return p
}
