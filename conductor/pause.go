package conductor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

const interrupted = "interrupted"

// Pause is the error of a run that cannot go on as it stands. Its fields say what the user may do about it;
// cancelling is always possible.
type Pause struct {
	Reason string `json:"reason"`
	// Failed are the keys of the calls that a retry or a reseat would ask again.
	Failed []string `json:"failed,omitempty"`
	// Fewer is the number of answers that Role could go on with, or 0 if it cannot.
	Fewer int    `json:"fewer,omitempty"`
	Role  string `json:"role,omitempty"`
	// Picks are the seats that the user may choose from. [Run.Picked] finds the choice under PickKey.
	Picks   []string `json:"picks,omitempty"`
	PickKey string   `json:"pick_key,omitempty"`
	// Raise is the flag, with a value, that lifts the cap that was reached.
	Raise string `json:"raise,omitempty"`
}

func (p *Pause) Error() string { return "paused: " + p.Reason }

func pauseIn(err error) *Pause {
	pause, _ := errors.AsType[*Pause](err)
	return pause
}

// Decision is what the user says to a paused or finished run. The zero value only goes on.
type Decision struct {
	Retry, Continue, Cancel bool
	Pick                    string
	MoreRounds              int
	// Seats maps a seat flag, such as "judge", to the harnesses that take its seats from now on.
	Seats map[string][]string
	Caps  Caps
}

// Way is one way on from a pause.
type Way struct {
	// Label offers it in a menu, and Command on the command line.
	Label, Command string
	// Decision is nil where there is nothing to decide, and where the user must still name a harness for Reseat.
	Decision *Decision
	Reseat   func(spec string) Decision
}

// Ways lists what the user can do with a run that is not finished.
func (r *Record) Ways() []Way {
	pause := &Pause{}
	if r.End != nil && r.End.Pause != nil {
		pause = r.End.Pause
	}
	var ways []Way
	add := func(label, flags string, d *Decision) {
		ways = append(ways, Way{Label: label, Command: strings.TrimSpace("conduct resume " + r.ID + " " + flags), Decision: d})
	}
	if len(pause.Failed) > 0 {
		add("retry the failed", "--retry-failed", &Decision{Retry: true})
	}
	if pause.Fewer > 0 {
		add("continue with "+plain.Count(pause.Fewer, "answer"), "--continue", &Decision{Continue: true})
	}
	for _, flag := range r.failedFlags(pause) {
		add("seat another", "--"+flag+" "+plain.Shell(strings.Join(r.replacing(flag, pause, "HARNESS"), ",")), nil)
		ways[len(ways)-1].Reseat = func(spec string) Decision {
			return Decision{Seats: map[string][]string{flag: r.replacing(flag, pause, spec)}}
		}
	}
	for _, seat := range pause.Picks {
		add("pick "+seat, "--pick "+seat, &Decision{Pick: seat})
	}
	if pause.Raise != "" {
		caps, amount := raisedBy(pause.Raise)
		add("raise the cap to "+amount, pause.Raise, &Decision{Caps: caps})
	}
	if len(ways) == 0 {
		add("go on", "", nil)
		return ways
	}
	add("cancel the run", "--cancel", &Decision{Cancel: true})
	return ways
}

func (r *Record) failedSeat(key string) Seat {
	if c := r.calls[key]; c != nil && len(c.Attempts) > 0 {
		return r.seat(c.Attempts[0].Seat)
	}
	return Seat{}
}

func (r *Record) failedFlags(pause *Pause) []string {
	var flags []string
	for _, key := range pause.Failed {
		if flag := r.failedSeat(key).Flag; flag != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return flags
}

// replacing gives a flag's seats as they are, with spec in place of each that failed.
func (r *Record) replacing(flag string, pause *Pause, spec string) []string {
	var specs []string
	for _, seat := range r.Seated {
		switch {
		case seat.Flag != flag:
		case slices.ContainsFunc(pause.Failed, func(key string) bool { return r.failedSeat(key).Name == seat.Name }):
			specs = append(specs, spec)
		default:
			specs = append(specs, seat.Spec())
		}
	}
	return specs
}

// Decide journals a decision, for the next [Run.Execute] to act on. One that does not fit the run changes nothing.
func (r *Run) Decide(ctx context.Context, d Decision) error {
	pause := &Pause{}
	if r.End != nil && r.End.Pause != nil {
		pause = r.End.Pause
	}
	if err := r.checkDecision(d, pause); err != nil {
		return err
	}
	if d.Cancel {
		return r.cancel()
	}
	if !r.Finished() || d.MoreRounds > 0 {
		if err := r.checkLocality(); err != nil {
			return err
		}
	}
	seats, err := r.reseat(ctx, d.Seats)
	if err != nil {
		return err
	}
	say := func(when bool, kind, key string, data any) {
		if when && err == nil {
			err = r.record(kind, key, data)
		}
	}
	if d.MoreRounds > 0 && r.Finished() {
		err = r.keepVerdict()
	}
	say(d.MoreRounds > 0, EventExtend, "", d.MoreRounds)
	say(d.Caps != Caps{}, EventCaps, "", Caps{cmp.Or(d.Caps.Calls, r.Caps.Calls), cmp.Or(d.Caps.Cost, r.Caps.Cost)})
	for _, seat := range seats {
		old := r.seat(seat.Name)
		say(old.Spec() != seat.Spec(), EventNote, "", fmt.Sprintf("%s was reseated: %s took over from %s.", seat.Name, seat.Spec(), old.Spec()))
		say(true, EventSeat, "", seat)
	}
	failed := pause.Failed
	if len(failed) == 0 { // A signal, a crash or a cap came before the step could count its answers, or after.
		failed = r.loose
	}
	again := slices.DeleteFunc(slices.Clone(failed), func(key string) bool {
		return !d.Retry && seatIndex(seats, r.failedSeat(key).Name) < 0
	})
	say(len(again) > 0, EventRetry, "", again)
	say(d.Continue, EventFewer, pause.Role, pause.Fewer)
	say(d.Continue, EventNote, "", fmt.Sprintf("The user chose to go on below quorum, with %s.", plain.Count(pause.Fewer, pause.Role)))
	say(d.Pick != "", EventStep, pause.PickKey, d.Pick)
	return cmp.Or(err, r.journal.Sync())
}

func (r *Run) checkDecision(d Decision, pause *Pause) error {
	ways := func() string {
		var commands []string
		for _, way := range r.Ways() {
			commands = append(commands, way.Command)
		}
		return strings.Join(commands, ", or ")
	}
	changes := d.Continue || d.Pick != "" || d.Cancel || len(d.Seats) > 0
	switch {
	case r.Finished() && r.End.Status == Cancelled && !d.Cancel:
		return fault.Usage("run %s was cancelled", r.ID).Hint("start a new one")
	case d.MoreRounds > 0 && r.protocol.Extend == nil:
		return fault.Usage("a %s run cannot be given more rounds", r.Protocol).Hint("start a new one")
	case d.MoreRounds > 0 && !r.Finished():
		return fault.Usage("run %s is not finished, so it cannot be given more rounds yet", r.ID).Hint("use %s", ways())
	case r.Finished() && r.End.Status == Done && d.MoreRounds == 0 && changes:
		return fault.Usage("run %s is done", r.ID).Hint("read it with: conduct show %s", r.ID)
	case d.Continue && pause.Fewer == 0:
		return fault.Usage("run %s is not waiting for leave to go on with fewer answers", r.ID).Hint("use %s", ways())
	case d.Pick != "" && !slices.Contains(pause.Picks, d.Pick):
		return fault.Usage("%q cannot be picked in run %s", d.Pick, r.ID).Hint("use %s", ways())
	case d.MoreRounds > 0:
		return r.protocol.Extend(r)
	}
	return nil
}

// cancel ends the run for good, unless the process that held it has just done so.
func (r *Run) cancel() error {
	if r.Finished() {
		return nil
	}
	return r.finish(End{Status: Cancelled, Reason: "cancelled by the user"})
}

// checkLocality refuses to go on in a project that has become local-only since the run began.
func (r *Run) checkLocality() error {
	if r.LocalOnly {
		return nil
	}
	now, err := r.currentSettings()
	if err == nil && now.LocalOnly {
		return fault.Refused("the project's %s now says local_only, and run %s was started without it", settings.ProjectFile, r.ID).
			Hint("start a new run; the answers of this one are kept in %s", r.Dir)
	}
	return err
}

// keepVerdict sets the verdict aside before more rounds replace it.
func (r *Run) keepVerdict() error {
	for _, name := range []string{VerdictFile, ReportFile} {
		path := r.Path(name)
		data, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		dot := strings.LastIndex(path, ".")
		if err = cmp.Or(err, replaceFile(fmt.Sprintf("%s-%d%s", path[:dot], r.verdicts+1, path[dot:]), data)); err != nil {
			return err
		}
	}
	return nil
}
