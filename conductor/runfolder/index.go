package runfolder

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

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
	// Foreign is set if the run was opened here, but this user has not consented to it.
	Foreign bool `json:"foreign,omitempty"`
	// Question is set for a question about another run. Only its whole id finds it.
	Question bool `json:"question,omitempty"`
	// ProjectBytes and DirBytes are set for a path that is not UTF-8, which a JSON string cannot hold.
	ProjectBytes []byte `json:"project_bytes,omitempty"`
	DirBytes     []byte `json:"dir_bytes,omitempty"`
}

// A restricted run's entry has its own suffix, so that each kind of run can be found without reading the other.
const (
	entrySuffix      = ".json"
	restrictedSuffix = ".restricted.json"
)

// NewID returns the id of a run that starts at the given time.
func NewID(now time.Time) string {
	return now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// IsPlainName reports whether an id or a seat's name that was read from a file is safe to use as a file name.
func IsPlainName(id string) bool {
	return id != "" && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz-") == ""
}

func indexDir() string { return filepath.Join(xdg.State(), "runs") }

func (r *Record) entryName() string {
	if r.Brief.Restricted {
		return r.ID + restrictedSuffix
	}
	return r.ID + entrySuffix
}

// addToIndex records where the run is. A new run is added before its run.json is written, and is the user's own.
func (r *Record) addToIndex() error { return r.writeEntry(isRunFolder(r.Dir) && r.Foreign()) }

func (r *Record) writeEntry(foreign bool) error {
	if err := os.MkdirAll(indexDir(), 0o700); err != nil {
		return fmt.Errorf("making the index of runs: %w", err)
	}
	entry := Entry{ID: r.ID, Created: r.Created, Project: r.Project, Dir: r.Dir, Restricted: r.Brief.Restricted, Foreign: foreign}
	entry.Question = r.About != ""
	if entry.Restricted {
		if err := savePlaces(r.ID, placesOf(entry, r.Brief)); err != nil {
			return fmt.Errorf("noting where the restricted run is: %w", err)
		}
	}
	if bug := r.Brief.Bug; entry.Restricted && (r.Reversa || entry.Question) && bug != nil {
		below, err := filepath.Rel(bug.Dir, r.Dir)
		if err == nil && filepath.IsLocal(below) && strings.HasPrefix(filepath.Base(bug.Dir), bug.ID) {
			entry.Dir = filepath.Join(filepath.Dir(bug.Dir), bug.ID)
			entry.Below = below
		}
	}
	entry.ProjectBytes = bytesUnlessUTF8(entry.Project)
	entry.DirBytes = bytesUnlessUTF8(entry.Dir)
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(indexDir(), r.entryName()), data)
}

func bytesUnlessUTF8(path string) []byte {
	if utf8.ValidString(path) {
		return nil
	}
	return []byte(path)
}

// Index lists the runs of a project, or of every project if it is "", oldest first. It leaves out questions.
func Index(project string) ([]Entry, error) {
	files, err := os.ReadDir(indexDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the index of runs: %w", err)
	}
	var entries []Entry
	for _, file := range files {
		if entry, ok := readEntry(file.Name()); ok && !entry.Question && (project == "" || entry.Project == project) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

// Newest returns the runs that are not restricted, from the last id to the first. It reads only those that the caller takes.
func Newest() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		names := lists.Filter(indexFiles(), func(name string) bool { return !strings.HasSuffix(name, restrictedSuffix) })
		slices.Sort(names)
		for _, name := range slices.Backward(names) {
			if entry, ok := readEntry(name); ok && !yield(entry) {
				return
			}
		}
	}
}

// indexFiles returns the names in the index, in no order.
func indexFiles() []string {
	dir, err := os.Open(indexDir())
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

func readEntry(name string) (entry Entry, ok bool) {
	data, err := os.ReadFile(filepath.Join(indexDir(), name))
	if err != nil || !strings.HasSuffix(name, entrySuffix) || json.Unmarshal(data, &entry) != nil {
		return Entry{}, false
	}
	entry.Project = cmp.Or(string(entry.ProjectBytes), entry.Project)
	entry.Dir = cmp.Or(string(entry.DirBytes), entry.Dir)
	return entry.withFullDir(), true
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
	if dir := DefaultDir(project, name); IsPlainName(name) && isRunFolder(dir) {
		return dir, nil
	}
	for _, suffix := range []string{entrySuffix, restrictedSuffix} {
		if entry, ok := readEntry(filepath.Base(name) + suffix); ok && entry.Question && entry.ID == name && isRunFolder(entry.Dir) {
			return entry.Dir, nil
		}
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
