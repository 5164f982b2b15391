package harness

import (
	"encoding/json"
	"slices"

	"conduct/internal/lists"
)

// Tool is the program through which a seat runs commands and reads history. The zero value means that a call has none.
type Tool struct {
	// Path is the program's absolute path, as the confined process sees it. The caller's policy must let it run.
	Path string
	// Names lists the tools that are on, out of run, log, blame and show. The program must serve only these.
	Names []string
}

// quotedPath returns the path as a string of JSON, which is also a string of TOML.
func (t Tool) quotedPath() string {
	quoted, _ := json.Marshal(t.Path) // A string can always be encoded.
	return string(quoted)
}

// ToolAccess says how a seat reaches its call's Tool.
type ToolAccess string

// The ways to reach a Tool.
const (
	// ToolViaMCP means that the CLI starts "$CONDUCT_TOOL mcp" and offers its tools to the model.
	ToolViaMCP ToolAccess = "mcp"
	// ToolViaShell means that the agent runs $CONDUCT_TOOL itself, if it has a shell.
	ToolViaShell ToolAccess = "shell"
	// NoToolAccess means that the seat cannot use the tool, and must not be told of it.
	NoToolAccess ToolAccess = "none"
)

// ToolSettings is the table "tool" of a definition. It changes only the calls that have a Tool.
type ToolSettings struct {
	Via ToolAccess `toml:"via"`
	// Args come before the definition's LastArgs, and DropArgs are removed from its Command.
	Args     []string `toml:"args"`
	DropArgs []string `toml:"drop_args"`
	// Env and Files are added to the definition's own.
	Env   map[string]string `toml:"env"`
	Files map[string]string `toml:"files"`
}

// keysThatAffectTool are the definition's keys that decide which tools and settings a CLI has, and so whether ToolSettings work.
var keysThatAffectTool = []string{"command", "read_args", "write_args", "nested_args", "last_args", "files", "write_files"}

// ToolAccess returns how a seat of this harness reaches its call's Tool.
func (d *Definition) ToolAccess() ToolAccess {
	switch {
	case d.NoTools || d.toolOffBy != "":
		return NoToolAccess
	case d.Tool.Via == "":
		return ToolViaShell
	default:
		return d.Tool.Via
	}
}

// checkToolOverride is called after each table that is decoded onto d. Settings that start an MCP server were written
// for certain arguments and files. With others they might fail, or load what the user had turned off. So a table that
// changes those turns the tool off, unless it sets tool.via too.
func (d *Definition) checkToolOverride(l *layer, name string) {
	isSet := func(key string) bool { return l.meta.IsDefined("harness", name, key) }
	if l.meta.IsDefined("harness", name, "tool", "via") {
		d.toolOffBy = ""
		return
	}
	if i := slices.IndexFunc(keysThatAffectTool, isSet); i >= 0 && !l.builtIn && d.Tool.Via == ToolViaMCP {
		d.toolOffBy = keysThatAffectTool[i]
	}
}

// toolSettings returns what the call's Tool changes. That is nothing if no tool is on, or if the seat cannot reach it.
func (l *launch) toolSettings() ToolSettings {
	if len(l.call.Tool.Names) == 0 || l.ToolAccess() == NoToolAccess {
		return ToolSettings{}
	}
	return l.Tool
}

// command returns the definition's Command without the arguments that would turn the call's Tool off.
func (l *launch) command() []string {
	dropped := l.toolSettings().DropArgs
	kept := lists.Filter(l.Command[1:], func(word string) bool { return !slices.Contains(dropped, word) })
	return slices.Concat(l.Command[:1], kept)
}
