// Package dialect is the only Go code that knows a vendor. A [Dialect] turns one line of a CLI's event
// stream into an [Event], and a prompt into what that CLI takes on stdin; it also reads the CLI's own
// settings, where no flag keeps the user's hooks and servers out of a seat. A [Server] speaks to a local
// model server. Everything else about a CLI is data, in harnesses.toml.
//
// To add a dialect, write one file with its decoder and name it in the table below.
package dialect

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
)

// Event is what one line said, in conduct's terms. Most lines set few fields, or none.
type Event struct {
	// Text is the next piece of the reply. Fresh discards the pieces before it.
	Text  string `json:"text,omitempty"`
	Fresh bool   `json:"fresh,omitempty"`
	// Activity is what the agent is doing, such as "reading export/csv.go".
	Activity string `json:"activity,omitempty"`
	Model    string `json:"model,omitempty"`
	// The figures add to those of earlier events. Input includes tokens read from a cache.
	TokensIn  *int64   `json:"tokens_in,omitempty"`
	TokensOut *int64   `json:"tokens_out,omitempty"`
	CostUSD   *float64 `json:"cost_usd,omitempty"`
	// Denied names tool calls that the CLI refused.
	Denied []string `json:"denied,omitempty"`
	// Retry is the message of a failed request that the CLI will make again.
	Retry    string    `json:"retry,omitempty"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Begins marks the start of a reply, whose end has its figures. A second start with no end between is a retry.
	Begins bool `json:"begins,omitempty"`
	// Done marks the final event, and Failure is its message if the call failed.
	Done    bool   `json:"done,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Dialect is how one CLI talks.
type Dialect struct {
	// Encode returns what to write to stdin so that the model gets the prompt as written.
	Encode func(prompt string) string
	// Decode returns the zero Event for a line that it does not know.
	Decode func(line []byte) Event
	// Prepare, if set, fits a call to the user's own settings. It may write in the call's scratch folder.
	Prepare func(Call) (Setup, error)
	// HasLogin, if set, says whether the CLI would use a login of its own, where a file's being there does not.
	HasLogin func(Env) bool
}

var dialects = map[string]Dialect{
	"agy":      {Encode: encodeAgy, Decode: decodeAgy},
	"claude":   {Encode: encodeClaude, Decode: decodeClaude},
	"codex":    {Decode: decodeCodex, Prepare: prepareCodex},
	"events":   {Decode: parse[Event]},
	"gemini":   {Encode: encodeGemini, Decode: decodeGemini, Prepare: prepareGemini, HasLogin: geminiHasLogin},
	"opencode": {Decode: decodeOpencode, Prepare: prepareOpencode, HasLogin: opencodeHasLogin},
}

// Names lists the dialects.
func Names() []string { return slices.Sorted(maps.Keys(dialects)) }

// Get returns a dialect by name. That of plain text, "", has no Decode.
func Get(name string) Dialect {
	d := dialects[name]
	if d.Encode == nil {
		d.Encode = func(prompt string) string { return prompt }
	}
	return d
}

// parse decodes what it can. A field whose type a vendor has changed is left empty, and the rest is kept.
func parse[T any](line []byte) T {
	var value, zero T
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &value)); broken {
		return zero
	}
	return value
}

// toolInput holds the arguments, under the names that the CLIs give them, that say what a tool works on.
type toolInput struct {
	FilePath      string `json:"file_path"`
	FilePathCamel string `json:"filePath"`
	Pattern       string `json:"pattern"`
	Command       string `json:"command"`
	DirPath       string `json:"dir_path"`
	Path          string `json:"path"`
}

func (in toolInput) subject() string {
	return cmp.Or(in.FilePath, in.FilePathCamel, in.Pattern, in.Command, in.DirPath, in.Path)
}

// activity words a tool call alike for every CLI, so that it names no vendor's tool where it need not.
func activity(tool string, in toolInput) string {
	verb := "using " + tool
	switch strings.ToLower(tool) {
	case "read", "read_file", "read_many_files", "view_file":
		verb = "reading"
	case "grep", "grep_search", "search_file_content":
		verb = "searching for"
	case "glob", "list", "list_directory":
		verb = "listing"
	case "edit", "write", "write_file", "replace", "apply_patch":
		verb = "editing"
	case "bash", "shell", "run_shell_command":
		verb = "running"
	case "structuredoutput":
		verb = "answering"
	}
	return strings.TrimSpace(verb + " " + in.subject())
}

// denial names a refused tool call.
func denial(tool string, in toolInput) string { return strings.TrimSpace(tool + " " + in.subject()) }

// total adds the figures that were reported. It is nil if none was.
func total(figures ...*int64) *int64 {
	var sum *int64
	for _, figure := range figures {
		if figure != nil {
			sum = new(*cmp.Or(sum, new(int64)) + *figure)
		}
	}
	return sum
}

// busiest returns the model that did most. CLIs also call small models, for titles and routing.
func busiest[Usage any](models map[string]Usage, written func(Usage) int64) string {
	best := ""
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if best == "" || written(models[name]) > written(models[best]) {
			best = name
		}
	}
	return best
}

func isObject(raw json.RawMessage) bool { return len(raw) > 0 && raw[0] == '{' }
