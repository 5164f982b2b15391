package snapshot

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"

	"conduct/internal/fault"
	"conduct/internal/git"
)

// Apply applies a git patch to a folder, which need not be a repository, and returns the paths that it added,
// changed or removed. It is all or nothing: a patch that does not fit, or that would write outside the folder,
// through a link or inside .git, is a usage fault and changes no file. The index is not touched.
func Apply(ctx context.Context, project string, patch []byte) (files []string, err error) {
	edits, err := git.Patched(ctx, project, patch)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := &swap{root: root, stage: ".conduct-apply-" + rand.Text()}
	if err := s.run(edits); err != nil {
		if undoErr := s.undo(); undoErr != nil {
			return nil, fmt.Errorf("applying the patch: %w; putting the files back failed too, and they are kept in %s: %w", err, s.stage, undoErr)
		}
		return nil, errors.Join(fault.Usage("the patch was not applied, and nothing was changed: %w", err), root.RemoveAll(s.stage))
	}
	for _, e := range edits {
		files = append(files, e.Path)
		// As git does, drop the folders that a deletion has emptied.
		for dir := path.Dir(e.Path); !e.New.Exists() && dir != "." && s.removeIfEmpty(dir); {
			dir = path.Dir(dir)
		}
	}
	return files, root.RemoveAll(s.stage)
}

// swap puts new files in place of old ones by steps that can each be undone. All writing is done in a staging
// folder first, so a full disk is met before any file has moved.
type swap struct {
	root  *os.Root
	stage string
	undos []func() error
}

func (s *swap) run(edits []git.Edit) error {
	staged := func(side string, i int) string { return s.stage + "/" + side + strconv.Itoa(i) }
	if err := s.root.Mkdir(s.stage, 0o700); err != nil {
		return err
	}
	for i, e := range edits {
		if e.New.Exists() {
			if err := errors.Join(e.New.Create(s.root, staged("new", i)), s.keepPermissions(e, staged("new", i))); err != nil {
				return err
			}
		}
	}
	for i, e := range edits {
		if e.Old.Exists() {
			if err := s.move(e.Path, staged("old", i)); err != nil {
				return err
			}
		}
	}
	for i, e := range edits {
		if e.New.Exists() {
			if err := s.makeWay(e.Path); err != nil {
				return err
			}
			if err := s.move(staged("new", i), e.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepPermissions gives a changed file its old permissions, but for the executable bits if the patch sets them.
func (s *swap) keepPermissions(e git.Edit, staged string) error {
	if !e.Old.Exists() || e.Old.Mode == git.Symlink || e.New.Mode == git.Symlink {
		return nil
	}
	info, err := s.root.Lstat(e.Path)
	if err != nil {
		return err
	}
	perm := info.Mode().Perm()
	if e.New.Mode != e.Old.Mode {
		if perm &^= 0o111; e.New.Mode == git.Executable {
			perm |= perm & 0o444 >> 2
		}
	}
	return s.root.Chmod(staged, perm)
}

// makeWay makes the folders above a new file. It refuses a link on the way, which might lead into .git.
func (s *swap) makeWay(name string) error {
	for _, dir := range foldersOf(slices.Values([]string{name})) {
		info, err := s.root.Lstat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := s.root.Mkdir(dir, 0o777); err != nil {
				return err
			}
			s.undos = append(s.undos, func() error { return s.root.Remove(dir) })
		case err != nil:
			return err
		case !info.IsDir():
			return fmt.Errorf("%q is behind %q, which is not a folder", name, dir)
		}
	}
	if _, err := s.root.Lstat(name); err == nil && !s.removeIfEmpty(name) {
		return fmt.Errorf("%q is in the way", name)
	}
	return nil
}

// removeIfEmpty removes a folder that holds nothing but other empty folders.
func (s *swap) removeIfEmpty(dir string) bool {
	info, err := s.root.Lstat(dir)
	if err != nil || !info.IsDir() {
		return false
	}
	entries, _ := fs.ReadDir(s.root.FS(), dir)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
		return false
	}
	for _, entry := range entries {
		s.removeIfEmpty(dir + "/" + entry.Name())
	}
	if s.root.Remove(dir) != nil {
		return false
	}
	s.undos = append(s.undos, func() error { return s.root.Mkdir(dir, info.Mode().Perm()) })
	return true
}

func (s *swap) move(from, to string) error {
	if err := s.root.Rename(from, to); err != nil {
		return err
	}
	s.undos = append(s.undos, func() error { return s.root.Rename(to, from) })
	return nil
}

func (s *swap) undo() error {
	var errs []error
	for _, undo := range slices.Backward(s.undos) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}
