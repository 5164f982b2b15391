package harness

import (
	"fmt"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"conduct/internal/plain"
	"conduct/internal/textfile"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

func userSettingsFile() string { return filepath.Join(xdg.Config(), "config.toml") }

// UserReadable returns the paths that the user's config.toml opens for every call and command. A file that cannot be read opens
// nothing. Package settings reports its errors, before a run starts.
func UserReadable() []string {
	var settings struct {
		Readable []string `toml:"readable"`
	}
	text, _ := textfile.Read(userSettingsFile(), maxFileBytes)
	if _, err := toml.Decode(text, &settings); err != nil {
		return nil
	}
	return expandPaths(settings.Readable)
}

// ClosedPathHint says how to open the closed path that the output of a failed process names. It is "" if there is no such path.
func ClosedPathHint(policy sandbox.Policy, env []string, output string) string {
	path := policy.ClosedPathIn(output, env)
	if path == "" {
		return ""
	}
	return plain.Line(fmt.Sprintf("the sandbox closes %s; to open it, add it to readable = [...] in %s", path, userSettingsFile()))
}

// withClosedPathHint adds that hint to the message of a failed call.
func withClosedPathHint(message string, policy sandbox.Policy, env []string, stderr string) string {
	if hint := ClosedPathHint(policy, env, message+"\n"+stderr); hint != "" {
		return message + " (" + hint + ")"
	}
	return message
}
