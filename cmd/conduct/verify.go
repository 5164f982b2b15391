package main

import (
	"context"
	"slices"

	"conduct/cmd/conduct/mcpserver"
	"conduct/conductor"
	"conduct/conductor/protocols/verify"
)

var verifyEntry = protocolEntry{
	protocol:   verify.Protocol,
	newCommand: func() any { return &verifyCommand{} },
	help:       "Attack a design until it holds or a person must decide.",
	examples: `
# Look for contradictions in an idea
conduct verify "Move sessions from Redis to signed cookies"
# Start from a document, and stop after eight rounds at most
conduct verify --file docs/rfc-12.md --rounds 8`,
	tool: mcpserver.NewTool[verifyToolArgs]("Start a design review: one agent attacks a design, another revises it and a third rules, " +
		"until it holds or a person must decide."),
}

type verifyCommand struct {
	problemFlags
	Executor   []string `placeholder:"SEAT" help:"Writes and revises the design. By default claude."`
	Challenger []string `placeholder:"SEAT" help:"Looks only for contradictions in it. By default codex."`
	Arbiter    []string `placeholder:"SEAT" help:"Rules on each contradiction, and watches both sides. By default gemini."`
	Rounds     *int     `placeholder:"50" help:"The maximum number of rounds, from 1 to 50. The run ends sooner if the argument does."`
	MinRounds  *int     `placeholder:"1" help:"No consensus before this round. With 3 or more, a consensus is audited."`
	V1         bool     `name:"v1" help:"A control experiment: the challenger is not told to look for frame shifts."`
	runFlags
}

func (*verifyCommand) Help() string {
	return "It exits 0 only for a consensus, and 1 if a person must decide, the challenger gives up, or the rounds run out."
}

func (c *verifyCommand) Run(ctx context.Context, a *app) error {
	options := verify.Options{
		Executor: c.Executor, Challenger: c.Challenger, Arbiter: c.Arbiter, Rounds: c.Rounds, MinRounds: c.MinRounds, V1: c.V1,
	}
	if _, err := options.Input(); err != nil {
		return err
	}
	req, err := c.request(ctx, a, verify.Protocol, c.source())
	if err != nil {
		return err
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error { return verify.Plan(ctx, plan, options) })
}

type verifyToolArgs struct {
	mcpserver.ProblemArgs
	Rounds    *int `json:"rounds,omitempty" jsonschema:"the most rounds, 1 to 50; each is 2 or 3 calls"`
	MinRounds *int `json:"min_rounds,omitempty" jsonschema:"no consensus before this round; from 3 it is audited"`
	mcpserver.SpendArgs
}

func (a verifyToolArgs) Request() mcpserver.Request {
	return mcpserver.Request{
		ProblemArgs: a.ProblemArgs,
		SpendArgs:   a.SpendArgs,
		Flags:       slices.Concat(mcpserver.IntFlag("rounds", a.Rounds), mcpserver.IntFlag("min-rounds", a.MinRounds)),
	}
}
