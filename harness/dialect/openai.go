package dialect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
)

// versioned takes an endpoint with or without its /v1.
func versioned(endpoint string) string { return strings.TrimSuffix(endpoint, "/v1") + "/v1" }

// openAIModels lists the models of a server that speaks chat completions, as llama-server does. Ollama
// speaks them too, but only its own API tells which models it relays, so that is asked first.
func openAIModels(ctx context.Context, endpoint string) ([]Model, error) {
	if models, err := ollamaModels(ctx, strings.TrimSuffix(endpoint, "/v1")); !errors.Is(err, errNotOllama) {
		return models, err
	}
	var list struct{ Data []struct{ ID string } }
	if err := fetch(ctx, versioned(endpoint)+"/models", nil, &list); err != nil {
		return nil, err
	}
	var models []Model
	for _, entry := range list.Data {
		models = append(models, Model{Name: entry.ID, Relayed: NamedAsRelayed(entry.ID)})
	}
	return models, nil
}

func openAIChat(ctx context.Context, r Request, emit func(Event)) error {
	body := map[string]any{}
	maps.Copy(body, r.Options)
	maps.Copy(body, map[string]any{
		"model": r.Model, "messages": userMessage(r.Prompt),
		"stream": true, "stream_options": map[string]bool{"include_usage": true},
		"response_format": map[string]any{
			"type": "json_schema", "json_schema": map[string]any{"name": "answer", "strict": true, "schema": r.Schema},
		},
	})
	var last Event
	var full error
	err := stream(ctx, versioned(r.Endpoint)+"/chat/completions", body, func(line []byte) (bool, error) {
		l := parse[struct {
			Model   string
			Choices []struct {
				Delta  struct{ Content string }
				Reason string `json:"finish_reason"`
			}
			Usage struct {
				Input  *int64 `json:"prompt_tokens"`
				Output *int64 `json:"completion_tokens"`
			}
		}](line)
		last = Event{Model: cmp.Or(l.Model, last.Model), TokensIn: cmp.Or(l.Usage.Input, last.TokensIn), TokensOut: cmp.Or(l.Usage.Output, last.TokensOut)}
		for _, choice := range l.Choices {
			emit(Event{Text: choice.Delta.Content})
			if choice.Reason == "length" {
				full = errContextFull
			}
		}
		return string(line) == "[DONE]", nil
	})
	emit(last)
	return withContextHint(cmp.Or(err, full), "raise it where the server starts, as in llama-server --ctx-size N")
}
