package dialect

import (
	"cmp"
	"strings"
)

// geminiLine is a line of `gemini --output-format stream-json`.
type geminiLine struct {
	Type, Model, Role, Content, Status string
	Message, Severity                  string
	Tool                               string `json:"tool_name"`
	ToolID                             string `json:"tool_id"`
	Parameters                         toolInput
	Error                              struct{ Type, Message string }
	Stats                              struct {
		geminiUsage
		Models map[string]geminiUsage
	}
}

type geminiUsage struct {
	Input  *int64 `json:"input_tokens"`
	Output *int64 `json:"output_tokens"`
	Total  *int64 `json:"total_tokens"`
}

// output includes the thinking tokens, which are billed as output but are only in the total.
func (u geminiUsage) output() *int64 {
	if u.Total == nil || u.Input == nil || u.Output == nil {
		return u.Output
	}
	return new(max(*u.Output, *u.Total-*u.Input))
}

func decodeGemini(line []byte) Event {
	l := parse[geminiLine](line)
	switch {
	case l.Type == "init" && l.Model != "auto":
		return Event{Model: l.Model}
	case l.Type == "message" && l.Role == "assistant":
		return Event{Text: l.Content}
	case l.Type == "tool_use":
		return Event{UsesTool: true, Activity: describeActivity(l.Tool, l.Parameters)}
	case l.Type == "tool_result" && (l.Error.Type == "policy_violation" || l.Error.Type == "tool_not_registered"):
		tool, _, _ := strings.Cut(l.ToolID, "__")
		return Event{Denied: []string{cmp.Or(tool, l.Error.Message)}}
	case l.Type == "error" && l.Severity != "warning":
		return Event{Reason: l.Message}
	case l.Type == "result":
		e := Event{Done: true, TokensIn: l.Stats.Input, TokensOut: l.Stats.output()}
		// Input tokens count too. The small model that routes a prompt reads only part of it and no tools, but its
		// output may be longer than a short answer.
		e.Model = mostUsedModel(l.Stats.Models, func(u geminiUsage) int64 { return *cmp.Or(sumTokens(u.Input, u.Output), new(int64)) })
		if l.Status != "success" {
			e.Failure = cmp.Or(l.Error.Message, "gemini reported an error")
			e.Vague = l.Error.Message == ""
		}
		return e
	}
	return Event{}
}
