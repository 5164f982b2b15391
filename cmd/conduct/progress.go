package main

import (
	"conduct/cmd/conduct/view"
	"conduct/conductor/journal"
	"conduct/conductor/runfolder"
)

// follow returns the observer that shows a run's progress on stderr, and the function that ends the showing.
// The view keeps a record of its own, which read makes from the run's folder.
func (a *app) follow(read func(dir string) (*runfolder.Record, error), dir string, discreet bool) (observe func(journal.Event), stop func()) {
	if !discreet {
		// A folder that cannot be read costs the view, and never the run.
		if record, err := read(dir); err == nil {
			return view.Follow(a.stderr, record, a.hangUp)
		}
	}
	return func(journal.Event) {}, func() {}
}
