package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"conduct/conductor/journal"
	"conduct/conductor/report"
)

// Writer changes a run folder. It holds the folder's lock until it is closed, and is safe for concurrent use.
type Writer struct {
	lock    *flock.Flock
	journal *journal.Journal

	mu      sync.Mutex
	record  *Record
	observe func(journal.Event)
}

// Open locks the folder of a record from [LoadManifest], and reads its journal. The Writer then owns the record.
func Open(record *Record) (*Writer, error) {
	w, err := open(record)
	if err != nil {
		return nil, err
	}
	// The folder may have moved. A run that cannot be indexed can still be found by its folder.
	_ = record.addToIndex()
	return w, nil
}

func open(record *Record) (*Writer, error) {
	lock, err := lockRun(record)
	if err != nil {
		return nil, err
	}
	log, events, err := journal.Open(record.Path(JournalFile))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	w := &Writer{lock: lock, journal: log, record: record}
	if err := record.Apply(events...); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Close releases the folder. [Writer.Record] still works afterwards.
func (w *Writer) Close() error { return errors.Join(w.journal.Close(), w.lock.Close()) }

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
	return w.record.Apply(event)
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
	if err := w.journal.Sync(); err != nil {
		return fmt.Errorf("syncing the journal: %w", err)
	}
	return nil
}

// DiskFull reports whether the journal has had to use its reserved disk space. No more calls should start then.
func (w *Writer) DiskFull() bool { return w.journal.Full() }

// Begin journals that this process starts to execute the run. It first removes the result of an earlier pause and the
// verdict from before more rounds, which a reader could take for the result of this process.
func (w *Writer) Begin() error {
	for _, name := range []string{ResultFile, VerdictFile, ReportFile} {
		if err := os.Remove(w.record.Path(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("removing the earlier result: %w", err)
		}
	}
	return w.Append(EventOpen, "", nil)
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
	return w.Commit(EventEnd, "", end)
}

// Pause ends this process's work with a pause. It cannot fail: if the pause cannot be journalled, only the Record
// shows it, and a journal without an end can be resumed all the same.
func (w *Writer) Pause(pause *Pause) {
	end := End{Status: Paused, Reason: pause.Reason, Pause: pause}
	if w.Finish(end) != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.record.setEnd(&end)
	}
}

// WriteFile replaces a file of the run folder, completely or not at all. It does not sync the file, because such files
// are made from the journal and are written again at resume.
func (w *Writer) WriteFile(name string, data []byte) error {
	return replaceFile(w.record.Path(name), data)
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
	return w.WriteFile(ReportFile, report.HTML(w.record.labelScripted(doc)))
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
		if err := replaceFile(numbered, data); err != nil {
			return err
		}
	}
	return nil
}
