package harness

// Tool is the program through which a seat runs commands and reads history. The zero value means that a call has none.
type Tool struct {
	// Path is the program's absolute path, as the confined process sees it. The caller's policy must let it run.
	Path string
	// Names lists the tools that are on, out of run, log, blame and show.
	Names []string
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

// ToolSettings is the table "tool" of a definition.
type ToolSettings struct {
	Via ToolAccess `toml:"via"`
}

// ToolAccess returns how a seat of this harness reaches its call's Tool.
func (d *Definition) ToolAccess() ToolAccess {
	switch {
	case d.NoTools:
		return NoToolAccess
	case d.Tool.Via == "":
		return ToolViaShell
	default:
		return d.Tool.Via
	}
}
