package harness_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"conduct/harness"
)

func TestToolAccess(t *testing.T) {
	const mine = "[harness.mine]\ncommand = ['agent']\n"
	const mcp, none = harness.ToolViaMCP, harness.NoToolAccess
	for _, c := range []struct {
		name, text string
		want       harness.ToolAccess
		warnsOf    string
	}{
		{"claude", "", mcp, ""},
		{"codex-local", "", mcp, ""},
		{"agy", "", none, ""},
		{"ollama", "", none, ""},
		{"mine", mine, harness.ToolViaShell, ""},
		{"mine", mine + "no_tools = true", none, ""},
		{"mine", mine + "tool.via = 'mcp'", mcp, ""},
		{"mine", "[harness.mine]\nlike = 'claude'\nmodel = 'opus'", mcp, ""},
		{"mine", mine + "like = 'claude'", none, "command"},
		{"claude", "[harness.claude]\nread_args = []", none, "read_args"},
		{"claude", "[harness.claude]\nread_args = []\ntool.via = 'mcp'", mcp, ""},
		{"claude", "[harness.claude]\nread_args = []\ntool.via = 'none'", none, ""},
		{"codex-local", "[harness.codex]\ncommand = ['codex', 'exec']", none, "command"},
		{"gemini", "[harness.gemini]\nfiles.'tools.json' = '{}'", none, "files"},
		{"opencode", "[harness.opencode]\nenv.OPENCODE_PERMISSION = '{}'", mcp, ""},
	} {
		catalog, err := load(t, c.text)
		if err != nil {
			t.Fatal(err)
		}
		d, err := catalog.Get(c.name)
		if err != nil {
			t.Fatal(err)
		}
		warning := strings.Join(d.Warnings(), "\n")
		if d.ToolAccess() != c.want || (warning == "") != (c.warnsOf == "") || !strings.Contains(warning, c.warnsOf) {
			t.Errorf("%s with %q: got %s and the warning %q, want %s", c.name, c.text, d.ToolAccess(), warning, c.want)
		}
	}
}

func TestInvalidToolSettings(t *testing.T) {
	for text, want := range map[string]string{
		"tool.via = 'bash'":      `my.toml:2: harness "claude": tool.via is`,
		"tool.files.'../a' = ''": "a relative path without ..",
		"tool.arg = []":          "args",
	} {
		if _, err := load(t, "[harness.claude]\n"+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestToolSettingsChangeOnlyACallThatCanReachItsTool(t *testing.T) {
	const keys = `last_args = ["last"]
tool = {via = "mcp", args = ["added"], drop_args = ["--safe"], env.WIRED = "yes", files."mcp.json" = "{tool_json}"}
[harness.changed]
like = "mine"
read_args = ["own"]
`
	const script = `file=$(cat "${CONDUCT_SCHEMA%/*}/mcp.json" || echo '""')
printf '{"note":"%s,%s,%s,%s"}' "$*" "$WIRED" "${CONDUCT_TOOL:+set}" "$(printf %s "$file" | sed 's/^"//; s/"$//')"`
	const path = `/odd "name"/tool`
	on := harness.Tool{Path: path, Names: []string{"run"}}
	for _, c := range []struct {
		name string
		tool harness.Tool
		want string
	}{
		{"mine", on, "added last,yes,set," + path},
		{"mine", harness.Tool{}, "--safe last,,,"},
		{"mine", harness.Tool{Path: path}, "--safe last,,set,"},
		{"changed", on, "--safe own last,,set,"},
	} {
		f := newFixture(t, "", script)
		var err error
		f.catalog, err = load(t, fmt.Sprintf("[harness.mine]\ncommand = ['sh', '%s/agent.sh', '--safe']\n%s", f.home, keys))
		if err != nil {
			t.Fatal(err)
		}
		f.call.Tool = c.tool
		result := f.runAs(c.name)
		var got note
		if err := json.Unmarshal(result.Answer, &got); err != nil || got.Note != c.want {
			t.Errorf("%s with the tool %q: got %q (%s), want %q", c.name, c.tool, got.Note, result.Message, c.want)
		}
	}
}
