package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// encodeClaude prefixes a prompt that starts with a slash. The CLI would read such a prompt as a command, even with
// --disable-slash-commands.
func encodeClaude(prompt string) string {
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return "The task:\n\n" + prompt
	}
	return prompt
}

// claudeLine is a line of `claude -p --output-format stream-json`.
type claudeLine struct {
	Type, Subtype string
	Model         string
	Message       struct {
		ID, Model string
		Content   []struct {
			Type, Name, Text string
			Input            json.RawMessage
		}
	}
	ToolResult  string `json:"tool_use_result"`
	Error       string
	ErrorStatus int     `json:"error_status"`
	APIStatus   int     `json:"api_error_status"`
	RetryDelay  float64 `json:"retry_delay_ms"`
	RateLimit   struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError          bool `json:"is_error"`
	Result           string
	Errors           []string
	StructuredOutput json.RawMessage `json:"structured_output"`
	Cost             *float64        `json:"total_cost_usd"`
	Usage            struct {
		Input      *int64 `json:"input_tokens"`
		CacheWrite *int64 `json:"cache_creation_input_tokens"`
		CacheRead  *int64 `json:"cache_read_input_tokens"`
		Output     *int64 `json:"output_tokens"`
	}
	Denials []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
}

func decodeClaude(line []byte) Event {
	l := parse[claudeLine](line)
	switch {
	case l.Type == "system" && l.Subtype == "init":
		return Event{Model: l.Model}
	case l.Type == "system" && l.Subtype == "api_retry" && l.ErrorStatus != 0:
		return l.retry()
	case l.Type == "system" && l.Subtype == "api_retry":
		return Event{Retry: "connection error: " + l.Error}
	case l.Type == "rate_limit_event" && l.RateLimit.Status == "rejected" && l.RateLimit.ResetsAt > 0:
		return Event{ResetsAt: time.Unix(l.RateLimit.ResetsAt, 0).UTC()}
	case l.Type == "assistant" && l.Message.Model != "<synthetic>":
		return l.assistant()
	case l.Type == "assistant" && l.APIStatus == http.StatusForbidden && l.Error == "authentication_failed":
		return Event{Reason: l.Error} // The CLI gives this type to every 403, also to one for a model or a region.
	case l.Type == "assistant":
		return Event{Reason: l.Error, Class: claudeClasses[l.Error]}
	case l.Type == "user":
		// The result's permission_denials does not list calls of a tool that the seat was not given.
		if rest, ok := strings.CutPrefix(l.ToolResult, "Error: No such tool available: "); ok {
			tool, _, _ := strings.Cut(rest, ".")
			return Event{Denied: []string{tool}}
		}
	case l.Type == "result":
		return l.result()
	}
	return Event{}
}

// claudeClasses holds the class of each error type that has only one. A type such as invalid_request leaves it to the message.
var claudeClasses = map[string]Class{
	"authentication_failed": Auth, "oauth_org_not_allowed": Auth, "account_on_hold": Auth, "verification_required": Auth,
	"cloud_credential_error": Auth, "billing_error": Quota, "rate_limit": Quota, "overloaded": Transport, "server_error": Transport,
}

func (l claudeLine) retry() Event {
	e := Event{Retry: fmt.Sprintf("HTTP %d %s", l.ErrorStatus, l.Error), Class: claudeClasses[l.Error]}
	switch delay := time.Duration(l.RetryDelay) * time.Millisecond; {
	case l.ErrorStatus != http.StatusTooManyRequests:
	case delay >= time.Minute: // Its own delays are shorter, so this one is the vendor's.
		e.ResetsAt = time.Now().Add(delay).Truncate(time.Second).UTC()
	default: // It never retries when a subscription is used up.
		e.Class = Throttled
	}
	return e
}

// assistant decodes some blocks of a message. One message may arrive in several lines.
func (l claudeLine) assistant() Event {
	// The model is the one that the API reports. The result's modelUsage has the requested model.
	e := Event{Model: l.Message.Model, Message: cmp.Or(l.Message.ID, "assistant")}
	for _, block := range l.Message.Content {
		switch {
		case block.Type == "text":
			e.Text += block.Text
		case block.Type == "tool_use" && block.Name == "StructuredOutput":
			// The CLI's validation is stricter than conduct's, so this may be a valid answer that the result lacks.
			e.Fresh, e.Text = true, string(block.Input)
			e.Activity = describeActivity(block.Name, toolInput{})
		case block.Type == "tool_use":
			e.UsesTool, e.Text = true, ""
			e.Activity = describeActivity(block.Name, parse[toolInput](block.Input))
		}
	}
	return e
}

func (l claudeLine) result() Event {
	e := Event{
		Done: true, Repeats: true, Message: "result", Text: l.Result, CostUSD: l.Cost, TokensOut: l.Usage.Output,
		TokensIn: sumTokens(l.Usage.Input, l.Usage.CacheWrite, l.Usage.CacheRead),
	}
	if isObject(l.StructuredOutput) {
		e.Fresh, e.Text = true, string(l.StructuredOutput)
	}
	for _, d := range l.Denials {
		e.Denied = append(e.Denied, describeDenial(d.Tool, d.Input))
	}
	// A failed request still has the subtype "success". If the model never matched the schema, that is an invalid
	// answer and not a failed call.
	if l.IsError && l.Subtype != "error_max_structured_output_retries" {
		e.Failure = cmp.Or(l.Result, strings.Join(l.Errors, "; "), l.Subtype, "claude reported an error")
	}
	return e
}
