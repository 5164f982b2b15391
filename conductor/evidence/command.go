package evidence

import (
	"fmt"
	"strings"

	"conduct/internal/plain"
)

// CommandPrefix starts the File of a citation of a command's output. The command's id follows it.
const CommandPrefix = "command:"

// The kinds of commands.
const (
	KindRun     = "run"     // a shell line that a model wrote
	KindHistory = "history" // log, blame or show, whose output conduct wrote
)

// Command is something that conduct did for a seat, and witnessed. No model can set its fields.
type Command struct {
	// ID is random, so it says nothing about the seat.
	ID       string  `json:"id"`
	Kind     string  `json:"kind"`
	Line     string  `json:"line"`
	Exit     int     `json:"exit"`
	Seconds  float64 `json:"seconds"`
	TimedOut bool    `json:"timed_out,omitempty"`
	// ChangedFiles names the first few of the project's files that the seat had added, edited or removed by the end of
	// the command, even if it had put them back. Ignored files do not count.
	ChangedFiles []string `json:"changed_files,omitempty"`
	// Output is exactly what the seat was shown. It is left out of a citation and of result.json.
	Output string `json:"output,omitempty"`
}

// Name returns what a citation of the command has as its File.
func (c Command) Name() string { return CommandPrefix + c.ID }

// Transcript returns the output, followed by the line that gives the id and the exit code. Quotes are checked against it.
func (c Command) Transcript() string {
	output := c.Output
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return fmt.Sprintf("%s[%s exit %d]\n", output, c.Name(), c.Exit)
}

// WithoutOutput returns the command as citations and result.json hold it.
func (c Command) WithoutOutput() Command {
	c.Output = ""
	return c
}

// Outcome says how the command ended, and on which files it ran.
func (c Command) Outcome() string {
	if c.Kind == KindHistory {
		return fmt.Sprintf("read from the project's history, exit %d", c.Exit)
	}
	outcome := fmt.Sprintf("exit %d", c.Exit)
	if c.TimedOut {
		outcome += ", stopped at its time limit"
	}
	if len(c.ChangedFiles) == 0 {
		return outcome + ", with the project's files unchanged"
	}
	return outcome + ", after the seat had changed the project's files: " + plain.Line(strings.Join(c.ChangedFiles, ", "))
}

// String returns the command line and its outcome, on one line. A line break in the command is shown as ⏎, since a
// space in its place would change the meaning.
func (c Command) String() string {
	const maxEnd = 1000
	line := []rune(plain.Line(strings.ReplaceAll(strings.TrimSpace(c.Line), "\n", " ⏎ ")))
	if cut := len(line) - 2*maxEnd; cut > 0 {
		line = []rune(fmt.Sprintf("%s [%d characters are not shown] %s", string(line[:maxEnd]), cut, string(line[maxEnd+cut:])))
	}
	return fmt.Sprintf("`%s`: %s", string(line), c.Outcome())
}
