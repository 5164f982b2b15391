package conductor

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/journal"
	"conduct/internal/fault"
)

// Record is a run as its folder tells it: the manifest, and the journal's events folded in order.
// Every view of a run is made from one. It is not safe for concurrent use.
type Record struct {
	Manifest
	Dir string

	// Seated and Caps start as the manifest's, and follow the user's changes.
	Seated []Seat
	Caps   Caps
	// Calls are in the order in which they first started.
	Calls []*Call
	// Commands are the shell lines that conduct has run itself, in the order in which they started.
	Commands []*CommandRun
	// Remarks are the manifest's notes, and those made since.
	Remarks []string
	// End is nil while the run is going on, and if its process died.
	End *End
	// Mark is what the user says became of the verdict, or "".
	Mark string
	// Opened is when a process last took the run up.
	Opened time.Time
	// Seq is the number of the last event folded in, and Updated its time.
	Seq     int
	Updated time.Time

	calls      map[string]*Call
	steps      map[string]json.RawMessage
	fewer      map[string]int
	moreRounds int
	verdicts   int
	// retried is when the user last asked for failed calls afresh.
	retried time.Time
	// loose holds the failed calls, in order, that no later step has been built on. Only such a call can be
	// asked afresh without changing the questions of answers that are already paid for.
	loose []string
}

// Call is one question to one seat, with every attempt at it.
type Call struct {
	Key string
	// Attempts are the finished ones. All count towards the spend, also those that a retry superseded.
	Attempts []Attempt
	// Open is the attempt under way, if any, and Activity the last thing that it was seen doing, at ActiveAt.
	Open     *Attempt
	Activity string
	ActiveAt time.Time

	started    int
	superseded int
}

// CommandRun is one [Command] in the journal. Runs and Finished are unset while it is under way.
type CommandRun struct {
	Key, Line         string
	Started, Finished time.Time
	Runs              Runs
}

// Command gives the command with a key, or nil.
func (r *Record) Command(key string) *CommandRun {
	if i := slices.IndexFunc(r.Commands, func(c *CommandRun) bool { return c.Key == key }); i >= 0 {
		return r.Commands[i]
	}
	return nil
}

// standing gives the attempts since the user last asked for the call afresh.
func (c *Call) standing() []Attempt {
	if c == nil {
		return nil
	}
	return c.Attempts[c.superseded:]
}

// Load reads a run folder without changing or locking it.
func Load(dir string) (*Record, error) {
	record, err := Blank(dir)
	if err != nil {
		return nil, err
	}
	events, err := journal.Read(filepath.Join(dir, JournalFile))
	if err != nil {
		return nil, err
	}
	return record, record.Apply(events...)
}

// Blank reads a run folder's manifest alone, for a reader that applies the events itself.
func Blank(dir string) (*Record, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	manifest.Project = cmp.Or(projectAround(dir, manifest.ID), manifest.Project)
	return newRecord(manifest, dir), nil
}

// projectAround gives the project that holds a run in its usual place, or "". It outranks the one in the
// manifest: a project that was moved must still be the folder that is copied, patched and hidden from seats.
func projectAround(dir, id string) string {
	project, usual := strings.CutSuffix(dir, usualFolder("/", id))
	if !usual || !filepath.IsAbs(project) {
		return ""
	}
	project, _ = filepath.EvalSymlinks(project)
	return project
}

func newRecord(m Manifest, dir string) *Record {
	return &Record{
		Manifest: m, Dir: dir, Seated: slices.Clone(m.Seats), Caps: m.Options.Caps, Remarks: slices.Clone(m.Notes), Updated: m.Created,
		calls: map[string]*Call{}, steps: map[string]json.RawMessage{}, fewer: map[string]int{},
	}
}

// Apply folds events in. Those that it already has are passed over.
func (r *Record) Apply(events ...journal.Event) error {
	for _, event := range events {
		if event.Seq <= r.Seq {
			continue
		}
		if err := r.fold(event); err != nil {
			return fault.Usage("%s is damaged at line %d: %w", r.Path(JournalFile), event.Seq, err).Hint("nothing was changed; restore the file")
		}
		r.Seq, r.Updated = event.Seq, event.Time
	}
	return nil
}

func with[T any](e journal.Event, use func(T)) error {
	var data T
	err := json.Unmarshal(e.Data, &data)
	if err == nil {
		use(data)
	}
	return err
}

func (r *Record) fold(e journal.Event) error {
	switch e.Kind {
	case EventOpen:
		r.Opened = e.Time
		r.settle(nil)
	case EventEnd:
		return with(e, func(end End) { r.settle(&end) })
	case EventStart:
		return with(e, func(a Attempt) {
			c := r.call(e.Key)
			c.Open, c.started, c.Activity, c.ActiveAt = &a, a.Number, "", e.Time
			r.reach(e.Key)
		})
	case EventActivity:
		return with(e, func(text string) { c := r.call(e.Key); c.Activity, c.ActiveAt = text, e.Time })
	case EventAttempt:
		return with(e, func(a Attempt) {
			c := r.call(e.Key)
			c.Open, c.started, c.Attempts = nil, a.Number, append(c.Attempts, a)
			if r.reach(e.Key); !a.OK() {
				r.loose = append(r.loose, e.Key)
			}
		})
	case EventRetry:
		return with(e, func(keys []string) {
			r.retried = e.Time
			for _, key := range keys {
				r.call(key).superseded = len(r.call(key).Attempts)
			}
		})
	case EventStep:
		r.steps[e.Key], r.loose = e.Data, nil
		if c := r.Command(e.Key); c != nil {
			return with(e, func(runs Runs) { c.Runs, c.Finished = runs, e.Time })
		}
	case EventCommand:
		return with(e, func(line string) {
			r.Commands = append(r.Commands, &CommandRun{Key: e.Key, Line: line, Started: e.Time})
		})
	case EventMark:
		return with(e, func(mark string) { r.Mark = mark })
	case EventFewer:
		return with(e, func(n int) { r.fewer[e.Key] = n })
	case EventSeat:
		return with(e, func(seat Seat) {
			if i := seatIndex(r.Seated, seat.Name); i >= 0 {
				r.Seated[i] = seat
			}
		})
	case EventCaps:
		return with(e, func(caps Caps) { r.Caps = caps })
	case EventExtend:
		return with(e, func(n int) { r.moreRounds, r.verdicts, r.End, r.Mark = r.moreRounds+n, r.verdicts+1, nil, "" })
	case EventNote:
		return with(e, func(text string) { r.Remarks = append(r.Remarks, text) })
	}
	return nil
}

// reach notes that the run has come to a call, and so has gone past the failures of every other step.
func (r *Record) reach(key string) {
	r.loose = slices.DeleteFunc(r.loose, func(failed string) bool { return failed == key || !sameStep(failed, key) })
}

// sameStep reports whether the keys of two calls differ in their seats alone.
func sameStep(a, b string) bool {
	withoutSeat := func(key string) []string {
		parts := strings.SplitN(key, "/", 4)
		return append(parts[:min(2, len(parts))], parts[min(3, len(parts)):]...)
	}
	return slices.Equal(withoutSeat(a), withoutSeat(b))
}

// settle marks the start or the end of a process's work on the run. No attempt outlives its process.
func (r *Record) settle(end *End) {
	if r.End = end; r.Finished() {
		r.loose = nil
	}
	for _, c := range r.Calls {
		c.Open = nil
	}
	r.Commands = slices.DeleteFunc(r.Commands, func(c *CommandRun) bool { return c.Finished.IsZero() })
}

func (r *Record) call(key string) *Call {
	if r.calls[key] == nil {
		r.calls[key] = &Call{Key: key}
		r.Calls = append(r.Calls, r.calls[key])
	}
	return r.calls[key]
}

// Finished reports whether the run is done or cancelled.
func (r *Record) Finished() bool { return r.End != nil && r.End.Status != Paused }
