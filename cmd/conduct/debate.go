package main

import (
	"context"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/debate"
)

type debateCommand struct {
	problemFlags
	Mode    string   `placeholder:"MODE" help:"question, diagnosis, repair or spec."`
	Solvers []string `placeholder:"SEAT" help:"The solvers, each harness or harness:model."`
	N       *int     `name:"solver-count" short:"n" placeholder:"3" help:"The number of solvers, from 2 to 12."`
	Rounds  *int     `placeholder:"2" help:"Rounds of revision, from 0 to 10."`
	Critics []string `placeholder:"SEAT" help:"Seats that assess proposals and never compete."`
	Judge   []string `placeholder:"SEAT" help:"The judge; several make a panel."`
	Rubric  string   `placeholder:"FILE" help:"Your own criteria, one a line."`
	runFlags
}

func (c *debateCommand) Run(ctx context.Context, a *app) error {
	req, err := c.request(ctx, a, debate.Protocol, c.source())
	if err != nil {
		return err
	}
	req.BesideBug = true
	options := debate.Options{Mode: c.Mode, Solvers: c.Solvers, Critics: c.Critics, Judges: c.Judge, N: c.N, Rounds: c.Rounds}
	if c.Rubric != "" {
		if options.Rubric, err = brief.Rubric(c.Rubric); err != nil {
			return err
		}
	}
	if _, err := options.Input(req.Brief.Bug != nil); err != nil {
		return err
	}
	if c.Mode == "" && req.Brief.Bug != nil && a.canAsk() && !c.Yes && !c.DryRun {
		if options.Mode, err = chooseMode(ctx); err != nil {
			return err
		}
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error { return debate.Plan(ctx, plan, options) })
}

func chooseMode(ctx context.Context) (string, error) {
	modes := debate.Modes()[1:]
	var labels []string
	for _, mode := range modes {
		labels = append(labels, mode.Name+": "+mode.Dispute)
	}
	chosen, err := view.Choose(ctx, "What should the solvers dispute?", labels)
	if err != nil {
		return "", err
	}
	return modes[chosen].Name, nil
}
