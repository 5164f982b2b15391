package runfolder

import (
	"encoding/json"
	"slices"

	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/internal/fault"
)

// Apply updates the record with events. It skips those that it has already applied.
func (r *Record) Apply(events ...journal.Event) error {
	for _, event := range events {
		if event.Seq <= r.Seq {
			continue
		}
		if err := r.fold(event); err != nil {
			return fault.Usage("%s is damaged at line %d: %w", r.Path(JournalFile), event.Seq, err).Hint("nothing was changed; restore the file")
		}
		r.Seq = event.Seq
		r.Updated = event.Time
	}
	return nil
}

// withData decodes an event's data and passes it to use.
func withData[T any](e journal.Event, use func(T)) error {
	var data T
	if err := json.Unmarshal(e.Data, &data); err != nil {
		return err
	}
	use(data)
	return nil
}

func (r *Record) fold(e journal.Event) error {
	switch e.Kind {
	case EventOpen:
		r.Opened = e.Time
		r.setEnd(nil)
	case EventEnd:
		return withData(e, func(end End) { r.setEnd(&end) })
	case EventStart:
		return withData(e, func(a Attempt) {
			c := r.markReached(e.Key, a)
			c.cutOffOpen()
			c.Open = &a
			c.Activity = ""
			c.ActiveAt = e.Time
		})
	case EventActivity:
		return withData(e, func(text string) {
			c := r.findOrAddCall(e.Key)
			c.Activity = text
			c.ActiveAt = e.Time
		})
	case EventAttempt:
		return withData(e, func(a Attempt) {
			c := r.markReached(e.Key, a)
			c.Open, c.Repeat = nil, nil
			c.Attempts = append(c.Attempts, a)
			if len(a.Patch) > 0 {
				c.Edits = a.Patch
			}
			if !a.OK() {
				r.retryable = append(r.retryable, c.ID)
			}
		})
	case EventReused:
		r.retryable = nil
		return withData(e, func(answer Reused) { r.reused[e.Key] = answer })
	case EventEdits:
		return withData(e, func(patch []byte) { r.findOrAddCall(e.Key).Edits = patch })
	case EventRetry:
		return withData(e, func(keys []string) {
			r.lastRetry = e.Time
			for _, key := range keys {
				c := r.findOrAddCall(key)
				c.superseded = len(c.Attempts)
				if c.Repeat != nil { // The user's retry is that repeat.
					c.Repeat = &Repeat{Free: c.Repeat.Free || c.Repeat.Why == Retry}
				}
			}
		})
	case EventRepeat:
		return withData(e, func(repeat Repeat) { r.findOrAddCall(e.Key).Repeat = &repeat })
	case EventFallback:
		return withData(e, func(fallbacks []Seat) { r.Fallbacks = fallbacks })
	case EventStep:
		r.steps[e.Key] = e.Data
		r.retryable = nil
		if c := r.Command(e.Key); c != nil {
			c.Finished = e.Time
			return withData(e, func(runs Runs) { c.Runs = runs })
		}
	case EventCommand:
		return withData(e, func(line string) {
			r.Commands = append(r.Commands, &CommandRun{Key: e.Key, Line: line, Started: e.Time})
		})
	case EventTool:
		return withData(e, func(c evidence.Command) { r.toolUses = append(r.toolUses, toolUse{e.Key, c}) })
	case EventMark:
		return withData(e, func(mark string) { r.Mark = mark })
	case EventFewer:
		return withData(e, func(n int) { r.lowerQuorums[e.Key] = n })
	case EventSeat:
		return withData(e, func(seat Seat) {
			if i := r.seatIndex(seat.Name); i >= 0 {
				r.CurrentSeats[i] = seat
			}
		})
	case EventCaps:
		return withData(e, func(caps Caps) { r.Caps = caps })
	case EventExtend:
		return withData(e, r.reopen)
	case EventSettle:
		return withData(e, func(s Settlement) {
			r.Settlements = append(r.Settlements, s)
			r.reopen(s.MoreRounds)
		})
	case EventUserNote:
		return withData(e, func(text string) { r.UserNotes = append(r.UserNotes, UserNote{Text: text, AfterCalls: r.CallsMade()}) })
	case EventAdopt:
		return withData(e, r.adopt)
	case EventNote:
		return withData(e, func(text string) { r.AllNotes = append(r.AllNotes, text) })
	}
	return nil
}

// reopen lets a finished run go on, with this many more rounds.
func (r *Record) reopen(rounds int) {
	r.MoreRounds += rounds
	r.oldVerdicts++
	r.End = nil
	r.Mark = ""
}

// markReached records that an attempt has started or finished, and returns its call. From then on, only the failures of
// the other seats in the same step can be retried.
func (r *Record) markReached(key string, a Attempt) *Call {
	c := r.findOrAddCall(key)
	c.ID = a.callID(key)
	c.Started = a.Number
	r.retryable = slices.DeleteFunc(r.retryable, func(failed CallID) bool {
		sameStep := failed.Step == c.ID.Step && failed.Round == c.ID.Round && failed.Variant == c.ID.Variant
		return failed == c.ID || !sameStep
	})
	return c
}

// setEnd records that a process has started (nil) or stopped executing the run. Either way, no attempt or command of
// an earlier process is still running.
func (r *Record) setEnd(end *End) {
	r.End = end
	if r.Finished() {
		r.retryable = nil
	}
	for _, c := range r.Calls {
		c.cutOffOpen()
		if c.Repeat != nil {
			c.Repeat = &Repeat{Why: c.Repeat.Why, Free: c.Repeat.Free}
		}
	}
	r.Commands = slices.DeleteFunc(r.Commands, func(c *CommandRun) bool { return c.Finished.IsZero() })
}

func (c *Call) cutOffOpen() {
	if c.Open != nil {
		c.CutOff = append(c.CutOff, *c.Open)
		c.Open = nil
	}
}

func (r *Record) findOrAddCall(key string) *Call {
	if i := r.callIndex(key); i >= 0 {
		return r.Calls[i]
	}
	c := &Call{Key: key}
	r.Calls = append(r.Calls, c)
	return c
}
