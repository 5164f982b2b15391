package dialect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
)

// withV1 returns the endpoint with /v1 at its end, whether or not it had that already.
func withV1(endpoint string) string { return strings.TrimSuffix(endpoint, "/v1") + "/v1" }

// openAIModels lists the models of a server with the Chat Completions API, such as llama-server. Ollama has that API
// too, but only its own API shows which models it relays, so that is tried first.
func openAIModels(ctx context.Context, endpoint string) ([]Model, error) {
	if models, err := ollamaModels(ctx, strings.TrimSuffix(endpoint, "/v1")); !errors.Is(err, errNotOllama) {
		return models, err
	}
	var list struct{ Data []struct{ ID string } }
	if err := fetch(ctx, withV1(endpoint)+"/models", nil, &list); err != nil {
		return nil, err
	}
	var models []Model
	for _, entry := range list.Data {
		models = append(models, Model{Name: entry.ID, Relayed: HasCloudName(entry.ID)})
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
	var summary Event
	var truncatedErr error
	err := stream(ctx, withV1(r.Endpoint)+"/chat/completions", body, func(line []byte) (bool, error) {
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
		summary.Model = cmp.Or(l.Model, summary.Model)
		summary.TokensIn = cmp.Or(l.Usage.Input, summary.TokensIn)
		summary.TokensOut = cmp.Or(l.Usage.Output, summary.TokensOut)
		for _, choice := range l.Choices {
			emit(Event{Text: choice.Delta.Content})
			if choice.Reason == "length" {
				truncatedErr = errContextFull
			}
		}
		return string(line) == "[DONE]", nil
	})
	emit(summary)
	return withContextHint(cmp.Or(err, truncatedErr), "raise it where the server starts, as in llama-server --ctx-size N")
}
