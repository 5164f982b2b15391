package runfolder

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Interrupted is the reason of a pause that a signal or a crash caused.
const Interrupted = "interrupted"

// Pause is the error of a run that cannot continue as it is. Its fields say what the user can do about it.
// Cancelling is always possible.
type Pause struct {
	Reason string `json:"reason"`
	// Failed are the keys of the calls that a retry or a new seat would make again.
	Failed []string `json:"failed,omitempty"`
	// Fewer is the number of answers that Role could continue with, or 0 if it cannot continue.
	Fewer int    `json:"fewer,omitempty"`
	Role  string `json:"role,omitempty"`
	// Picks are the seats that the user can choose from. The choice is journalled as a step under PickKey.
	Picks   []string `json:"picks,omitempty"`
	PickKey string   `json:"pick_key,omitempty"`
	// Raise is set if a cap was reached.
	Raise SuggestedCaps `json:"raise,omitzero"`
}

func (p *Pause) Error() string { return "paused: " + p.Reason }

// SuggestedCaps are higher caps with which a paused run could continue. Format 1 stores them as command-line flags.
type SuggestedCaps Caps

const (
	callsFlag = "--max-calls"
	costFlag  = "--max-cost"
)

// IsZero reports whether no cap is suggested.
func (s SuggestedCaps) IsZero() bool { return s == SuggestedCaps{} }

// Flags returns the flags that set these caps.
func (s SuggestedCaps) Flags() string {
	var flags []string
	if s.Calls > 0 {
		flags = append(flags, fmt.Sprintf("%s %d", callsFlag, s.Calls))
	}
	if s.Cost > 0 {
		flags = append(flags, fmt.Sprintf("%s %.2f", costFlag, s.Cost))
	}
	return strings.Join(flags, " ")
}

// MarshalText returns the stored form.
func (s SuggestedCaps) MarshalText() ([]byte, error) { return []byte(s.Flags()), nil }

// UnmarshalText reads the stored form.
func (s *SuggestedCaps) UnmarshalText(text []byte) error {
	fields := map[string]any{callsFlag: &s.Calls, costFlag: &s.Cost}
	for pair := range slices.Chunk(strings.Fields(string(text)), 2) {
		if len(pair) < 2 || fields[pair[0]] == nil {
			return fmt.Errorf("%q is not a cap", text)
		}
		if _, err := fmt.Sscan(pair[1], fields[pair[0]]); err != nil {
			return fmt.Errorf("reading the cap %q: %w", text, err)
		}
	}
	return nil
}

// Decision is the user's answer to a paused or finished run. The zero value only resumes it.
type Decision struct {
	Retry, Continue, Cancel bool
	Pick                    string
	MoreRounds              int
	// Seats maps a seat flag, such as "judge", to the harnesses that fill its seats from now on.
	Seats map[string][]string
	Caps  Caps
	// Fallbacks, unless nil, replaces the run's fallbacks.
	Fallbacks []string
	// Notes are given to every later call. Items settle what the verdict has left to a person.
	Notes []string
	Items []ItemDecision
}

// Reopens reports whether the decision lets a finished run go on.
func (d Decision) Reopens() bool { return d.MoreRounds > 0 || len(d.Items) > 0 }

// ResumeOption is one way to continue from a pause.
type ResumeOption struct {
	// Label describes the option in a menu, and Command chooses it on the command line.
	Label, Command string
	// Decision is nil if there is nothing to decide, or if the user must first name a harness for Reseat.
	Decision *Decision
	Reseat   func(spec string) Decision
}

// CurrentPause returns the pause that the run is in. It is the zero Pause if none was journalled.
func (r *Record) CurrentPause() Pause {
	if r.End == nil || r.End.Pause == nil {
		return Pause{}
	}
	return *r.End.Pause
}

// ResumeOptions lists what the user can do with a run that is not finished.
func (r *Record) ResumeOptions() []ResumeOption {
	pause := r.CurrentPause()
	option := func(label, flags string, d *Decision) ResumeOption {
		return ResumeOption{Label: label, Command: strings.TrimSpace("conduct resume " + r.ID + " " + flags), Decision: d}
	}
	var options []ResumeOption
	if len(pause.Failed) > 0 {
		options = append(options, option("retry the failed calls", "--retry-failed", &Decision{Retry: true}))
	}
	if pause.Fewer > 0 {
		options = append(options, option("continue with "+plain.Count(pause.Fewer, "answer"), "--continue", &Decision{Continue: true}))
	}
	for _, flag := range r.failedFlags(pause) {
		example := strings.Join(r.replaceFailed(flag, pause, "HARNESS"), ",")
		reseat := option("seat another harness", "--"+flag+" "+plain.Shell(example), nil)
		reseat.Reseat = func(spec string) Decision {
			return Decision{Seats: map[string][]string{flag: r.replaceFailed(flag, pause, spec)}}
		}
		options = append(options, reseat)
	}
	for _, seat := range pause.Picks {
		options = append(options, option("pick "+seat, "--pick "+seat, &Decision{Pick: seat}))
	}
	if raise := pause.Raise; !raise.IsZero() {
		amount := plain.Count(raise.Calls, "call")
		if raise.Cost > 0 {
			amount = Dollars(raise.Cost)
		}
		options = append(options, option("raise the cap to "+amount, raise.Flags(), &Decision{Caps: Caps(raise)}))
	}
	if len(options) == 0 {
		return []ResumeOption{option("go on", "", nil)}
	}
	return append(options, option("cancel the run", "--cancel", &Decision{Cancel: true}))
}

// SuggestedWait returns a value for --wait, in whole hours, that reaches the reset of every quota that the pause is about.
// It returns 0 if no reset is still to come, or if one is more than a day away.
func (r *Record) SuggestedWait(now time.Time) time.Duration {
	var longest time.Duration
	for _, key := range r.CurrentPause().Failed {
		longest = max(longest, r.QuotaResetsAt(r.Call(key).ID.Seat).Sub(now))
	}
	if longest == 0 || longest > 24*time.Hour {
		return 0
	}
	return longest.Truncate(time.Hour) + time.Hour
}

// failedFlags returns the seat flags of the calls that failed, each once.
func (r *Record) failedFlags(pause Pause) []string {
	var flags []string
	for _, key := range pause.Failed {
		if flag := r.Seat(r.Call(key).ID.Seat).Flag; flag != "" {
			flags = lists.AppendNew(flags, flag)
		}
	}
	return flags
}

// replaceFailed returns the specs of a flag's seats, with replacement in place of each seat that failed.
func (r *Record) replaceFailed(flag string, pause Pause, replacement string) []string {
	seats := lists.Filter(r.CurrentSeats, func(s Seat) bool { return s.Flag == flag })
	return lists.Map(seats, func(seat Seat) string {
		if slices.ContainsFunc(pause.Failed, func(key string) bool { return r.Call(key).ID.Seat == seat.Name }) {
			return replacement
		}
		return seat.Spec()
	})
}
