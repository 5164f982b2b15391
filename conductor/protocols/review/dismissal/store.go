package dismissal

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/xdg"
)

// entry is a file of the user's state. Each dismissal has its own, so that two commands need no lock.
type entry struct {
	// Dismissal is nil for a local-only run. Run then names the run whose folder has it, in a file with this Hash.
	Dismissal *Dismissal `json:"dismissal,omitempty"`
	Run       string     `json:"run,omitempty"`
	Hash      string     `json:"hash,omitempty"`
}

const suffix = ".json"

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func projectDir(project string) string {
	return filepath.Join(xdg.State(), "dismissals", hashOf([]byte(project))[:32])
}

func entryPath(project, id string) string { return filepath.Join(projectDir(project), id+suffix) }

func localPath(runDir, id string) string { return filepath.Join(runDir, "dismissed-"+id+suffix) }

func checkID(id string) error {
	if id == "" || strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return fault.Usage("%q is not the id of an issue", id).Hint("a review's report gives the id under each issue")
	}
	return nil
}

// Save stores a dismissal, in place of an earlier one of the same issue. runDir is the folder of d.Run.
func Save(project, runDir string, d Dismissal) error {
	if err := checkID(d.ID); err != nil {
		return err
	}
	e := entry{Dismissal: &d}
	if d.LocalOnly {
		data, err := writeJSON(localPath(runDir, d.ID), d)
		if err != nil {
			return err
		}
		e = entry{Run: d.Run, Hash: hashOf(data)}
	}
	if err := os.MkdirAll(projectDir(project), 0o700); err != nil {
		return fmt.Errorf("making the folder for dismissals: %w", err)
	}
	_, err := writeJSON(entryPath(project, d.ID), e)
	return err
}

func writeJSON(path string, value any) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encoding the dismissal: %w", err)
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return nil, fmt.Errorf("saving the dismissal: %w", err)
	}
	return data, nil
}

// IDs returns the ids of a project's dismissed issues. It opens no run folder.
func IDs(project string) ([]string, error) {
	files, err := os.ReadDir(projectDir(project))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("listing the dismissals: %w", err)
	}
	var ids []string
	for _, file := range files {
		if id, ok := strings.CutSuffix(file.Name(), suffix); ok && checkID(id) == nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// List returns a project's dismissals, newest first. That of a local-only run is left out if its file is gone or was altered.
func List(project string) ([]Dismissal, error) {
	ids, err := IDs(project)
	if err != nil {
		return nil, err
	}
	all := []Dismissal{}
	for _, id := range ids {
		e, err := readEntry(project, id)
		if err != nil {
			return nil, fault.Usage("the dismissal of %s cannot be read: %w", id, err).Hint("remove it with: conduct dismiss --undo %s", id)
		}
		if e.Dismissal == nil {
			e.Dismissal = e.readLocal(project, id)
		}
		if e.Dismissal != nil {
			all = append(all, *e.Dismissal)
		}
	}
	slices.SortStableFunc(all, func(a, b Dismissal) int { return b.Created.Compare(a.Created) })
	return all, nil
}

func readEntry(project, id string) (e entry, err error) {
	data, err := os.ReadFile(entryPath(project, id))
	if err != nil {
		return e, err
	}
	return e, json.Unmarshal(data, &e)
}

func (e entry) readLocal(project, id string) *Dismissal {
	dir, err := runfolder.Find(project, e.Run)
	if err != nil {
		return nil
	}
	var d Dismissal
	data, err := os.ReadFile(localPath(dir, id))
	if err != nil || hashOf(data) != e.Hash || json.Unmarshal(data, &d) != nil {
		return nil
	}
	return &d
}

// Remove takes back a dismissal.
func Remove(project, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	e, _ := readEntry(project, id) // A damaged entry is removed too.
	err := os.Remove(entryPath(project, id))
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Usage("%s is not dismissed in this project", id).Hint(`"conduct dismiss --list" lists those that are`)
	}
	if err != nil {
		return fmt.Errorf("removing the dismissal: %w", err)
	}
	if dir, err := runfolder.Find(project, e.Run); err == nil {
		_ = os.Remove(localPath(dir, id)) // Without its entry, the file has no effect.
	}
	return nil
}
