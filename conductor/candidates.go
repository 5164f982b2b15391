package conductor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/probes"
	"conduct/sandbox"
)

// candidate is a harness, with a model, that may fill a seat.
type candidate struct {
	def   *harness.Definition
	model string
}

// parseCandidates reads the values of a seat flag, each harness or harness:model.
func parseCandidates(catalog *harness.Catalog, flag string, specs []string) ([]candidate, error) {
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

// checkAllowed refuses a cloud harness in a local-only run. No process of a harness, not even its probe, may start
// before this check has passed.
func checkAllowed(m *runfolder.Manifest, def *harness.Definition) error {
	if m.LocalOnly {
		return def.CheckLocal()
	}
	return nil
}

// probeResults says which candidates can fill a seat in a run.
type probeResults struct {
	manifest *runfolder.Manifest
	reports  map[string]probes.Report
}

// probeCandidates probes, all at once, the harnesses that the run is allowed to use.
func probeCandidates(ctx context.Context, m *runfolder.Manifest, candidates []candidate) probeResults {
	var defs []*harness.Definition
	for _, c := range candidates {
		if checkAllowed(m, c.def) == nil {
			defs = lists.AppendNew(defs, c.def)
		}
	}
	results := probeResults{manifest: m, reports: map[string]probes.Report{}}
	for _, report := range probes.Harnesses(ctx, defs, probes.Options{UseKeys: m.Options.UseKeys, Cached: true}) {
		results.reports[report.Name] = report
	}
	return results
}

// checkReady returns an error if a candidate that the user named cannot fill a seat.
func (p probeResults) checkReady(c candidate, flag string) error {
	if err := checkAllowed(p.manifest, c.def); err != nil {
		return err
	}
	if report := p.reports[c.def.Name]; report.State != probes.Ready {
		return fault.Refused("%s is %s", c.def.Name, describeState(report)).
			Hint("%s, or choose another harness with --%s", strings.TrimSuffix(report.Hint, "."), flag)
	}
	return nil
}

// skipReason says why a candidate that is only a default gets no seat, or returns "" if it can have one.
func (p probeResults) skipReason(c candidate) string {
	switch report := p.reports[c.def.Name]; {
	case checkAllowed(p.manifest, c.def) != nil:
		return "this run is local-only"
	case report.State != probes.Ready:
		return "it is " + describeState(report)
	case report.AuthFailed:
		return fmt.Sprintf(`its last call failed on its login; log in again, or clear that with "conduct probe --live %s"`, c.def.Name)
	}
	return ""
}

func describeState(report probes.Report) string {
	switch {
	case report.State == probes.Missing && report.Path != "": // the CLI is installed, but its model server is missing
		return "not ready"
	case report.State == probes.Missing:
		return "not installed"
	case report.State == probes.LoggedOut:
		return "installed but logged out"
	default:
		return "installed but not working"
	}
}

// fill returns the seat with a ready candidate in it.
func (p probeResults) fill(ctx context.Context, seat runfolder.Seat, c candidate) (runfolder.Seat, error) {
	model, err := probes.CheckModel(ctx, c.def, c.model)
	if err != nil {
		return seat, err
	}
	report := p.reports[c.def.Name]
	seat = runfolder.Seat{
		Name:        seat.Name,
		Role:        seat.Role,
		Flag:        seat.Flag,
		Harness:     c.def.Name,
		Model:       model,
		Effort:      c.def.EffortFor(askedEffort(p.manifest.Options, c.def)),
		Vendor:      c.def.Vendor,
		Version:     report.Version,
		Local:       c.def.Local(),
		Basis:       report.Basis,
		NoTools:     c.def.NoTools,
		ReportsCost: c.def.ReportsCost,
		Confinement: p.manifest.Level,
	}
	if c.def.Scripted {
		seat.Basis = "" // nobody pays
	}
	// Seatbelt has broken agent CLIs before. So unless the user asks for it, a cloud harness gets it only after a live
	// probe has worked under it.
	autoSeatbelt := p.manifest.Level == sandbox.Seatbelt && p.manifest.Options.Confine == "auto"
	if autoSeatbelt && !seat.Local && !c.def.Scripted && !report.Seatbelt {
		seat.Confinement = sandbox.CopyOnly
	}
	return seat, nil
}

// askedEffort returns the level that the user wants of a harness, or "".
func askedEffort(options runfolder.Options, def *harness.Definition) harness.Effort {
	return cmp.Or(options.Effort, def.Effort, options.DefaultEffort)
}
