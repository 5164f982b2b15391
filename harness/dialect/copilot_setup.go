package dialect

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

func copilotFolder(env Env) string { return env.folder("COPILOT_HOME", ".copilot") }

// prepareCopilot gives the CLI a private home, with the user's login and choice of model. It has no flag that turns
// off the user's hooks, plugins and servers, or its own transcripts. The login's file cannot be linked, because it also
// lists the user's plugins and trusted folders.
func prepareCopilot(call Call) (Setup, error) {
	home := filepath.Join(call.Scratch, "copilot")
	effort := settings{}
	if err := call.putFiles(effort, "effort.json"); err != nil {
		return Setup{}, err
	}
	for name, keys := range map[string][]string{
		"config.json":   {"lastLoggedInUser", "loggedInUsers", "authTokens", "copilotTokens"},
		"settings.json": {"model", "effortLevel", "contextTier", "autoTier", "proxyUrl", "proxyKerberosServicePrincipal", "storeTokenPlaintext"},
	} {
		user, err := readSettings(filepath.Join(copilotFolder(call.Env), name))
		if err != nil {
			return Setup{}, err
		}
		s := settings{}
		for _, key := range keys {
			put(s, user[key], key)
		}
		if err := call.putFiles(s, name); err != nil {
			return Setup{}, err
		}
		if name == "settings.json" {
			put(s, effort)
		}
		if err := writeSettings(filepath.Join(home, name), s); err != nil {
			return Setup{}, err
		}
	}
	setup := Setup{Env: map[string]string{"COPILOT_HOME": home, "COPILOT_PKG_CACHE_HOME": home}}
	// With a provider of the user's own, the CLI ignores the setting for a model that it does not know, but obeys the flag.
	if level, ok := effort["effortLevel"].(string); ok && call.Env["COPILOT_PROVIDER_BASE_URL"] != "" {
		setup.Args = []string{"--reasoning-effort", level}
	}
	return setup, linkUnpackedCopilots(call.Env, home)
}

// linkUnpackedCopilots links the versions in the user's cache into home, where the CLI otherwise unpacks over 200 MB
// for every call. The cache itself must stay read-only, because the user's next session runs the code in it.
func linkUnpackedCopilots(env Env, home string) error {
	cache := env.folder("XDG_CACHE_HOME", ".cache")
	if runtime.GOOS == "darwin" {
		cache = filepath.Join(env["HOME"], "Library", "Caches")
	}
	folder := filepath.Join(cache, "copilot")
	versions, _ := fs.Glob(os.DirFS(folder), "pkg/*/[0-9]*") // The pattern is valid.
	for _, version := range versions {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, version)), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(folder, version), filepath.Join(home, version)); err != nil {
			return err
		}
	}
	return nil
}

// copilotHasLogin looks for an account, because config.json exists without one. With a provider of the user's own, the
// account is not used, and the provider may need no key.
func copilotHasLogin(env Env) bool {
	if env["COPILOT_PROVIDER_BASE_URL"] != "" {
		return env["COPILOT_PROVIDER_API_KEY"] == "" && env["COPILOT_PROVIDER_BEARER_TOKEN"] == ""
	}
	config, _ := readSettings(filepath.Join(copilotFolder(env), "config.json")) // prepareCopilot reports a broken file
	users, _ := config["loggedInUsers"].([]any)
	return len(users) > 0
}

// copilotUsesKeyring reports whether there is an account whose token is not in config.json.
func copilotUsesKeyring(env Env) bool {
	config, _ := readSettings(filepath.Join(copilotFolder(env), "config.json")) // prepareCopilot reports a broken file
	tokens, _ := config["authTokens"].(settings)
	olderTokens, _ := config["copilotTokens"].(settings)
	return env["COPILOT_PROVIDER_BASE_URL"] == "" && copilotHasLogin(env) && len(tokens)+len(olderTokens) == 0
}
