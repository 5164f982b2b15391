package snapshot

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/tree"
)

// Copy is the read-only copy of a project that a run's seats share.
type Copy struct {
	Dir, Project string
	// Hash is equal for copies with equal names, modes and content.
	Hash string
	// Cache, if set, is the folder for the build caches of its throwaway copies, and outlives the copy.
	Cache string

	files []copied
	kept  keptOut
	// mu guards added, the files that conduct put in beside the project's.
	mu    sync.Mutex
	added []copied
}

// keptOut is what the copy withholds, so that a dependency folder cannot bring it into a throwaway copy.
type keptOut struct {
	Paths           []Omitted
	Withhold, Bring glob.Set
}

func (k keptOut) covers(name string) bool {
	for end := range len(name) + 1 {
		if end == len(name) || name[end] == '/' {
			if _, listed := slices.BinarySearchFunc(k.Paths, Omitted{Path: name[:min(end+1, len(name))]}, byPath); listed {
				return true
			}
		}
	}
	return k.Withhold.Match(name) && !k.Bring.Match(name)
}

// copied is a line of the manifest.
type copied struct {
	Path  string
	Mode  git.Mode
	Sum   [sha256.Size]byte
	Stamp stamp
}

// What a copy keeps beside its folder.
const (
	manifestSuffix = ".manifest"
	cacheSuffix    = ".cache"
)

// CopyTo makes the copy in dir, in place of whatever is there. A file that was edited since List is screened
// again, so the copy holds nothing that the rules have not seen.
func (l *Listing) CopyTo(ctx context.Context, dir string) (*Copy, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Copy{Dir: dir, Project: cmp.Or(l.options.Installed, l.Project), kept: keptOut{l.Withheld, l.rules.withhold, l.rules.bring}}
	if err := c.Remove(); err != nil {
		return nil, err
	}
	if err := c.fill(ctx, l); err != nil {
		return nil, errors.Join(fmt.Errorf("copying the project: %w", err), c.Remove())
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, l *Listing) error {
	dirs := foldersOf(l.paths)
	if err := makeFolders(ctx, c.Dir, dirs); err != nil {
		return err
	}
	c.files = make([]copied, len(l.Files))
	var cloner cloner
	err := tree.InParallel(ctx, len(l.Files), func(i int, buffer *[]byte) error {
		f := l.Files[i]
		if f.isBlob() {
			return nil
		}
		written, err := l.write(&f, c.Dir+"/"+f.Path, &cloner, buffer)
		if err != nil || !written {
			return err
		}
		return c.record(i, &f)
	})
	if err != nil {
		return err
	}
	err = l.eachBlob(ctx, func(f *File, _ int64, content []byte) error {
		return writeNew(c.Dir+"/"+f.Path, readOnly(f.Mode), content)
	})
	for i := 0; err == nil && i < len(l.Files); i++ {
		if l.Files[i].isBlob() {
			err = c.record(i, &l.Files[i])
		}
	}
	if dirs = append(dirs, "."); err == nil {
		err = tree.InParallel(ctx, len(dirs), func(i int, _ *[]byte) error { return os.Chmod(c.Dir+"/"+dirs[i], 0o500) })
	}
	if err != nil {
		return err
	}
	c.files = slices.DeleteFunc(c.files, func(f copied) bool { return f.Path == "" })
	return c.writeManifest()
}

func (c *Copy) record(i int, f *File) error {
	now, err := stampOf(c.Dir + "/" + f.Path)
	c.files[i] = copied{Path: f.Path, Mode: f.Mode, Sum: f.sum, Stamp: now}
	return err
}

func makeFolders(ctx context.Context, root string, dirs []string) error {
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	// All folders are made before any link, so nothing is ever written through one.
	return tree.InParallel(ctx, len(dirs), func(i int, _ *[]byte) error {
		if os.Mkdir(root+"/"+dirs[i], 0o755) == nil {
			return nil
		}
		return os.MkdirAll(root+"/"+dirs[i], 0o755) // Its parent is in another worker's share.
	})
}

// write copies one file, and reports whether it still belongs in the copy.
func (l *Listing) write(f *File, to string, cloner *cloner, buffer *[]byte) (bool, error) {
	if f.Mode == git.Symlink {
		return true, os.Symlink(string(f.origin.data), to)
	}
	if f.origin != nil {
		return true, writeNew(to, readOnly(f.Mode), f.origin.data)
	}
	from := l.Project + "/" + f.Path
	if now, err := stampOf(from); err == nil && now == f.stamp {
		if err := cloner.copy(from, to, f.Size, readOnly(f.Mode)); err != nil {
			return false, err
		}
		if now, err := stampOf(from); err == nil && now == f.stamp {
			return true, nil
		}
		if err := os.Remove(to); err != nil {
			return false, err
		}
	}
	if err := l.readFromDisk(f, buffer); err != nil || f.omit != "" || f.Mode == "" || f.Mode == git.Symlink {
		return false, err
	}
	return true, writeNew(to, readOnly(f.Mode), *buffer)
}

func readOnly(mode git.Mode) uint32 {
	if mode == git.Executable {
		return 0o555
	}
	return 0o444
}

func writeNew(name string, perm uint32, content []byte) error {
	file, err := openNoFollow(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// manifestHead is followed in the manifest by Files values of copied.
type manifestHead struct {
	Project, Hash string
	Files         int
	Kept          keptOut
	Added         []copied
}

// writeManifest comes last: a copy without a manifest is half made. The file is not synced, which would wait
// for the whole copy to reach the disk; OpenCopy checks the copy against it instead.
func (c *Copy) writeManifest() error {
	hash := sha256.New()
	for i := range c.files {
		f := &c.files[i]
		hash.Write([]byte(string(f.Mode) + f.Path + "\x00"))
		hash.Write(f.Sum[:])
	}
	c.Hash = hex.EncodeToString(hash.Sum(nil))
	file, err := os.OpenFile(c.Dir+manifestSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<16)
	encoder := gob.NewEncoder(out)
	err = encoder.Encode(manifestHead{c.Project, c.Hash, len(c.files), c.kept, c.added})
	for i := 0; err == nil && i < len(c.files); i++ {
		err = encoder.Encode(&c.files[i])
	}
	return errors.Join(err, out.Flush(), file.Close())
}

// OpenCopy opens a copy made earlier. The error is fs.ErrNotExist if it is gone, half made or no longer what
// was copied.
func OpenCopy(dir string) (*Copy, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(dir + manifestSuffix)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoder := gob.NewDecoder(file)
	var head manifestHead
	err = decoder.Decode(&head)
	c := &Copy{Dir: dir, Project: head.Project, Hash: head.Hash, kept: head.Kept, added: head.Added}
	for err == nil && len(c.files) < head.Files {
		var f copied
		err = decoder.Decode(&f)
		c.files = append(c.files, f)
	}
	var changed []string
	if err == nil {
		changed, err = c.Changed()
	}
	if err != nil || len(changed) > 0 {
		return nil, fmt.Errorf("the copy at %s is incomplete: %w", dir, fs.ErrNotExist)
	}
	return c, nil
}

// BriefDir is the folder of a copy that holds what [Copy.Add] puts in. A project's own is left out.
const BriefDir = ".conduct-brief"

func inBriefDir(name string) bool { return strings.HasPrefix(strings.ToLower(name)+"/", BriefDir+"/") }

// Add puts a read-only file into the copy, at a path below [BriefDir], in place of one added before. It is in
// throwaway copies made later, but no part of Hash or of a patch.
func (c *Copy) Add(name string, data []byte) error {
	if !strings.HasPrefix(name, BriefDir+"/") || !git.Inside(name) {
		return fmt.Errorf("%q is not below %s", name, BriefDir)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f := copied{Path: name, Mode: git.Regular, Sum: sha256.Sum256(data)}
	if slices.ContainsFunc(c.added, func(a copied) bool { return a.Path == name && a.Sum == f.Sum }) {
		return nil
	}
	dirs := append([]string{"."}, foldersOf(slices.Values([]string{name}))...)
	var errs []error
	for _, dir := range dirs {
		errs = append(errs, os.MkdirAll(filepath.Join(c.Dir, dir), 0o700), os.Chmod(filepath.Join(c.Dir, dir), 0o700))
	}
	errs = append(errs, os.RemoveAll(c.Dir+"/"+name), writeNew(c.Dir+"/"+name, readOnly(f.Mode), data))
	for _, dir := range dirs {
		errs = append(errs, os.Chmod(filepath.Join(c.Dir, dir), 0o500))
	}
	var err error
	f.Stamp, err = stampOf(c.Dir + "/" + name)
	if err = errors.Join(append(errs, err)...); err != nil {
		return err
	}
	c.added = append(slices.DeleteFunc(c.added, func(a copied) bool { return a.Path == name }), f)
	return c.writeManifest()
}

func (c *Copy) addedPaths() (paths []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.added {
		paths = append(paths, f.Path)
	}
	return paths
}

// Paths lists the copy's files and links, in order.
func (c *Copy) Paths() []string {
	paths := make([]string, len(c.files))
	for i := range c.files {
		paths[i] = c.files[i].Path
	}
	return paths
}

// Changed lists the paths that were added, edited or removed since the copy was made. It reads only files whose
// time stamps have moved.
func (c *Copy) Changed() ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	missing := make(map[string]*copied, len(c.files))
	for _, files := range [][]copied{c.files, c.added} {
		for i := range files {
			missing[files[i].Path] = &files[i]
		}
	}
	var changed []string
	err := filepath.WalkDir(c.Dir, func(full string, entry fs.DirEntry, err error) error {
		if full == c.Dir || err == nil && entry.IsDir() {
			return err
		}
		name := full[len(c.Dir)+1:]
		if f, ok := missing[name]; !ok || !f.sameIn(c.Dir) {
			changed = append(changed, name)
		}
		delete(missing, name)
		return nil
	})
	for name := range missing {
		changed = append(changed, name)
	}
	slices.Sort(changed)
	return changed, err
}

// sameIn reports whether dir holds the file as it was copied.
func (f *copied) sameIn(dir string) bool {
	now, err := stampOf(dir + "/" + f.Path)
	if err != nil || now.Size != f.Stamp.Size || now.mode() != f.Mode {
		return false
	}
	if now == f.Stamp {
		return true
	}
	content, err := git.ReadFile(dir, f.Path)
	return err == nil && sha256.Sum256(content.Data) == f.Sum
}

// Remove deletes the copy, its manifest and the build caches of its throwaway copies.
func (c *Copy) Remove() error {
	return errors.Join(tree.Remove(c.Dir+manifestSuffix), tree.Remove(c.Dir), tree.Remove(c.Dir+cacheSuffix))
}
