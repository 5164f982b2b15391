package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"conduct/internal/tree"
)

// watchSettings returns a function that lists the settings that have changed since watchSettings was called.
func (p Policy) watchSettings() (changed func() []string) {
	digest := contentDigest
	if p.Level == Bubblewrap || p.Level == Seatbelt {
		// These levels protect the content, so any change to it was made by the user. But the process can replace a
		// link.
		digest = RealPath
	}
	before := make([]string, len(p.Settings))
	for i, path := range p.Settings {
		before[i] = digest(path)
	}
	return func() []string {
		var paths []string
		for i, path := range p.Settings {
			if digest(path) != before[i] {
				paths = append(paths, path)
			}
		}
		return paths
	}
}

// contentDigest hashes a file or a tree. Empty folders are ignored, because CLIs create them. So are the placeholders
// of calls under bubblewrap.
func contentDigest(root string) string {
	const maxRead = 1 << 20
	sum := sha256.New()
	_ = filepath.WalkDir(RealPath(root), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // what cannot be read is left out of the hash
		}
		info, err := entry.Info()
		if err != nil || isPlaceholder(info) {
			return nil //nolint:nilerr // as above
		}
		target, _ := os.Readlink(path)
		fmt.Fprintf(sum, "%q %q %v %d\n", path, target, info.Mode(), info.Size())
		if !info.Mode().IsRegular() {
			return nil
		}
		if info.Size() > maxRead {
			fmt.Fprintln(sum, info.ModTime().UnixNano())
		} else if file, err := os.Open(path); err == nil {
			_, _ = io.CopyN(sum, file, maxRead)
			file.Close()
		}
		return nil
	})
	return string(sum.Sum(nil))
}

// placeholderDate is the modification time that marks a placeholder. A mount needs an existing path, so a missing
// setting gets an empty placeholder for as long as any call runs. Because of the mark, the call that ends last can
// remove it, even after a crash, and one that the user has edited is kept.
var placeholderDate = time.Unix(86400, 0)

func isPlaceholder(info fs.FileInfo) bool { return info.ModTime().Equal(placeholderDate) }

// holdPlaceholders makes sure that paths, which are inside root, exist until release is called.
func holdPlaceholders(root string, paths []string) (release func(), err error) {
	lock := flock.New(root, flock.SetFlag(os.O_RDONLY))
	locked := lock.RLock() == nil // on a file system without locks, placeholders are never removed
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
	if isOrWillBeFolder(path) {
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return os.Chtimes(path, placeholderDate, placeholderDate)
	}
	// The file is created in one step, because the CLI of another call may read it immediately.
	temp, err := os.CreateTemp(filepath.Dir(path), ".conduct-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if ext := filepath.Ext(path); ext == ".json" || ext == ".jsonc" {
		_, err = temp.WriteString("{}\n")
	}
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	if err := os.Chtimes(temp.Name(), placeholderDate, placeholderDate); err != nil {
		return err
	}
	return os.Link(temp.Name(), path)
}
