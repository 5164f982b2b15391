package runfolder

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/journal"
	"conduct/harness"
	"conduct/internal/lists"
)

// Record is the state of a run: its manifest, with the journal's events applied in order.
// Only [Record.Apply] changes it.
type Record struct {
	Manifest
	Dir string
	// FirstProject is the project that run.json names. Project differs from it after a move or an adoption.
	FirstProject string

	// CurrentSeats and Caps start as the manifest's, and follow the user's changes.
	CurrentSeats []Seat
	Caps         Caps
	// Calls are in the order in which they first started.
	Calls []*Call
	// Commands are in the order in which they started.
	Commands []*CommandRun
	// AllNotes are the manifest's notes, followed by those added since.
	AllNotes []string
	// MoreRounds is the number of rounds that the user has added since the run first finished.
	MoreRounds int
	// UserNotes and Settlements are what the user has said at resume, oldest first.
	UserNotes   []UserNote
	Settlements []Settlement
	// End is nil while a process executes the run, and after that process has died.
	End *End
	// Mark is what the user says became of the verdict, or "".
	Mark string
	// Opened is when a process last started to execute the run.
	Opened time.Time
	// Seq is the number of the last event that was applied, and Updated is its time.
	Seq     int
	Updated time.Time

	steps    map[string]json.RawMessage
	toolUses []toolUse
	reused   map[string]Reused
	// adopted is true if somebody else started the run.
	adopted bool
	// lowerQuorums holds, by role, the number of answers that the user has accepted as enough.
	lowerQuorums map[string]int
	// oldVerdicts counts the verdicts that more rounds have replaced.
	oldVerdicts int
	// lastRetry is when the user last asked for failed calls to be made again.
	lastRetry time.Time
	retryable []CallID
}

// Call is one question to one seat, with every attempt at it.
type Call struct {
	Key string
	ID  CallID
	// Attempts are the finished attempts. All of them count towards the spend, even those from before a user's retry.
	Attempts []Attempt
	// Open is the running attempt, if there is one. Activity is the last thing that it was seen doing, at ActiveAt.
	Open     *Attempt
	Activity string
	ActiveAt time.Time
	// Repeat is set from when conduct decides on another attempt until that attempt has finished.
	Repeat *Repeat
	// CutOff are the attempts that were started, but whose process ended before they had a result.
	CutOff []Attempt
	// Edits is the patch of the latest attempt that left one, whatever its result.
	Edits []byte
	// Started is the number of attempts that have started, including those that were interrupted.
	Started int

	// superseded is the number of attempts from before the user's last retry.
	superseded int
}

// CurrentAttempts returns the attempts since the user last asked for the call to be made again.
func (c Call) CurrentAttempts() []Attempt { return c.Attempts[c.superseded:] }

// Load reads a run folder without changing or locking it.
func Load(dir string) (*Record, error) {
	record, err := LoadManifest(dir)
	if err != nil {
		return nil, err
	}
	events, err := journal.Read(filepath.Join(dir, JournalFile))
	if err != nil {
		return nil, err
	}
	return record, record.Apply(events...)
}

// LoadManifest returns a run as it was before its first event, for a caller that applies the events itself.
func LoadManifest(dir string) (*Record, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	record := newRecord(manifest, dir)
	// If the project was moved, its new place is the one to copy, patch and hide from seats.
	record.Manifest = manifest.In(cmp.Or(enclosingProject(dir, manifest.ID), manifest.Project))
	return record, nil
}

// enclosingProject returns the project that has dir as the default folder of this run, or "".
func enclosingProject(dir, id string) string {
	project, isDefault := strings.CutSuffix(dir, DefaultDir("/", id))
	if !isDefault || !filepath.IsAbs(project) {
		return ""
	}
	project, _ = filepath.EvalSymlinks(project)
	return project
}

func newRecord(m Manifest, dir string) *Record {
	return &Record{
		Manifest:     m,
		Dir:          dir,
		FirstProject: m.Project,
		CurrentSeats: slices.Clone(m.Seats),
		Caps:         m.Options.Caps,
		AllNotes:     slices.Clone(m.Notes),
		Updated:      m.Created,
		steps:        map[string]json.RawMessage{},
		reused:       map[string]Reused{},
		lowerQuorums: map[string]int{},
	}
}

// clone returns a copy that later events, applied to r, do not change. Lists that only grow can be shared.
func (r *Record) clone() *Record {
	c := *r
	c.CurrentSeats = slices.Clone(r.CurrentSeats)
	c.Calls = lists.Map(r.Calls, func(call *Call) *Call { return new(*call) })
	c.Commands = lists.Map(r.Commands, func(command *CommandRun) *CommandRun { return new(*command) })
	c.steps = maps.Clone(r.steps)
	c.reused = maps.Clone(r.reused)
	c.lowerQuorums = maps.Clone(r.lowerQuorums)
	c.retryable = slices.Clone(r.retryable)
	return &c
}

// Finished reports whether the run is done or cancelled.
func (r *Record) Finished() bool { return r.End != nil && r.End.Status != Paused }

// Call returns the call with this key. A call that has not started has no attempts.
func (r *Record) Call(key string) Call {
	if i := r.callIndex(key); i >= 0 {
		return *r.Calls[i]
	}
	return Call{Key: key}
}

func (r *Record) callIndex(key string) int {
	return slices.IndexFunc(r.Calls, func(c *Call) bool { return c.Key == key })
}

// Attempts returns the finished attempts of all calls.
func (r *Record) Attempts() []Attempt {
	var all []Attempt
	for _, c := range r.Calls {
		all = append(all, c.Attempts...)
	}
	return all
}

// Step returns the journalled result of a step that is not a call, or nil.
func (r *Record) Step(key string) json.RawMessage { return r.steps[key] }

// LowerQuorum returns the number of answers that the user has accepted as enough for a role, or 0.
func (r *Record) LowerQuorum(role string) int { return r.lowerQuorums[role] }

// Retryable returns the keys of the failed calls that no later step has used. Only those can be made again without
// changing the questions of answers that are already paid for.
func (r *Record) Retryable() []string { return lists.Map(r.retryable, CallID.Key) }

// QuotaResetsAt returns when the vendor expects a seat's used-up quota to reset. It returns the zero time if the
// seat has had no such error with its current harness and model since the user's last retry.
func (r *Record) QuotaResetsAt(name string) time.Time {
	seat := r.Seat(name)
	var resetsAt time.Time
	for _, c := range r.Calls {
		for _, a := range c.CurrentAttempts() {
			sameSeat := a.Seat == name && a.Harness == seat.Harness && a.AskedModel == seat.Model
			if sameSeat && a.Result.Failure == harness.Quota && a.Finished.After(r.lastRetry) {
				resetsAt = a.Result.ResetsAt
			}
		}
	}
	return resetsAt
}
