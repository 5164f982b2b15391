package conductor

import (
	"cmp"
	"slices"
	"time"

	"conduct/conductor/runfolder"
	"conduct/conductor/tool"
)

// longTimeout is the default time limit of a call, unless the protocol has a shorter one.
const longTimeout = 30 * time.Minute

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

// timeout returns the time limit of a call. It depends on the seats of the moment, because a fallback may have a higher effort.
func (c *caller) timeout(record *runfolder.Record) time.Duration {
	return cmp.Or(c.options.Timeout, defaultTimeout(c.protocol, record.Options, record.CurrentSeats))
}

func (a *openAttempt) timeout() time.Duration { return a.caller.timeout(a.record) }

// CommandTime returns the time limit of a seat's command.
func (r *Run) CommandTime() time.Duration {
	return tool.CommandTime(r.caller.timeout(r.folder.Record()))
}
