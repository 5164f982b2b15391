// Package dialect holds all the Go code that is specific to a vendor. A [Dialect] turns one line of a CLI's event
// stream into an [Event], and a prompt into what that CLI reads on stdin. It also reads the CLI's own settings if no
// flag keeps the user's hooks and servers out of a seat. A [Server] is the client of a local model server. Everything
// else about a CLI is data, in harnesses.toml.
//
// To add a dialect, write one file with its decoder and add it to the dialects table below.
package dialect

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Event is one line of a CLI's output, in a form that is the same for every CLI. Most lines set few fields, or none.
type Event struct {
	// Text is the next piece of the reply. Fresh discards the pieces before it.
	Text  string `json:"text,omitempty"`
	Fresh bool   `json:"fresh,omitempty"`
	// Message identifies the message that Text is a part of, if the CLI has such ids.
	Message string `json:"-"`
	// Repeats marks a Text that is the CLI's own copy of the last message. That copy may be incomplete.
	Repeats bool `json:"-"`
	// UsesTool means that the agent is still working, so its text so far was a draft.
	UsesTool bool `json:"-"`
	// Activity is what the agent is doing, such as "reading export/csv.go".
	Activity string `json:"activity,omitempty"`
	Model    string `json:"model,omitempty"`
	// The tokens and the cost are added to those of earlier events. TokensIn includes tokens read from a cache.
	TokensIn  *int64   `json:"tokens_in,omitempty"`
	TokensOut *int64   `json:"tokens_out,omitempty"`
	CostUSD   *float64 `json:"cost_usd,omitempty"`
	// Denied names tool calls that the CLI refused.
	Denied []string `json:"denied,omitempty"`
	// Retry is the message of a failed request that the CLI will make again.
	Retry    string    `json:"retry,omitempty"`
	ResetsAt time.Time `json:"resets_at,omitzero"`
	// Begins marks the start of a reply, which ends with the event that has its token counts. A second start before
	// that end means that the CLI is retrying.
	Begins bool `json:"begins,omitempty"`
	// Done marks the final event, and Failure is its message if the call failed.
	Done    bool   `json:"done,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Class is the CLI's own type for the failed request, on the event that has its Retry, Reason or Failure.
	Class Class `json:"-"`
	// Reason is an error that the CLI reports before its final event. It replaces a Failure that is marked as Vague.
	Reason string `json:"-"`
	Vague  bool   `json:"-"`
}

// Class is a kind of failure. Except for Throttled, the values are those of package harness.
type Class string

// The classes that a CLI's events can state.
const (
	Auth      Class = "auth"
	Quota     Class = "quota"
	Transport Class = "transport"
	TooLarge  Class = "too-large"
	// Throttled is a limit of the user's API key if the call has one, and otherwise a limit of the vendor's servers.
	Throttled Class = "throttled"
)

// Dialect is the input and output format of one CLI.
type Dialect struct {
	// Encode returns what to write to stdin so that the model gets the prompt as written.
	Encode func(prompt string) string
	// Decode returns the zero Event for a line that it does not know.
	Decode func(line []byte) Event
	// Prepare, if set, adapts a call to the user's own settings. It may write in the call's scratch folder.
	Prepare func(Call) (Setup, error)
	// HasLogin, if set, reports whether the CLI would use a login of its own. It is for a CLI whose login file may
	// exist without being used.
	HasLogin func(Env) bool
	// Billing, if set, says how that login is paid for.
	Billing func(Env) Billing
	// UsesKeyring, if set, reports whether the CLI would take its login from the system's keyring.
	UsesKeyring func(Env) bool
}

var dialects = map[string]Dialect{
	"agy":     {Encode: encodeAgy, Decode: decodeAgy},
	"claude":  {Encode: encodeClaude, Decode: decodeClaude, Prepare: prepareClaude},
	"codex":   {Decode: decodeCodex, Prepare: prepareCodex, UsesKeyring: codexUsesKeyring},
	"copilot": {Decode: decodeCopilot, Prepare: prepareCopilot, HasLogin: copilotHasLogin, UsesKeyring: copilotUsesKeyring},
	"events":  {Decode: parse[Event]},
	"gemini": {
		Encode: encodeGemini, Decode: decodeGemini, Prepare: prepareGemini,
		HasLogin: geminiHasLogin, UsesKeyring: geminiUsesKeyring, Billing: geminiBilling,
	},
	"opencode": {Decode: decodeOpencode, Prepare: prepareOpencode, HasLogin: opencodeHasLogin, Billing: opencodeBilling},
	"qwen":     {Encode: encodeGemini, Decode: decodeQwen, Prepare: prepareQwen, HasLogin: qwenHasLogin, Billing: qwenBilling},
}

// Names lists the dialects.
func Names() []string { return slices.Sorted(maps.Keys(dialects)) }

// Get returns a dialect by name. The dialect of plain text, "", has no Decode.
func Get(name string) Dialect {
	d := dialects[name]
	if d.Encode == nil {
		d.Encode = func(prompt string) string { return prompt }
	}
	return d
}

// parse decodes as much of a JSON value as it can. A field whose type a vendor has changed is left empty, and the
// other fields are kept. Invalid JSON gives the zero value.
func parse[T any](line []byte) T {
	var value, zero T
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(line, &value)); broken {
		return zero
	}
	return value
}

// toolServer is the name that harnesses.toml gives the MCP server of CONDUCT_TOOL. A CLI joins it to a tool's name
// with a hyphen, or with one or two underscores.
const toolServer = "conduct-tool"

// toolInput holds the arguments that say what a tool works on, under the names that the different CLIs use.
type toolInput struct {
	FilePath      string `json:"file_path"`
	FilePathCamel string `json:"filePath"`
	Pattern       string `json:"pattern"`
	Command       string `json:"command"`
	DirPath       string `json:"dir_path"`
	Path          string `json:"path"`
	// Line and Rev are arguments of conduct's own tools.
	Line string `json:"line"`
	Rev  string `json:"rev"`
}

func (in toolInput) subject() string {
	return cmp.Or(in.FilePath, in.FilePathCamel, in.Pattern, in.Command, in.Line, in.Rev, in.DirPath, in.Path)
}

// describeActivity describes a tool call in the same words for every CLI. It uses the vendor's name for the tool only
// if the tool is unknown.
func describeActivity(tool string, in toolInput) string {
	verb := "using " + tool
	if _, name, isOurs := strings.Cut(tool, toolServer); isOurs {
		tool = toolServer + " " + strings.TrimLeft(name, "_-")
	}
	switch strings.ToLower(tool) {
	case "read", "read_file", "read_many_files", "view", "view_file":
		verb = "reading"
	case "grep", "rg", "grep_search", "search_file_content":
		verb = "searching for"
	case "glob", "list", "list_directory":
		verb = "listing"
	case "edit", "create", "write", "write_file", "replace", "apply_patch":
		verb = "editing"
	case "bash", "shell", "run_shell_command", toolServer + " run":
		verb = "running"
	case toolServer + " log":
		verb = "reading the log"
	case toolServer + " blame":
		verb = "reading the blame of"
	case toolServer + " show":
		verb = "reading commit"
	case "structuredoutput":
		verb = "answering"
	}
	return strings.TrimSpace(verb + " " + in.subject())
}

// describeDenial describes a tool call that the CLI refused.
func describeDenial(tool string, in toolInput) string {
	return strings.TrimSpace(tool + " " + in.subject())
}

// withStatus puts an HTTP status, unless it is 0, before a message. The message may already start with it.
func withStatus(status int, message string) string {
	if status == 0 {
		return message
	}
	number := strconv.Itoa(status) + " "
	return "HTTP " + number + strings.TrimPrefix(message, number)
}

// sumTokens adds the counts that are not nil. It returns nil if all of them are nil.
func sumTokens(counts ...*int64) *int64 {
	var sum *int64
	for _, count := range counts {
		if count == nil {
			continue
		}
		if sum == nil {
			sum = new(int64)
		}
		*sum += *count
	}
	return sum
}

// mostUsedModel returns the model with the most tokens. CLIs also call small models, for titles and routing.
func mostUsedModel[Usage any](models map[string]Usage, tokens func(Usage) int64) string {
	best := ""
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if best == "" || tokens(models[name]) > tokens(models[best]) {
			best = name
		}
	}
	return best
}

func isObject(raw json.RawMessage) bool { return len(raw) > 0 && raw[0] == '{' }
