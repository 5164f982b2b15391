package mcpserver_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"conduct/fixtures/contract"
	"conduct/fixtures/fakeapi"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/fixtures/rig"
)

// agentCLI is how a user installs conduct's server in a real CLI, and how that CLI's model reaches it.
type agentCLI struct {
	install, session string
	tool             func(name string, args toolArgs) fakeapi.Step
	useSkill         func(path string) fakeapi.Step
}

var agentCLIs = map[string]agentCLI{
	"claude": {
		install:  "claude mcp add --scope user conduct -- conduct mcp --max-calls 60 --per 24h",
		session:  "claude --allowedTools mcp__conduct,Skill,Bash -p",
		tool:     func(name string, args toolArgs) fakeapi.Step { return fakeapi.Call("mcp__conduct__"+name, args) },
		useSkill: func(string) fakeapi.Step { return fakeapi.Call("Skill", toolArgs{"skill": "conduct"}) },
	},
	"codex": {
		install: "codex mcp add conduct -- conduct mcp --max-calls 60 --per 24h",
		session: "codex exec --dangerously-bypass-approvals-and-sandbox -",
		tool: func(name string, args toolArgs) fakeapi.Step {
			input, _ := json.Marshal(args)
			code := fmt.Sprintf("text(JSON.stringify(await tools.mcp__conduct__%s(%s)));", name, input)
			return fakeapi.Send(fakeapi.Reply{Tool: "exec", Text: code})
		},
		useSkill: fakeapi.Read,
	},
	"gemini": {
		install:  "gemini mcp add --scope user conduct conduct mcp -- --max-calls 60 --per 24h",
		session:  "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo",
		tool:     func(name string, args toolArgs) fakeapi.Step { return fakeapi.Call("mcp_conduct_"+name, args) },
		useSkill: func(string) fakeapi.Step { return fakeapi.Call("activate_skill", toolArgs{"name": "conduct"}) },
	},
}

// TestAgentsAsClients has each real CLI, told by the fake API what to do, use the server and then the skill.
// The seats of the runs that it starts are scripted.
func TestAgentsAsClients(t *testing.T) {
	t.Parallel()
	for name, cli := range agentCLIs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := rig.ScriptedEnv(t, agreeAtOnce, name)
			shell := func(line string) string {
				out, err := s.Command(s.Project.Dir, "sh", "-c", line).CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v\n%s", line, err, out)
				}
				return string(out)
			}
			if help := s.Conduct("mcp", "--help").Stdout; !strings.Contains(help, cli.install) {
				t.Errorf("the help does not give %q:\n%s", cli.install, help)
			}
			shell(cli.install)
			_, path, _ := strings.Cut(strings.TrimSpace(shell("conduct skill")), name+": installed ")

			s.API.On("second opinion please",
				cli.tool("verify", toolArgs{"problem": "A design"}),
				cli.tool("progress", toolArgs{"run": "last", "wait_seconds": 50}),
				cli.tool("result", toolArgs{"run": "last"}),
				cli.useSkill(path),
				fakeapi.Shell("conduct verify --detach --json --yes --max-calls 6 'From the skill'"),
				fakeapi.Say("Done."),
			)
			shell("echo second opinion please | " + cli.session)
			for what, want := range map[string]string{
				"the skill's description": "Get a second opinion from other vendors",
				"the skill's text":        "Always detach",
				"the run's report":        "the final design",
			} {
				if !s.API.Saw(want) {
					t.Errorf("the model never got %s. Its tools gave:\n%s", what, s.ToolResults())
				}
			}
			wantRunOutlivesSession(t, s)
		})
	}
}

func wantRunOutlivesSession(t *testing.T, s *contract.Env) {
	ids := regexp.MustCompile(`\d{8}-\d{6}-\w{4}`).FindAllString(s.ToolResults(), -1)
	if len(ids) < 2 || ids[0] == ids[len(ids)-1] {
		t.Fatalf("the shell started no run:\n%s", s.ToolResults())
	}
	if end := connect(t, s).await(ids[len(ids)-1]); end.Outcome != "consensus" {
		t.Errorf("the detached run: %s", end.text)
	}
}

func TestSkillKeepsTheUsersEdits(t *testing.T) {
	t.Parallel()
	s := rig.ScriptedEnv(t, "")
	s.Conduct("skill").WantExit(4)
	s.Conduct("skill", "alpha").WantExit(2)
	s.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(s.Home, "elsewhere"))
	path := filepath.Join(s.Home, "elsewhere/skills/conduct/SKILL.md")
	for range 2 {
		s.Conduct("skill", "claude").WantExit(0)
	}
	edited := s.Conduct("skill", "--print").Stdout + "My own rule.\n"
	s.Must(lab.WriteFile(path, edited))
	s.Conduct("skill", "claude").WantExit(2)
	s.Conduct("skill", "--remove").WantExit(2)
	if now, err := os.ReadFile(path); string(now) != edited {
		t.Errorf("the user's edit was lost: %v", err)
	}
	s.Conduct("skill", "claude", "--force").WantExit(0)
	s.Conduct("skill", "--remove").WantExit(0)
	if repo.Exists(filepath.Dir(path)) {
		t.Error("the skill is still there")
	}
}

// TestASandboxedAgentSeatsRealCLIs has codex, whose shell can write nothing and whose servers get a trimmed
// environment, start a run whose seats are the real codex too.
func TestASandboxedAgentSeatsRealCLIs(t *testing.T) {
	t.Parallel()
	s := contract.New(t, repo.Files{"a.go": "package a\n"}, "codex")
	codex := agentCLIs["codex"]
	s.API.On("second opinion please",
		codex.tool("debate", toolArgs{"problem": "Why?", "rounds": 0}),
		codex.tool("progress", toolArgs{"run": "last", "wait_seconds": 50}),
		fakeapi.Say("Done."),
	)
	s.API.On("", fakeapi.Fit("{}"))
	line := codex.install + ` && echo second opinion please | codex exec --sandbox read-only` +
		` -c 'mcp_servers.conduct.env_vars=["CODEX_API_KEY"]' -c 'mcp_servers.conduct.default_tools_approval_mode="approve"' -`
	if out, err := s.Command(s.Project.Dir, "sh", "-c", line).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if end := connect(t, s).try("runs", nil); !strings.Contains(end.text, `"protocol":"debate"`) {
		t.Fatalf("no run was started: %s", s.ToolResults())
	}
	if end := connect(t, s).await("last"); end.Outcome != "decided" {
		t.Errorf("the run: %s", end.text)
	}
}
