package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/complete"
	"conduct/conductor"
	"conduct/conductor/history"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"${choices}."`
}

func (c *completionCommand) Run(a *app) error {
	script, err := complete.Script(c.Shell)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "%s", script)
	return nil
}

// completeCommand is the hidden command that the completion scripts call.
type completeCommand struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCommand) Run(ctx context.Context, a *app, parsed *kong.Context) error {
	values := func(command string, value *kong.Value) []complete.Candidate {
		return valueCandidates(ctx, command, value)
	}
	var lines strings.Builder
	for _, candidate := range complete.Candidates(parsed.Model.Node, c.Words, values) {
		fmt.Fprintf(&lines, "%s\t%s\n", plain.Line(candidate.Word), plain.Truncate(candidate.Help, 70))
	}
	_, err := fmt.Fprint(a.stdout, lines.String())
	return err
}

// valueCandidates returns the values to offer for a flag or argument of a command.
func valueCandidates(ctx context.Context, command string, value *kong.Value) []complete.Candidate {
	isSeatFlag := value.Flag != nil && value.Flag.PlaceHolder == "SEAT" && value.Name != "pick"
	isHarnessArgument := value.Flag == nil && (command == "probe" || command == "skill")
	switch {
	case value.Name == "run":
		return runCandidates(ctx)
	case isSeatFlag || isHarnessArgument:
		return harnessCandidates()
	}
	return lists.Map(choicesOf(value), func(choice string) complete.Candidate { return complete.Candidate{Word: choice} })
}

func runCandidates(ctx context.Context) []complete.Candidate {
	_, runs, _ := historyFlags{}.runs(ctx) // Completion has nowhere to show an error.
	candidates := []complete.Candidate{{Word: "last", Help: "the newest run"}}
	for _, run := range lists.Filter(runs, func(r history.Run) bool { return r.Status != history.Unreadable }) {
		candidates = append(candidates, complete.Candidate{Word: run.ID, Help: run.Protocol + " " + run.Result() + " " + run.Title})
	}
	return candidates
}

func harnessCandidates() (candidates []complete.Candidate) {
	if catalog, err := conductor.LoadCatalog(os.Getenv("CONDUCT_CONFIG")); err == nil {
		for _, def := range catalog.All() {
			candidates = append(candidates, complete.Candidate{Word: def.Name, Help: def.Vendor})
		}
	}
	return candidates
}
