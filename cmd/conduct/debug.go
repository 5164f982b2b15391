package main

import (
	"context"
	"errors"
	"fmt"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
)

type debugCommand struct {
	problemFlags
	Repro      string   `placeholder:"CMD" help:"A shell line that fails while the bug is there. It runs in a throwaway copy."`
	Repeat     *int     `placeholder:"N" help:"Run the repro, and the test of a fix, this many times. For a bug that shows only sometimes."`
	Error      string   `placeholder:"TEXT" help:"The exact error."`
	Expected   string   `placeholder:"TEXT" help:"What should happen."`
	Actual     string   `placeholder:"TEXT" help:"What happens instead."`
	FromRun    string   `placeholder:"RUN" help:"Take the findings of a failed review as the bug."`
	Hypothesis []string `sep:"none" placeholder:"TEXT" help:"A guess of your own, investigated like the rest."`

	Experiments bool   `help:"Run the commands that the seats propose, in confined throwaway copies."`
	Fix         bool   `help:"Write a test and a fix, and prove them. Your files change only with conduct apply."`
	Test        string `placeholder:"CMD" help:"The whole suite, for --fix. By default the project's."`
	Review      bool   `help:"Have the fix pass a review too."`

	Investigators []string `group:"Seats" placeholder:"SEAT" help:"Dealt round the hypotheses; each is harness or harness:model."`
	Advocate      []string `group:"Seats" placeholder:"SEAT" help:"Attacks every hypothesis."`
	Synthesizer   []string `group:"Seats" placeholder:"SEAT" help:"Writes the hypotheses, and marks them."`
	Fixer         []string `group:"Seats" placeholder:"SEAT" help:"Writes the test and the fix."`
	Reviewers     []string `group:"Seats" placeholder:"SEAT" help:"Review the fix."`
	checkFlags
	runFlags
}

func (c *debugCommand) Run(ctx context.Context, a *app) error {
	options := debug.Options{
		Symptoms:      debug.Symptoms{Error: c.Error, Expected: c.Expected, Actual: c.Actual, Repro: c.Repro},
		Investigators: c.Investigators, Advocate: c.Advocate, Synthesizer: c.Synthesizer, Fixer: c.Fixer, Reviewers: c.Reviewers,
		Hypotheses: c.Hypothesis, Repeat: c.Repeat, Test: c.Test, Experiments: c.Experiments, Fix: c.Fix, Review: c.Review,
	}
	source := c.source()
	source.AllowEmpty, source.Beside = true, append([]string{c.Error, c.Expected, c.Actual}, c.Hypothesis...)
	req, err := c.request(ctx, a, debug.Protocol, source)
	if err != nil {
		return err
	}
	if err := c.applyChecks(&req.Options); err != nil {
		return err
	}
	if c.FromRun != "" {
		if options.Findings, err = takeReview(&req, c.FromRun); err != nil {
			return err
		}
	}
	if err := options.Check(); err != nil {
		return err
	}
	if err := a.takeSymptoms(ctx, &options.Symptoms, req.Brief); err != nil {
		return err
	}
	return c.launch(ctx, a, req, func(plan *conductor.Plan) error {
		if options.Repro != "" && !c.DryRun && !discreet(req.Brief, req.Options.Config) {
			fmt.Fprintln(a.stderr, "Running the repro in a throwaway copy. No model is called yet.")
		}
		return debug.Plan(ctx, plan, options)
	})
}

// takeReview gives a review's findings. What kept that run's material private holds for this one too.
func takeReview(req *conductor.Request, name string) (string, error) {
	dir, err := runfolder.Find(req.Project, name)
	if err != nil {
		return "", err
	}
	record, err := runfolder.Load(dir)
	if err != nil {
		return "", err
	}
	req.LocalOnly = req.LocalOnly || record.LocalOnly
	req.Brief.Restricted = req.Brief.Restricted || record.Brief.Restricted
	return review.Findings(record)
}

// takeSymptoms completes the brief, asking a person for what it lacks if one is there.
func (a *app) takeSymptoms(ctx context.Context, s *debug.Symptoms, b *brief.Brief) error {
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
		if s.Missing() == nil || !a.canAsk() || *ask.answer != "" {
			continue
		}
		var err error
		if *ask.answer, err = view.Input(ctx, ask.question); errors.Is(err, view.ErrAborted) {
			return fault.Usage("no symptom was given, and nothing was spent")
		} else if err != nil {
			return err
		}
	}
	s.Describe(b)
	return s.Missing()
}
