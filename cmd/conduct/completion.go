package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/complete"
	"conduct/conductor"
	"conduct/conductor/history"
	"conduct/internal/plain"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(a *app) error {
	script, err := complete.Script(c.Shell)
	fmt.Fprintf(a.stdout, "%s", script)
	return err
}

// completeCommand is what the shells' scripts call.
type completeCommand struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCommand) Run(ctx context.Context, a *app, parsed *kong.Context) error {
	values := func(command string, value *kong.Value) []complete.Candidate {
		switch {
		case value.Name == "run":
			return runCandidates(ctx)
		case value.Flag != nil && value.Flag.PlaceHolder == "SEAT" && value.Name != "pick", value.Flag == nil && (command == "probe" || command == "skill"):
			return harnessCandidates()
		}
		return listedIn(value.Help)
	}
	var lines strings.Builder
	for _, candidate := range complete.Candidates(parsed.Model.Node, c.Words, values) {
		fmt.Fprintf(&lines, "%s\t%s\n", plain.Line(candidate.Word), plain.Brief(candidate.Help, 70))
	}
	_, err := fmt.Fprint(a.stdout, lines.String())
	return err
}

func runCandidates(ctx context.Context) []complete.Candidate {
	_, runs, _ := historyFlags{}.runs(ctx) // Completion has nowhere to show an error.
	candidates := []complete.Candidate{{Word: "last", Help: "the newest run"}}
	for _, run := range slices.DeleteFunc(runs, func(r history.Run) bool { return r.Status == history.Unreadable }) {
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

// listedIn gives the choices of a help text that opens with them, as "low, medium or high." does.
func listedIn(help string) (candidates []complete.Candidate) {
	list, _, _ := strings.Cut(strings.NewReplacer(" or ", ", ", ";", ".", ":", ".").Replace(help), ".")
	words := strings.Split(list, ", ")
	if len(words) < 2 || strings.Contains(strings.Join(words, ""), " ") {
		return nil
	}
	for _, word := range words {
		candidates = append(candidates, complete.Candidate{Word: word})
	}
	return candidates
}
