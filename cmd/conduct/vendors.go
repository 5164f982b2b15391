package main

import (
	"slices"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
)

// vendorsFlag bounds a consent that is given before the seats are known. The project's conduct.toml and the
// state of each login have a say in those, so it is held against the very plan that starts.
type vendorsFlag struct {
	Vendors []string `placeholder:"VENDOR" help:"Refuse a run that would seat any other vendor."`
}

func (f vendorsFlag) allow(seats []runfolder.Seat) error {
	for _, seat := range seats {
		if len(f.Vendors) > 0 && !seat.Local && !slices.Contains(f.Vendors, seat.Vendor) {
			return fault.Refused("%s would be %s, of the vendor %s, and --vendors allows only %s", seat.Name, seat.Harness, seat.Vendor, strings.Join(f.Vendors, ", ")).
				Hint("name other seats, or set the default ones in %s", settings.UserFile())
		}
	}
	return nil
}
