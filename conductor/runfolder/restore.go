package runfolder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor/journal"
	"conduct/internal/fault"
)

const ignoreFile = ".gitignore"

// heldFile is a file of the run folder that the Writer keeps open. Its content can therefore still be read after
// "git clean" or "git stash" has removed it. It has the original and each restored copy, because a running call may be
// writing its output to any of them.
type heldFile []*os.File

// longest returns the version with the most content.
func (h heldFile) longest() (file *os.File, info fs.FileInfo) {
	for _, version := range h {
		if stat, err := version.Stat(); err == nil && (info == nil || stat.Size() > info.Size()) {
			file, info = version, stat
		}
	}
	return file, info
}

// inPlace reports whether path is a version of the file that is up to date. A file that is not held needs nothing.
func (h heldFile) inPlace(path string) bool {
	_, longest := h.longest()
	if longest == nil {
		return true
	}
	found, err := os.Lstat(path)
	return err == nil && found.Size() >= longest.Size() && slices.ContainsFunc(h, func(version *os.File) bool {
		info, err := version.Stat()
		return err == nil && os.SameFile(found, info)
	})
}

// holdExisting holds the files that are in the folder. It skips the journal's own, and hidden ones, which other processes write.
func (w *Writer) holdExisting() (err error) {
	if w.dirInfo, err = os.Stat(w.place.Dir); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(w.place.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		skip := strings.HasPrefix(name, JournalFile) || strings.HasPrefix(name, ".") && name != ignoreFile
		if err == nil && entry.Type().IsRegular() && !skip {
			_ = w.hold(filepath.Join(w.place.Dir, name)) // a file that cannot be read is no reason to refuse the run
		}
		return nil
	})
}

// hold adds the file that is at path to the versions that are held.
func (w *Writer) hold(path string) error {
	file, err := os.Open(path)
	if err == nil {
		w.held[path] = append(w.held[path], file)
	}
	return err
}

func (w *Writer) release(path string) {
	for _, file := range w.held[path] {
		file.Close()
	}
	delete(w.held, path)
}

// restoreIfDisturbed is [Writer.restore] with a quick check, which looks only at what every run needs.
func (w *Writer) restoreIfDisturbed() error {
	intact := w.folderInPlace() && w.journal.InPlace()
	for _, name := range []string{ignoreFile, ManifestFile} {
		path := w.record.Path(name)
		intact = intact && w.held[path].inPlace(path)
	}
	if intact {
		return nil
	}
	return w.restore()
}

func (w *Writer) folderInPlace() bool {
	info, err := os.Stat(w.place.Dir)
	return err == nil && os.SameFile(info, w.dirInfo) && (!w.record.Brief.Restricted || info.Mode().Perm() == 0o700)
}

// restore puts back whatever has been removed from the run folder, or replaced in it.
func (w *Writer) restore() (err error) {
	// The program that removes the folder may still be at work.
	const tries = 3
	for range tries {
		if err = w.restoreOnce(); err == nil {
			return nil
		}
	}
	return fault.Refused("the run folder %s was removed or replaced, and cannot be made again: %w", w.place.Dir, err).
		Hint("put it back, and resume the run")
}

// restoreOnce restores the folder's mode and its .gitignore before any content.
func (w *Writer) restoreOnce() error {
	if other, err := readManifest(w.place.Dir); err == nil && other.ID != w.record.ID {
		return fmt.Errorf("it holds run %s", other.ID)
	}
	if !w.folderInPlace() {
		if err := w.restoreFolder(); err != nil {
			return err
		}
	}
	if err := w.restoreFile(w.record.Path(ignoreFile)); err != nil {
		return err
	}
	if !w.journal.InPlace() {
		if err := w.restoreJournal(); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(w.held)) {
		if err := w.restoreFile(path); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) restoreFolder() error {
	if err := w.place.mkdirFor(&w.record.Manifest); err != nil {
		return err
	}
	info, err := os.Stat(w.place.Dir)
	if err == nil {
		w.dirInfo = info
	}
	return err
}

func (w *Writer) restoreFile(path string) error {
	if w.held[path].inPlace(path) {
		return nil
	}
	file, info := w.held[path].longest()
	data, err := io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	if err := w.put(path, data); err != nil {
		return err
	}
	if err := os.Chmod(path, info.Mode()); err != nil {
		return err
	}
	return w.hold(path)
}

// restoreJournal writes the journal again, and moves the run's lock to the new file.
func (w *Writer) restoreJournal() error {
	path := w.record.Path(JournalFile)
	lock := w.lock
	if !w.journal.HasItsFile() {
		var err error
		if lock, err = lockRun(w.record); err != nil {
			return err
		}
	}
	log, err := w.journal.Rewrite()
	if err != nil && lock != w.lock {
		err = errors.Join(err, lock.Close())
	}
	if err != nil {
		return fmt.Errorf("writing %s again: %w", filepath.Base(path), err)
	}
	if lock != w.lock {
		_ = w.lock.Close() // it locks a file that is gone
	}
	w.lock, w.journal = lock, log
	return nil
}

// put writes a file of the run folder. It fails if the folder itself is gone, because only restore may make that.
func (w *Writer) put(path string, data []byte) error {
	rel, err := filepath.Rel(w.place.Dir, path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.place.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(rel), 0o777); err != nil {
		return fmt.Errorf("making the folder of %s: %w", rel, err)
	}
	return replaceFile(path, data)
}

// currentJournal returns the journal, which restore may replace.
func (w *Writer) currentJournal() *journal.Journal {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.journal
}
