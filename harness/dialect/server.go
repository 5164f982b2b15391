package dialect

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Server is the API of a local model server. Neither function ever makes the server fetch a model.
type Server struct {
	// Models lists the models that can chat, the best default first.
	Models func(ctx context.Context, endpoint string) ([]Model, error)
	// Chat sends one request, constrained by the schema. A prompt that does not fit the context is an error, and is
	// never truncated.
	Chat func(ctx context.Context, request Request, emit func(Event)) error
}

// Model is a model that a server offers.
type Model struct {
	Name string
	// Relayed is set if the server would pass the prompt on to a cloud.
	Relayed bool
}

// Request is one question to a local server.
type Request struct {
	Endpoint, Model, Prompt string
	Schema                  json.RawMessage
	// Options are added to the server's sampling settings.
	Options map[string]any
}

var servers = map[string]Server{
	"ollama": {Models: ollamaModels, Chat: ollamaChat},
	"openai": {Models: openAIModels, Chat: openAIChat},
}

// ServerNames lists the kinds of server.
func ServerNames() []string { return slices.Sorted(maps.Keys(servers)) }

// GetServer returns a kind of server by name.
func GetServer(name string) (Server, bool) {
	s, ok := servers[name]
	return s, ok
}

// maxReply limits the size of a server's list of models, and of one line of its stream.
const maxReply = 8 << 20

// send makes a POST request with body, or a GET request if body is nil. It uses no proxy and follows no redirect,
// because either could send the request off this machine.
func send(ctx context.Context, url string, body any) (io.ReadCloser, error) {
	method := http.MethodGet
	content := new(bytes.Buffer)
	if body != nil {
		method = http.MethodPost
		if err := json.NewEncoder(content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, url, content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reply, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // if this fails, the status code is enough
		return nil, &statusError{response.StatusCode, cmp.Or(errorMessage(reply), string(reply))}
	}
	return response.Body, nil
}

type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.code, e.message) }

// errorMessage returns the message of {"error": "text"} or {"error": {"message": "text"}}.
func errorMessage(reply []byte) string {
	raw := parse[struct{ Error json.RawMessage }](reply).Error
	return cmp.Or(parse[string](raw), parse[struct{ Message string }](raw).Message)
}

func fetch(ctx context.Context, url string, body, into any) error {
	reply, err := send(ctx, url, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(io.LimitReader(reply, maxReply)).Decode(into)
}

// stream posts body and calls read with each line of the reply, without its "data:" prefix, until read reports that it
// is done.
func stream(ctx context.Context, url string, body any, read func(line []byte) (done bool, err error)) error {
	reply, err := send(ctx, url, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	lines := bufio.NewScanner(reply)
	lines.Buffer(nil, maxReply)
	for lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("data:")))
		if message := errorMessage(line); message != "" {
			return errors.New(message)
		}
		if done, err := read(line); done || err != nil {
			return err
		}
	}
	return fmt.Errorf("the stream closed before the reply was complete: %w", cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}

func userMessage(prompt string) []map[string]string {
	return []map[string]string{{"role": "user", "content": prompt}}
}

// withContextHint appends hint to an error about the model's context length.
func withContextHint(err error, hint string) error {
	if err != nil && strings.Contains(err.Error(), "context") && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

var errContextFull = errors.New("the prompt and the reply exceed the context length, or the limit on tokens")
