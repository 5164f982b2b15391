package prompt

import (
	"strings"
	"time"
)

// Tools says what one seat can run and read, beyond the files of its copy.
type Tools struct {
	Commands, History bool
	// ViaShell means that the seat starts the program itself. Otherwise it has MCP tools.
	ViaShell bool
	// Writes is set in a step that edits, and OpenNetwork at a level that cannot close the network.
	Writes, OpenNetwork bool
	Timeout             time.Duration
	MaxCommands         int
	// IfCommands and IfHistory are the protocol's own instructions for a seat that has that tool.
	IfCommands, IfHistory string
	// Dependencies are the folders of installed dependencies, as the seat can open them.
	Dependencies []string
}

// Parts returns the part of a prompt that tells the seat of its tools, or nothing if it has none.
func (t Tools) Parts() []string {
	const maxFolders = 20
	if !t.Commands && !t.History && len(t.Dependencies) == 0 {
		return nil
	}
	return []string{templates.Render("tools", struct {
		Tools
		Folders string
	}{t, strings.Join(t.Dependencies[:min(len(t.Dependencies), maxFolders)], "\n")})}
}
