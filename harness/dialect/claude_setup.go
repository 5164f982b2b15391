package dialect

import (
	"maps"
	"path/filepath"
)

// prepareClaude does nothing unless the definition has the file claude-settings.json. Then the CLI gets a copy of the
// user's settings, in which each key of that file replaces the user's, and null removes it. The CLI's own merging
// could add a hook or a plugin, but not remove one.
func prepareClaude(call Call) (Setup, error) {
	text, isDefined := call.Files["claude-settings.json"]
	if !isDefined {
		return Setup{}, nil
	}
	defined, err := parseSettings("claude-settings.json", []byte(text))
	if err != nil {
		return Setup{}, err
	}
	// A broken file is an error. Without it the code might go to the vendor, and not to the user's gateway.
	s, err := readSettings(filepath.Join(call.Env.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
	if err != nil {
		return Setup{}, err
	}
	maps.Copy(s, defined)
	maps.DeleteFunc(s, func(_ string, value any) bool { return value == nil })
	path := filepath.Join(call.Scratch, "claude-settings.json")
	return Setup{Args: []string{"--settings", path}}, writeSettings(path, s)
}
