package snapshot

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// A source is a folder outside the copy that throwaway copies may use but must not change, such as node_modules or a
// build cache. What is known about it is found out once for each [Copy].
type source struct {
	dir string
	// hides reports whether an entry must not be shown. It may be nil.
	hides func(name string, entry fs.DirEntry) bool
	// store is where copies of it wait between two throwaway copies.
	store string

	mu      sync.Mutex
	scanned bool
	// names and hidden are the result of scan.
	names, hidden []string
	// mountable is nil until an overlay has been tried.
	mountable *bool
	spares    []*sourceCopy
}

func (c *Copy) source(dir string, hides func(string, fs.DirEntry) bool) *source {
	c.shared.mu.Lock()
	defer c.shared.mu.Unlock()
	if c.shared.sources == nil {
		c.shared.sources = map[string]*source{}
	}
	if c.shared.sources[dir] == nil {
		c.shared.sources[dir] = &source{dir: dir, hides: hides, store: c.Dir + sharedSuffix}
	}
	return c.shared.sources[dir]
}

// scan lists the files to show and the entries to hide, unless that has been done.
func (s *source) scan() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.scanned {
		return nil
	}
	s.names, s.hidden = nil, nil
	err := fs.WalkDir(os.DirFS(s.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case s.hides != nil && s.hides(name, entry):
			s.hidden = append(s.hidden, name)
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			s.names = append(s.names, name)
		}
		return nil
	})
	s.scanned = err == nil
	return err
}

// canMount reports whether the source can be an overlay in this throwaway copy.
func (t *Throwaway) canMount(ctx context.Context, s *source) bool {
	if t.options.Level != sandbox.Bubblewrap {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mountable == nil {
		works := t.options.Level.CanMount(ctx, sandbox.Overlay{At: t.side("tools"), Sources: []string{s.dir}})
		s.mountable = &works
	}
	return *s.mountable
}

// A layer shows a source as a writable folder to the processes of one throwaway copy. It is an overlay where that
// works, and otherwise a copy.
type layer struct {
	source *source
	at     string
	// hide lists the entries to leave out. replace maps a folder of the source to the files that are put into it.
	hide    []string
	replace map[string]replacement
	// large means that what a command writes may not fit in memory.
	large bool

	// One of these is set once the layer has been added.
	overlay *sandbox.Overlay
	copied  *sourceCopy
}

// replacement names files under dir.
type replacement struct {
	dir   string
	names []string
}

func (t *Throwaway) addLayer(ctx context.Context, l *layer) error {
	t.layers = append(t.layers, l)
	if t.canMount(ctx, l.source) && t.prepareOverlay(ctx, l) == nil {
		return os.MkdirAll(l.at, 0o755)
	}
	return l.copy(ctx)
}

// prepareOverlay sets l.overlay. The layer's differences from its source go into a small folder on top of the source.
func (t *Throwaway) prepareOverlay(ctx context.Context, l *layer) error {
	dir := t.side("layer-" + strconv.Itoa(len(t.layers)))
	top := filepath.Join(dir, "top")
	if err := makeFolders(ctx, top, parentFolders(slices.Values(l.hide))); err != nil {
		return err
	}
	for _, name := range l.hide {
		if err := unix.Mknod(filepath.Join(top, name), unix.S_IFCHR, 0); err != nil {
			return err
		}
	}
	if err := l.putReplacements(ctx, top); err != nil {
		return err
	}
	overlay := sandbox.Overlay{At: l.at, Sources: []string{l.source.dir, top}}
	// Writes stay in memory where they can, because the kernel syncs the whole disk when it unmounts an overlay there.
	if l.large || t.options.Lasting {
		if err := t.writeToDisk(ctx, &overlay, dir); err != nil {
			return err
		}
	}
	l.overlay = &overlay
	return nil
}

// writeToDisk makes the overlay keep its writes under dir. Some file systems cannot hold them, such as NFS or another
// overlay.
func (t *Throwaway) writeToDisk(ctx context.Context, overlay *sandbox.Overlay, dir string) error {
	overlay.Writes = filepath.Join(dir, "writes")
	overlay.Work = filepath.Join(dir, "work")
	if err := makeFolders(ctx, dir, []string{"writes", "work"}); err != nil {
		return err
	}
	t.base.shared.diskOnce.Do(func() {
		trial := *overlay
		trial.At = t.side("tools")
		t.base.shared.diskWorks = t.options.Level.CanMount(context.WithoutCancel(ctx), trial)
	})
	if !t.base.shared.diskWorks {
		return fs.ErrInvalid
	}
	return nil
}

func (l *layer) putReplacements(ctx context.Context, root string) error {
	for _, folder := range slices.Sorted(maps.Keys(l.replace)) {
		r := l.replace[folder]
		if err := cloneFiles(ctx, r.dir, filepath.Join(root, folder), r.names); err != nil {
			return err
		}
	}
	return nil
}

// copy puts a copy of the source in the layer's place.
func (l *layer) copy(ctx context.Context) (err error) {
	if l.copied, err = l.source.copyTo(ctx, l.at); err != nil {
		return err
	}
	unwanted := slices.Clone(l.hide)
	for folder, r := range l.replace {
		for _, name := range r.names {
			unwanted = append(unwanted, folder+"/"+name)
		}
		for _, dir := range parentFolders(slices.Values(r.names)) {
			if info, err := git.Lstat(l.at, folder+"/"+dir); err == nil && !info.IsDir() {
				unwanted = append(unwanted, folder+"/"+dir) // nothing may be written through a link
			}
		}
	}
	for _, name := range unwanted {
		if _, err := git.Lstat(l.at, name); err != nil {
			continue
		}
		if err := tree.Remove(filepath.Join(l.at, name)); err != nil {
			return err
		}
	}
	return l.putReplacements(ctx, l.at)
}

func (l *layer) release() {
	if l.copied != nil {
		l.source.keep(l.copied)
	}
}
