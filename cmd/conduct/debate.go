package main

import (
	"context"
	"slices"
	"strconv"

	"conduct/cmd/conduct/mcpserver"
	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/debate"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

var debateEntry = protocolEntry{
	protocol:   debate.Protocol,
	newCommand: func() any { return &debateCommand{} },
	help:       "Have several agents argue about a question, and a judge decide without knowing who wrote what.",
	examples: `
# Three solvers, two rounds of revision and a blind judge
conduct debate "Why does the importer drop the last row?"
# See who would get what, and the bill, without spending
conduct debate --file question.md --attach server.log --dry-run
# Choose the seats, and how to repair a known bug
conduct debate --bug bug.md --mode repair --solvers claude,codex,gemini --judge claude:opus`,
	choices: choiceLists{"debate-modes": debateModeNames},
	tool: mcpserver.NewTool[debateToolArgs]("Start a debate: several agents answer a question alone and revise after reading each other, " +
		"and a blind judge recommends one answer."),
}

type debateCommand struct {
	problemFlags
	Mode    string   `choices:"debate-modes" placeholder:"MODE" help:"${choices}."`
	Solvers []string `placeholder:"SEAT" help:"The solvers, each harness or harness:model."`
	N       *int     `name:"solver-count" short:"n" placeholder:"3" help:"The number of solvers, from 2 to 12."`
	Rounds  *string  `placeholder:"2" help:"Rounds of revision, from 0 to 10. With auto, 2 if the first answers disagree, else 0."`
	Critics []string `placeholder:"SEAT" help:"Seats that assess proposals and never compete."`
	Judge   []string `placeholder:"SEAT" help:"The judge; several make a panel."`
	Rubric  string   `placeholder:"FILE" help:"Your own criteria, one per line."`
	runFlags
}

func (c *debateCommand) Run(ctx context.Context, a *app) error {
	req, err := c.request(ctx, a, debate.Protocol, c.source())
	if err != nil {
		return err
	}
	req.BesideBug = true
	options, err := c.options(ctx, a, req.Brief.Bug != nil)
	if err != nil {
		return showable(err) // options never sees the brief.
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error { return debate.Plan(ctx, plan, options) })
}

// options checks the debate's own flags. For a bug with no mode, it asks for one if the user is there.
func (c *debateCommand) options(ctx context.Context, a *app, hasBug bool) (options debate.Options, err error) {
	options = debate.Options{Mode: c.Mode, Solvers: c.Solvers, Critics: c.Critics, Judges: c.Judge, N: c.N}
	if options.Rounds, options.Auto, err = parseRounds(c.Rounds); err != nil {
		return options, err
	}
	if c.Rubric != "" {
		if options.Rubric, err = brief.Rubric(c.Rubric); err != nil {
			return options, err
		}
	}
	if _, err := options.Input(hasBug); err != nil {
		return options, err
	}
	if c.Mode == "" && hasBug && a.unredacted.canAsk() && !c.Yes && !c.DryRun {
		options.Mode, err = chooseBugMode(ctx, a.unredacted.prompter())
	}
	return options, err
}

func parseRounds(flag *string) (rounds *int, auto bool, err error) {
	if flag == nil || *flag == debate.AutoRounds {
		return nil, flag != nil, nil
	}
	n, err := strconv.ParseInt(*flag, 0, 0)
	if err != nil {
		return nil, false, fault.Usage("--rounds takes a number or %s, not %q", debate.AutoRounds, *flag).Hint("leave it out for 2 rounds")
	}
	return new(int(n)), false, nil
}

func debateModeNames() []string {
	return lists.Map(debate.Modes(), func(mode debate.Mode) string { return mode.Name })
}

func chooseBugMode(ctx context.Context, prompter view.Prompter) (string, error) {
	modes := debate.Modes()[1:] // The first is for questions, not for bugs.
	labels := lists.Map(modes, func(mode debate.Mode) string { return mode.Name + ": " + mode.Dispute })
	chosen, err := prompter.Choose(ctx, "What should the solvers dispute?", labels)
	if err != nil {
		return "", err
	}
	return modes[chosen].Name, nil
}

type debateToolArgs struct {
	mcpserver.ProblemArgs
	Mode    string   `json:"mode,omitempty" jsonschema:"question (the default), diagnosis, repair or spec"`
	Rounds  *int     `json:"rounds,omitempty" jsonschema:"rounds of revision, 0 to 10; 2 by default"`
	Auto    bool     `json:"auto_rounds,omitempty" jsonschema:"revise only if the first answers disagree; no effect if rounds is given"`
	Solvers []string `json:"solvers,omitempty" jsonschema:"2 to 12 harnesses; leave out for the user's defaults"`
	Judge   string   `json:"judge,omitempty" jsonschema:"a harness; leave out for the user's default"`
	mcpserver.SpendArgs
}

func (a debateToolArgs) Request() mcpserver.Request {
	rounds := mcpserver.IntFlag("rounds", a.Rounds)
	if a.Auto && a.Rounds == nil {
		rounds = mcpserver.TextFlag("rounds", debate.AutoRounds)
	}
	return mcpserver.Request{
		ProblemArgs: a.ProblemArgs,
		SpendArgs:   a.SpendArgs,
		Flags:       slices.Concat(mcpserver.TextFlag("mode", a.Mode), rounds),
		Seats:       map[string][]string{"solver": a.Solvers, "judge": {a.Judge}},
	}
}
