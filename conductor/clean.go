package conductor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"conduct/internal/tree"
)

// Cleaned says which runs' copies [Clean] removed, and which it left.
type Cleaned struct {
	Removed []string `json:"removed"`
	Paused  []string `json:"kept_paused"`
	Running []string `json:"kept_running"`
}

// Clean removes the copies and scratch folders that dead runs left, and with paused those of paused runs too,
// which get a new copy when they resume. Run folders are never touched.
func Clean(paused bool) (Cleaned, error) {
	cleaned := Cleaned{[]string{}, []string{}, []string{}}
	dirs, err := os.ReadDir(workRoot())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cleaned, err
	}
	for _, dir := range dirs {
		id, path := dir.Name(), filepath.Join(workRoot(), dir.Name())
		folder, _ := Find("", id)
		switch {
		case held(filepath.Join(path, workLock)) || folder != "" && IsRunning(folder):
			cleaned.Running = append(cleaned.Running, id)
		case !paused && isPaused(folder):
			cleaned.Paused = append(cleaned.Paused, id)
		default:
			if err := tree.Remove(path); err != nil {
				return cleaned, err
			}
			cleaned.Removed = append(cleaned.Removed, id)
		}
	}
	return cleaned, nil
}

func isPaused(folder string) bool {
	record, err := Load(folder)
	return folder != "" && err == nil && record.End != nil && record.End.Status == Paused
}
