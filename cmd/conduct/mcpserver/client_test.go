package mcpserver_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"conduct/fixtures/contract"
)

// client is an agent's side of "conduct mcp".
type client struct {
	*mcp.ClientSession
	t *testing.T
}

// toolAnswer has the keys of every tool's answer.
type toolAnswer struct {
	Run, Status, Outcome, Report string
	Restricted                   bool
	Working                      []string
	MaxCalls                     int `json:"max_calls"`
	CallsLeft                    int `json:"calls_left"`
	// text is all that the client got, and failed whether that is an error.
	text   string
	failed bool
}

type toolArgs = map[string]any

func connect(t *testing.T, s *contract.Env, flags ...string) client {
	t.Helper()
	return connectIn(t, s, s.Project.Dir, flags...)
}

func connectIn(t *testing.T, s *contract.Env, dir string, flags ...string) client {
	t.Helper()
	transport := &mcp.CommandTransport{Command: s.Command(dir, "conduct", append([]string{"mcp"}, flags...)...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	s.Must(err)
	t.Cleanup(func() { _ = session.Close() })
	return client{session, t}
}

func (c client) try(tool string, args toolArgs) (answer toolAnswer) {
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return toolAnswer{text: err.Error(), failed: true}
	}
	answer.text = result.Content[0].(*mcp.TextContent).Text
	answer.failed = result.IsError || json.Unmarshal([]byte(answer.text), &answer) != nil
	return answer
}

func (c client) call(tool string, args toolArgs) toolAnswer {
	c.t.Helper()
	answer := c.try(tool, args)
	if answer.failed {
		c.t.Fatalf("%s: %s", tool, answer.text)
	}
	return answer
}

func (c client) refused(tool string, args toolArgs, why string) {
	c.t.Helper()
	if answer := c.try(tool, args); !answer.failed || !strings.Contains(answer.text, why) {
		c.t.Errorf("%s %v should be refused with %q: %s", tool, args, why, answer.text)
	}
}

func (c client) await(run string) toolAnswer {
	c.t.Helper()
	for {
		if answer := c.call("progress", toolArgs{"run": run, "wait_seconds": 50}); answer.Status != "running" {
			return answer
		}
	}
}

func (c client) wantLeft(calls int) {
	c.t.Helper()
	if left := c.call("runs", nil).CallsLeft; left != calls {
		c.t.Errorf("%d calls are left, want %d", left, calls)
	}
}
