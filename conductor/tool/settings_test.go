package tool_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduct/conductor/settings"
	"conduct/conductor/tool/program"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/internal/lists"
	"conduct/sandbox"
)

func TestWhichToolsASeatHas(t *testing.T) {
	lab.Slow(t)
	on, off := new(true), new(false)
	for name, c := range map[string]struct {
		level             sandbox.Level
		flags             settings.ToolSwitches
		project, user     string
		commands, history bool
	}{
		"by default":                 {level: sandbox.Bubblewrap, commands: true, history: true},
		"both flags":                 {level: sandbox.Bubblewrap, flags: settings.ToolSwitches{Commands: off, History: off}},
		"the project":                {level: sandbox.Bubblewrap, project: "commands = false", history: true},
		"the user over the project":  {level: sandbox.Bubblewrap, project: "history = true", user: "history = false", commands: true},
		"a project under Landlock":   {level: sandbox.Landlock, project: "commands = true", history: true},
		"the flag under Landlock":    {level: sandbox.Landlock, flags: settings.ToolSwitches{Commands: on}, commands: true, history: true},
		"the flag without a sandbox": {level: sandbox.CopyOnly, flags: settings.ToolSwitches{Commands: on}, history: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.level)
			s.req.Tools = c.flags
			s.Project.Commit("The subject", repo.Files{"conduct.toml": c.project + "\n"})
			s.Home.Write(repo.Files{".config/conduct/config.toml": c.user})
			s.ask(question{IfCommands: "Run the probe.", IfHistory: "Read the blame."}, func(call inprocess.Call) string {
				for _, want := range []struct {
					on          bool
					args, parts []string
				}{
					{c.commands, []string{"run", ":"}, []string{"Run the probe.", "run 'LINE'"}},
					{c.history, []string{"log"}, []string{"Read the blame.", "blame PATH", "The subject"}},
				} {
					if output, exit := call.UseTool(want.args...); want.on && exit != 0 || !want.on && exit != program.ExitRefused {
						t.Errorf("%q gave exit %d: %s", want.args, exit, output)
					}
					for _, part := range want.parts {
						if strings.Contains(call.Prompt, part) != want.on {
							t.Errorf("whether the prompt has %q should be %v", part, want.on)
						}
					}
				}
				return ""
			})
		})
	}
}

func TestMCPOffersTheToolsThatAreOn(t *testing.T) {
	s := newScene(t, sandbox.Bubblewrap)
	s.req.Tools.History = new(false)
	s.ask(question{}, func(c inprocess.Call) string {
		transport := &mcp.CommandTransport{Command: exec.Command(c.Tool.Path, "mcp")}
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(c.Context, transport, nil)
		if err != nil {
			t.Error(err)
			return ""
		}
		defer session.Close()
		offered, err := session.ListTools(c.Context, nil)
		must(t, err)
		if names := lists.Map(offered.Tools, func(tool *mcp.Tool) string { return tool.Name }); strings.Join(names, " ") != "run" {
			t.Errorf("the tools are %q", names)
		}
		result, err := session.CallTool(c.Context, &mcp.CallToolParams{Name: "run", Arguments: map[string]string{"line": "sh test.sh"}})
		must(t, err)
		if text := result.Content[0].(*mcp.TextContent).Text; result.IsError || !strings.Contains(text, "FAIL: want 4\n[command:") {
			t.Errorf("the result is %q", text)
		}
		return ""
	})
}
