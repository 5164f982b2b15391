package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"conduct/cmd/conduct/mcpserver"
	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/protocols/review"
	"conduct/internal/fault"
)

var debugEntry = protocolEntry{
	protocol:   debug.Protocol,
	newCommand: func() any { return &debugCommand{} },
	help:       "Find a bug's root cause among rival hypotheses, and prove a fix by running it.",
	examples: `
# Find the cause of a failure that a command shows
conduct debug "Orders are charged twice" --repro "go test ./billing -count 50"
# Prove the cause with a failing test and a patch that passes it
conduct debug --bug bug.md --fix`,
	tool: mcpserver.NewTool[debugToolArgs]("Start a search for a failure's cause: agents test rival hypotheses against the code. " +
		"Give the error, or expected and actual."),
}

type debugCommand struct {
	problemFlags
	Repro      string   `placeholder:"CMD" help:"A shell command that fails while the bug is there. It runs in a throwaway copy."`
	Repeat     *int     `placeholder:"N" help:"Run the repro, and a fix's test, this many times. For a bug that appears only sometimes."`
	Error      string   `placeholder:"TEXT" help:"The exact error."`
	Expected   string   `placeholder:"TEXT" help:"What should happen."`
	Actual     string   `placeholder:"TEXT" help:"What happens instead."`
	Hypothesis []string `sep:"none" placeholder:"TEXT" help:"A guess of your own, investigated like the rest."`
	MinRounds  *int     `placeholder:"2" help:"No cause wins before this round. With 1, a decisive first round ends the search."`

	Experiments bool   `help:"Run the commands that the seats propose, in confined throwaway copies."`
	Fix         bool   `help:"Write a test and a fix, and prove them. Your files change only with conduct apply."`
	Test        string `placeholder:"CMD" help:"The whole suite, for --fix. By default the project's."`
	Review      bool   `help:"Have the fix pass a review too."`

	Investigators []string `group:"Seats" placeholder:"SEAT" help:"Assigned in turn to the hypotheses; each is harness or harness:model."`
	Advocate      []string `group:"Seats" placeholder:"SEAT" help:"Attacks every hypothesis."`
	Synthesizer   []string `group:"Seats" placeholder:"SEAT" help:"Writes the hypotheses, and scores them."`
	Fixer         []string `group:"Seats" placeholder:"SEAT" help:"Writes the test and the fix."`
	Reviewers     []string `group:"Seats" placeholder:"SEAT" help:"Review the fix."`
	checkFlags
	runFlags
}

func (c *debugCommand) Run(ctx context.Context, a *app) error {
	options := debug.Options{
		Symptoms:      debug.Symptoms{Error: c.Error, Expected: c.Expected, Actual: c.Actual, Repro: c.Repro},
		Investigators: c.Investigators, Advocate: c.Advocate, Synthesizer: c.Synthesizer, Fixer: c.Fixer, Reviewers: c.Reviewers,
		Hypotheses: c.Hypothesis, Repeat: c.Repeat, MinRounds: c.MinRounds, Test: c.Test,
		Experiments: c.Experiments, Fix: c.Fix, Review: c.Review,
	}
	source := c.source()
	source.AllowEmpty = true
	source.ExtraText = append([]string{c.Error, c.Expected, c.Actual}, c.Hypothesis...)
	req, err := c.request(ctx, a, debug.Protocol, source)
	if err != nil {
		return err
	}
	if err := c.completeInput(ctx, a, &req, &options); err != nil {
		return showable(err)
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error {
		if options.Repro != "" && !c.DryRun {
			fmt.Fprintln(a.stderr, "Running the repro in a throwaway copy. No model is called yet.")
		}
		if options.Fix && !c.DryRun {
			fmt.Fprintln(a.stderr, "Running the suite in a throwaway copy, to see whether a fix can be proved.")
		}
		return debug.Plan(ctx, plan, options)
	})
}

// completeInput checks the flags, and adds the symptoms. Its errors never quote the brief.
func (c *debugCommand) completeInput(ctx context.Context, a *app, req *conductor.Request, options *debug.Options) error {
	if err := c.applyChecks(&req.Options); err != nil {
		return err
	}
	// A review that found nothing is no bug, unless the user describes one.
	if req.Earlier != nil && req.Earlier.Protocol == review.Protocol.Name && c.Problem+c.File+c.Bug+c.Issue+c.Error+c.Actual+c.Repro == "" {
		if _, err := review.Findings(req.Earlier); err != nil {
			return err
		}
	}
	if err := options.Check(); err != nil {
		return err
	}
	return a.completeSymptoms(ctx, &options.Symptoms, req.Brief)
}

// completeSymptoms adds the symptoms to the brief, and asks the user for missing ones if the user is there. The
// questions are fixed text, so they use the unredacted streams.
func (a *app) completeSymptoms(ctx context.Context, s *debug.Symptoms, b *brief.Brief) error {
	s.Read(b)
	for _, ask := range []struct {
		question string
		answer   *string
	}{
		{"Which command fails while the bug is there? (Enter to skip)", &s.Repro},
		{"What is the exact error? (Enter to skip)", &s.Error},
		{"What did you expect?", &s.Expected},
		{"What happened instead?", &s.Actual},
	} {
		if s.Missing() == nil || !a.unredacted.canAsk() || *ask.answer != "" {
			continue
		}
		answer, err := a.unredacted.prompter().Input(ctx, ask.question)
		if errors.Is(err, view.ErrAborted) {
			return fault.Usage("no symptom was given, and nothing was spent")
		}
		if err != nil {
			return err
		}
		*ask.answer = answer
	}
	s.Describe(b)
	return s.Missing()
}

type debugToolArgs struct {
	mcpserver.ProblemArgs
	Error    string `json:"error,omitempty" jsonschema:"the exact error, as it was printed"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	Fix      bool   `json:"fix,omitempty" jsonschema:"also write a test and a fix, as a patch that is not applied"`

	MinRounds *int `json:"min_rounds,omitempty" jsonschema:"no cause wins before this round, 2 by default; 1 is cheaper and less careful"`
	mcpserver.SpendArgs
}

func (a debugToolArgs) Request() mcpserver.Request {
	return mcpserver.Request{
		ProblemArgs: a.ProblemArgs,
		SpendArgs:   a.SpendArgs,
		Flags: slices.Concat(
			mcpserver.TextFlag("error", a.Error),
			mcpserver.TextFlag("expected", a.Expected),
			mcpserver.TextFlag("actual", a.Actual),
			mcpserver.BoolFlag("fix", a.Fix),
			mcpserver.IntFlag("min-rounds", a.MinRounds),
		),
	}
}
