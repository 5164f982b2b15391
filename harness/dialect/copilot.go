package dialect

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// copilotLine is a line of `copilot --output-format json`.
type copilotLine struct {
	Type     string
	ExitCode *int
	Data     struct {
		MessageID, Model, Content string
		ToolRequests              []json.RawMessage
		ToolName                  string
		Arguments                 toolInput
		Error                     struct{ Code, Message string }

		StatusCode                int
		ErrorType, Message        string
		FailureKind, ErrorMessage string
	}
}

var copilotUnknownTool = regexp.MustCompile(`^Tool '(.+)' does not exist`)

// copilotClasses holds the class of each type of a session's error that has only one.
var copilotClasses = map[string]Class{
	"authentication": Auth, "authorization": Auth, "quota": Quota, "rate_limit": Quota, "context_limit": TooLarge,
}

func decodeCopilot(line []byte) Event {
	l := parse[copilotLine](line)
	switch data := l.Data; l.Type {
	case "assistant.message":
		if len(data.ToolRequests) > 0 {
			return Event{Model: data.Model, UsesTool: true}
		}
		return Event{Model: data.Model, Message: data.MessageID, Text: data.Content}
	case "tool.execution_start":
		return Event{UsesTool: true, Activity: describeActivity(data.ToolName, data.Arguments)}
	case "tool.execution_complete":
		if unknown := copilotUnknownTool.FindStringSubmatch(data.Error.Message); unknown != nil {
			return Event{Denied: []string{unknown[1]}}
		}
		if data.Error.Code == "denied" { // This event does not name the tool.
			return Event{Denied: []string{"a tool that needs approval"}}
		}
	case "session.warning":
		if strings.Contains(data.Message, "blocked by policy") && strings.Contains(data.Message, toolServer) {
			return Event{Denied: []string{toolServer + " (blocked by a Copilot policy)"}}
		}
	case "model.call_failure":
		message := cmp.Or(parse[struct{ Message string }]([]byte(data.ErrorMessage)).Message, data.ErrorMessage)
		if data.FailureKind == "transport" {
			return Event{Retry: "connection error: " + message}
		}
		message = withStatus(data.StatusCode, cmp.Or(message, "the request failed"))
		return Event{Retry: message, Reason: message}
	case "session.error":
		e := Event{Done: true, Failure: withStatus(data.StatusCode, cmp.Or(data.Message, "copilot reported an error"))}
		// The CLI calls every 403 a failed login, also one for a model or a region. The vendor's own message tells them apart.
		e.Vague = data.StatusCode == http.StatusForbidden
		if !e.Vague {
			e.Class = copilotClasses[data.ErrorType]
		}
		return e
	case "result":
		// After a failure this event has only the exit code, and must not replace the message of session.error.
		return Event{Done: l.ExitCode != nil && *l.ExitCode == 0}
	}
	return Event{}
}
