package runfolder

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/brief"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/xdg"
)

// Entry is what the user's index holds about a run: where it is, and none of its text.
type Entry struct {
	ID         string    `json:"run"`
	Created    time.Time `json:"created"`
	Project    string    `json:"project"`
	Dir        string    `json:"dir"`
	Restricted bool      `json:"restricted"`
	// Below is set if the name of a restricted bug's folder would reveal its title. Dir is then only a prefix of that
	// folder's path, and Below is the path of the run inside it.
	Below string `json:"below,omitempty"`
}

// A restricted run's entry has its own suffix, so that [RestrictedPaths] need not read the other entries.
const (
	entrySuffix      = ".json"
	restrictedSuffix = ".restricted.json"
)

// NewID returns the id of a run that starts at the given time.
func NewID(now time.Time) string {
	return now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// validID reports whether an id that was read from a file is safe to use as a file name.
func validID(id string) bool {
	return id != "" && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz-") == ""
}

func indexDir() string { return filepath.Join(xdg.State(), "runs") }

func (r *Record) addToIndex() error {
	entry := Entry{ID: r.ID, Created: r.Created, Project: r.Project, Dir: r.Dir, Restricted: r.Brief.Restricted}
	suffix := entrySuffix
	if entry.Restricted {
		suffix = restrictedSuffix
	}
	if bug := r.Brief.Bug; entry.Restricted && r.Reversa && bug != nil {
		below, err := filepath.Rel(bug.Dir, r.Dir)
		if err == nil && filepath.IsLocal(below) && strings.HasPrefix(filepath.Base(bug.Dir), bug.ID) {
			entry.Dir = filepath.Join(filepath.Dir(bug.Dir), bug.ID)
			entry.Below = below
		}
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(indexDir(), 0o700); err != nil {
		return fmt.Errorf("making the index of runs: %w", err)
	}
	return replaceFile(filepath.Join(indexDir(), r.ID+suffix), data)
}

// Index lists the runs of a project, or of every project if it is "", oldest first.
func Index(project string) ([]Entry, error) {
	entries, err := readIndex(entrySuffix)
	return lists.Filter(entries, func(e Entry) bool { return project == "" || e.Project == project }), err
}

func readIndex(suffix string) ([]Entry, error) {
	files, err := os.ReadDir(indexDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the index of runs: %w", err)
	}
	var entries []Entry
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), suffix) {
			continue
		}
		var entry Entry
		if data, err := os.ReadFile(filepath.Join(indexDir(), file.Name())); err == nil && json.Unmarshal(data, &entry) == nil {
			entries = append(entries, entry.withFullDir())
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

// withFullDir looks for the run folder of an entry that stores only a prefix of its path.
func (e Entry) withFullDir() Entry {
	if e.Below == "" {
		return e
	}
	parent, prefix := filepath.Split(e.Dir)
	siblings, _ := os.ReadDir(parent)
	for _, sibling := range siblings {
		dir := filepath.Join(parent, sibling.Name(), e.Below)
		if strings.HasPrefix(sibling.Name(), prefix) && isRunFolder(dir) {
			e.Dir = dir
			e.Below = ""
			break
		}
	}
	return e
}

func isRunFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ManifestFile))
	return err == nil
}

// Find returns the folder of the run that a user means: "last" in the project, a folder, an id, or the start of an id.
func Find(project, name string) (string, error) {
	if name != "last" && isRunFolder(name) {
		return filepath.Abs(name)
	}
	if dir := DefaultDir(project, name); validID(name) && isRunFolder(dir) {
		return dir, nil
	}
	entries, err := Index("")
	if err != nil {
		return "", err
	}
	entries = lists.Filter(entries, func(e Entry) bool {
		matches := name == "last" && e.Project == project || name != "" && strings.HasPrefix(e.ID, name)
		return matches && isRunFolder(e.Dir)
	})
	switch {
	case len(entries) == 0 && name == "last":
		return "", fault.Usage("%s has no run yet", project).Hint(`"conduct runs --all" lists those of other projects`)
	case len(entries) == 0:
		return "", fault.Usage("no run is called %q", name).Hint(`give an id, a run folder or "last"; "conduct runs" lists them`)
	case len(entries) > 1 && name != "last":
		first, last := entries[0].ID, entries[len(entries)-1].ID
		return "", fault.Usage("%q is the start of %d runs, from %s to %s", name, len(entries), first, last).Hint("give more of the id")
	}
	return entries[len(entries)-1].Dir, nil
}

// RestrictedPaths lists the paths that hold the text of this user's restricted runs: their folders, and the bugs that
// they were made from, which may be outside any project.
func RestrictedPaths() []string {
	var paths []string
	entries, _ := readIndex(restrictedSuffix)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(entry.Project, brief.RegistryFolder))
		// If the run folder was removed, its path may now be used for something else.
		if _, err := os.Stat(filepath.Join(entry.Dir, JournalFile)); err == nil || isRunFolder(entry.Dir) {
			paths = append(paths, entry.Dir)
		}
		if manifest, err := readManifest(entry.Dir); err == nil {
			paths = append(paths, manifest.Brief.RestrictedPaths(entry.Project)...)
		}
	}
	return paths
}
