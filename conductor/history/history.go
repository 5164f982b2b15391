// Package history looks across runs: the list of them, the measures over them, and what the next one is
// likely to take.
//
// Each run is boiled down to a [Run], which is kept in its folder and made again whenever the journal has
// grown. So a thousand runs are a thousand small reads, and removing a folder removes all that was known of it.
//
// A restricted run's folder is never opened: only its id is known here. A scripted run is listed, but is part
// of no measure and no estimate.
package history

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"conduct/conductor/runfolder"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// digestFile holds a digest. digestVersion goes up whenever a Run would come out differently.
const (
	digestFile    = ".digest.json"
	digestVersion = 1
)

type digest struct {
	Version int `json:"version"`
	// Journal is the size of the journal that was read. A journal only grows.
	Journal int64 `json:"journal_bytes"`
	Run     Run   `json:"run"`
}

// List gives the runs of a project, or of every project if it is "", newest first.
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
			runs[i] = read(entry)
			return nil
		})
	}
	err = readers.Wait()
	return slices.DeleteFunc(runs, func(r Run) bool { return r.ID == "" }), err
}

// Remember digests a run that has just ended, so that nobody waits for it later.
func Remember(record *runfolder.Record) {
	if info, err := os.Stat(record.Path(runfolder.JournalFile)); err == nil && !record.Brief.Restricted {
		keep(record.Dir, digest{digestVersion, info.Size(), summarise(record)})
	}
}

// keep may fail, as on a full or read-only disk: the journal is then read again next time.
func keep(dir string, d digest) {
	if data, err := json.Marshal(d); err == nil {
		_ = renameio.WriteFile(filepath.Join(dir, digestFile), data, 0o666, renameio.WithTempDir(dir))
	}
}

// read gives the zero Run if the folder is gone, or now holds another run.
func read(entry runfolder.Entry) Run {
	info, err := os.Stat(filepath.Join(entry.Dir, runfolder.JournalFile))
	if err != nil {
		return Run{}
	}
	if entry.Restricted {
		return Run{Line: Line{ID: entry.ID, Restricted: true}}
	}
	var d digest
	data, _ := os.ReadFile(filepath.Join(entry.Dir, digestFile))
	if json.Unmarshal(data, &d) != nil || d.Version != digestVersion || d.Journal != info.Size() {
		record, err := runfolder.Load(entry.Dir)
		switch {
		case err != nil:
			d.Run = Run{Line: Line{ID: entry.ID, Created: entry.Created, Status: Unreadable}}
		case record.ID != entry.ID:
			return Run{}
		default:
			d = digest{digestVersion, info.Size(), summarise(record)}
			if record.End != nil {
				keep(entry.Dir, d)
			}
		}
	}
	if d.Run.ID != entry.ID {
		return Run{}
	}
	if d.Run.Status == runfolder.Paused && runfolder.IsRunning(entry.Dir) {
		d.Run.Status = runfolder.Running
	}
	d.Run.Project, d.Run.Dir = entry.Project, entry.Dir
	return d.Run
}
