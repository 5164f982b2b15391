package conductor

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/internal/fault"
	"conduct/internal/xdg"
)

// Entry is what the index holds of a run: where it is, and none of its text.
type Entry struct {
	ID         string    `json:"run"`
	Created    time.Time `json:"created"`
	Project    string    `json:"project"`
	Dir        string    `json:"dir"`
	Restricted bool      `json:"restricted"`
	// Below is set where the name of a restricted bug's folder would give its title away. Dir is then only
	// the start of that folder's path, and the run lies at Below inside it.
	Below string `json:"below,omitempty"`
}

// A restricted run's entry can be told by its name, so that every run can hide those without reading the rest.
const (
	entrySuffix      = ".json"
	restrictedSuffix = ".restricted.json"
)

func newID(now time.Time) string {
	return now.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// validID reports whether an id read from a file is safe as a file name.
func validID(id string) bool {
	return id != "" && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz-") == ""
}

func indexDir() string { return filepath.Join(xdg.State(), "runs") }

func (r *Record) index() error {
	entry, suffix := Entry{ID: r.ID, Created: r.Created, Project: r.Project, Dir: r.Dir, Restricted: r.Brief.Restricted}, entrySuffix
	if entry.Restricted {
		suffix = restrictedSuffix
	}
	if bug := r.Brief.Bug; entry.Restricted && r.Reversa && bug != nil {
		if below, err := filepath.Rel(bug.Dir, r.Dir); err == nil && filepath.IsLocal(below) && strings.HasPrefix(filepath.Base(bug.Dir), bug.ID) {
			entry.Dir, entry.Below = filepath.Join(filepath.Dir(bug.Dir), bug.ID), below
		}
	}
	data, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(indexDir(), 0o700); err != nil {
		return err
	}
	return replaceFile(filepath.Join(indexDir(), r.ID+suffix), data)
}

// Index lists the runs of a project, or of every project if it is "", oldest first.
func Index(project string) ([]Entry, error) {
	entries, err := readIndex(entrySuffix)
	return slices.DeleteFunc(entries, func(e Entry) bool { return project != "" && e.Project != project }), err
}

func readIndex(suffix string) ([]Entry, error) {
	files, err := os.ReadDir(indexDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []Entry
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), suffix) {
			continue
		}
		var entry Entry
		if data, err := os.ReadFile(filepath.Join(indexDir(), file.Name())); err == nil && json.Unmarshal(data, &entry) == nil {
			entries = append(entries, entry.resolved())
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return a.Created.Compare(b.Created) })
	return entries, nil
}

func (e Entry) resolved() Entry {
	if e.Below == "" {
		return e
	}
	parent, start := filepath.Split(e.Dir)
	siblings, _ := os.ReadDir(parent)
	for _, sibling := range siblings {
		if dir := filepath.Join(parent, sibling.Name(), e.Below); strings.HasPrefix(sibling.Name(), start) && isRunFolder(dir) {
			e.Dir, e.Below = dir, ""
			break
		}
	}
	return e
}

func isRunFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

// Find gives the folder of the run that a user means: "last" in the project, a folder, an id, or the start of one.
func Find(project, name string) (string, error) {
	if name != "last" && isRunFolder(name) {
		return filepath.Abs(name)
	}
	if dir := usualFolder(project, name); validID(name) && isRunFolder(dir) {
		return dir, nil
	}
	entries, err := Index("")
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		meant := name == "last" && e.Project == project || name != "" && strings.HasPrefix(e.ID, name)
		return !meant || !isRunFolder(e.Dir)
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
