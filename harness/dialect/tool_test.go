package dialect

import (
	"os"
	"path/filepath"
	"testing"
)

func TestActivityNamesACallOfTheTool(t *testing.T) {
	const input = `{"line":"go test"}`
	for name, line := range map[string]string{
		"claude":   `{"type":"assistant","message":{"content":[{"type":"tool_use","name":"mcp__conduct-tool__run","input":` + input + `}]}}`,
		"codex":    `{"type":"item.started","item":{"type":"mcp_tool_call","server":"conduct-tool","tool":"run","arguments":` + input + `}}`,
		"gemini":   `{"type":"tool_use","tool_name":"mcp_conduct-tool_run","parameters":` + input + `}`,
		"opencode": `{"type":"tool_use","part":{"tool":"conduct-tool_run","state":{"input":` + input + `}}}`,
	} {
		if event := Get(name).Decode([]byte(line)); event.Activity != "running go test" || !event.UsesTool {
			t.Errorf("%s: got %+v", name, event)
		}
	}
}

func TestClaudeGetsACopyOfTheSettingsOnlyIfItsDefinitionAsks(t *testing.T) {
	folder := t.TempDir()
	call := Call{Env: Env{"CLAUDE_CONFIG_DIR": folder}, Scratch: t.TempDir()}
	prepareWith := func(userSettings string) (Setup, error) {
		if err := writeFile(filepath.Join(folder, "settings.json"), []byte(userSettings)); err != nil {
			t.Fatal(err)
		}
		return prepareClaude(call)
	}
	if setup, err := prepareWith("{broken"); err != nil || setup.Args != nil {
		t.Errorf("without the file: got %v, %v", setup.Args, err)
	}

	call.Files = map[string]string{"claude-settings.json": `{"hooks": null, "disableAllHooks": true}`}
	if _, err := prepareWith("{broken"); err == nil {
		t.Error("broken settings were ignored")
	}
	setup, err := prepareWith("\ufeff" + `{"model": "mine", "hooks": {"Stop": []}, "disableAllHooks": false}` + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(setup.Args[1]); string(text) != `{"disableAllHooks":true,"model":"mine"}` {
		t.Errorf("the CLI got %s", text)
	}
}
