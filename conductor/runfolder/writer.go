package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"conduct/conductor/journal"
	"conduct/conductor/report"
)

// Writer changes a run folder. It holds the folder's lock until it is closed, and is safe for concurrent use.
// If the folder or a part of it is removed or replaced, the Writer makes it again, or else returns an error.
type Writer struct {
	place Place

	mu      sync.Mutex
	lock    *flock.Flock
	journal *journal.Journal
	dirInfo fs.FileInfo
	// held has the folder's files by their paths.
	held    map[string]heldFile
	record  *Record
	observe func(journal.Event)
	// answers has the valid answers that this process has written, by their files.
	answers map[string]shownAnswer
}

// Open locks the folder of a record from [LoadManifest], and reads its journal. The Writer then owns the record.
func Open(record *Record) (*Writer, error) {
	if record.Foreign() {
		if err := refuseLinks(record.Dir); err != nil {
			return nil, err
		}
	}
	w, err := open(record, Place{Dir: record.Dir})
	if err != nil {
		return nil, err
	}
	// The folder may have moved. A run that cannot be indexed can still be found by its folder.
	_ = record.addToIndex()
	return w, nil
}

func open(record *Record, place Place) (*Writer, error) {
	lock, err := lockRun(record)
	if err != nil {
		return nil, err
	}
	log, events, err := journal.Open(record.Path(JournalFile))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	w := &Writer{place: place, lock: lock, journal: log, record: record, held: map[string]heldFile{}, answers: map[string]shownAnswer{}}
	if err := errors.Join(record.Apply(events...), w.holdExisting()); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close releases the folder. [Writer.Record] still works afterwards.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.held {
		w.release(path)
	}
	return errors.Join(w.journal.Close(), w.lock.Close())
}

// Record returns the state of the run at this moment. Later events do not change the result.
func (w *Writer) Record() *Record {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.clone()
}

// Observe sets the function that receives each new event, one at a time. It may be nil, and must not use the Writer.
func (w *Writer) Observe(observe func(journal.Event)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observe = observe
}

// Append journals an event, which then survives the death of this process.
func (w *Writer) Append(kind, key string, data any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	event, err := w.journal.Append(kind, key, data)
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	if w.observe != nil {
		w.observe(event)
	}
	if err := w.record.Apply(event); err != nil {
		return err
	}
	return w.restoreIfDisturbed()
}

// Commit is [Writer.Append] for an event that must also survive a power cut.
func (w *Writer) Commit(kind, key string, data any) error {
	if err := w.Append(kind, key, data); err != nil {
		return err
	}
	return w.Sync()
}

// Sync makes all events so far survive a power cut.
func (w *Writer) Sync() error {
	// A journal is closed early only when a synced one has replaced it.
	if err := w.currentJournal().Sync(); err != nil && !errors.Is(err, os.ErrClosed) {
		return fmt.Errorf("syncing the journal: %w", err)
	}
	return nil
}

// DiskFull reports whether the journal has had to use its reserved disk space. No more calls should start then.
func (w *Writer) DiskFull() bool { return w.currentJournal().Full() }

// Begin journals that this process starts to execute the run. It first removes the result of an earlier pause and the
// verdict from before more rounds, which a reader could take for the result of this process.
func (w *Writer) Begin() error {
	for _, name := range []string{ResultFile, VerdictFile, ReportFile} {
		if err := w.remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("removing the earlier result: %w", err)
		}
	}
	return w.Append(EventOpen, "", nil)
}

func (w *Writer) remove(name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(w.record.Path(name))
	return os.Remove(w.record.Path(name))
}

// Finish writes result.json and then journals the end, so that a run which is done always has its files.
func (w *Writer) Finish(end End) error {
	ended := w.Record()
	ended.End = &end
	result, err := json.MarshalIndent(ended.Result(), "", "  ")
	if err != nil {
		return fmt.Errorf("encoding %s: %w", ResultFile, err)
	}
	err = w.WriteFile(ResultFile, append(result, '\n'))
	// On a full disk, a paused or cancelled run does without result.json.
	if err != nil && (end.Status == Done || !journal.DiskFull(err)) {
		return err
	}
	if err := w.Commit(EventEnd, "", end); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.restore()
}

// Pause ends this process's work with a pause. It cannot fail: if the pause cannot be journalled, only the Record
// shows it, and a journal without an end can be resumed all the same.
func (w *Writer) Pause(pause *Pause) {
	end := End{Status: Paused, Reason: pause.Reason, Pause: pause}
	if w.Finish(end) == nil {
		_ = w.Record().Tag() // Without the tags, a later run only pays for its own answers.
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.record.setEnd(&end)
}

// WriteFile replaces a file of the run folder, completely or not at all. It does not sync the file, because such files
// are made from the journal and are written again at resume.
func (w *Writer) WriteFile(name string, data []byte) error {
	return w.write(w.record.Path(name), data)
}

func (w *Writer) write(path string, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	putAndHold := func() error {
		if err := w.restoreIfDisturbed(); err != nil {
			return err
		}
		if err := w.put(path, data); err != nil {
			return err
		}
		w.release(path)
		return w.hold(path)
	}
	err := putAndHold()
	if errors.Is(err, fs.ErrNotExist) {
		return putAndHold() // the folder was removed during the write
	}
	return err
}

// CreateOutput makes an empty private file for a process's output. It is restored like the others, so the caller must
// write into it, and not replace it.
func (w *Writer) CreateOutput(name string) error {
	if err := w.WriteFile(name, nil); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, file := range w.held[w.record.Path(name)] {
		if err := file.Chmod(0o600); err != nil {
			return fmt.Errorf("making %s private: %w", name, err)
		}
	}
	return nil
}

// WriteDocument is [Writer.WriteFile] for Markdown. In a scripted run it adds [ScriptedLabel].
func (w *Writer) WriteDocument(name string, doc report.Document) error {
	return w.WriteFile(name, report.Markdown(w.record.labelScripted(doc)))
}

// WriteReport writes verdict.md and report.html.
func (w *Writer) WriteReport(doc report.Document) error {
	if err := w.WriteDocument(VerdictFile, doc); err != nil {
		return err
	}
	return w.WriteFile(ReportFile, w.page(doc))
}

// ArchiveReport copies verdict.md and report.html to numbered names, before more rounds replace them.
func (w *Writer) ArchiveReport() error {
	record := w.Record()
	for _, name := range []string{VerdictFile, ReportFile} {
		path := record.Path(name)
		data, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("keeping the earlier verdict: %w", err)
		}
		extension := filepath.Ext(path)
		numbered := fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), record.oldVerdicts+1, extension)
		if err := w.write(numbered, data); err != nil {
			return err
		}
	}
	return nil
}
