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

var (
	manySeats = []string{"solvers", "critics", "judge", "investigators", "reviewers"}
	oneSeat   = []string{"advocate", "synthesizer", "fixer", "executor", "challenger", "arbiter"}
	roles     = slices.Concat(manySeats, oneSeat)
)

// UnmarshalTOML takes each role as a list, or as the comma-separated text that its flag takes.
func (s *Seats) UnmarshalTOML(data any) error {
	table, ok := data.(map[string]any)
	if !ok {
		return errors.New(`seats must be a table, such as [seats] with solvers = ["claude", "codex"] under it`)
	}
	*s = Seats{}
	for _, role := range slices.Sorted(maps.Keys(table)) {
		values, isList := table[role].([]any)
		if !isList {
			values = []any{table[role]}
		}
		(*s)[role] = []string{}
		for _, value := range values {
			text, ok := value.(string)
			if !ok && slices.Contains(roles, role) {
				return fmt.Errorf("seats.%s must name harnesses in quotes, not %v", role, value)
			}
			for seat := range strings.SplitSeq(text, ",") {
				(*s)[role] = append((*s)[role], strings.TrimSpace(seat))
			}
		}
	}
	return nil
}

func (s Seats) check(f file) error {
	for _, role := range slices.Sorted(maps.Keys(s)) {
		key := []string{"seats", role}
		switch {
		case !slices.Contains(roles, role):
			return tomlfile.UnknownKey(f.name, f.text, key, roles)
		case slices.Contains(s[role], ""):
			return f.bad(key, "seats.%s has an empty seat", role).Hint("a seat is harness or harness:model")
		case slices.Contains(oneSeat, role) && len(s[role]) > 1:
			return f.bad(key, "seats.%s is one seat, and %d are named", role, len(s[role])).Hint("keep one of them")
		}
	}
	return nil
}
