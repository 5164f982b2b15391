package conductor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/probes"
)

// SeatRequest asks for the seats of one role.
type SeatRequest struct {
	Role
	// Named are the values that the user gave the role's flag, each harness or harness:model.
	Named []string
	// Count is the number of seats, to which the harnesses are assigned in turn. With 0, there is one seat for each
	// harness, or the role's default number if none is named.
	Count int
}

// Seats returns a request for the role's seats, with the harnesses that the user named.
func (r Role) Seats(named []string) SeatRequest { return SeatRequest{Role: r, Named: named} }

// roleCandidates is a request, with the candidates that the user or a settings file named for it.
type roleCandidates struct {
	SeatRequest
	candidates []candidate
	// settingsFile is the file that named the candidates, or "" if the user named them with a flag.
	settingsFile string
}

func (r roleCandidates) seatCount() int { return cmp.Or(r.Count, len(r.candidates), r.Default) }

// Seat fills the requested seats, in order. A harness that the user named must be ready. One that is only a default
// is skipped, with a note.
func (p *Plan) Seat(ctx context.Context, requests ...SeatRequest) error {
	roles, err := p.readRequests(requests)
	if err != nil {
		return err
	}
	s := seating{plan: p}
	var all []candidate
	for _, role := range roles {
		all = append(all, role.candidates...)
		if role.settingsFile != "" || len(role.candidates) == 0 && role.seatCount() > 0 {
			s.defaults = p.defaultCandidates()
		}
	}
	s.probed = probeCandidates(ctx, &p.Manifest, append(all, s.defaults...))
	if err := ctx.Err(); err != nil {
		return err
	}
	for i := range roles {
		if err := s.dropUnready(&roles[i]); err != nil {
			return err
		}
		s.named = append(s.named, roles[i].candidates...)
	}
	for _, role := range roles {
		if err := s.fillRole(ctx, role); err != nil {
			return err
		}
	}
	return nil
}

// readRequests finds the candidates of each role, and refuses wrong input before any harness is started.
func (p *Plan) readRequests(requests []SeatRequest) ([]roleCandidates, error) {
	var roles []roleCandidates
	for _, request := range requests {
		role, err := p.readRequest(request)
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	for _, role := range roles {
		for _, c := range role.candidates {
			if err := checkAllowed(&p.Manifest, c.def); err != nil && role.settingsFile == "" {
				return nil, err
			}
		}
	}
	return roles, nil
}

func (p *Plan) readRequest(request SeatRequest) (roleCandidates, error) {
	role := roleCandidates{SeatRequest: request}
	if !slices.ContainsFunc(p.request.Protocol.Roles, func(r Role) bool { return r.Name == role.Name && r.Flag == role.Flag }) {
		return role, fmt.Errorf("the protocol %s does not declare the role %s", p.Protocol, role.Name)
	}
	if role.Single {
		role.Count, role.Min, role.Max = 1, 1, 1
	}
	specs := role.Named
	if len(specs) == 0 {
		specs, role.settingsFile = p.seatsFromSettings(role.Flag)
	}
	var err error
	role.candidates, err = parseCandidates(p.catalog, role.Flag, specs)
	switch n := role.seatCount(); {
	case err != nil && role.settingsFile != "":
		return role, fmt.Errorf("the %s in %s: %w", role.Flag, role.settingsFile, err)
	case err != nil:
		return role, err
	case n < role.Min || role.Max > 0 && n > role.Max:
		return role, fault.Usage("a run takes %d to %d %ss, not %d", role.Min, role.Max, role.Name, n).
			Hint("name them with --%s a,b; one harness may be named twice", role.Flag)
	case len(role.Named) > n:
		return role, fault.Usage("--%s names %d harnesses for %s", role.Flag, len(role.Named), plain.Count(n, "seat")).Hint("name at most %d", n)
	}
	return role, nil
}

// seatsFromSettings returns the harnesses that the project's settings name for a flag, or else the user's, and that file's name.
func (p *Plan) seatsFromSettings(flag string) (specs []string, file string) {
	if specs := p.Settings.Seats[flag]; len(specs) > 0 {
		return specs, settings.ProjectFile
	}
	if specs := p.user.Seats[flag]; len(specs) > 0 {
		return specs, "config.toml"
	}
	return nil, ""
}

// defaultCandidates returns the harnesses that fill the seats for which nobody named one.
func (p *Plan) defaultCandidates() []candidate {
	var defaults []candidate
	for _, def := range p.catalog.All() {
		switch {
		case len(p.request.Only) > 0 && !slices.Contains(p.request.Only, def.Name):
		case p.LocalOnly && def.Local(), !p.LocalOnly && def.Auto:
			defaults = append(defaults, candidate{def: def})
		}
	}
	return defaults
}

// seating is the state of one call of [Plan.Seat], after the harnesses have been probed.
type seating struct {
	plan   *Plan
	probed probeResults
	// defaults are the default harnesses, and named are the ready ones that were named for any role.
	defaults, named []candidate
}

// dropUnready removes the candidates from a settings file that are not ready. For one from a flag, it returns an error.
func (s seating) dropUnready(role *roleCandidates) error {
	var ready []candidate
	for _, c := range role.candidates {
		if role.settingsFile == "" {
			if err := s.probed.checkReady(c, role.Flag); err != nil {
				return err
			}
		} else if why := s.probed.skipReason(c); why != "" {
			s.plan.Note("%s, one of the %s in %s, was skipped: %s.", c.def.Name, role.Flag, role.settingsFile, why)
			continue
		}
		ready = append(ready, c)
	}
	// The role keeps its number of seats. But an optional role with no candidate left is not given to a default harness.
	if len(ready) > 0 || role.Default > 0 {
		role.Count = role.seatCount()
	}
	role.candidates = ready
	return nil
}

func (s seating) fillRole(ctx context.Context, role roleCandidates) error {
	if len(role.Named) == 0 && role.seatCount() > 0 {
		s.plan.Defaults = append(s.plan.Defaults, role.Flag)
	}
	for i := range role.seatCount() {
		name := role.Name
		if !role.Single {
			name = fmt.Sprintf("%s-%d", role.Name, i+1)
		}
		chosen, err := s.choose(role, i)
		if err != nil {
			return err
		}
		seat, err := s.probed.fill(ctx, runfolder.Seat{Name: name, Role: role.Name, Flag: role.Flag}, chosen)
		if err != nil {
			return err
		}
		s.plan.addSeat(seat, chosen)
	}
	return nil
}

// choose returns the candidate for a role's seat number i, counted from 0.
func (s seating) choose(role roleCandidates, i int) (candidate, error) {
	if len(role.candidates) > 0 {
		return role.candidates[i%len(role.candidates)], nil
	}
	ready := s.readyDefaults()
	if len(ready) == 0 {
		ready = s.named
	}
	if len(ready) == 0 {
		return candidate{}, s.noneReadyError()
	}
	seatsHeld := func(c candidate) int {
		return len(lists.Filter(s.plan.Seats, func(seat runfolder.Seat) bool { return seat.Harness == c.def.Name }))
	}
	leastUsed := slices.MinFunc(ready, func(a, b candidate) int { return seatsHeld(a) - seatsHeld(b) })
	if role.Prefer == 0 || role.Prefer > len(s.defaults) {
		return leastUsed, nil
	}
	preferred := s.defaults[role.Prefer-1]
	if slices.Contains(ready, preferred) {
		return preferred, nil
	}
	if !s.plan.LocalOnly {
		s.plan.Note("%s takes the place of %s as %s: %s.", leastUsed.def.Name, preferred.def.Name, role.Name, s.probed.skipReason(preferred))
	}
	return leastUsed, nil
}

// readyDefaults returns the default harnesses that are ready. It adds a note for each other one that is installed.
func (s seating) readyDefaults() []candidate {
	var ready []candidate
	for _, c := range s.defaults {
		if why := s.probed.skipReason(c); why == "" {
			ready = append(ready, c)
		} else if !s.plan.LocalOnly && s.probed.reports[c.def.Name].State != probes.Missing {
			s.plan.Note("%s was skipped: %s.", c.def.Name, why)
		}
	}
	return ready
}

func (s seating) noneReadyError() error {
	if s.plan.LocalOnly && len(s.defaults) > 0 {
		first := s.defaults[0].def.Name
		return fault.Refused("this run is local-only, and no local harness is ready").Hint("for %s: %s", first, s.probed.reports[first].Hint)
	}
	hints := []string{`fix one of these, or see a scripted run with "conduct demo"`}
	for _, c := range s.defaults {
		hint := fmt.Sprintf("  %s: %s: %s", c.def.Name, s.probed.skipReason(c), s.probed.reports[c.def.Name].Hint)
		hints = append(hints, strings.TrimSuffix(hint, ": "))
	}
	return fault.Refused("no agent CLI is ready").Hint("%s", strings.Join(hints, "\n"))
}

// addSeat adds a filled seat to the plan, with the warnings that its harness needs.
func (p *Plan) addSeat(seat runfolder.Seat, c candidate) {
	p.Seats = append(p.Seats, seat)
	p.Scripted = p.Scripted || c.def.Scripted
	p.noteSeat(seat, c)
}
