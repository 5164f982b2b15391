package dialect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func callAtHome(t *testing.T, files map[string]string) Call {
	t.Helper()
	home := t.TempDir()
	for name, text := range files {
		if err := writeFile(filepath.Join(home, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return Call{Env: Env{"HOME": home}, Scratch: t.TempDir()}
}

func prepared(t *testing.T, name string, call Call) Setup {
	t.Helper()
	setup, err := Get(name).Prepare(call)
	if err != nil {
		t.Fatal(err)
	}
	return setup
}

func TestClaudeIsNeverSentALeadingSlash(t *testing.T) {
	if got := encodeClaude("\n/help me"); strings.HasPrefix(strings.TrimSpace(got), "/") || !strings.HasSuffix(got, "\n/help me") {
		t.Errorf("got %q", got)
	}
}

func TestCodexServersAreSwitchedOffByTheirQuotedNames(t *testing.T) {
	call := callAtHome(t, map[string]string{".codex/config.toml": "[mcp_servers.plain]\n[mcp_servers.'a.b c']\n"})
	want := []string{"-c", `mcp_servers={"a.b c"={enabled=false},plain={enabled=false}}`}
	if got := prepared(t, "codex", call).Args; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInvalidSettingsFileIsNamedInTheError(t *testing.T) {
	for name, file := range map[string]string{
		"codex": ".codex/config.toml", "gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.jsonc",
	} {
		if _, err := Get(name).Prepare(callAtHome(t, map[string]string{file: "{oops"})); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOpencodeUsesItsHostedModelsOnlyOnRequest(t *testing.T) {
	const userSettings = `{
		// a comment
		"provider": {"mine": {"options": {"apiKey": "k"}}}, "mcp": {"x": {}}, "plugin": ["p"],
	}`
	for model, disabled := range map[string]bool{"": true, "mine/m": true, "opencode/m": false} {
		call := callAtHome(t, map[string]string{".config/opencode/opencode.jsonc": userSettings})
		call.Model = model
		s, err := readSettings(filepath.Join(prepared(t, "opencode", call).Env["XDG_CONFIG_HOME"], "opencode", "opencode.json"))
		if err != nil || (s["disabled_providers"] != nil) != disabled || s["provider"] == nil || s["mcp"] != nil || s["plugin"] != nil {
			t.Errorf("for model %q got %v, %v", model, s, err)
		}
	}
}

func TestGeminiSavesARenewedLoginOnlyIfTheOriginalIsUnchanged(t *testing.T) {
	for _, c := range []struct{ name, renewed, meanwhile, want string }{
		{"renewed", `"renewed"`, `"first"`, `"renewed"`},
		{"the user logged in again", `"renewed"`, `"another"`, `"another"`},
		{"half written", `"rene`, `"first"`, `"first"`},
	} {
		call := callAtHome(t, map[string]string{".gemini/" + geminiLoginFile: `"first"`})
		setup := prepared(t, "gemini", call)
		realPath := filepath.Join(geminiFolder(call.Env), geminiLoginFile)
		link := filepath.Join(geminiFolder(setup.Env), geminiLoginFile)
		if err := os.Remove(link); err != nil {
			t.Fatal(err)
		}
		if err := writeFile(link, []byte(c.renewed)); err != nil {
			t.Fatal(err)
		}
		if err := writeFile(realPath, []byte(c.meanwhile)); err != nil {
			t.Fatal(err)
		}
		if err := setup.Finish(); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(realPath); string(got) != c.want {
			t.Errorf("%s: the login is %s, want %s", c.name, got, c.want)
		}
	}
}
