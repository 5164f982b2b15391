package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"conduct/conductor"
	"conduct/conductor/eval"
	"conduct/conductor/eval/cases"
	"conduct/conductor/eval/mine"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// testerFlags say how the tests of cases are run.
type testerFlags struct {
	configFlag
	checkFlags
	confineFlag
	JSON bool `help:"Print the result alone on stdout, as JSON."`
}

// withTester calls use with a tester, and then removes the tester's scratch folder.
func (f testerFlags) withTester(ctx context.Context, use func(cases.Tester) error) error {
	options := runfolder.Options{Config: f.configFile()}
	if err := conductor.RefuseNesting(); err != nil {
		return err
	}
	if err := f.applyChecks(&options); err != nil {
		return err
	}
	level, err := sandbox.Choose(ctx, f.Confine)
	if err != nil {
		return err
	}
	if level == sandbox.CopyOnly && f.Confine != string(level) {
		return fault.Refused("this runs the cases' own commands, and no confinement works here").
			Hint(`"conduct probe" says how to get some; --confine copy runs them unconfined`)
	}
	tester, scratch, err := eval.NewTester(level, options)
	if err != nil {
		return err
	}
	defer scratch.Remove() //nolint:errcheck // "conduct clean" removes whatever is left.
	return use(tester)
}

type evalMineCommand struct {
	projectFlag
	Out      string `placeholder:"DIR" help:"The folder for the cases. By default .conduct/cases in the project."`
	From     string `default:"HEAD" placeholder:"HEAD" help:"The commit to search back from."`
	Commits  int    `default:"500" placeholder:"500" help:"How many commits to read."`
	Keep     int    `default:"20" placeholder:"20" help:"Stop at this many cases."`
	FixFiles int    `default:"3" placeholder:"3" help:"The maximum number of files that a fix may change."`
	FixLines int    `default:"60" placeholder:"60" help:"The maximum number of lines that a fix may add and remove."`
	Test     string `placeholder:"CMD" help:"The shell command that runs the tests. By default, those that the commit changed."`
	testerFlags
}

func (c *evalMineCommand) Run(ctx context.Context, a *app) error {
	if min(c.Commits, c.Keep, c.FixFiles, c.FixLines) < 1 {
		return fault.Usage("--commits, --keep, --fix-files and --fix-lines each take 1 or more")
	}
	project, err := c.project(ctx)
	if err != nil {
		return err
	}
	root, ok := git.Root(ctx, project)
	if !ok {
		return fault.Usage("%s is not in a git repository, so it has no history to mine", project).Hint("name one with -C")
	}
	options := mine.Options{
		Repository: root, Out: c.Out, Revision: c.From, Commits: c.Commits, Keep: c.Keep,
		MaxFiles: c.FixFiles, MaxLines: c.FixLines, Test: c.Test,
		Tried: func(commit, subject, reason, output string) {
			fmt.Fprintf(a.stderr, "%s  %-50s  %s\n", commit, plain.Truncate(subject, 50), cmp.Or(reason, "kept"))
			if output != "" {
				fmt.Fprintf(a.stderr, "            %s\n", plain.Truncate(output, 300))
			}
		},
	}
	return c.withTester(ctx, func(tester cases.Tester) error {
		options.Tester = tester
		yield, err := mine.Run(ctx, options)
		if err != nil {
			return err
		}
		if err := a.printYield(yield, c.JSON); err != nil {
			return err
		}
		if len(yield.Kept) == 0 {
			return exitUnfavourable
		}
		return nil
	})
}

func (a *app) printYield(yield mine.Result, asJSON bool) error {
	if asJSON {
		return a.printJSON(yield)
	}
	fmt.Fprintf(a.stdout, "%s from %s\n", plain.Count(len(yield.Kept), "case"), plain.Count(yield.Commits, "commit"))
	for _, reason := range slices.Sorted(maps.Keys(yield.Skipped)) {
		fmt.Fprintf(a.stdout, "%6d  %s\n", yield.Skipped[reason], reason)
	}
	if len(yield.Kept) > 0 {
		fmt.Fprintf(a.stdout, "\nRead each %s, then see the bill:\n  conduct eval run %s --dry-run\n",
			filepath.Join("*", "symptom.md"), plain.Line(plain.Shell(yield.Dir)))
	}
	return nil
}

type evalCheckCommand struct {
	caseFlags
	testerFlags
}

// checkedCase is an item of "eval check --json".
type checkedCase struct {
	Case    string `json:"case"`
	Sound   bool   `json:"sound"`
	Problem string `json:"problem,omitempty"`
}

func (c *evalCheckCommand) Run(ctx context.Context, a *app) error {
	set, err := c.load()
	if err != nil {
		return err
	}
	return c.withTester(ctx, func(tester cases.Tester) error { return c.checkCases(ctx, a, tester, set) })
}

func (c *evalCheckCommand) checkCases(ctx context.Context, a *app, tester cases.Tester, set cases.Set) error {
	var all []checkedCase
	for _, one := range set.Chosen {
		checked := checkedCase{Case: one.Name, Sound: true}
		_, _, err := tester.Check(ctx, one)
		if unsound, ok := errors.AsType[*cases.InvalidCaseError](err); ok {
			checked = checkedCase{Case: one.Name, Problem: unsound.Error()}
			fmt.Fprint(a.stderr, plain.Text(unsound.Result.Output))
		} else if err != nil {
			return fmt.Errorf("case %s: %w", one.Name, err)
		}
		all = append(all, checked)
		if !c.JSON {
			fmt.Fprintf(a.stdout, "%s: %s\n", plain.Line(one.Name), cmp.Or(checked.Problem, "red, then green"))
		}
	}
	if c.JSON {
		if err := a.printJSON(map[string]any{"cases": all}); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(all, func(checked checkedCase) bool { return !checked.Sound }) {
		return exitUnfavourable
	}
	return nil
}
