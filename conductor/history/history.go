// Package history lists runs, computes measures over them, and estimates what the next run will take.
//
// Each run is summarised as a [Run]. The summary is cached in the run's folder, and made again when the journal has
// grown. So listing a thousand runs takes a thousand small reads, and removing a folder removes its summary too.
//
// A restricted run's folder is never opened, so only its id is known here. A scripted run is listed, but is not part
// of any measure or estimate.
package history

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

// digestFile holds a digest. Increase digestVersion whenever summarise would give a different Run for the same journal.
const (
	digestFile    = ".digest.json"
	digestVersion = 5
)

// digest is the cached summary of a run.
type digest struct {
	Version int `json:"version"`
	// JournalSize shows whether the digest is out of date, because a journal only grows.
	JournalSize int64 `json:"journal_bytes"`
	Run         Run   `json:"run"`
}

// List returns the runs of a project, or of every project if it is "", newest first.
// Runs whose folder is gone are left out.
func List(project string) ([]Run, error) {
	entries, err := runfolder.Index(project)
	if err != nil {
		return nil, err
	}
	slices.Reverse(entries)
	runs := make([]Run, len(entries))
	var readers errgroup.Group
	readers.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, entry := range entries {
		readers.Go(func() error {
			runs[i] = readRun(entry)
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	runs = lists.Filter(runs, func(r Run) bool { return r.ID != "" })
	return runs, markDismissed(runs)
}

// Remember writes the digest of a run that has just ended, so that a later list does not have to read its journal.
func Remember(record *runfolder.Record) {
	if record.Brief.Restricted {
		return
	}
	if info, err := os.Stat(record.Path(runfolder.JournalFile)); err == nil {
		writeDigest(record.Dir, info.Size(), summarise(record))
	}
}

// writeDigest ignores errors, such as a full or read-only disk. The journal is then read again next time.
func writeDigest(dir string, journalSize int64, run Run) {
	if data, err := json.Marshal(digest{Version: digestVersion, JournalSize: journalSize, Run: run}); err == nil {
		_ = renameio.WriteFile(filepath.Join(dir, digestFile), data, 0o666, renameio.WithTempDir(dir))
	}
}

// readDigest returns the cached summary, and false if there is none or it is out of date.
func readDigest(dir string, journalSize int64) (Run, bool) {
	var d digest
	data, _ := os.ReadFile(filepath.Join(dir, digestFile)) // A missing file fails in the next line.
	err := json.Unmarshal(data, &d)
	return d.Run, err == nil && d.Version == digestVersion && d.JournalSize == journalSize
}

// readRun returns the zero Run if the folder is gone or holds another run.
func readRun(entry runfolder.Entry) Run {
	info, err := os.Stat(filepath.Join(entry.Dir, runfolder.JournalFile))
	if err != nil {
		return Run{}
	}
	if entry.Restricted {
		return Run{Line: Line{ID: entry.ID, Restricted: true}}
	}
	run, cached := readDigest(entry.Dir, info.Size())
	if !cached {
		run = summariseFolder(entry, info.Size())
	}
	if run.ID != entry.ID {
		return Run{}
	}
	if run.Status == runfolder.Paused && runfolder.IsRunning(entry.Dir) {
		run.Status = runfolder.Running
	}
	run.Project = entry.Project
	run.Dir = entry.Dir
	return run
}

// summariseFolder reads a run's journal, and caches the summary if the run has ended or paused. It returns the zero Run
// if the folder holds another run, which may be a restricted one.
func summariseFolder(entry runfolder.Entry, journalSize int64) Run {
	record, err := runfolder.Load(entry.Dir)
	if err != nil {
		return Run{Line: Line{ID: entry.ID, Created: entry.Created, Status: Unreadable}}
	}
	if record.ID != entry.ID {
		return Run{}
	}
	run := summarise(record)
	if record.End != nil {
		writeDigest(entry.Dir, journalSize, run)
	}
	return run
}
