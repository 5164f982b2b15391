package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// maxBuildAge is how long a build cache is kept. Each holds one build and never grows, so this also limits their size.
const maxBuildAge = 7 * 24 * time.Hour

func buildsRoot() string { return filepath.Join(xdg.Cache(), "builds") }

// BuildRequest describes the run that asks for its project's build cache.
type BuildRequest struct {
	Shared *snapshot.Copy
	// Options screen the default branch, and Policy confines its build.
	Options snapshot.CopyOptions
	Policy  sandbox.Policy
	// ReadOnly forbids filling the cache.
	ReadOnly bool
}

// keptBuilds is the build cache that a run uses. Its lock is shared with other runs, and keeps it from being removed.
type keptBuilds struct {
	once sync.Once
	// cancel stops the filling, and done is closed when the fields below are set. Both are nil until the cache is asked for.
	cancel context.CancelFunc
	done   chan struct{}
	dir    string
	lock   *flock.Flock
}

// close stops the filling, and releases the cache.
func (k *keptBuilds) close() {
	if k.cancel == nil {
		return
	}
	k.cancel()
	<-k.done
	if k.lock != nil {
		_ = k.lock.Close()
	}
}

// KeptBuilds returns the build cache that conduct keeps for the project, and fills it first if it is missing. Only the
// screened code of the default branch is built into it, and nothing writes there afterwards. The result is "" if there
// is no such cache, which only makes builds slower.
//
// If ctx ends, only the wait ends. The filling goes on for later callers, and holds back no call that has its answer.
func (w *Workspace) KeptBuilds(ctx context.Context, r BuildRequest) string {
	k := &w.builds
	k.once.Do(func() {
		var filling context.Context
		filling, k.cancel = context.WithCancel(context.WithoutCancel(ctx))
		k.done = make(chan struct{})
		go func() {
			defer close(k.done)
			w.openBuilds(filling, r)
		}()
	})
	select {
	case <-k.done:
		return k.dir
	case <-ctx.Done():
		return ""
	}
}

func (w *Workspace) openBuilds(ctx context.Context, r BuildRequest) {
	commit := defaultBranch(ctx, r.Options.Project)
	if commit == "" || snapshot.UserBuildCache() != "" {
		return
	}
	dir := filepath.Join(buildsRoot(), r.cacheName(ctx, commit))
	_, _ = removeBuilds(maxBuildAge) // what stays is removed by a later run
	if !tree.IsDir(dir) && (r.ReadOnly || w.fillBuilds(ctx, r, commit, dir) != nil) {
		return
	}
	w.builds.lock = flock.New(filepath.Join(dir, lockFile))
	if w.builds.lock.RLock() == nil {
		w.builds.dir = dir
	}
}

func defaultBranch(ctx context.Context, project string) string {
	for _, name := range []string{"remotes/origin/HEAD", "remotes/origin/main", "remotes/origin/master", "heads/main", "heads/master"} {
		if commit, ok := (git.Repo{Dir: project}).Commit(ctx, "refs/"+name); ok {
			return commit
		}
	}
	return ""
}

// cacheName changes with the project, its dependencies, the compilers and what is withheld. It does not change with
// every commit, because most of a build's time goes into its dependencies.
func (r BuildRequest) cacheName(ctx context.Context, commit string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", r.Options.Project, r.Options.Withhold)
	for _, omitted := range r.Shared.Withheld() {
		if omitted.Reason != snapshot.ReasonRunFolder {
			fmt.Fprintf(hash, "%q\n", omitted.Path)
		}
	}
	entries, _ := git.Repo{Dir: r.Options.Project}.Tree(ctx, commit)
	for _, entry := range entries {
		if slices.Contains(snapshot.BuildManifests, path.Base(entry.Path)) {
			fmt.Fprintln(hash, entry.ID)
		}
	}
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	policy := r.Policy
	policy.NoNetwork = true
	versions := sandbox.Process{Argv: []string{"/bin/sh", "-c", "cd /; go version; rustc -V"}, Env: sandbox.BaseEnv(), Stdout: hash}
	_, _ = sandbox.Run(limited, policy, versions) // a compiler that is missing adds nothing to the name
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

// fillBuilds builds a commit in a temporary folder, and moves the finished caches to dir.
func (w *Workspace) fillBuilds(ctx context.Context, r BuildRequest, commit, dir string) error {
	temp, remove, err := w.TempDir("builds-")
	if err != nil {
		return err
	}
	defer remove()
	options := r.Options
	options.State = snapshot.State{Commit: commit}
	options.Include = nil
	options.UserInclude = nil
	listing, err := snapshot.List(ctx, options)
	if err != nil {
		return err
	}
	for _, omitted := range r.Shared.Withheld() {
		listing.Withhold(omitted.Path, omitted.Reason)
	}
	branch, err := listing.CopyTo(ctx, filepath.Join(temp, "copy"))
	if err != nil {
		return err
	}
	branch.Cache = filepath.Join(temp, "cache")
	err = w.WithThrowaway(ctx, branch, snapshot.ThrowawayOptions{Level: r.Policy.Level, ForCommands: true}, func(t *snapshot.Throwaway) error {
		return t.SaveBuilds(ctx, r.Policy)
	})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(buildsRoot(), 0o700); err != nil {
		return err
	}
	if err := os.Rename(branch.Cache, dir); err != nil && !tree.IsDir(dir) { // another run may have been quicker
		return err
	}
	return nil
}

// removeBuilds removes the build caches of at least this age that no run is using, and counts them.
func removeBuilds(age time.Duration) (removed int, err error) {
	entries, err := os.ReadDir(buildsRoot())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("listing the build caches: %w", err)
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < age {
			continue
		}
		dir := filepath.Join(buildsRoot(), entry.Name())
		lock := flock.New(filepath.Join(dir, lockFile))
		if free, _ := lock.TryLock(); !free {
			continue
		}
		if err := errors.Join(tree.Remove(dir), lock.Close()); err != nil {
			return removed, fmt.Errorf("removing a build cache: %w", err)
		}
		removed++
	}
	return removed, nil
}
