package conductor

import (
	"cmp"
	"slices"
	"time"

	"conduct/conductor/runfolder"
	"conduct/harness"
)

// longTimeout is the default time limit of a call, unless the protocol has a shorter one.
const longTimeout = 30 * time.Minute

// askedEffort returns the level that the user wants of a harness, or "".
func askedEffort(options runfolder.Options, def *harness.Definition) harness.Effort {
	return cmp.Or(options.Effort, def.Effort, options.DefaultEffort)
}

// noteEffort warns if a seat may not work at the level that the user asked for.
func (p *Plan) noteEffort(seat runfolder.Seat, def *harness.Definition) {
	switch asked := askedEffort(p.Options, def); {
	case asked == "":
		return
	case seat.Effort == harness.NoEffortSetting:
		p.Note("%s has no setting for effort, so %s does not apply to it.", def.Name, asked)
		return
	case seat.Effort != asked:
		p.Note("%s has no effort %s, so it gets %s.", def.Name, asked, seat.Effort)
	}
	if def.AnyModel {
		p.Note("%s lowers or drops the effort, without a message, if its model has no such level.", def.Name)
	}
}

// defaultTimeout returns the time limit of one call of a run, for a process that has no --timeout.
func defaultTimeout(protocol Protocol, options runfolder.Options, seats []runfolder.Seat) time.Duration {
	isHigh := cmp.Or(options.Effort, options.DefaultEffort).IsHigh() ||
		slices.ContainsFunc(seats, func(s runfolder.Seat) bool { return s.Effort.IsHigh() })
	if isHigh {
		return cmp.Or(options.DefaultTimeout, longTimeout)
	}
	return cmp.Or(options.DefaultTimeout, protocol.ShortTimeout, longTimeout)
}

// Timeout returns the time limit of one call. The seats must be filled.
func (p *Plan) Timeout() time.Duration {
	return cmp.Or(p.Options.Timeout, defaultTimeout(p.request.Protocol, p.Options, p.Seats))
}
