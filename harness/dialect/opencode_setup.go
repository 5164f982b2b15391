package dialect

import (
	"errors"
	"path/filepath"
	"strings"
)

// opencodeHosted is the provider to which the CLI falls back, with no login, when no model is set.
const opencodeHosted = "opencode"

// prepareOpencode gives the CLI a settings folder of its own, with the user's providers and model. From
// the real one it runs plugins despite --pure, starts MCP servers and loads instructions.
func prepareOpencode(call Call) (Setup, error) {
	s, err := opencodeProviders(call.Env)
	if err != nil {
		return Setup{}, err
	}
	defined, err := parseSettings("opencode.json", []byte(call.Files["opencode.json"]))
	if err != nil {
		return Setup{}, err
	}
	put(s, defined)
	if !wantsHosted(call, s) {
		disabled, _ := s["disabled_providers"].([]any)
		s["disabled_providers"] = append(disabled, opencodeHosted)
	}
	home := filepath.Join(call.Scratch, "config")
	own := filepath.Join(home, "opencode")
	// Without these two the CLI downloads its plugin kit into the new folder, at every call.
	installed := settings{"packages": settings{"": settings{"dependencies": settings{"@opencode-ai/plugin": "*"}}}}
	err = errors.Join(
		writeSettings(filepath.Join(own, "opencode.json"), s),
		writeSettings(filepath.Join(own, "package-lock.json"), installed),
		writeFile(filepath.Join(own, "node_modules", ".keep"), nil))
	return Setup{
		Env:  map[string]string{"XDG_CONFIG_HOME": home, "OPENCODE_CONFIG": "", "OPENCODE_CONFIG_CONTENT": ""},
		Hide: opencodeAbove(call.Dir),
	}, err
}

// opencodeProviders returns the part of the user's settings that says which model answers.
func opencodeProviders(env Env) (settings, error) {
	folder := filepath.Join(env.folder("XDG_CONFIG_HOME", ".config"), "opencode")
	users := settings{}
	for _, path := range []string{
		filepath.Join(folder, "config.json"), filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"), env["OPENCODE_CONFIG"],
	} {
		layer, err := readSettings(path)
		if err != nil {
			return nil, err
		}
		put(users, layer)
	}
	layer, err := parseSettings("$OPENCODE_CONFIG_CONTENT", []byte(env["OPENCODE_CONFIG_CONTENT"]))
	put(users, layer)
	s := settings{}
	for _, key := range []string{"provider", "model", "enabled_providers", "disabled_providers"} {
		put(s, users[key], key)
	}
	return s, err
}

func wantsHosted(call Call, s settings) bool {
	model, _ := s["model"].(string)
	return opencodeLogins(call.Env)[opencodeHosted] != nil || call.Env["OPENCODE_API_KEY"] != "" ||
		strings.HasPrefix(model, opencodeHosted+"/") || strings.HasPrefix(call.Model, opencodeHosted+"/")
}

// opencodeAbove lists the plugins and settings in the folders above dir. The CLI looks up to the root of
// a git work tree, and the copy is none. A whole .opencode may hold the program itself, so it stays.
func opencodeAbove(dir string) []string {
	var found []string
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		for _, name := range []string{
			"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
			".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools",
		} {
			if path := filepath.Join(dir, name); filepath.IsAbs(path) && exists(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

func opencodeLogins(env Env) settings {
	logins, _ := readSettings(filepath.Join(env.folder("XDG_DATA_HOME", ".local/share"), "opencode", "auth.json"))
	return logins
}

// opencodeHasLogin looks inside the login file, which a logout leaves as an empty table, and for a key in
// the settings. "opencode auth list" exits 0 either way.
func opencodeHasLogin(env Env) bool {
	s, _ := opencodeProviders(env) // prepareOpencode reports a broken file
	providers, _ := s["provider"].(settings)
	for name := range providers {
		if lookUp(providers, name, "options", "apiKey") != nil {
			return true
		}
	}
	return len(opencodeLogins(env)) > 0
}
