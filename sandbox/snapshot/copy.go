package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/lists"
	"conduct/internal/tree"
)

// Copy is the read-only copy of a project that a run's seats share.
type Copy struct {
	Dir, Project string
	// Hash is equal for copies with equal names, modes and content.
	Hash string
	// Cache, if set, is the folder for the build caches of its throwaway copies. It is not removed with the copy.
	Cache string

	files    []manifestEntry
	withheld withheldSet
	// mu guards added, which lists the files that [Copy.Add] has written.
	mu    sync.Mutex
	added []manifestEntry
	// agentFiles holds the files that are left out only so that no CLI obeys them. It is nil if there are none.
	agentFiles *Copy
	shared     sharedParts
}

// withheldSet records what the copy withholds, so that a dependency folder cannot bring it into a throwaway copy. It is
// stored in the manifest, so its field names must not change. Bring holds the user's --include patterns.
type withheldSet struct {
	Paths           []Omitted
	Withhold, Bring glob.Set
}

// covers reports whether name, or a folder above it, is withheld.
func (w withheldSet) covers(name string) bool {
	for end := range len(name) + 1 {
		if end == len(name) || name[end] == '/' {
			if _, listed := slices.BinarySearchFunc(w.Paths, Omitted{Path: name[:min(end+1, len(name))]}, byPath); listed {
				return true
			}
		}
	}
	return w.Withhold.MatchAnyCase(name) && !w.Bring.Match(name)
}

// These suffixes name what a copy keeps next to its folder.
const (
	manifestSuffix = ".manifest"
	cacheSuffix    = ".cache"
	agentSuffix    = ".agent-files"
	sharedSuffix   = ".shared"
)

// CopyTo makes the copy in dir, replacing whatever is there. A file that was edited since List is screened again, so
// the copy contains nothing that the rules have not checked.
func (l *Listing) CopyTo(ctx context.Context, dir string) (*Copy, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Copy{
		Dir:      dir,
		Project:  cmp.Or(l.options.Installed, l.Project),
		withheld: withheldSet{Paths: l.Withheld, Withhold: l.rules.withhold, Bring: l.rules.userInclude},
	}
	if err := c.Remove(); err != nil {
		return nil, err
	}
	if err := c.fill(ctx, l); err != nil {
		return nil, errors.Join(fmt.Errorf("copying the project: %w", err), c.Remove())
	}
	return c, nil
}

func (c *Copy) fill(ctx context.Context, l *Listing) error {
	dirs := parentFolders(l.paths)
	if err := makeFolders(ctx, c.Dir, dirs); err != nil {
		return err
	}
	c.files = make([]manifestEntry, len(l.Files))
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
	if err != nil {
		return err
	}
	for i := range l.Files {
		if l.Files[i].isBlob() {
			if err := c.record(i, &l.Files[i]); err != nil {
				return err
			}
		}
	}
	dirs = append(dirs, ".")
	err = tree.InParallel(ctx, len(dirs), func(i int, _ *[]byte) error { return os.Chmod(c.Dir+"/"+dirs[i], 0o500) })
	if err != nil {
		return err
	}
	c.files = slices.DeleteFunc(c.files, func(f manifestEntry) bool { return f.Path == "" })
	if forChecks := l.onlyAgentFiles(c.withheld); len(forChecks.Files) > 0 {
		if c.agentFiles, err = forChecks.CopyTo(ctx, c.Dir+agentSuffix); err != nil {
			return err
		}
	}
	return c.writeManifest()
}

// AgentFilesHash is like Hash, for the instruction files and CLI settings. It is "" if there are none.
func (c *Copy) AgentFilesHash() string {
	if c.agentFiles == nil {
		return ""
	}
	return c.agentFiles.Hash
}

// onlyAgentFiles returns a listing of the instruction files and CLI settings, which the project's checks may need.
func (l *Listing) onlyAgentFiles(withheld withheldSet) *Listing {
	only := &Listing{Project: l.Project, options: l.options, rules: l.rules}
	if len(l.instructionFiles)+len(l.settingsFiles) == 0 {
		return only
	}
	only.Files = slices.Concat(l.instructionFiles, l.settingsFiles, l.Files)
	only.sortFiles()
	only.keepLinksInside()
	only.drop(func(f *File) bool {
		_, inCopy := l.find(f.Path)
		return inCopy || withheld.covers(f.Path)
	})
	return only
}

// agentPaths lists the files that only the throwaway copies for commands have.
func (c *Copy) agentPaths() []string {
	if c.agentFiles == nil {
		return nil
	}
	return c.agentFiles.Paths()
}

func (c *Copy) record(i int, f *File) error {
	now, err := stampOf(c.Dir + "/" + f.Path)
	c.files[i] = manifestEntry{Path: f.Path, Mode: f.Mode, Sum: f.sum, Stamp: now}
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
		return os.MkdirAll(root+"/"+dirs[i], 0o755) // another worker has not made its parent yet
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
	// The file has changed since it was listed, so it is read and screened again.
	if err := l.readFromDisk(f, buffer); err != nil {
		return false, err
	}
	if f.omitReason != "" || f.Mode == "" || f.Mode == git.Symlink {
		return false, nil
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

// BriefDir is the folder of a copy that contains the files from [Copy.Add]. If the project has a folder of this name,
// that one is left out.
const BriefDir = ".conduct-brief"

func inBriefDir(name string) bool { return strings.HasPrefix(strings.ToLower(name)+"/", BriefDir+"/") }

// Add writes a read-only file into the copy, at a path under [BriefDir], and replaces a file that was added there
// before. The file is in the throwaway copies made later, but is not part of Hash or of a patch.
func (c *Copy) Add(name string, data []byte) error {
	if !strings.HasPrefix(name, BriefDir+"/") || !git.IsSafePath(name) {
		return fmt.Errorf("%q is not below %s", name, BriefDir)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f := manifestEntry{Path: name, Mode: git.Regular, Sum: sha256.Sum256(data)}
	if slices.ContainsFunc(c.added, func(a manifestEntry) bool { return a.Path == name && a.Sum == f.Sum }) {
		return nil
	}
	if err := c.writeInReadOnlyFolders(name, data); err != nil {
		return fmt.Errorf("adding a file to the copy: %w", err)
	}
	written, err := stampOf(c.Dir + "/" + name)
	if err != nil {
		return fmt.Errorf("adding a file to the copy: %w", err)
	}
	f.Stamp = written
	c.added = append(slices.DeleteFunc(c.added, func(a manifestEntry) bool { return a.Path == name }), f)
	return c.writeManifest()
}

// writeInReadOnlyFolders replaces a file of the copy. The folders above it are writable only while it does so.
func (c *Copy) writeInReadOnlyFolders(name string, data []byte) (err error) {
	for _, dir := range append([]string{"."}, parentFolders(slices.Values([]string{name}))...) {
		dir = filepath.Join(c.Dir, dir)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.Chmod(dir, 0o500)) }()
	}
	if err := os.RemoveAll(c.Dir + "/" + name); err != nil {
		return err
	}
	return writeNew(c.Dir+"/"+name, readOnly(git.Regular), data)
}

func (c *Copy) addedPaths() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return lists.Map(c.added, func(f manifestEntry) string { return f.Path })
}

// Paths lists the copy's files and links, in order.
func (c *Copy) Paths() []string {
	return lists.Map(c.files, func(f manifestEntry) string { return f.Path })
}

// Remove deletes the copy and all that it keeps next to its folder.
func (c *Copy) Remove() error {
	var errs []error
	for _, suffix := range []string{manifestSuffix, "", cacheSuffix, sharedSuffix, agentSuffix + manifestSuffix, agentSuffix} {
		errs = append(errs, tree.Remove(c.Dir+suffix))
	}
	return errors.Join(errs...)
}

// ContainsWithheld reports whether the copy contains a file that would be withheld today, given options and the project's
// current restricted bugs. It is false if the project no longer exists.
func (c *Copy) ContainsWithheld(options CopyOptions) bool {
	l, err := newListing(options)
	if err != nil {
		return tree.IsDir(options.Project)
	}
	for _, name := range append(c.Paths(), c.agentPaths()...) {
		l.Files = append(l.Files, File{Path: name})
	}
	l.withholdByName()
	return len(l.Withheld) > 0 || slices.ContainsFunc(l.Files, func(f File) bool { return l.rules.restrictedOnDisk(f.Path) })
}

// Withheld lists what was withheld from the copy.
func (c *Copy) Withheld() []Omitted { return slices.Clone(c.withheld.Paths) }
