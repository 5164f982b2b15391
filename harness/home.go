package harness

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"conduct/harness/dialect"
	"conduct/internal/plain"
	"conduct/internal/textfile"
	"conduct/internal/tree"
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

// settingsFiles are the files that a CLI's settings lead to. They stay readable in a closed home folder.
type settingsFiles struct{ helpers, linkTargets []string }

func (c *Catalog) readSettingsFiles() map[string]settingsFiles {
	files := map[string]settingsFiles{}
	for _, d := range c.definitions {
		files[d.Name] = settingsFiles{
			helpers:     dialect.ProviderFiles(d.Dialect, dialect.Env(d.inheritedEnv(false))),
			linkTargets: linkTargets(expandPaths(d.Settings)),
		}
	}
	return files
}

// linkTargets returns where the settings point that are links, as into a folder of dotfiles. A call of an earlier run may have
// replaced such a link, which was reported. To limit what that could expose, the target must be a file of the same type.
func linkTargets(settings []string) (targets []string) {
	for _, path := range settings {
		target, err := os.Readlink(path)
		resolved := sandbox.RealPath(path)
		if err != nil || filepath.Ext(path) == "" || filepath.Ext(path) != filepath.Ext(resolved) || tree.IsDir(resolved) {
			continue
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(sandbox.RealPath(filepath.Dir(path)), target)
		}
		targets = append(targets, target)
	}
	return targets
}

// ClosedPathHint says how to open the closed path that the output of a failed process names, or which limit of
// Seatbelt it shows. It is "" if the output shows neither.
func ClosedPathHint(policy sandbox.Policy, env []string, output string) string {
	if limit := policy.SeatbeltLimitIn(output); limit != "" {
		return limit
	}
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
