package runfolder

import (
	"io/fs"
	"os"
	"slices"

	"conduct/internal/fault"
	"conduct/sandbox"
)

// Adoption is a user's consent to a run that somebody else started. It replaces whatever only a user may choose.
type Adoption struct {
	Project string        `json:"project"`
	Level   sandbox.Level `json:"confinement"`
	Confine string        `json:"confine"`
	Config  string        `json:"config"`
	Hide    []string      `json:"hide"`
}

// Adopted returns the run as it would be after an adoption.
func (r *Record) Adopted(a Adoption) *Record {
	adopted := r.clone()
	adopted.adopt(a)
	return adopted
}

func (r *Record) adopt(a Adoption) {
	if enclosingProject(r.Dir, r.ID) == "" {
		r.Manifest = r.In(a.Project)
	}
	r.adopted = true
	r.Standalone = false
	r.Level = a.Level
	r.Options.Confine = a.Confine
	r.Options.Config = a.Config
	r.Options.Hide = slices.Concat(r.Options.Hide, a.Hide)
	r.Tools.Commands = r.Tools.Commands && a.Level.ClosesNetwork()
	r.Options.Include = nil
	r.Options.UseKeys = false
	r.Options.Post = false
	r.Fallbacks = nil
	r.Options.Checks.Env = nil
	for i := range r.CurrentSeats {
		r.CurrentSeats[i].Confinement = a.Level
	}
}

// Foreign reports whether this user has never consented to the run, which then came from another user or machine.
// The index decides this, because everything in the run folder may be somebody else's.
func (r *Record) Foreign() bool {
	entry, indexed := readEntry(r.entryName())
	return !indexed || entry.Foreign || !entry.Created.Equal(r.Created)
}

// Adopt journals an adoption, and makes the run this user's own.
func (w *Writer) Adopt(a Adoption) error {
	if err := w.Commit(EventAdopt, "", a); err != nil {
		return err
	}
	return w.Record().writeEntry(false)
}

// refuseLinks refuses a folder with anything but files and folders in it. conduct makes nothing else there, and writing
// through somebody else's link would change one of this user's files.
func refuseLinks(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Type().IsRegular() {
			return err
		}
		return fault.Refused("somebody else started the run in %s, and its %q is a link or a special file", dir, name).
			Hint("remove that; nothing was changed")
	})
}
