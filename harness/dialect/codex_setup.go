package dialect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// prepareCodex disables each of the user's MCP servers by name. An empty table would be merged with the user's table,
// and --ignore-user-config would also drop the user's provider and model.
func prepareCodex(call Call) (Setup, error) {
	folder := call.Env.folder("CODEX_HOME", ".codex")
	var userSettings struct {
		Servers map[string]toml.Primitive `toml:"mcp_servers"`
	}
	path := filepath.Join(folder, "config.toml")
	if _, err := toml.DecodeFile(path, &userSettings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Setup{}, fmt.Errorf("cannot read the settings in %s: %w", path, err)
	}
	var setup Setup
	if call.Env["CODEX_API_KEY"] == "" { // "codex exec" reads no other variable
		setup.Env = map[string]string{"CODEX_API_KEY": call.Env["OPENAI_API_KEY"]}
	}
	var disabled []string
	for _, name := range slices.Sorted(maps.Keys(userSettings.Servers)) {
		disabled = append(disabled, toml.Key{name}.String()+"={enabled=false}")
	}
	if disabled != nil {
		setup.Args = []string{"-c", "mcp_servers={" + strings.Join(disabled, ",") + "}"}
	}
	return setup, nil
}

// codexUsesKeyring reads where the user has told the CLI to keep its login. With "auto", a login in the keyring leaves no file.
func codexUsesKeyring(env Env) bool {
	folder := env.folder("CODEX_HOME", ".codex")
	var userSettings struct {
		Store string `toml:"cli_auth_credentials_store"`
	}
	_, _ = toml.DecodeFile(filepath.Join(folder, "config.toml"), &userSettings) // prepareCodex reports a broken file
	return userSettings.Store == "keyring" || userSettings.Store == "auto" && !exists(filepath.Join(folder, "auth.json"))
}
