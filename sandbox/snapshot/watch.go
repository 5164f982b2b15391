package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
)

// Watcher finds the project's files that were written in a throwaway copy. It goes by their stamps, so it also finds a
// file that was edited and put back. It is not safe for concurrent use.
type Watcher struct {
	t *Throwaway
	// stamps has the files as they were last seen. That of a missing file is empty.
	stamps map[string]stamp
}

// Watch starts watching a throwaway copy in which no process has worked yet.
func (t *Throwaway) Watch(ctx context.Context) (*Watcher, error) {
	w := &Watcher{t: t, stamps: map[string]stamp{}}
	names := slices.Concat(t.base.Paths(), t.base.addedPaths(), t.patched)
	if t.options.ForCommands {
		names = append(names, t.base.agentPaths()...)
	}
	// A new .gitignore could hide itself, together with the other new files of its folder.
	for _, dir := range append(parentFolders(slices.Values(names)), ".") {
		name := path.Join(dir, ".gitignore")
		w.stamps[name] = stamp{}
		names = append(names, name)
	}
	_, err := w.update(ctx, names)
	return w, err
}

// Patched lists the files that the throwaway copy's patches wrote.
func (t *Throwaway) Patched() []string { return slices.Clone(t.patched) }

// Changed lists the files that were added, written or removed since the last call. New files that the project ignores
// do not count.
func (w *Watcher) Changed(ctx context.Context) ([]string, error) {
	files, repositories, err := unignoredFiles(ctx, w.t.Dir)
	if err != nil {
		return nil, fmt.Errorf("looking for new files: %w", err)
	}
	added := lists.Filter(append(files, repositories...), func(name string) bool {
		_, known := w.stamps[name]
		return !known && !w.t.isInstalledOrLeftOver(name)
	})
	return w.update(ctx, slices.AppendSeq(added, maps.Keys(w.stamps)))
}

// update takes the stamps of the named files, and returns those that differ from before, in order.
func (w *Watcher) update(ctx context.Context, names []string) (changed []string, err error) {
	stamps := make([]stamp, len(names))
	err = tree.InParallel(ctx, len(names), func(i int, _ *[]byte) error {
		stamps[i], _ = stampOf(w.t.Dir + "/" + names[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if stamps[i] != w.stamps[name] {
			changed = append(changed, name)
			w.stamps[name] = stamps[i]
		}
	}
	slices.Sort(changed)
	return changed, nil
}

// EditedDependencies lists the installed files that commands have replaced or removed for later commands. Caches do not
// count, which tools keep in folders whose names start with a dot.
func (w *Watcher) EditedDependencies() (edited []string) {
	for _, l := range w.t.layers {
		dir, inside := strings.CutPrefix(l.at, w.t.Dir+"/")
		if !inside || l.large {
			continue
		}
		for _, name := range l.written() {
			isCache := strings.HasPrefix(name, ".") && !strings.HasPrefix(name, ".bin/") && !strings.HasPrefix(name, ".pnpm/")
			if !isCache {
				edited = append(edited, dir+"/"+name)
			}
		}
	}
	return edited
}

// written lists the layer's files that differ from its source by a command's doing.
func (l *layer) written() (names []string) {
	if l.overlay != nil && l.overlay.Writes != "" {
		_ = fs.WalkDir(os.DirFS(l.overlay.Writes), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return nil
		})
	}
	if l.copied == nil {
		return names
	}
	all := slices.Collect(maps.Keys(l.copied.stamps))
	_ = tree.InParallel(context.Background(), len(all), func(i int, _ *[]byte) error { // Nothing in it can fail.
		if now, _ := stampOf(l.at + "/" + all[i]); now == l.copied.stamps[all[i]] || l.replaces(all[i]) {
			all[i] = ""
		}
		return nil
	})
	names = lists.Filter(all, func(name string) bool { return name != "" })
	slices.Sort(names)
	return names
}

// replaces reports whether the layer itself hides or replaces a file of its source.
func (l *layer) replaces(name string) bool {
	holds := func(dir string) bool { return tree.IsBeneath(name, dir) }
	return slices.ContainsFunc(l.hide, holds) || slices.ContainsFunc(slices.Collect(maps.Keys(l.replace)), holds)
}

// CarryTo makes the named files of another throwaway copy equal to those of this one, and returns the names of those
// that it changed. The other copy's watcher does not count them as changed.
//
// A CLI may be working in either copy with more rights than a command has. So nothing is carried that it could obey or
// follow: no instruction file, setting or link. Nor is a new binary file, which is most likely the output of a build.
func (w *Watcher) CarryTo(ctx context.Context, to *Watcher, names []string) (carried []string, err error) {
	source, err := os.OpenRoot(w.t.Dir)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	target, err := os.OpenRoot(to.t.Dir)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	var errs []error
	for _, name := range names {
		if isForAgents(name) || !git.IsSafePath(name) {
			continue
		}
		changed, err := carry(source, target, name)
		if changed {
			carried = append(carried, name)
		}
		errs = append(errs, err)
	}
	_, err = to.update(ctx, carried)
	return carried, errors.Join(append(errs, err)...)
}

func carry(source, target *os.Root, name string) (changed bool, err error) {
	if passesLink(target.Name(), name) {
		return false, nil
	}
	before, _ := readInRoot(target, name)
	after, err := readInRoot(source, name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && before.Mode != "":
		return true, target.Remove(name)
	case err != nil || after.Equal(before) || before.Mode == "" && bytes.IndexByte(after.Data, 0) >= 0:
		return false, nil
	}
	if err := target.MkdirAll(path.Dir(name), 0o755); err != nil {
		return false, err
	}
	if err := target.RemoveAll(name); err != nil {
		return false, err
	}
	file, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(readOnly(after.Mode)|0o200))
	if err != nil {
		return true, err
	}
	_, err = file.Write(after.Data)
	return true, errors.Join(err, file.Close())
}

// passesLink reports whether one of the folders above name is a link.
func passesLink(root, name string) bool {
	return slices.ContainsFunc(parentFolders(slices.Values([]string{name})), func(dir string) bool {
		_, err := os.Readlink(filepath.Join(root, dir))
		return err == nil
	})
}

// readInRoot reads a regular file. A process that changes the folder at the same time cannot lead it outside, or block it.
func readInRoot(root *os.Root, name string) (git.Content, error) {
	info, err := git.Lstat(root.Name(), name)
	if err != nil || info.IsDir() {
		return git.Content{}, fs.ErrNotExist
	}
	if !info.Mode().IsRegular() || info.Size() > DefaultMaxFileBytes {
		return git.Content{}, fs.ErrInvalid
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return git.Content{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, DefaultMaxFileBytes))
	return git.Content{Mode: git.ModeOf(info.Mode().Perm()), Data: data}, err
}
