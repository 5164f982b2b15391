package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"conduct/conductor/runfolder"
	"conduct/internal/tree"
)

// Cleaned lists the runs whose workspaces [Clean] removed, and those whose workspaces it kept.
type Cleaned struct {
	Removed []string `json:"removed"`
	Paused  []string `json:"kept_paused"`
	Running []string `json:"kept_running"`
	// BuildCaches counts the build caches of projects that were removed.
	BuildCaches int `json:"removed_build_caches"`
}

// Clean removes the workspaces of dead runs. With includePaused it also removes those of paused runs, which get a new
// copy when they resume. It also removes the build caches that no run is using. It never changes a run folder.
func Clean(includePaused bool) (Cleaned, error) {
	cleaned := Cleaned{Removed: []string{}, Paused: []string{}, Running: []string{}}
	entries, err := os.ReadDir(root())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cleaned, fmt.Errorf("listing the copies: %w", err)
	}
	for _, entry := range entries {
		id := entry.Name()
		dir := filepath.Join(root(), id)
		folder, _ := runfolder.Find("", id)
		switch {
		case runfolder.IsLocked(filepath.Join(dir, lockFile)) || folder != "" && runfolder.IsRunning(folder):
			cleaned.Running = append(cleaned.Running, id)
		case !includePaused && folder != "" && isPaused(folder):
			cleaned.Paused = append(cleaned.Paused, id)
		default:
			if err := tree.Remove(dir); err != nil {
				return cleaned, fmt.Errorf("removing the copy of run %s: %w", id, err)
			}
			cleaned.Removed = append(cleaned.Removed, id)
		}
	}
	cleaned.BuildCaches, err = removeBuilds(0)
	return cleaned, err
}

func isPaused(folder string) bool {
	record, err := runfolder.Load(folder)
	return err == nil && record.End != nil && record.End.Status == runfolder.Paused
}
