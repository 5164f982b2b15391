package dialect

import (
	"cmp"
	"regexp"
	"strings"
)

// qwenLine is a line of `qwen --output-format stream-json`. The format looks like claude's, but errors and refused
// tools are reported in other fields, and the input tokens already include those from the cache.
type qwenLine struct {
	Type    string
	Message struct {
		ID, Model string
		Content   []struct {
			Type, Name, Text, Content string
			Input                     toolInput
			IsError                   bool `json:"is_error"`
		}
	}
	IsError bool `json:"is_error"`
	Result  string
	Error   struct{ Message string }
	Usage   geminiUsage
	Denials []struct {
		Tool string `json:"tool_name"`
	} `json:"permission_denials"`
}

var qwenUnknownTool = regexp.MustCompile(`^Tool "(.+?)" not found in registry`)

func decodeQwen(line []byte) Event {
	l := parse[qwenLine](line)
	var e Event
	switch l.Type {
	case "assistant", "user":
		e.Model, e.Message = l.Message.Model, l.Message.ID
		for _, block := range l.Message.Content {
			switch unknown := qwenUnknownTool.FindStringSubmatch(block.Content); {
			case strings.HasPrefix(block.Text, "[API Error: "): // It is the CLI's text, and not the model's.
			case block.Type == "text" && l.Type == "assistant":
				e.Text += block.Text
			case block.Type == "tool_use":
				e.UsesTool, e.Text, e.Activity = true, "", describeActivity(block.Name, block.Input)
			case block.IsError && unknown != nil:
				e.Denied = append(e.Denied, unknown[1])
			}
		}
	case "result":
		e = Event{Done: true, TokensIn: l.Usage.Input, TokensOut: l.Usage.Output}
		for _, d := range l.Denials {
			e.Denied = append(e.Denied, d.Tool)
		}
		if l.IsError {
			e.Failure = cmp.Or(l.Error.Message, "qwen reported an error")
		} else if strings.HasPrefix(l.Result, "[API Error: ") { // Older versions report a failed request as a success.
			e.Failure = l.Result
		}
	}
	return e
}
