package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/internal/plain"
)

// app is passed to every command.
type app struct {
	// streams are for ordinary output. [app.redactIfRestricted] closes them.
	streams
	// unredacted are the same streams, but they are never closed. Use them only for text that anybody may read about a
	// restricted run.
	unredacted streams
	// redacted is true once the ordinary streams are closed.
	redacted bool

	// hangUp interrupts the command. It is called when nobody is left to read the output.
	hangUp func()
	// onlyHarnesses, if set, are the only harnesses that are seated by default. A demo sets it.
	onlyHarnesses []string
}

func newApp(stdin, stdout, stderr *os.File) *app {
	conductor.RegisterRoles(engineProtocols()...)
	a := &app{unredacted: streams{stdin: stdin, stdout: stdout, stderr: stderr}, hangUp: func() {}}
	a.streams = streams{
		stdin:  stdin,
		stdout: closableOutput{file: stdout, closed: &a.redacted},
		stderr: closableOutput{file: stderr, closed: &a.redacted},
	}
	return a
}

// streams are a command's input and output.
type streams struct {
	stdin          *os.File
	stdout, stderr io.Writer
}

// canAsk reports whether a person is there to see a question and answer it.
func (s streams) canAsk() bool { return view.IsTerminal(s.stdin) && view.IsTerminal(s.stderr) }

// prompter asks on stderr, and reads the answers from stdin.
func (s streams) prompter() view.Prompter { return view.Prompter{In: s.stdin, Out: s.stderr} }

// printJSON writes value to stdout. A failed write is not an error, because the reader may simply have exited.
func (s streams) printJSON(value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	fmt.Fprintf(s.stdout, "%s\n", plain.JSON(data))
	return nil
}
