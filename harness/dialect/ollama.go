package dialect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// HasCloudName reports whether a model's name shows that Ollama would relay its requests to a cloud.
func HasCloudName(model string) bool {
	i := strings.LastIndexByte(model, ':')
	return strings.HasSuffix(strings.ToLower(model), "-cloud") || i >= 0 && strings.HasSuffix(strings.ToLower(model[i:]), "cloud")
}

// ollamaDetails is the reply of /api/show for a model.
type ollamaDetails struct {
	RemoteHost   string `json:"remote_host"`
	RemoteModel  string `json:"remote_model"`
	Capabilities []string
	Info         map[string]any `json:"model_info"`
}

func (d ollamaDetails) relayed() bool { return d.RemoteHost != "" || d.RemoteModel != "" }

// contextLength is the longest context that the model was trained for, or 0.
func (d ollamaDetails) contextLength() int {
	length, _ := d.Info[fmt.Sprint(d.Info["general.architecture"], ".context_length")].(float64)
	return int(length)
}

func ollamaShow(ctx context.Context, endpoint, model string) (ollamaDetails, error) {
	var details ollamaDetails
	err := fetch(ctx, endpoint+"/api/show", map[string]string{"model": model}, &details)
	return details, err
}

var errNotOllama = errors.New("it does not have Ollama's API")

func ollamaModels(ctx context.Context, endpoint string) ([]Model, error) {
	var tags struct {
		Models []struct {
			Name string
			ollamaDetails
		}
	}
	err := fetch(ctx, endpoint+"/api/tags", nil, &tags)
	if status, ok := errors.AsType[*statusError](err); ok && status.code < 500 {
		return nil, errNotOllama
	}
	if err != nil {
		return nil, err
	}
	if tags.Models == nil {
		return nil, errNotOllama
	}
	var models []Model
	for _, tag := range tags.Models {
		if HasCloudName(tag.Name) || tag.relayed() {
			models = append(models, Model{Name: tag.Name, Relayed: true})
			continue
		}
		// A model whose details cannot be read is left out: nothing shows that it is local.
		details, err := ollamaShow(ctx, endpoint, tag.Name)
		if err == nil && (len(details.Capabilities) == 0 || slices.Contains(details.Capabilities, "completion")) {
			models = append(models, Model{Name: tag.Name, Relayed: details.relayed()})
		}
	}
	return models, ctx.Err()
}

func ollamaChat(ctx context.Context, r Request, emit func(Event)) error {
	relayed := fmt.Errorf("ollama would relay %s to a cloud", r.Model)
	if HasCloudName(r.Model) {
		return relayed
	}
	details, err := ollamaShow(ctx, r.Endpoint, r.Model)
	if err != nil {
		return err
	}
	if details.relayed() {
		return relayed
	}
	options := map[string]any{"num_ctx": contextSize(r.Prompt, details.contextLength())}
	maps.Copy(options, r.Options)
	// By default the server drops the start of a long prompt (truncate), and drops more of it while it writes (shift).
	body := map[string]any{
		"model": r.Model, "messages": userMessage(r.Prompt), "format": r.Schema,
		"stream": true, "truncate": false, "shift": false, "options": options,
	}
	err = stream(ctx, r.Endpoint+"/api/chat", body, func(line []byte) (bool, error) {
		l := parse[struct {
			Model   string
			Message struct{ Content string }
			Done    bool
			Reason  string `json:"done_reason"`
			Input   *int64 `json:"prompt_eval_count"`
			Output  *int64 `json:"eval_count"`
		}](line)
		if !l.Done {
			emit(Event{Text: l.Message.Content})
			return false, nil
		}
		emit(Event{Text: l.Message.Content, Model: strings.TrimSuffix(l.Model, ":latest"), TokensIn: l.Input, TokensOut: l.Output})
		if l.Reason == "length" {
			return true, errContextFull
		}
		return true, nil
	})
	return withContextHint(err, `raise it with last_args = ["num_ctx=N"] in this harness's table, or use a model with a longer one`)
}

// contextSize returns a context length that holds the prompt and a reply. Sizes double, because the server reloads the
// model for each new size. There is a maximum, because a larger context could exhaust a laptop's memory.
func contextSize(prompt string, trainedLength int) int {
	const bytesPerToken, replyTokens, minSize, maxSize = 3, 4096, 8192, 65536
	size := minSize
	for size < maxSize && size < len(prompt)/bytesPerToken+replyTokens {
		size *= 2
	}
	if trainedLength > 0 {
		return min(size, trainedLength)
	}
	return size
}
