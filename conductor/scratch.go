package conductor

import "time"

// Scratch is a folder for work that belongs to no run. No seat can read it, and [Clean] removes it if its
// process dies.
type Scratch struct{ work *workspace }

// NewScratch makes an empty one.
func NewScratch() (*Scratch, error) {
	s := &Scratch{newWorkspace(newID(time.Now()), false)}
	return s, s.work.open()
}

// Dir is the folder.
func (s *Scratch) Dir() string { return s.work.scratch() }

// Hide names what a command that works in the folder must not read: the copies and records of runs.
func (*Scratch) Hide() []string { return append(ownPlaces(), restrictedPlaces()...) }

// Remove deletes the folder.
func (s *Scratch) Remove() error { return s.work.close(true) }
