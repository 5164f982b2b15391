// Package program is the program behind CONDUCT_TOOL. It runs inside a seat's sandbox, and has no power of its own: it
// passes its arguments to conduct, and prints the reply. This package also holds conduct's end of that channel.
package program

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"conduct/internal/lists"
	"conduct/internal/plain"
)

// Arg is the hidden first argument with which conduct becomes this program.
const Arg = "-conduct.tool"

// The names of the tools.
const (
	Run   = "run"
	Log   = "log"
	Blame = "blame"
	Show  = "show"
)

// The exit codes of a request that was not carried out.
const (
	ExitUsage = 2
	// ExitRefused is the code with which env(1) and timeout(1) report a failure of their own.
	ExitRefused = 125
)

// Reply is conduct's answer to one request.
type Reply struct {
	Text string `json:"text"`
	Exit int    `json:"exit"`
	// Notes are conduct's own remarks, such as the time that is left. They follow Text, on stderr.
	Notes string `json:"notes"`
}

// Script returns the text of the file that CONDUCT_TOOL names. self is conduct's executable, pipes is the folder of the
// call's [Listener], and names are the tools that are on.
func Script(self, pipes string, names []string) string {
	words := lists.Map([]string{self, Arg, pipes, strings.Join(names, ",")}, plain.Shell)
	return "#!/bin/sh\nexec " + strings.Join(words, " ") + " \"$@\"\n"
}

// Main is the program. args are those that follow [Arg] in the [Script]. It returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) < 2 {
		fmt.Fprintln(stderr, "start this program as $CONDUCT_TOOL, inside a call")
		return ExitUsage
	}
	pipes, names, request := args[0], strings.Split(args[1], ","), args[2:]
	if slices.Equal(request, []string{"mcp"}) {
		if err := serveMCP(pipes, names, stdin, stdout); err != nil {
			fmt.Fprintln(stderr, err)
			return 1
		}
		return 0
	}
	reply, err := Ask(context.Background(), pipes, request)
	if err != nil {
		fmt.Fprintln(stderr, err)
		return ExitRefused
	}
	fmt.Fprint(stdout, reply.Text)
	fmt.Fprint(stderr, reply.Notes)
	return reply.Exit
}

// closeAll closes files whose errors do not matter.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
