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
	edits, err := git.PatchEdits(ctx, project, patch)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	tx := &transaction{root: root, stage: ".conduct-apply-" + rand.Text()}
	if err := tx.run(edits); err != nil {
		if undoErr := tx.undo(); undoErr != nil {
			return nil, fmt.Errorf("applying the patch: %w; putting the files back failed too, and they are kept in %s: %w",
				err, tx.stage, undoErr)
		}
		return nil, errors.Join(fault.Usage("the patch was not applied, and nothing was changed: %w", err), root.RemoveAll(tx.stage))
	}
	for _, e := range edits {
		files = append(files, e.Path)
		// As git does, drop the folders that a deletion has emptied.
		for dir := path.Dir(e.Path); !e.New.Exists() && dir != "." && tx.removeIfEmpty(dir); {
			dir = path.Dir(dir)
		}
	}
	return files, root.RemoveAll(tx.stage)
}

// transaction replaces files in steps that can each be undone. It writes every new file to a staging folder first, so a
// full disk is noticed before any file has moved.
type transaction struct {
	root  *os.Root
	stage string
	undos []func() error
}

// stagedPath is where the "old" or "new" version of edit i is kept during the transaction.
func (tx *transaction) stagedPath(side string, i int) string {
	return tx.stage + "/" + side + strconv.Itoa(i)
}

func (tx *transaction) run(edits []git.Edit) error {
	if err := tx.stageNewFiles(edits); err != nil {
		return err
	}
	for i, e := range edits {
		if e.Old.Exists() {
			if err := tx.move(e.Path, tx.stagedPath("old", i)); err != nil {
				return err
			}
		}
	}
	for i, e := range edits {
		if e.New.Exists() {
			if err := tx.makeParents(e.Path); err != nil {
				return err
			}
			if err := tx.move(tx.stagedPath("new", i), e.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx *transaction) stageNewFiles(edits []git.Edit) error {
	if err := tx.root.Mkdir(tx.stage, 0o700); err != nil {
		return err
	}
	for i, e := range edits {
		if e.New.Exists() {
			if err := e.New.Create(tx.root, tx.stagedPath("new", i)); err != nil {
				return err
			}
			if err := tx.keepPermissions(e, tx.stagedPath("new", i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepPermissions gives a changed file its old permissions, except for executable bits that the patch changes.
func (tx *transaction) keepPermissions(e git.Edit, staged string) error {
	if !e.Old.Exists() || e.Old.Mode == git.Symlink || e.New.Mode == git.Symlink {
		return nil
	}
	info, err := tx.root.Lstat(e.Path)
	if err != nil {
		return err
	}
	perm := info.Mode().Perm()
	if e.New.Mode != e.Old.Mode {
		perm &^= 0o111
		if e.New.Mode == git.Executable {
			perm |= (perm & 0o444) >> 2 // whoever may read it may execute it
		}
	}
	return tx.root.Chmod(staged, perm)
}

// makeParents makes the folders above a new file, and checks that its name is free. It refuses a link in the path,
// because the link might lead into .git.
func (tx *transaction) makeParents(name string) error {
	for _, dir := range parentFolders(slices.Values([]string{name})) {
		info, err := tx.root.Lstat(dir)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := tx.root.Mkdir(dir, 0o777); err != nil {
				return err
			}
			tx.undos = append(tx.undos, func() error { return tx.root.Remove(dir) })
		case err != nil:
			return err
		case !info.IsDir():
			return fmt.Errorf("%q is behind %q, which is not a folder", name, dir)
		}
	}
	if _, err := tx.root.Lstat(name); err == nil && !tx.removeIfEmpty(name) {
		return fmt.Errorf("%q is in the way", name)
	}
	return nil
}

// removeIfEmpty removes a folder that holds nothing but other empty folders.
func (tx *transaction) removeIfEmpty(dir string) bool {
	info, err := tx.root.Lstat(dir)
	if err != nil || !info.IsDir() {
		return false
	}
	entries, _ := fs.ReadDir(tx.root.FS(), dir)
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
		return false
	}
	for _, entry := range entries {
		tx.removeIfEmpty(dir + "/" + entry.Name())
	}
	if tx.root.Remove(dir) != nil {
		return false
	}
	tx.undos = append(tx.undos, func() error { return tx.root.Mkdir(dir, info.Mode().Perm()) })
	return true
}

func (tx *transaction) move(from, to string) error {
	if err := tx.root.Rename(from, to); err != nil {
		return err
	}
	tx.undos = append(tx.undos, func() error { return tx.root.Rename(to, from) })
	return nil
}

func (tx *transaction) undo() error {
	var errs []error
	for _, undo := range slices.Backward(tx.undos) {
		errs = append(errs, undo())
	}
	return errors.Join(errs...)
}
