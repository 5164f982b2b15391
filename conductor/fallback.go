package conductor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const (
	fallbackFlag = "fallback"
	// noFallback is the value of --fallback that names no harness.
	noFallback = "none"
)

// Recovery holds the user's flags for what a run may do when a vendor refuses a call. Where one is nil, config.toml decides.
type Recovery struct {
	Wait      *time.Duration
	Fallbacks []string
	// Vendors, if not empty, are the only cloud vendors that a fallback from config.toml may have.
	Vendors []string
}

// AllowRecovery adds the wait and the fallbacks to a plan whose seats are filled. A fallback that the user named must
// be ready. One from config.toml is skipped, with a note, if the run cannot use it.
func (p *Plan) AllowRecovery(ctx context.Context, r Recovery) (err error) {
	p.Options.Wait = p.user.Wait
	if r.Wait != nil {
		p.Options.Wait = *r.Wait
	}
	if r.Fallbacks != nil {
		p.Fallbacks, err = namedFallbacks(ctx, p.catalog, &p.Manifest, r.Fallbacks)
	} else {
		p.addDefaultFallbacks(ctx, r.Vendors)
	}
	for _, fallback := range p.Fallbacks {
		if def, err := p.catalog.Get(fallback.Harness); err == nil {
			p.noteSeat(fallback, candidate{def: def})
			if !def.SeesImages() && len(prompt.ImagesAmong(p.Brief.Attachments)) > 0 {
				p.Note("The fallback %s is not shown the attached images, only their paths.", fallback.Spec())
			}
		}
	}
	p.noteHarnessWarnings()
	if err != nil {
		return err
	}
	return ctx.Err()
}

// namedFallbacks probes the values of --fallback, and returns each as a seat without a name.
func namedFallbacks(ctx context.Context, catalog *harness.Catalog, m *runfolder.Manifest, specs []string) ([]runfolder.Seat, error) {
	if slices.Equal(specs, []string{noFallback}) {
		return nil, nil
	}
	candidates, err := parseCandidates(catalog, fallbackFlag, specs)
	if err != nil {
		return nil, err
	}
	probed := probeCandidates(ctx, m, candidates)
	var fallbacks []runfolder.Seat
	for _, c := range candidates {
		if err := probed.checkReady(c, fallbackFlag); err != nil {
			return nil, err
		}
		fallback, err := probed.fill(ctx, runfolder.Seat{Flag: fallbackFlag}, c)
		if err != nil {
			return nil, err
		}
		fallbacks = lists.AppendNew(fallbacks, fallback)
	}
	return fallbacks, nil
}

func (p *Plan) addDefaultFallbacks(ctx context.Context, vendors []string) {
	skip := func(name string, why any) { p.Note("%s, a fallback in config.toml, was skipped: %v.", name, why) }
	var candidates []candidate
	for _, spec := range p.user.Fallback {
		switch parsed, err := parseCandidates(p.catalog, fallbackFlag, []string{spec}); {
		case err != nil:
			skip(spec, err)
		case len(vendors) > 0 && !parsed[0].def.Local() && !slices.Contains(vendors, parsed[0].def.Vendor):
			skip(spec, "--vendors does not allow "+parsed[0].def.Vendor)
		default:
			candidates = append(candidates, parsed[0])
		}
	}
	if len(candidates) == 0 {
		return
	}
	probed := probeCandidates(ctx, &p.Manifest, candidates)
	for _, c := range candidates {
		if why := probed.skipReason(c); why != "" {
			skip(c.def.Name, why)
		} else if fallback, err := probed.fill(ctx, runfolder.Seat{Flag: fallbackFlag}, c); err != nil {
			skip(c.def.Name, err)
		} else {
			p.Fallbacks = lists.AppendNew(p.Fallbacks, fallback)
		}
	}
}

// fallbackEvents returns the events that replace a run's fallbacks at resume.
func (r *Runner) fallbackEvents(ctx context.Context, specs []string) ([]event, error) {
	if specs == nil {
		return nil, nil
	}
	if err := r.loadCatalog(); err != nil {
		return nil, err
	}
	fallbacks, err := namedFallbacks(ctx, r.catalog, &r.Record().Manifest, specs)
	return []event{{runfolder.EventFallback, "", fallbacks}}, err
}

// fallBack gives the seat of a failed attempt to a fallback, for the rest of the run. It reports whether the seat now
// has another harness or model than that attempt had.
func (c *caller) fallBack(spec callSpec, failed runfolder.Attempt) (bool, error) {
	c.fallbackMutex.Lock()
	defer c.fallbackMutex.Unlock()
	record := c.folder.Record()
	old := record.Seat(spec.Seat)
	if len(record.Fallbacks) > 0 && !gave(old, failed) {
		return true, nil // Another call of this seat has failed first.
	}
	usable := lists.Filter(record.Fallbacks, func(s runfolder.Seat) bool {
		return s.Spec() != old.Spec() && (!s.NoTools || !spec.writes) && !record.Refuses(s, spec.Key(), c.clock.Now())
	})
	if len(usable) == 0 {
		return false, nil
	}
	peers := lists.Filter(record.CurrentSeats, func(s runfolder.Seat) bool { return s.Role == old.Role && s.Name != old.Name })
	peerVendors := runfolder.Vendors(peers)
	// A vendor that the role lacks comes first, because seats of one vendor share its blind spots.
	seat := usable[max(0, slices.IndexFunc(usable, func(s runfolder.Seat) bool { return !slices.Contains(peerVendors, s.Vendor) }))]
	seat.Name, seat.Role, seat.Flag = old.Name, old.Role, old.Flag

	note := fmt.Sprintf("%s fell back from %s to %s at %s, after: %s.",
		seat.Name, old.Spec(), seat.Spec(), spec.stepTitle(), strings.TrimSuffix(plain.Truncate(failed.FailureText(), 300), "."))
	if seat.Vendor != old.Vendor && slices.Equal(peerVendors, []string{seat.Vendor}) {
		note += fmt.Sprintf(" Every %s is now of one vendor (%s), so they may share its blind spots.", seat.Role, seat.Vendor)
	}
	// The note is first, so that a crash cannot leave a change that the report does not name.
	if err := c.noteOnce(note); err != nil {
		return false, err
	}
	return true, c.folder.Commit(runfolder.EventSeat, "", seat)
}
