package dialect

import (
	"cmp"
	"strings"
)

// codexLine is a line of `codex exec --json`.
type codexLine struct {
	Type    string
	Message string
	Error   struct{ Message string }
	Item    struct {
		ID, Type, Text, Command, Status string
		Server, Tool                    string
		Arguments                       toolInput
		Changes                         []toolInput
	}
	Usage struct {
		Input  *int64 `json:"input_tokens"`
		Output *int64 `json:"output_tokens"`
	}
}

func decodeCodex(line []byte) Event {
	l := parse[codexLine](line)
	switch {
	case l.Type == "item.completed" && l.Item.Type == "agent_message":
		return Event{Message: cmp.Or(l.Item.ID, l.Item.Text), Text: l.Item.Text}
	case l.Type == "item.completed" && l.Item.Status == "declined":
		return Event{UsesTool: true, Denied: []string{describeDenial("shell", toolInput{Command: l.Item.Command})}}
	case l.Type == "item.started" && l.Item.Type == "command_execution":
		return Event{UsesTool: true, Activity: describeActivity("shell", toolInput{Command: l.Item.Command})}
	case l.Type == "item.started" && l.Item.Type == "mcp_tool_call":
		return Event{UsesTool: true, Activity: describeActivity(l.Item.Server+"_"+l.Item.Tool, l.Item.Arguments)}
	case l.Item.Type == "file_change" && len(l.Item.Changes) > 0:
		return Event{UsesTool: true, Activity: describeActivity("edit", l.Item.Changes[0])}
	case l.Type == "error" && strings.Contains(l.Message, "url: wss://"): // not a failure yet: it falls back to HTTPS
		return Event{Activity: "connecting"}
	case l.Type == "error": // only turn.failed is final
		return Event{Retry: l.Message}
	case l.Type == "turn.failed":
		return Event{Done: true, Failure: cmp.Or(l.Error.Message, "codex reported a failed turn")}
	case l.Type == "turn.completed":
		return Event{Done: true, TokensIn: l.Usage.Input, TokensOut: l.Usage.Output}
	}
	return Event{}
}
