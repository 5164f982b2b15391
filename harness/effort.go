package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Effort is how hard a model is asked to think. It is stored in run folders, so its values must not change.
type Effort string

// The levels that a user can ask for.
const (
	LowEffort    Effort = "low"
	MediumEffort Effort = "medium"
	HighEffort   Effort = "high"
	MaxEffort    Effort = "max"
)

// The efforts of a seat whose CLI is given no level.
const (
	// DefaultEffort means that nobody asked for a level, so the CLI and its own settings decide.
	DefaultEffort Effort = "default"
	// NoEffortSetting means that the harness cannot pass a level on.
	NoEffortSetting Effort = "no-setting"
)

// EffortLevels lists the levels, the lowest first.
var EffortLevels = []Effort{LowEffort, MediumEffort, HighEffort, MaxEffort}

// rank returns the position in EffortLevels, or -1.
func (e Effort) rank() int { return slices.Index(EffortLevels, e) }

// IsLevel reports whether e is one of [EffortLevels].
func (e Effort) IsLevel() bool { return e.rank() >= 0 }

// Above reports whether e is a level, and other is a lower level or none.
func (e Effort) Above(other Effort) bool { return e.rank() > other.rank() }

// IsHigh reports whether e is the level high or above.
func (e Effort) IsHigh() bool { return e.Above(MediumEffort) }

// Problem says what is wrong with a value that a user gave for name. It returns "" for a level, and for no value.
func (e Effort) Problem(name string) string {
	if e == "" || e.IsLevel() {
		return ""
	}
	return fmt.Sprintf("%s takes low, medium, high or max, not %q", name, e)
}

// EffortFor returns the effort of a seat for which the user asked for a level, or for "". If the CLI lacks that level, the
// seat gets its next lower one, or else its lowest.
func (d *Definition) EffortFor(asked Effort) Effort {
	if len(d.Efforts) == 0 {
		return NoEffortSetting
	}
	if !asked.IsLevel() {
		return DefaultEffort
	}
	levels := slices.SortedFunc(slices.Values(d.Efforts), func(a, b Effort) int { return a.rank() - b.rank() })
	chosen := levels[0]
	for _, level := range levels {
		if !level.Above(asked) {
			chosen = level
		}
	}
	return chosen
}

func (d *Definition) findEffortProblem() (key, problem string) {
	for key, levels := range map[string][]Effort{
		"effort":       {d.Effort},
		"efforts":      d.Efforts,
		"effort_names": slices.Collect(maps.Keys(d.EffortNames)),
		"effort_files": slices.Collect(maps.Keys(d.EffortFiles)),
	} {
		for _, level := range levels {
			if problem := level.Problem(key); problem != "" {
				return key, problem
			}
		}
	}
	return d.findListProblem()
}

// effortFileNames returns the names of the files of all levels.
func (d *Definition) effortFileNames() (names []string) {
	for _, files := range d.EffortFiles {
		names = slices.AppendSeq(names, maps.Keys(files))
	}
	return names
}

// effortName returns the CLI's own word for the call's level, or "" if the call has no level.
func (l *launch) effortName() string {
	if !l.call.Effort.IsLevel() {
		return ""
	}
	return cmp.Or(l.EffortNames[l.call.Effort], string(l.call.Effort))
}

func (l *launch) effortArgs() []string {
	if !l.call.Effort.IsLevel() {
		return nil
	}
	return l.EffortArgs
}
