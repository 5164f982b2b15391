package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"conduct/internal/tomlfile"
)

// Seats holds default seats by the name of the flag that would give them, such as "solvers".
type Seats map[string][]string

// knownRoles holds the keys that [seats] may have. The value is true if the role has only one seat.
var knownRoles = map[string]bool{}

// AllowRole makes a role's flag a valid key of [seats]. It must be called before any settings are read.
// If protocols share a flag, it takes several harnesses unless the role is single in all of them.
func AllowRole(flag string, single bool) {
	singleSoFar, known := knownRoles[flag]
	knownRoles[flag] = single && (singleSoFar || !known)
}

// UnmarshalTOML accepts a role's seats as a list, or as the comma-separated text that its flag takes.
func (s *Seats) UnmarshalTOML(data any) error {
	table, ok := data.(map[string]any)
	if !ok {
		return errors.New(`seats must be a table, such as [seats] with solvers = ["claude", "codex"] under it`)
	}
	*s = Seats{}
	for _, role := range slices.Sorted(maps.Keys(table)) {
		seats, err := splitSeats(table[role])
		// A value under an unknown key is not refused here, so that check can report the key.
		if _, known := knownRoles[role]; known && err != nil {
			return fmt.Errorf("seats.%s %w", role, err)
		}
		(*s)[role] = seats
	}
	return nil
}

// SeatList is a list of seats that belongs to no role.
type SeatList []string

// UnmarshalTOML accepts a list, or the comma-separated text that a flag takes.
func (l *SeatList) UnmarshalTOML(data any) error {
	seats, err := splitSeats(data)
	*l = seats
	return err
}

func splitSeats(data any) ([]string, error) {
	values, isList := data.([]any)
	if !isList {
		values = []any{data}
	}
	seats := []string{}
	for _, value := range values {
		text, ok := value.(string)
		if !ok {
			return nil, fmt.Errorf("must name harnesses in quotes, not %v", value)
		}
		for seat := range strings.SplitSeq(text, ",") {
			seats = append(seats, strings.TrimSpace(seat))
		}
	}
	return seats, nil
}

func (s Seats) check(f file) error {
	for _, role := range slices.Sorted(maps.Keys(s)) {
		key := []string{"seats", role}
		switch single, known := knownRoles[role]; {
		case !known:
			return tomlfile.UnknownKey(f.name, f.text, key, slices.Sorted(maps.Keys(knownRoles)))
		case slices.Contains(s[role], ""):
			return f.errorAt(key, "seats.%s has an empty seat", role).Hint("a seat is harness or harness:model")
		case single && len(s[role]) > 1:
			return f.errorAt(key, "seats.%s is one seat, and %d are named", role, len(s[role])).Hint("keep one of them")
		}
	}
	return nil
}
