package main

import (
	"context"
	"fmt"

	"conduct/cmd/conduct/mcpserver"
	"conduct/conductor"
	"conduct/conductor/protocols/fix"
)

var fixEntry = protocolEntry{
	protocol:   fix.Protocol,
	newCommand: func() any { return &fixCommand{} },
	help:       "Have rival fixers each write a test and a patch, and prove the best patch by running it.",
	examples: `
# Fix a bug whose cause you know
conduct fix "parse_date drops the time zone" --repro "python3 repro.py"
# Act on a verdict, or prove an unproven patch with another suite
conduct fix --from-run last --test "pytest tests/unit"`,
	tool: mcpserver.NewTool[fixToolArgs]("Start a fix of a bug whose cause is known: rival agents each write a test and a patch, " +
		"and every patch must pass every test. The patch is not applied."),
}

type fixCommand struct {
	problemFlags
	Repro     string   `placeholder:"CMD" help:"A shell command that fails while the bug is there. The patch must make it pass."`
	Repeat    *int     `placeholder:"N" help:"Run the repro and each test this many times. For a bug that appears only sometimes."`
	Test      string   `placeholder:"CMD" help:"The whole suite. By default the project's."`
	CauseFile []string `sep:"none" placeholder:"FILE" help:"A file with the fault. It may change even if a test or the repro starts it."`
	Review    bool     `help:"Have the winner pass a review too."`

	Fixers    []string `group:"Seats" placeholder:"SEAT" help:"One to three rivals, each harness or harness:model. By default two vendors."`
	Reviewers []string `group:"Seats" placeholder:"SEAT" help:"Review the winner."`
	checkFlags
	runFlags
}

func (*fixCommand) Help() string {
	return "It exits 0 only if a patch is proved. Your files change only with conduct apply."
}

func (c *fixCommand) Run(ctx context.Context, a *app) error {
	options := fix.Options{
		Fixers: c.Fixers, Reviewers: c.Reviewers, Repro: c.Repro, Test: c.Test, Repeat: c.Repeat, Review: c.Review, CauseFiles: c.CauseFile,
	}
	if err := options.Check(); err != nil {
		return err
	}
	req, err := c.request(ctx, a, fix.Protocol, c.source())
	if err != nil {
		return err
	}
	if err := c.applyChecks(&req.Options); err != nil {
		return showable(err)
	}
	options.Earlier = req.Earlier
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error {
		if !c.DryRun {
			fmt.Fprintln(a.stderr, "Running the suite in a throwaway copy, to see whether a fix can be proved.")
		}
		return fix.Plan(ctx, plan, options)
	})
}

type fixToolArgs struct {
	mcpserver.ProblemArgs
	Fixers []string `json:"fixers,omitempty" jsonschema:"one to three harnesses; one is cheapest, but then no rival's test checks the patch"`
	mcpserver.SpendArgs
}

func (a fixToolArgs) Request() mcpserver.Request {
	return mcpserver.Request{ProblemArgs: a.ProblemArgs, SpendArgs: a.SpendArgs, Seats: map[string][]string{"fixer": a.Fixers}}
}
