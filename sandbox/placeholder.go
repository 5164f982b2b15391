package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"conduct/internal/tree"

	"github.com/gofrs/flock"
)

// A mount needs something to cover, so a setting that does not exist gets an empty placeholder for as long
// as any call runs. Its date marks it: whichever call ends last can remove it, even after a crash, and one
// that the user has edited stays.
var placeholderDate = time.Unix(86400, 0)

func isPlaceholder(info fs.FileInfo) bool { return info.ModTime().Equal(placeholderDate) }

// holdPlaceholders makes sure that paths, which lie inside root, exist until release is called.
func holdPlaceholders(root string, paths []string) (release func(), err error) {
	lock := flock.New(root, flock.SetFlag(os.O_RDONLY))
	locked := lock.RLock() == nil // a file system without locks keeps its placeholders
	release = func() {
		defer lock.Close()
		if !locked || lock.Unlock() != nil {
			return
		}
		if alone, _ := lock.TryLock(); !alone {
			return
		}
		for _, path := range paths {
			if info, err := os.Lstat(path); err == nil && isPlaceholder(info) {
				_ = os.Remove(path)
			}
		}
	}
	for _, path := range paths {
		if err := makePlaceholder(path); err != nil && !errors.Is(err, fs.ErrExist) {
			release()
			return nil, err
		}
	}
	return release, nil
}

func makePlaceholder(path string) error {
	if tree.Exists(path) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if meansFolder(path) {
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return os.Chtimes(path, placeholderDate, placeholderDate)
	}
	// The file appears whole, since a sibling call's CLI may read it at once.
	draft, err := os.CreateTemp(filepath.Dir(path), ".conduct-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if ext := filepath.Ext(path); ext == ".json" || ext == ".jsonc" {
		_, err = draft.WriteString("{}\n")
	}
	if err := errors.Join(err, draft.Close(), os.Chtimes(draft.Name(), placeholderDate, placeholderDate)); err != nil {
		return err
	}
	return os.Link(draft.Name(), path)
}
