package conductor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/probes"
	"conduct/sandbox"
)

// Seat is one role's place in a run, and the harness that fills it.
type Seat struct {
	// Name is such as "solver-2". Role is then "solver", and Flag "solvers".
	Name string `json:"seat"`
	Role string `json:"role"`
	Flag string `json:"flag"`

	Harness string `json:"harness"`
	// Model is the one asked for, or "" for the CLI's own default.
	Model   string `json:"model,omitempty"`
	Vendor  string `json:"vendor"`
	Version string `json:"version"`
	Local   bool   `json:"local"`
	// Basis is what the harness's login rests on, and so who pays.
	Basis       string        `json:"basis"`
	NoTools     bool          `json:"no_tools,omitempty"`
	ReportsCost bool          `json:"reports_cost"`
	Confinement sandbox.Level `json:"confinement"`
}

// Spec gives the seat as a user would name it.
func (s Seat) Spec() string { return strings.TrimSuffix(s.Harness+":"+s.Model, ":") }

// Vendors lists the vendors of seats, each once.
func Vendors(seats []Seat) []string {
	var vendors []string
	for _, seat := range seats {
		if !slices.Contains(vendors, seat.Vendor) {
			vendors = append(vendors, seat.Vendor)
		}
	}
	return vendors
}

// SeatsOf names the seats of a role, in order.
func (m *Manifest) SeatsOf(role string) []string {
	var names []string
	for _, seat := range m.Seats {
		if seat.Role == role {
			names = append(names, seat.Name)
		}
	}
	return names
}

func seatIndex(seats []Seat, name string) int {
	return slices.IndexFunc(seats, func(s Seat) bool { return s.Name == name })
}

func seatNames(seats []Seat, keep func(Seat) bool) string {
	var names []string
	for _, seat := range seats {
		if keep(seat) {
			names = append(names, seat.Name)
		}
	}
	return strings.Join(names, ", ")
}

func (r *Record) seat(name string) Seat {
	if i := seatIndex(r.Seated, name); i >= 0 {
		return r.Seated[i]
	}
	return Seat{Name: name}
}

// candidate is a harness and a model that may take a seat.
type candidate struct {
	def   *harness.Definition
	model string
}

func parseSeats(catalog *harness.Catalog, flag string, specs []string) ([]candidate, error) {
	var candidates []candidate
	for _, spec := range specs {
		name, model, _ := strings.Cut(strings.TrimSpace(spec), ":")
		if name == "" || strings.HasPrefix(model, "-") || strings.ContainsFunc(model, unicode.IsControl) {
			return nil, fault.Usage("%q in --%s is not a seat", spec, flag).Hint("write harness or harness:model")
		}
		def, err := catalog.Get(name)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, candidate{def, model})
	}
	return candidates, nil
}

// bench holds the probes of the harnesses that a run may seat.
type bench struct {
	*Manifest
	reports map[string]probes.Report
}

func newBench(ctx context.Context, m *Manifest, candidates []candidate) bench {
	var defs []*harness.Definition
	for _, c := range candidates {
		if !slices.Contains(defs, c.def) && m.allows(c.def) == nil {
			defs = append(defs, c.def)
		}
	}
	b := bench{m, map[string]probes.Report{}}
	for _, report := range probes.Harnesses(ctx, defs, probes.Options{UseKeys: m.Options.UseKeys, Cached: true}) {
		b.reports[report.Name] = report
	}
	return b
}

// allows refuses a cloud harness in a local-only run. Nothing of a harness may be started before it has passed.
func (m *Manifest) allows(def *harness.Definition) error {
	if m.LocalOnly {
		return def.CheckLocal()
	}
	return nil
}

// ready says why a candidate cannot take a seat, or nil.
func (b bench) ready(c candidate, flag string) error {
	if err := b.allows(c.def); err != nil {
		return err
	}
	if report := b.reports[c.def.Name]; report.State != probes.Ready {
		return fault.Refused("%s is %s", c.def.Name, stateWords(report)).Hint("%s, or seat another with --%s", strings.TrimSuffix(report.Hint, "."), flag)
	}
	return nil
}

func stateWords(report probes.Report) string {
	switch {
	case report.State == probes.Missing && report.Path != "": // it is the model server that is missing
		return "not ready"
	case report.State == probes.Missing:
		return "not installed"
	case report.State == probes.LoggedOut:
		return "installed but logged out"
	default:
		return "installed but not working"
	}
}

// fill puts a ready candidate in a seat.
func (b bench) fill(ctx context.Context, seat Seat, c candidate) (Seat, error) {
	model, err := probes.CheckModel(ctx, c.def, c.model)
	report := b.reports[c.def.Name]
	seat.Harness, seat.Model, seat.Vendor, seat.Local = c.def.Name, model, c.def.Vendor, c.def.Local()
	seat.NoTools = c.def.NoTools
	seat.Version, seat.Basis, seat.ReportsCost, seat.Confinement = report.Version, report.Basis, c.def.ReportsCost, b.Level
	if c.def.Scripted {
		seat.Basis = "" // nobody pays
	}
	// Seatbelt has broken agent CLIs before, so a cloud harness gets it unasked only once it has worked under it.
	if b.Level == sandbox.Seatbelt && b.Options.Confine == "auto" && !seat.Local && !c.def.Scripted && !report.Seatbelt {
		seat.Confinement = sandbox.CopyOnly
	}
	return seat, err
}

// reseat probes the harnesses that the user names at resume, and deals them round each flag's seats.
func (r *Run) reseat(ctx context.Context, named map[string][]string) ([]Seat, error) {
	var changed []Seat
	for _, flag := range slices.Sorted(maps.Keys(named)) {
		seats := slices.DeleteFunc(slices.Clone(r.Seated), func(s Seat) bool { return s.Flag != flag })
		if len(named[flag]) > len(seats) {
			return nil, fault.Usage("run %s has %s for --%s, not %d", r.ID, plain.Count(len(seats), "seat"), flag, len(named[flag])).
				Hint("a resumed run keeps its seats: %s", seatNames(r.Seated, func(Seat) bool { return true }))
		}
		if err := r.loadCatalog(); err != nil {
			return nil, err
		}
		candidates, err := parseSeats(r.catalog, flag, named[flag])
		if err != nil {
			return nil, err
		}
		b := newBench(ctx, &r.Manifest, candidates)
		for i, seat := range seats {
			c := candidates[i%len(candidates)]
			if err := b.ready(c, flag); err != nil {
				return nil, err
			}
			if seat, err = b.fill(ctx, seat, c); err != nil {
				return nil, err
			}
			changed = append(changed, seat)
		}
	}
	return changed, nil
}

// definition gives a seat's harness as it is defined now. The definitions, the machine and a local server's
// models may all have changed since the plan, so what the user consented to is checked again.
func (r *Run) definition(ctx context.Context, seat Seat) (*harness.Definition, error) {
	def, err := r.catalog.Get(seat.Harness)
	if err != nil {
		return nil, err
	}
	if err := r.allows(def); err != nil {
		return nil, err
	}
	if def.Vendor != seat.Vendor {
		return nil, fault.Refused("%s was of the vendor %s when it was seated, and is now of %s", def.Name, seat.Vendor, def.Vendor).
			Hint("to agree to that, seat it again: conduct resume %s --%s %s", r.ID, seat.Flag, plain.Shell(seat.Spec()))
	}
	if !r.resumed {
		return def, nil
	}
	if _, works := r.working.Load(seat.Confinement); !works {
		if err := seat.Confinement.Check(ctx); err != nil {
			return nil, err
		}
		r.working.Store(seat.Confinement, true)
	}
	_, err = probes.CheckModel(ctx, def, seat.Model)
	return def, err
}

// Names lists the words that could tell a judge who sat in the run: its harnesses, vendors and models.
func (r *Run) Names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for _, def := range r.catalog.All() {
		names = append(names, def.Aliases...)
	}
	for _, seat := range slices.Concat(r.Seats, r.Seated) {
		names = append(names, seat.Harness, seat.Vendor, seat.Model)
	}
	for _, a := range r.attempts() {
		names = append(names, a.Harness, a.Vendor, a.Result.Model)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
