package runfolder

import (
	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/lists"
)

// Tools says what the seats of a run can do through the tool.
type Tools struct {
	Commands bool `json:"commands"`
	History  bool `json:"history"`
	// Commit is the newest commit that seats can read, if History is set.
	Commit string `json:"commit,omitempty"`
}

// toolUse is a command with the key of the call or step that it belongs to.
type toolUse struct {
	key     string
	command evidence.Command
}

// ToolCommands returns all that the tool has done in the run, in the order in which it finished.
func (r *Record) ToolCommands() []evidence.Command {
	return lists.Map(r.toolUses, func(use toolUse) evidence.Command { return use.command })
}

// ToolCommandsOf returns what the tool has done for the call or step with this key.
func (r *Record) ToolCommandsOf(key string) (commands []evidence.Command) {
	for _, use := range r.toolUses {
		if use.key == key {
			commands = append(commands, use.command)
		}
	}
	return commands
}

// addWholeOutput makes a citation of a command open to all of its output.
func (r *Record) addWholeOutput(c *report.Citation) {
	for _, use := range r.toolUses {
		if use.command.Name() == c.File && c.Excerpt != "" {
			c.Excerpt = use.command.Transcript()
			c.ExcerptLine = 1
		}
	}
}

// RecordCommand journals what the tool did for a call or step, and writes it to commands/ID.txt for people to read.
func (w *Writer) RecordCommand(key string, c evidence.Command) error {
	if err := w.Append(EventTool, key, c); err != nil {
		return err
	}
	return w.WriteFile("commands/"+c.ID+".txt", []byte(c.String()+"\n\n"+c.Transcript()))
}
