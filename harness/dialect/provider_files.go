package dialect

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
)

// providerSettings return the parts of a CLI's settings that say how it reaches its model. The other parts are left out, because a
// path there may be one that the user forbids.
var providerSettings = map[string]func(Env) []any{
	"claude": func(env Env) []any {
		s, _ := readSettings(filepath.Join(env.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"))
		return []any{s["apiKeyHelper"], s["awsAuthRefresh"], s["awsCredentialExport"], s["otelHeadersHelper"], s["env"]}
	},
	"codex": func(env Env) []any {
		var s map[string]any
		_, _ = toml.DecodeFile(filepath.Join(env.folder("CODEX_HOME", ".codex"), "config.toml"), &s) // prepareCodex reports the error
		return []any{s["model_providers"], s["model_catalog_json"], s["model_instructions_file"], s["experimental_compact_prompt_file"]}
	},
	"opencode": func(env Env) []any {
		s, _ := opencodeProviders(env)
		return []any{s["provider"]}
	},
}

var pathInSetting = regexp.MustCompile(`(?:~|\$HOME|\$\{HOME\})?/[^\s"';|&(){}]+`)

// ProviderFiles returns the paths that the provider settings of a dialect's CLI name, such as a script that prints its key.
func ProviderFiles(name string, env Env) []string {
	if read := providerSettings[name]; read != nil {
		return pathsIn(read(env), env["HOME"])
	}
	return nil
}

func pathsIn(value any, home string) (paths []string) {
	switch value := value.(type) {
	case string:
		// A whole value may be a path with spaces.
		for _, path := range append(pathInSetting.FindAllString(value, -1), value) {
			if start, rest, _ := strings.Cut(path, "/"); start == "~" || start == "$HOME" || start == "${HOME}" {
				path = filepath.Join(home, rest)
			}
			if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
				paths = append(paths, path)
			}
		}
	case []any:
		for _, item := range value {
			paths = append(paths, pathsIn(item, home)...)
		}
	case map[string]any:
		for _, item := range value {
			paths = append(paths, pathsIn(item, home)...)
		}
	}
	return paths
}
