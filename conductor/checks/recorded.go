package checks

import (
	"io"
	"io/fs"
)

// Recorded reads the result of a line that has already run in project, without the changes that [Run] makes. So it has a
// status, but no list of tests.
func Recorded(project fs.FS, line string, exit Exit, printed string) Result {
	script := Inspect(project, line)
	output := newOutput(true)
	_, _ = io.WriteString(output, printed) // It only writes to memory.
	r := Result{Line: line, Exit: exit, RunsCode: script.RunsCode(), Output: output.close()}
	r.Status = r.classify(script, output.summary, false)
	return r
}
