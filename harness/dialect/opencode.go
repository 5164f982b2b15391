package dialect

import (
	"cmp"
	"strings"
)

// opencodeLine is a line of `opencode run --format json`.
type opencodeLine struct {
	Type string
	Part struct {
		ID, Text, Tool, Reason string
		State                  struct {
			Status, Error string
			Input         toolInput
		}
		Cost   *float64
		Tokens struct {
			Input, Output, Reasoning *int64
			Cache                    struct{ Read, Write *int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
}

// opencodeClasses holds the class of each type of error that has only one.
var opencodeClasses = map[string]Class{"ProviderAuthError": Auth, "ContextOverflowError": TooLarge, "MessageOutputLengthError": TooLarge}

func decodeOpencode(line []byte) Event {
	l := parse[opencodeLine](line)
	switch part := l.Part; l.Type {
	case "step_start": // the only sign that the CLI is retrying after a broken stream
		return Event{Begins: true, Fresh: true}
	case "text":
		return Event{Message: cmp.Or(part.ID, part.Text), Text: part.Text}
	case "tool_use":
		if isOpencodeDenial(part.State.Error) {
			return Event{UsesTool: true, Denied: []string{describeDenial(part.Tool, part.State.Input)}}
		}
		return Event{UsesTool: true, Activity: describeActivity(part.Tool, part.State.Input)}
	case "step_finish":
		tokens := part.Tokens
		if part.Cost != nil && *part.Cost == 0 { // the CLI reports 0 if it does not know the model's price
			part.Cost = nil
		}
		return Event{
			Done: part.Reason == "stop", CostUSD: part.Cost,
			TokensIn: sumTokens(tokens.Input, tokens.Cache.Read, tokens.Cache.Write), TokensOut: sumTokens(tokens.Output, tokens.Reasoning),
		}
	case "error": // the exit code may still be 0
		message := cmp.Or(l.Error.Data.Message, l.Error.Name, "opencode reported an error")
		return Event{Done: true, Failure: withStatus(l.Error.Data.StatusCode, message), Class: opencodeClasses[l.Error.Name]}
	}
	return Event{}
}

// isOpencodeDenial reports whether a tool's error means that a rule denied the call, or that the tool was never
// offered because it is always denied.
func isOpencodeDenial(message string) bool {
	return strings.Contains(message, "permission") || strings.Contains(message, "rule which prevents") ||
		strings.Contains(message, "unavailable tool")
}
