package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/sandbox"
)

// sourceCopy is a copy of a source, for where there are no overlays. It moves from one throwaway copy to the next, so a
// run copies a source only once for each throwaway copy that exists at the same time.
type sourceCopy struct {
	// dir is its real path.
	dir string
	// stamps describe the files as they were copied. A process cannot change a file and keep its stamp.
	stamps map[string]stamp
}

// copyTo puts a copy of the source at dir, which must not exist. It uses a spare copy if there is one, and undoes
// whatever the commands before have done to it.
func (s *source) copyTo(ctx context.Context, dir string) (*sourceCopy, error) {
	if err := s.scan(); err != nil {
		return nil, err
	}
	c := s.takeSpare()
	if c == nil || os.Rename(c.dir, dir) != nil || c.removeChanged(dir, s.names) != nil {
		c = &sourceCopy{stamps: map[string]stamp{}}
		if err := tree.Remove(dir); err != nil {
			return nil, err
		}
	}
	c.dir = sandbox.RealPath(dir)
	missing := lists.Filter(s.names, func(name string) bool { return c.stamps[name] == stamp{} })
	// A file may be gone from the source by now, since the user keeps working.
	missing = lists.Filter(missing, func(name string) bool { return tree.Exists(s.dir + "/" + name) })
	if err := cloneFiles(ctx, s.dir, dir, missing); err != nil {
		return nil, err
	}
	stamps := make([]stamp, len(missing))
	err := tree.InParallel(ctx, len(missing), func(i int, _ *[]byte) error {
		stamps[i] = keepTime(s.dir+"/"+missing[i], dir+"/"+missing[i])
		return nil
	})
	for i, name := range missing {
		c.stamps[name] = stamps[i]
	}
	return c, err
}

// keepTime gives a copied file the time of its original, which build tools compare. It returns the copy's stamp, which is
// empty if there is no copy.
func keepTime(original, copied string) stamp {
	if info, err := os.Lstat(original); err == nil && info.Mode().IsRegular() {
		_ = os.Chtimes(copied, time.Time{}, info.ModTime()) // with a wrong time, a tool only builds more
	}
	now, _ := stampOf(copied)
	return now
}

// removeChanged removes from dir all but the untouched files and their folders, and keeps only those files' stamps.
func (c *sourceCopy) removeChanged(dir string, names []string) error {
	folders := parentFolders(slices.Values(names))
	untouched := make(map[string]stamp, len(c.stamps))
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		full := filepath.Join(dir, name)
		if !entry.IsDir() {
			if now, err := stampOf(full); err != nil || now != c.stamps[name] {
				return os.Remove(full)
			}
			untouched[name] = c.stamps[name]
			return nil
		}
		if _, wanted := slices.BinarySearch(folders, name); wanted || name == "." {
			return os.Chmod(full, 0o755)
		}
		if err := tree.Remove(full); err != nil {
			return err
		}
		return fs.SkipDir
	})
	c.stamps = untouched
	return err
}

func (s *source) takeSpare() *sourceCopy {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spares) == 0 {
		return nil
	}
	c := s.spares[0]
	s.spares = s.spares[1:]
	return c
}

// keep moves a copy out of its throwaway copy, as a spare. If that fails, the next throwaway copy makes a new one.
func (s *source) keep(c *sourceCopy) {
	// A command may have put a link in the path, which could lead to the user's own files.
	if sandbox.RealPath(c.dir) != c.dir || !tree.IsDir(c.dir) {
		return
	}
	holder, err := os.MkdirTemp(s.store, "spare-")
	if err != nil || os.Rename(c.dir, filepath.Join(holder, "files")) != nil {
		return
	}
	c.dir = filepath.Join(holder, "files")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spares = append(s.spares, c)
}
