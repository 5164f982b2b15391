package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"conduct/conductor/brief"
	"conduct/internal/fault"
)

// Place is where a new run folder will be.
type Place struct {
	Dir string
	// NamedByUser is true if Dir came from --out.
	NamedByUser bool
}

// PlaceOut returns the place that the user named with --out. It must be new or empty.
func PlaceOut(out string) (Place, error) {
	dir, err := filepath.Abs(out)
	if err != nil {
		return Place{}, fmt.Errorf("resolving --out: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Place{}, fault.Usage("--out %s is not a new or empty folder", out).
			Hint("name another, or go on with the run in it: conduct resume FOLDER")
	}
	return Place{Dir: dir, NamedByUser: true}, nil
}

// PlaceBesideBug returns a place in the folder of a Reversa bug.
func PlaceBesideBug(bug *brief.Bug, protocol, id string) (Place, error) {
	if bug.Closed {
		return Place{}, fault.Refused("%s is closed: its folder has a DONE.md", bug.ID).Hint("write the run elsewhere with --out DIR")
	}
	dir := filepath.Join(bug.Dir, protocol)
	if _, err := os.Lstat(dir); err == nil {
		dir = filepath.Join(dir, id)
	}
	return Place{Dir: dir}, nil
}

// Make creates the folder, with its .gitignore and nothing else.
func (p Place) Make(m *Manifest) error {
	if err := p.make(m); err != nil {
		return fault.Usage("cannot make the run folder: %w", err).Hint("choose another place with --out DIR")
	}
	return nil
}

// mkdirFor creates the empty folder with the mode that the run needs.
func (p Place) mkdirFor(m *Manifest) error {
	if err := p.mkdir(m.Project); err != nil || !m.Brief.Restricted {
		return err
	}
	return os.Chmod(p.Dir, 0o700)
}

func (p Place) make(m *Manifest) error {
	if err := p.mkdirFor(m); err != nil {
		return err
	}
	ignore := "*\n"
	// A Reversa registry is meant to be committed, so git still sees the files that people read.
	if m.Reversa && !m.Brief.Restricted {
		ignore = fmt.Sprintf(".*\nraw/\nattachments/\n*.log\n%s\n%s*\n%s\n%s\n", ManifestFile, JournalFile, ResultFile, ReportFile)
	}
	// If two runs are given the same folder, only one of them can create this file.
	file, err := os.OpenFile(filepath.Join(p.Dir, ignoreFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(ignore)
	return errors.Join(err, file.Close())
}

// mkdir creates a folder that conduct chose through an os.Root, so that a link in an untrusted project cannot redirect it.
func (p Place) mkdir(project string) error {
	rel, _ := filepath.Rel(project, p.Dir)
	if p.NamedByUser || !filepath.IsLocal(rel) {
		return os.MkdirAll(p.Dir, 0o777)
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(rel, 0o777)
}

// Create makes a run folder with the manifest, the brief's attachments and the given files. It writes run.json last,
// and the folder is a run only from that moment.
func Create(place Place, m Manifest, files map[string][]byte) (*Writer, error) {
	if err := place.Make(&m); err != nil {
		return nil, err
	}
	w, err := open(newRecord(m, place.Dir), place)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.record.writeInputs(files), w.holdExisting()); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the run folder: %w", err), w.Close(), os.RemoveAll(place.Dir))
	}
	return w, nil
}

func (r *Record) writeInputs(files map[string][]byte) error {
	write := func(path string, data []byte) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		// By default renameio puts its draft in TMPDIR, where a restricted bug must not be written.
		return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(r.Dir))
	}
	for name, data := range files {
		if err := write(r.Path(name), data); err != nil {
			return err
		}
	}
	for _, attachment := range r.Brief.Attachments {
		if err := write(r.attachmentPath(attachment), attachment.Data); err != nil {
			return err
		}
	}
	manifest, err := json.MarshalIndent(r.Manifest, "", "  ")
	if err != nil {
		return err
	}
	if err := r.addToIndex(); err != nil {
		return err
	}
	return write(r.Path(ManifestFile), append(manifest, '\n'))
}
