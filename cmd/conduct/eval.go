package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/eval"
	"conduct/conductor/eval/cases"
	"conduct/conductor/journal"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

type evalCommand struct {
	Run    evalRunCommand    `cmd:"" help:"Compare asking once, voting, judging, debating and debugging, on bugs whose cause is known."`
	Resume evalResumeCommand `cmd:"" help:"Continue a paused or interrupted evaluation."`
	Mine   evalMineCommand   `cmd:"" help:"Make cases from the project's git history. Calls no model."`
	Check  evalCheckCommand  `cmd:"" help:"Check that each case's test fails before its fix and passes after it. Calls no model."`
	Export evalExportCommand `cmd:"" help:"Write the shipped cases into a folder, as examples."`
}

// caseFlags choose cases.
type caseFlags struct {
	Cases string   `arg:"" optional:"" help:"A folder of cases, or one case. By default the shipped ones."`
	Case  []string `placeholder:"NAME" help:"Only these cases."`
}

func (f caseFlags) load() (cases.Set, error) { return cases.Load(f.Cases, f.Case...) }

type evalRunCommand struct {
	caseFlags
	Arms     []string `choices:"arms" placeholder:"ARM" help:"${choices}. By default all but debate-auto and debug-min-1."`
	Solvers  []string `placeholder:"SEAT" help:"The solvers and investigators. The single arm uses the first."`
	N        *int     `name:"solver-count" short:"n" placeholder:"3" help:"The number of solvers, from 2 to 12."`
	Rounds   int      `default:"2" help:"Rounds of revision in the debate arms."`
	Judge    []string `placeholder:"SEAT" help:"The judge, who is also debug's synthesizer."`
	Advocate []string `placeholder:"SEAT" help:"Debug's advocate."`
	Fixer    []string `placeholder:"SEAT" help:"Writes the fixes."`
	Within   int      `default:"3" placeholder:"3" help:"How many lines from the real fix an answer may point."`
	Fix      bool     `help:"Also have each arm fix the bug, and run the hidden test."`
	checkFlags
	runFlags
}

func (c *evalRunCommand) Run(ctx context.Context, a *app) error {
	req, err := c.evalRequest(ctx, a)
	if err != nil {
		return err
	}
	plan, err := eval.NewPlan(ctx, req)
	if err != nil {
		return err
	}
	if agreed, err := c.getConsent(ctx, a, plan.Plan); !agreed {
		return err
	}
	evaluation, err := plan.Start(ctx, func(c *cases.Case) { fmt.Fprintf(a.stderr, "%s: red, then green\n", plain.Line(c.Name)) })
	if err != nil {
		return err
	}
	return a.evaluate(ctx, evaluation, false, c.JSON)
}

func (c *evalRunCommand) evalRequest(ctx context.Context, a *app) (req eval.Request, err error) {
	req = eval.Request{
		Design:  eval.Design{Arms: c.Arms, Rounds: c.Rounds, Within: c.Within, Fix: c.Fix, Reask: c.Reask},
		Solvers: c.Solvers, N: c.N, Judge: c.Judge, Advocate: c.Advocate, Fixer: c.Fixer,
	}
	if len(req.Arms) == 0 {
		req.Arms = eval.DefaultArms()
	}
	if c.Detach {
		return req, errNoDetach()
	}
	if c.Fallback != nil {
		return req, errNoFallback()
	}
	if req.Run, err = c.requestWithoutBrief(ctx, a, conductor.Protocol{}); err != nil {
		return req, err
	}
	if err = c.applyChecks(&req.Run.Options); err != nil {
		return req, err
	}
	req.Cases, err = c.load()
	return req, err
}

func errNoDetach() error {
	return fault.Usage("an evaluation cannot be detached").Hint("run it under nohup or tmux; if it is interrupted, you can resume it")
}

func errNoFallback() error {
	return fault.Usage("an evaluation takes no fallback, because its arms must keep their seats").Hint("--wait lets it outlast a quota")
}

type evalResumeCommand struct {
	Folder   string `arg:"" help:"The evaluation's folder."`
	Continue bool   `help:"Score the trial that paused it on the answers that it has, without asking again."`
	driveFlags
}

func (c *evalResumeCommand) Run(ctx context.Context, a *app) error {
	if c.Detach {
		return errNoDetach()
	}
	if c.Fallback != nil {
		return errNoFallback()
	}
	evaluation, err := eval.Open(c.Folder)
	if err != nil {
		return err
	}
	evaluation.Process = c.processOptions(evaluation.Process)
	if err := c.setCaps(evaluation); err != nil {
		_ = evaluation.Close()
		return err
	}
	return a.evaluate(ctx, evaluation, c.Continue, c.JSON)
}

// setCaps checks the flags, and replaces the evaluation's caps with those that were given.
func (c *evalResumeCommand) setCaps(evaluation *eval.Evaluation) error {
	if err := c.check(); err != nil {
		return err
	}
	if c.MaxCalls == nil && c.MaxCost == nil {
		return nil
	}
	return evaluation.SetCaps(c.caps().Or(evaluation.Caps()))
}

// refuseTrial returns an error if dir is a trial. Resumed alone, it would not be limited by its evaluation's caps.
func refuseTrial(dir string) error {
	if record, err := runfolder.LoadManifest(dir); err == nil && eval.Owner(record.Project) != "" {
		return fault.Usage("run %s is a trial of an evaluation", record.ID).
			Hint("continue it with: conduct eval resume %s", plain.Shell(eval.Owner(record.Project)))
	}
	return nil
}

// evaluate runs an evaluation until it ends or pauses, prints the results, and closes it. With skipRetry, the trial that
// paused it is scored on the answers that it has.
func (a *app) evaluate(ctx context.Context, evaluation *eval.Evaluation, skipRetry, asJSON bool) error {
	defer evaluation.Close() // "conduct clean" removes whatever is left.
	result, writeErr := evaluation.Execute(ctx, skipRetry, eval.Watcher{
		Follow: func(dir string) (func(journal.Event), func()) { return a.follow(runfolder.Load, dir) },
		Scored: func(t eval.Trial, done, of int) {
			detail := t.Why
			if t.Blamed != nil {
				detail = t.Blamed.String()
			}
			fmt.Fprintln(a.stderr, plain.Line(fmt.Sprintf("[%d/%d] %s, %s: %s; %s", done, of, t.Case, t.Arm, t.Mark(), detail)))
		},
	})
	if !asJSON {
		view.Print(a.stdout, report.Markdown(result.Document()))
	} else if err := a.printJSON(result); err != nil {
		return err
	}
	switch {
	case writeErr != nil:
		fmt.Fprintf(a.stderr, "\nThe results could not be written: %s\n  conduct eval resume %s\n",
			plain.Line(writeErr.Error()), plain.Line(plain.Shell(result.Dir)))
	case result.Status == runfolder.Paused:
		fmt.Fprintf(a.stderr, "\nPaused: %s\nEvery finished answer is kept.\n  %s\n",
			result.Reason, plain.Text(strings.Join(result.Resume, "\n  ")))
	default:
		fmt.Fprintf(a.stderr, "\nThe plot is in %s\n", plain.Line(filepath.Join(result.Dir, runfolder.ReportFile)))
		return nil
	}
	return exitPaused
}

type evalExportCommand struct {
	Folder string `arg:"" help:"A new or empty folder."`
}

func (c *evalExportCommand) Run(a *app) error {
	if entries, _ := os.ReadDir(c.Folder); len(entries) > 0 {
		return fault.Usage("%s is not a new or empty folder", c.Folder).Hint("name another")
	}
	if err := conductor.RefuseNesting(); err != nil {
		return err
	}
	if err := cases.WriteShipped(c.Folder); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "The shipped cases are in %s\n", plain.Line(c.Folder))
	return nil
}
