package main

import (
	"cmp"
	"slices"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
)

// vendorsFlag limits a consent that is given before the seats are known. The seats depend on the project's conduct.toml
// and on the state of each login, so the flag is checked against the same plan that will start.
type vendorsFlag struct {
	Vendors []string `placeholder:"VENDOR" help:"Allow only these vendors. A run that needs another is refused."`
}

func (f vendorsFlag) checkVendors(seats []runfolder.Seat) error {
	for _, seat := range seats {
		if len(f.Vendors) > 0 && !seat.Local && !slices.Contains(f.Vendors, seat.Vendor) {
			name, allowed := cmp.Or(seat.Name, "a fallback"), strings.Join(f.Vendors, ", ")
			return fault.Refused("%s would be %s, of the vendor %s, and --vendors allows only %s", name, seat.Harness, seat.Vendor, allowed).
				Hint("name other seats, or set the default ones in %s", settings.UserFile())
		}
	}
	return nil
}
