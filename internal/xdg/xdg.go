// Package xdg names conduct's own folders. They follow the XDG base directory rules on macOS too, as the
// agent CLIs do.
package xdg

import (
	"os"
	"path/filepath"
)

// Config holds the user's harnesses.toml and config.toml.
func Config() string { return dir("XDG_CONFIG_HOME", ".config") }

// State holds the index of runs and what conduct remembers about logins.
func State() string { return dir("XDG_STATE_HOME", ".local/state") }

// Cache holds what can be made again, such as the copies of runs that are not done.
func Cache() string { return dir("XDG_CACHE_HOME", ".cache") }

func dir(variable, underHome string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "conduct")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		home = os.TempDir()
	}
	return filepath.Join(home, underHome, "conduct")
}
