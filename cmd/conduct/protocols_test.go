package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduct/cmd/conduct/mcpserver"
	"conduct/conductor"
	"conduct/conductor/runfolder"
	"conduct/fixtures/agent"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/internal/lists"
)

// The declarations from here to the first test are a whole protocol: what would be its package, and its command file.

var poetRole = conductor.Role{Name: "poet", Flag: "writer", Single: true}

var poemProtocol = conductor.Protocol{
	Name:  "poem",
	Roles: []conductor.Role{poetRole},
	Flow: func(ctx context.Context, run *conductor.Run) (conductor.Outcome, error) {
		type poem struct {
			Text string `json:"text"`
		}
		reply, err := conductor.Ask(ctx, run, conductor.Question[poem]{Step: "write", Seat: poetRole.Name, Task: "Write a poem."})
		return conductor.Outcome{Name: "written", Verdict: reply.Answer, Favourable: true}, err
	},
}

var poemEntry = protocolEntry{
	protocol:   poemProtocol,
	newCommand: func() any { return &poemCommand{} },
	help:       "Write a poem about the project.",
	examples:   `conduct poem "The build"`,
	choices:    choiceLists{"poem-forms": func() []string { return []string{"haiku", "sonnet"} }},
	tool:       mcpserver.NewTool[poemToolArgs]("Start a poem."),
}

type poemCommand struct {
	problemFlags
	Writer []string `placeholder:"SEAT" help:"Writes the poem."`
	Form   string   `choices:"poem-forms" help:"${choices}."`
	runFlags
}

func (c *poemCommand) Run(ctx context.Context, a *app) error {
	req, err := c.request(ctx, a, poemProtocol, c.source())
	if err != nil {
		return err
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error {
		if err := plan.Seat(ctx, poetRole.Seats(c.Writer)); err != nil {
			return err
		}
		return plan.Freeze(c.Form, runfolder.Bill{Min: 1, Max: 1})
	})
}

type poemToolArgs struct {
	mcpserver.ProblemArgs
	mcpserver.SpendArgs
}

func (a poemToolArgs) Request() mcpserver.Request {
	return mcpserver.Request{ProblemArgs: a.ProblemArgs, SpendArgs: a.SpendArgs}
}

func wantMatch(t *testing.T, output, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(output) {
		t.Errorf("no match for %q in:\n%s", pattern, output)
	}
}

// helpOf returns the help of a command. It does not use runInProcess, because kong exits after printing help.
func helpOf(t *testing.T, command ...string) string {
	t.Helper()
	a := newTestApp(t)
	parser, err := newParser()
	if err != nil {
		t.Fatal(err)
	}
	parser.Stdout = a.stdout
	parser.Exit = func(int) {}
	_, _ = parser.Parse(append(command, "--help"))
	return a.output()
}

func TestANewProtocolHasHelpAndCompletion(t *testing.T) {
	useScratchProject(t, nil)
	addProtocol(t, poemEntry)

	wantMatch(t, helpOf(t), `\n  review .*\n(.*\n)?  poem +Write a poem about the project.\n  probe `)
	wantMatch(t, helpOf(t, "poem"), `(?s)--form=STRING +haiku or sonnet\..*Examples:\n  conduct poem "The build"\n`)
	wantMatch(t, helpOf(t, "resume"), `--writer=SEAT,\.\.\. +In poem\.`)
	wantMatch(t, runInProcess(t, 2, "poem", "two", "words"), "put a problem of several words in quotes")
	wantMatch(t, runInProcess(t, 2, "demo", "poem"), `no demo of "poem"; use debate, debug, fix, verify or review\n`)

	wantMatch(t, runInProcess(t, 0, "__complete", "--", "po"), `^poem\t`)
	wantMatch(t, runInProcess(t, 0, "__complete", "--", "poem", "--form", ""), `^haiku\t\nsonnet\t\n$`)
	wantMatch(t, runInProcess(t, 0, "__complete", "--", "resume", "--writer", "cod"), `^codex\t`)
}

func TestANewProtocolIsSeatedFromSettingsAndResumed(t *testing.T) {
	useScratchProject(t, repo.Files{"conduct.toml": "[seats]\nwriter = 'beta'\n"})
	addProtocol(t, poemEntry)
	script := filepath.Join(t.TempDir(), "agent.yaml")
	config := filepath.Join(t.TempDir(), "harnesses.toml")
	for path, text := range map[string]string{
		script: "rules: [{attempt: 1, exit: 1}, {answer: {text: Roses are red.}}]",
		config: agent.Harnesses(script, "alpha", "beta", "gamma"),
	} {
		if err := lab.WriteFile(path, text); err != nil {
			t.Fatal(err)
		}
	}

	paused := runInProcess(t, 3, "poem", "--yes", "--confine=copy", "--config", config, "The build")
	wantMatch(t, paused, `(?s)\n  poet +beta.*conduct resume \S+ --writer `)
	done := runInProcess(t, 0, "resume", "--json", "--writer", "gamma")
	wantMatch(t, done, `"text": "Roses are red."`)
	wantMatch(t, done, "poet was reseated: gamma took over from beta")
}

func TestANewProtocolIsAnMCPTool(t *testing.T) {
	useScratchProject(t, nil)
	addProtocol(t, poemEntry)
	serverIn, clientOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer serverIn.Close()
	clientIn, serverOut := io.Pipe()
	a := newTestApp(t)
	a.stdin, a.stdout = serverIn, serverOut
	served := make(chan error)
	go func() { served <- a.run(t.Context(), []string{"mcp"}) }()

	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantMatch(t, session.InitializeResult().Instructions, "debate, debug, fix, verify, review and poem start a run")
	listed, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if names := lists.Map(listed.Tools, func(tool *mcp.Tool) string { return tool.Name }); !slices.Contains(names, "poem") {
		t.Errorf("the tools are %q", names)
	}
	session.Close()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
