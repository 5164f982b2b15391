package settings

import (
	"math"
	"path/filepath"
	"strings"
	"time"

	"conduct/harness"
	"conduct/internal/xdg"
)

// User is what the user's config.toml says. A cap of zero is no cap.
type User struct {
	Seats    Seats   `toml:"seats"`
	MaxCalls int     `toml:"max_calls"`
	MaxCost  float64 `toml:"max_cost"`
	Consent  Consent `toml:"consent"`
	ToolSwitches
	// Effort applies to a harness that has none of its own. Timeout is the time limit of one call.
	Effort  harness.Effort `toml:"effort"`
	Timeout *time.Duration `toml:"timeout"`
	// Wait and Fallback are the defaults of --wait and --fallback.
	Wait     time.Duration `toml:"wait"`
	Fallback SeatList      `toml:"fallback"`
	// Readable is only checked here. Package harness reads it for each call and command.
	Readable []string `toml:"readable"`
}

// Consent is the user's standing consent. It covers any run that uses only these vendors and can finish within MaxCalls.
type Consent struct {
	Vendors  []string `toml:"vendors"`
	MaxCalls int      `toml:"max_calls"`
}

// UserFile is the path of the user's config.toml.
func UserFile() string { return filepath.Join(xdg.Config(), "config.toml") }

// LoadUser reads the user's config.toml, if there is one.
func LoadUser() (User, error) {
	data, err := read(UserFile())
	if err != nil {
		return User{}, err
	}
	var u User
	f, err := decode(UserFile(), data, &u)
	if err != nil {
		return User{}, err
	}
	if err := u.check(f); err != nil {
		return User{}, err
	}
	return u, nil
}

func (u User) check(f file) error {
	const hint = "standing consent needs both vendors = [...] and max_calls = N"
	switch {
	case u.MaxCalls < 0:
		return f.errorAt([]string{"max_calls"}, "max_calls is negative").Hint("remove it for no cap")
	case u.MaxCost < 0 || math.IsNaN(u.MaxCost) || math.IsInf(u.MaxCost, 0):
		return f.errorAt([]string{"max_cost"}, "max_cost is not an amount of dollars").Hint("remove it for no cap")
	case u.Effort.Problem("effort") != "":
		return f.errorAt([]string{"effort"}, "%s", u.Effort.Problem("effort")).Hint("remove it for each CLI's default")
	case u.Timeout != nil && *u.Timeout < time.Millisecond: // A number without a unit is read as nanoseconds.
		return f.errorAt([]string{"timeout"}, "timeout is not a time above 0").Hint(`write it in quotes, such as "45m"`)
	case u.Wait != 0 && u.Wait < time.Second: // A bare number is read as nanoseconds.
		return f.errorAt([]string{"wait"}, "wait is not a time of a second or more").Hint(`write it as wait = "6h"`)
	case len(u.Consent.Vendors) > 0 && u.Consent.MaxCalls <= 0:
		return f.errorAt([]string{"consent"}, "consent has no max_calls above zero").Hint(hint)
	case len(u.Consent.Vendors) == 0 && u.Consent.MaxCalls != 0:
		return f.errorAt([]string{"consent"}, "consent names no vendors").Hint(hint)
	}
	for _, path := range u.Readable {
		if !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "$") {
			return f.errorAt([]string{"readable"}, "readable has a relative path").Hint("start %q with /, ~/ or a variable", path)
		}
	}
	return u.Seats.check(f)
}
