package dialect

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestCopilotsLoginIsAnAccountOrAProviderWithoutAKey(t *testing.T) {
	const account = `"loggedInUsers": [{"host": "https://github.com", "login": "me"}]`
	const provider = "COPILOT_PROVIDER_BASE_URL"
	for name, c := range map[string]struct {
		config         string
		env            Env
		login, keyring bool
	}{
		"never logged in":        {"// A comment.\n" + `{"loggedInUsers": []}`, nil, false, false},
		"token in the keyring":   {"{" + account + "}", nil, true, true},
		"token in the file":      {"{" + account + `, "authTokens": {"me": {"token": "gho_x"}}}`, nil, true, false},
		"provider without a key": {"{" + account + "}", Env{provider: "http://127.0.0.1:1"}, true, false},
		"provider with a key":    {"{" + account + "}", Env{provider: "http://127.0.0.1:1", "COPILOT_PROVIDER_API_KEY": "k"}, false, false},
	} {
		env := callAtHome(t, map[string]string{".copilot/config.json": c.config}).Env
		maps.Copy(env, c.env)
		if login, keyring := copilotHasLogin(env), copilotUsesKeyring(env); login != c.login || keyring != c.keyring {
			t.Errorf("%s: has a login: %t, uses the keyring: %t", name, login, keyring)
		}
	}
}

func TestCopilotsPrivateHomeLinksWhatItHasUnpacked(t *testing.T) {
	const program = "pkg/linux-x64/1.2.3/index.js"
	call := callAtHome(t, map[string]string{".cache/copilot/" + program: "", "Library/Caches/copilot/" + program: ""})
	if _, err := os.Stat(filepath.Join(prepared(t, "copilot", call).Env["COPILOT_PKG_CACHE_HOME"], program)); err != nil {
		t.Error(err)
	}
}

func TestCopilotsEvents(t *testing.T) {
	for line, want := range map[string]Event{
		`{"type":"assistant.message","data":{"content":"A draft.","toolRequests":[{"name":"view"}]}}`: {UsesTool: true},
		`{"type":"session.warning","data":{"message":"1 MCP server was blocked by policy: 'conduct-tool'"}}`: {
			Denied: []string{"conduct-tool (blocked by a Copilot policy)"},
		},
		`{"type":"session.warning","data":{"message":"1 MCP server was blocked by policy: 'browser-use'"}}`: {},
		`{"type":"result","exitCode":1}`: {},
	} {
		if got := decodeCopilot([]byte(line)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v", line, got)
		}
	}
}
