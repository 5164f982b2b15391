package conductor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/probes"
	"conduct/sandbox"
)

// Role asks for the seats of one role.
type Role struct {
	// Name is such as "solver". Flag is the flag that names its harnesses, without dashes, and Named what it was given.
	Name, Flag string
	Named      []string
	// Count is the number of seats, round which the harnesses are dealt. With 0 there is a seat for each
	// harness named, or else Usual seats.
	Count, Usual int
	// Min and Max bound the number of seats.
	Min, Max int
	// Lone is for a role of one seat, whose name has no number.
	Lone bool
	// Prefer is the place, from 1, of the default harness that the role takes if it is ready.
	// Without it, each seat takes the default harness that has the fewest so far.
	Prefer int
}

// casting is a role, and who is put forward for it.
type casting struct {
	Role
	candidates []candidate
	// source is the file of settings that put them forward, or "" if the user named them.
	source string
}

// Seat fills the roles, in order, and probes every harness that it needs at once. A harness that the user
// named must be ready. One that is only a default is passed over, with a note.
func (p *Plan) Seat(ctx context.Context, roles ...Role) error {
	castings, err := p.castings(roles)
	if err != nil {
		return err
	}
	var usual, everyone []candidate
	for _, c := range castings {
		everyone = append(everyone, c.candidates...)
		if c.source != "" || len(c.candidates) == 0 && c.seats() > 0 {
			usual = p.usualCandidates()
		}
	}
	b := newBench(ctx, &p.Manifest, append(everyone, usual...))
	if err := ctx.Err(); err != nil {
		return err
	}
	var named []candidate
	for i := range castings {
		if err := p.vet(b, &castings[i]); err != nil {
			return err
		}
		named = append(named, castings[i].candidates...)
	}
	for _, c := range castings {
		if err := p.fillRole(ctx, b, c, usual, named); err != nil {
			return err
		}
	}
	return nil
}

func (c casting) seats() int { return cmp.Or(c.Count, len(c.candidates), c.Usual) }

// castings reads who is named for each role, and refuses what is wrong before any harness is started.
func (p *Plan) castings(roles []Role) ([]casting, error) {
	var castings []casting
	for _, role := range roles {
		if role.Lone {
			role.Count, role.Min, role.Max = 1, 1, 1
		}
		c, specs := casting{Role: role}, role.Named
		if len(specs) == 0 && len(p.Settings.Seats[role.Flag]) > 0 {
			specs, c.source = p.Settings.Seats[role.Flag], "conduct.toml"
		} else if len(specs) == 0 && len(p.user.Seats[role.Flag]) > 0 {
			specs, c.source = p.user.Seats[role.Flag], "config.toml"
		}
		var err error
		if c.candidates, err = parseSeats(p.catalog, role.Flag, specs); err != nil && c.source != "" {
			err = fmt.Errorf("the %s in %s: %w", role.Flag, c.source, err)
		}
		if err = cmp.Or(err, c.check()); err != nil {
			return nil, err
		}
		castings = append(castings, c)
	}
	for _, c := range castings {
		for _, named := range c.candidates {
			if err := p.allows(named.def); err != nil && c.source == "" {
				return nil, err
			}
		}
	}
	return castings, nil
}

func (c casting) check() error {
	switch n := c.seats(); {
	case n < c.Min || c.Max > 0 && n > c.Max:
		return fault.Usage("a run takes %d to %d %ss, not %d", c.Min, c.Max, c.Name, n).Hint("name them with --%s a,b; one harness may be named twice", c.Flag)
	case len(c.Named) > n:
		return fault.Usage("--%s names %d harnesses for %s", c.Flag, len(c.Named), plain.Count(n, "seat")).Hint("name at most %d", n)
	}
	return nil
}

// usualCandidates are the harnesses that take the seats for which nobody is named.
func (p *Plan) usualCandidates() []candidate {
	var usual []candidate
	for _, def := range p.catalog.All() {
		switch {
		case len(p.request.Only) > 0 && !slices.Contains(p.request.Only, def.Name):
		case p.LocalOnly && def.Local(), !p.LocalOnly && def.Auto:
			usual = append(usual, candidate{def: def})
		}
	}
	return usual
}

// vet refuses a named harness that is not ready, and drops one that only settings put forward.
func (p *Plan) vet(b bench, c *casting) error {
	seats := c.seats()
	var ready []candidate
	for _, one := range c.candidates {
		if c.source == "" {
			if err := b.ready(one, c.Flag); err != nil {
				return err
			}
		} else if why := b.passOver(one); why != "" {
			p.Note("%s, one of the %s in %s, was passed over: %s.", one.def.Name, c.Flag, c.source, why)
			continue
		}
		ready = append(ready, one)
	}
	// An optional role is not handed to a harness that nobody chose for it.
	if len(ready) > 0 || c.Usual > 0 {
		c.Count = seats
	}
	c.candidates = ready
	return nil
}

// passOver says why a default harness takes no seat, or "".
func (b bench) passOver(c candidate) string {
	switch report := b.reports[c.def.Name]; {
	case b.allows(c.def) != nil:
		return "this run is local-only"
	case report.State != probes.Ready:
		return "it is " + stateWords(report)
	case report.AuthFailed:
		return fmt.Sprintf(`its last call failed on its login; log in again, or clear that with "conduct probe --live %s"`, c.def.Name)
	}
	return ""
}

func (p *Plan) fillRole(ctx context.Context, b bench, c casting, usual, named []candidate) error {
	if len(c.Named) == 0 && c.seats() > 0 {
		p.Defaults = append(p.Defaults, c.Flag)
	}
	for i := range c.seats() {
		seat := Seat{Name: fmt.Sprintf("%s-%d", c.Name, i+1), Role: c.Name, Flag: c.Flag}
		if c.Lone {
			seat.Name = c.Name
		}
		var chosen candidate
		var err error
		if len(c.candidates) > 0 {
			chosen = c.candidates[i%len(c.candidates)]
		} else if chosen, err = p.defaultFor(b, c, usual, named); err != nil {
			return err
		}
		if seat, err = b.fill(ctx, seat, chosen); err != nil {
			return err
		}
		p.Seats = append(p.Seats, seat)
		p.noteSeat(seat, chosen)
	}
	return nil
}

// defaultFor picks among the usual harnesses that are ready, or failing those, the ones named for other roles.
func (p *Plan) defaultFor(b bench, c casting, usual, named []candidate) (candidate, error) {
	var ready []candidate
	for _, one := range usual {
		if why := b.passOver(one); why == "" {
			ready = append(ready, one)
		} else if !p.LocalOnly && b.reports[one.def.Name].State != probes.Missing {
			p.Note("%s was passed over: %s.", one.def.Name, why)
		}
	}
	if len(ready) == 0 {
		ready = named
	}
	if len(ready) == 0 {
		return candidate{}, p.nobodyReady(b, usual)
	}
	seats := func(one candidate) int {
		return len(slices.DeleteFunc(slices.Clone(p.Seats), func(s Seat) bool { return s.Harness != one.def.Name }))
	}
	chosen := slices.MinFunc(ready, func(a, b candidate) int { return seats(a) - seats(b) })
	if c.Prefer == 0 || c.Prefer > len(usual) {
		return chosen, nil
	}
	preferred := usual[c.Prefer-1]
	if slices.Contains(ready, preferred) {
		return preferred, nil
	}
	if !p.LocalOnly {
		p.Note("%s takes the place of %s as %s: %s.", chosen.def.Name, preferred.def.Name, c.Name, b.passOver(preferred))
	}
	return chosen, nil
}

func (p *Plan) nobodyReady(b bench, usual []candidate) error {
	if p.LocalOnly && len(usual) > 0 {
		first := usual[0].def.Name
		return fault.Refused("this run is local-only, and no local harness is ready").Hint("for %s: %s", first, b.reports[first].Hint)
	}
	hints := []string{`mend one of these, or see a scripted run with "conduct demo"`}
	for _, one := range usual {
		hints = append(hints, strings.TrimSuffix(fmt.Sprintf("  %s: %s: %s", one.def.Name, b.passOver(one), b.reports[one.def.Name].Hint), ": "))
	}
	return fault.Refused("no agent CLI is ready").Hint("%s", strings.Join(hints, "\n"))
}

func (p *Plan) noteSeat(seat Seat, c candidate) {
	p.Scripted = p.Scripted || c.def.Scripted
	if seat.Confinement == sandbox.CopyOnly {
		p.Note("Confinement level copy: the kernel does not stop a seat from reading or changing your files. \"conduct probe\" says how to get more.")
	}
	if c.def.Untested {
		p.Note("The definition of %s comes from its documentation, and is untested.", seat.Harness)
	}
	if c.def.SessionBus && !p.LocalOnly {
		p.Note("%s needs the session bus for its keyring, so that stays open to its seats.", seat.Harness)
	}
	if c.def.NoTools && slices.Contains(filed(p.Brief.Attachments), true) {
		p.Note("%s has no file tools, so it cannot read the attachments that are given as files.", seat.Harness)
	}
}
