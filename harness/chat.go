package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"conduct/harness/dialect"
)

// ChatCommand is the hidden subcommand that is the CLI of a harness without tools:
//
//	conduct __chat SERVER ENDPOINT MODEL [OPTION=VALUE...]
//
// It exists because the servers' own clients silently truncate a long prompt, or download a missing model. It runs as
// a separate process, so that the kernel confines it like any other seat. Its output is in the dialect "events".
const ChatCommand = "__chat"

// ChatMain runs [ChatCommand] with the arguments that follow it, and returns the exit code.
func ChatMain(args []string) int {
	out := json.NewEncoder(os.Stdout)
	emit := func(e dialect.Event) { _ = out.Encode(e) } // a closed pipe means that the call is over
	if err := chat(args, emit); err != nil {
		emit(dialect.Event{Done: true, Failure: err.Error()})
		return 1
	}
	emit(dialect.Event{Done: true})
	return 0
}

func chat(args []string, emit func(dialect.Event)) error {
	if len(args) < 3 {
		return errors.New("usage: conduct " + ChatCommand + " SERVER ENDPOINT MODEL [OPTION=VALUE...]")
	}
	server, ok := dialect.GetServer(args[0])
	if !ok {
		return fmt.Errorf("server %q is not one of %s", args[0], strings.Join(dialect.ServerNames(), ", "))
	}
	request := dialect.Request{Endpoint: args[1], Model: args[2], Options: map[string]any{}}
	for _, option := range args[3:] {
		name, value, ok := strings.Cut(option, "=")
		if !ok {
			return fmt.Errorf("option %q is not NAME=VALUE", option)
		}
		request.Options[name] = value
		if json.Valid([]byte(value)) {
			request.Options[name] = json.RawMessage(value)
		}
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return fmt.Errorf("reading the prompt: %w", err)
	}
	request.Prompt = string(prompt)
	if request.Schema, err = os.ReadFile(os.Getenv("CONDUCT_SCHEMA")); err != nil {
		return fmt.Errorf("reading $CONDUCT_SCHEMA: %w", err)
	}
	answering := false
	return server.Chat(context.Background(), request, func(e dialect.Event) {
		if e.Text != "" && !answering {
			answering = true
			e.Activity = "answering"
		}
		emit(e)
	})
}
