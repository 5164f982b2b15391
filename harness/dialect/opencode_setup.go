package dialect

import (
	"path/filepath"
	"strings"
)

// opencodeHosted is the provider to which the CLI falls back, with no login, when no model is set.
const opencodeHosted = "opencode"

// prepareOpencode gives the CLI a private settings folder, with the user's providers and model. With the real folder
// it would run plugins despite --pure, start MCP servers and load instructions.
func prepareOpencode(call Call) (Setup, error) {
	s, err := opencodeProviders(call.Env)
	if err != nil {
		return Setup{}, err
	}
	if err := call.putFiles(s, "opencode.json", "conduct-tool.json"); err != nil {
		return Setup{}, err
	}
	if !wantsHosted(call, s) {
		disabled, _ := s["disabled_providers"].([]any)
		s["disabled_providers"] = append(disabled, opencodeHosted)
	}
	home := filepath.Join(call.Scratch, "config")
	privateFolder := filepath.Join(home, "opencode")
	if err := writeSettings(filepath.Join(privateFolder, "opencode.json"), s); err != nil {
		return Setup{}, err
	}
	// Without a lock file and node_modules, the CLI downloads its plugin package into the new folder at every call.
	installed := settings{"packages": settings{"": settings{"dependencies": settings{"@opencode-ai/plugin": "*"}}}}
	if err := writeSettings(filepath.Join(privateFolder, "package-lock.json"), installed); err != nil {
		return Setup{}, err
	}
	if err := writeFile(filepath.Join(privateFolder, "node_modules", ".keep"), nil); err != nil {
		return Setup{}, err
	}
	return Setup{
		Env:  map[string]string{"XDG_CONFIG_HOME": home, "OPENCODE_CONFIG": "", "OPENCODE_CONFIG_CONTENT": ""},
		Hide: opencodeConfigAbove(call.Dir),
	}, nil
}

// opencodeProviders returns the part of the user's settings that says which model answers.
func opencodeProviders(env Env) (settings, error) {
	folder := filepath.Join(env.folder("XDG_CONFIG_HOME", ".config"), "opencode")
	userSettings := settings{}
	for _, path := range []string{
		filepath.Join(folder, "config.json"), filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc"),
		env["OPENCODE_CONFIG"],
	} {
		layer, err := readSettings(path)
		if err != nil {
			return nil, err
		}
		put(userSettings, layer)
	}
	layer, err := parseSettings("$OPENCODE_CONFIG_CONTENT", []byte(env["OPENCODE_CONFIG_CONTENT"]))
	put(userSettings, layer)
	s := settings{}
	for _, key := range []string{"provider", "model", "enabled_providers", "disabled_providers"} {
		put(s, userSettings[key], key)
	}
	return s, err
}

func wantsHosted(call Call, s settings) bool {
	model, _ := s["model"].(string)
	return opencodeLogins(call.Env)[opencodeHosted] != nil || call.Env["OPENCODE_API_KEY"] != "" ||
		strings.HasPrefix(model, opencodeHosted+"/") || strings.HasPrefix(call.Model, opencodeHosted+"/")
}

// opencodeConfigAbove lists the plugins and settings in the folders above dir. The CLI searches upwards until the root
// of a git work tree, and the copy is not one. The .opencode folder itself is not listed, because it may contain the
// program.
func opencodeConfigAbove(dir string) []string {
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

// opencodeHasLogin checks for a key in the settings, and for an entry in the login file, which a logout leaves as an
// empty object. "opencode auth list" cannot be used, because it exits with 0 in both cases.
func opencodeHasLogin(env Env) bool {
	return opencodeHasKeyInSettings(env) || len(opencodeLogins(env)) > 0
}

func opencodeHasKeyInSettings(env Env) bool {
	s, _ := opencodeProviders(env) // prepareOpencode reports a broken file
	providers, _ := s["provider"].(settings)
	for name := range providers {
		if lookup(providers, name, "options", "apiKey") != nil {
			return true
		}
	}
	return false
}
