package main

import (
	"context"

	"conduct/conductor"
	"conduct/conductor/protocols/verify"
)

type verifyCommand struct {
	problemFlags
	Executor   []string `placeholder:"SEAT" help:"Writes and revises the design. By default claude."`
	Challenger []string `placeholder:"SEAT" help:"Looks only for contradictions in it. By default codex."`
	Arbiter    []string `placeholder:"SEAT" help:"Rules on each, and watches both. By default gemini."`
	Rounds     *int     `placeholder:"50" help:"The most rounds, from 1 to 50. The run ends when the argument does."`
	MinRounds  *int     `placeholder:"1" help:"No consensus before this round. From 3 up, a consensus is audited."`
	V1         bool     `name:"v1" help:"The placebo arm: the challenger is not told to look for frame shifts."`
	runFlags
}

func (*verifyCommand) Help() string {
	return "It exits 0 only for a consensus. A collapse, an item for a person and the last round all exit 1."
}

func (c *verifyCommand) Run(ctx context.Context, a *app) error {
	options := verify.Options{Executor: c.Executor, Challenger: c.Challenger, Arbiter: c.Arbiter, Rounds: c.Rounds, MinRounds: c.MinRounds, V1: c.V1}
	if _, err := options.Input(); err != nil {
		return err
	}
	req, err := c.request(ctx, a, verify.Protocol, c.source())
	if err != nil {
		return err
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error { return verify.Plan(ctx, plan, options) })
}
