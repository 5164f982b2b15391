package runfolder

import (
	"fmt"
	"slices"
	"strings"

	"conduct/harness"
	"conduct/internal/lists"
	"conduct/sandbox"
)

// Seat is one place in a run, and the harness that fills it.
type Seat struct {
	// Name is, for example, "solver-2". Role is then "solver", and Flag is "solvers".
	Name string `json:"seat"`
	Role string `json:"role"`
	Flag string `json:"flag"`

	Harness string `json:"harness"`
	// Model is the model that was asked for, or "" for the CLI's own default.
	Model   string `json:"model,omitempty"`
	Vendor  string `json:"vendor"`
	Version string `json:"version"`
	Local   bool   `json:"local"`
	// Effort is the level that the CLI is given, or why it is given none. The first release did not store it.
	Effort harness.Effort `json:"effort,omitempty"`
	// Basis is the kind of login that the harness uses, which says who pays.
	Basis       string        `json:"basis"`
	NoTools     bool          `json:"no_tools,omitempty"`
	ReportsCost bool          `json:"reports_cost"`
	Confinement sandbox.Level `json:"confinement"`
}

// Spec returns the seat as a user writes it: harness or harness:model.
func (s Seat) Spec() string { return strings.TrimSuffix(s.Harness+":"+s.Model, ":") }

// SeatNames returns the names of seats, in order.
func SeatNames(seats []Seat) []string {
	return lists.Map(seats, func(s Seat) string { return s.Name })
}

// Vendors returns the vendors of seats, each once.
func Vendors(seats []Seat) []string {
	var vendors []string
	for _, seat := range seats {
		vendors = lists.AppendNew(vendors, seat.Vendor)
	}
	return vendors
}

// OneVendorWarning returns a warning if all seats come from one vendor, and otherwise "".
func OneVendorWarning(seats []Seat) string {
	if vendors := Vendors(seats); len(vendors) == 1 {
		return fmt.Sprintf("Only one vendor (%s) takes part, so the seats may share its blind spots.", vendors[0])
	}
	return ""
}

// SeatsOf returns the names of a role's seats, in order. The names never change during a run.
func (m *Manifest) SeatsOf(role string) []string {
	return SeatNames(lists.Filter(m.Seats, func(s Seat) bool { return s.Role == role }))
}

// Seat returns the named seat as it is filled now. For an unknown name, only Name is set.
func (r *Record) Seat(name string) Seat {
	if i := r.seatIndex(name); i >= 0 {
		return r.CurrentSeats[i]
	}
	return Seat{Name: name}
}

func (r *Record) seatIndex(name string) int {
	return slices.IndexFunc(r.CurrentSeats, func(s Seat) bool { return s.Name == name })
}
