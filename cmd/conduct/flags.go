package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
)

// projectFlag is the flag of every command that works on a project.
type projectFlag struct {
	Dir string `short:"C" placeholder:"DIR" help:"The project. By default the enclosing git work tree, else the current folder."`
}

// project returns the project's absolute path, with links resolved.
func (f projectFlag) project(ctx context.Context) (string, error) {
	dir, ok := realFolder(f.Dir)
	if !ok {
		return "", fault.Usage("there is no folder %q", f.Dir).Hint("give -C the project's folder")
	}
	if f.Dir == "" {
		if root, ok := git.Root(ctx, dir); ok {
			return root, nil
		}
	}
	return dir, nil
}

// realFolder returns the absolute path of a folder, with links resolved. It reports false if there is no such folder.
func realFolder(path string) (string, bool) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	dir, err := filepath.EvalSymlinks(abs)
	if err != nil {
		return "", false
	}
	info, err := os.Stat(dir)
	return dir, err == nil && info.IsDir()
}

// runArgument names an existing run.
type runArgument struct {
	Name string `arg:"" name:"run" default:"last" help:"An id, the start of one, a run folder, or last."`
}

func (r runArgument) folder(ctx context.Context, f projectFlag) (string, error) {
	project, err := f.project(ctx)
	if err != nil {
		return "", err
	}
	return runfolder.Find(project, r.Name)
}

// confineFlag is the flag of every command that starts confined processes.
type confineFlag struct {
	Confine string `default:"auto" choices:"levels" placeholder:"LEVEL" help:"${choices}."`
}

// configFlag is the flag of every command that reads harness definitions.
type configFlag struct {
	Config string `env:"CONDUCT_CONFIG" placeholder:"FILE" help:"More harness definitions."`
}

// configFile returns an absolute path, so that it still works when the run is resumed from another folder.
func (f configFlag) configFile() string {
	if abs, err := filepath.Abs(f.Config); err == nil && f.Config != "" {
		return abs
	}
	return f.Config
}

// effortFlag is the flag of every command that fills seats for a new run.
type effortFlag struct {
	Effort harness.Effort `choices:"efforts" placeholder:"LEVEL" help:"How hard the models think: ${choices}."`
}

// toolFlags say what seats can run and read.
type toolFlags struct {
	Commands *bool `negatable:"" help:"Let seats run commands, each in a throwaway copy. On by default where the network can be closed."`
	History  *bool `negatable:"" help:"Let seats read the history of the copied files. On by default."`
}

// arguments returns the flags that were given, to pass them on to another conduct.
func (f toolFlags) arguments() (args []string) {
	if f.Commands != nil {
		args = append(args, fmt.Sprint("--commands=", *f.Commands))
	}
	if f.History != nil {
		args = append(args, fmt.Sprint("--history=", *f.History))
	}
	return args
}

// driveFlags are the flags that a protocol shares with resume.
type driveFlags struct {
	projectFlag
	configFlag
	JSON     bool     `help:"Print the result alone on stdout, as JSON."`
	Detach   bool     `help:"Continue in the background: print the run's id and return."`
	Yes      bool     `short:"y" help:"Consent to the plan without being asked."`
	MaxCalls *int     `placeholder:"N" help:"Pause before the step that would exceed this many calls."`
	MaxCost  *float64 `placeholder:"USD" help:"Pause before the step that would exceed this cost. The first step has no estimate."`

	Timeout   *time.Duration `placeholder:"30m" help:"The time limit of one call. By default 30m, or 10m in a debate below high effort."`
	Jobs      *int           `placeholder:"N" help:"The number of calls at the same time. No limit by default."`
	Wait      *time.Duration `placeholder:"6h" help:"Wait up to this long in total for a quota to reset or a server to recover."`
	Fallback  []string       `placeholder:"SEAT" help:"Harnesses that may take over a seat whose quota or login fails. none turns that off."`
	MaxOutput byteSize       `group:"Limits" placeholder:"64MiB" help:"The output of one call."`
	MaxAnswer byteSize       `group:"Limits" placeholder:"1MiB" help:"One answer."`
}

// check refuses values that are out of range.
func (f driveFlags) check() error {
	switch {
	case f.MaxCalls != nil && *f.MaxCalls < 1:
		return fault.Usage("--max-calls takes 1 or more, not %d", *f.MaxCalls).Hint("to spend nothing, use --dry-run")
	case f.MaxCost != nil && (!(*f.MaxCost > 0) || math.IsInf(*f.MaxCost, 0)):
		return fault.Usage("--max-cost takes dollars above 0, not %v", *f.MaxCost).Hint("to spend nothing, use --dry-run")
	case f.Timeout != nil && *f.Timeout <= 0:
		return fault.Usage("--timeout takes a time above 0, not %v", *f.Timeout).Hint("such as 90s or 20m")
	case f.Wait != nil && *f.Wait != 0 && *f.Wait < time.Second:
		return fault.Usage("--wait takes a time of a second or more, not %v", *f.Wait).Hint("such as 6h, or 0 for no wait")
	case f.Jobs != nil && *f.Jobs < 1:
		return fault.Usage("--jobs takes 1 or more, not %d", *f.Jobs).Hint("leave it out for no limit")
	}
	return nil
}

// caps returns the caps that were given. The others are zero.
func (f driveFlags) caps() runfolder.Caps {
	var caps runfolder.Caps
	setIfGiven(&caps.Calls, f.MaxCalls)
	setIfGiven(&caps.Cost, f.MaxCost)
	return caps
}

// processOptions returns defaults, with each option replaced that was given.
func (f driveFlags) processOptions(defaults runfolder.ProcessOptions) runfolder.ProcessOptions {
	options := defaults
	options.Config = cmp.Or(f.configFile(), options.Config)
	setIfGiven(&options.Timeout, f.Timeout)
	setIfGiven(&options.Jobs, f.Jobs)
	setIfGiven(&options.Wait, f.Wait)
	options.MaxOutput = f.MaxOutput.or(options.MaxOutput)
	options.MaxAnswer = f.MaxAnswer.or(options.MaxAnswer)
	return options
}

// setIfGiven copies the value of an optional flag, if the user gave it.
func setIfGiven[T any](to, flag *T) {
	if flag != nil {
		*to = *flag
	}
}

// runFlags are the flags of every protocol.
type runFlags struct {
	driveFlags
	vendorsFlag
	DryRun    bool   `help:"Print the plan and stop."`
	Out       string `placeholder:"DIR" help:"The run folder, new or empty."`
	Reask     *bool  `negatable:"" help:"After an invalid answer, ask once more. On by default, except in a debate."`
	LocalOnly bool   `help:"Use only local models, and close the network."`
	confineFlag
	toolFlags
	effortFlag
	Include []string `sep:"none" placeholder:"GLOB" help:"Copy these files too, even if ignored or withheld."`
	UseKeys bool     `help:"Pass API keys to CLIs that also have a stored login."`
	Lang    string   `placeholder:"LANG" help:"The language that agents answer in. By default the problem's."`

	MaxProblem    byteSize `group:"Limits" placeholder:"1MiB" help:"The problem's text."`
	MaxAttachment byteSize `group:"Limits" placeholder:"32MiB" help:"One attachment or diff."`
	MaxFiles      uint     `group:"Limits" placeholder:"500000" help:"Files in the copy."`
	MaxCopy       byteSize `group:"Limits" placeholder:"8GiB" help:"The whole copy."`
	MaxFile       byteSize `group:"Limits" placeholder:"20MiB" help:"One file of the copy; a larger one is left out."`
}

// request checks the flags and reads the brief. source holds the protocol's own flags. If the brief is restricted, the
// output may be redacted from here on; see [app.redactIfRestricted].
func (f runFlags) request(ctx context.Context, a *app, protocol conductor.Protocol, source brief.Source) (conductor.Request, error) {
	req, err := f.requestWithoutBrief(ctx, a, protocol)
	if err != nil {
		return req, err
	}
	source.Project = req.Project
	source.Stdin = a.stdin
	source.FetchIssue = func(name string) (brief.Thread, error) { return a.fetchIssue(ctx, req.Project, name) }
	source.MaxProblem = int64(f.MaxProblem)
	source.MaxAttachment = int64(f.MaxAttachment)
	req.Brief, err = untilInterrupted(ctx, func() (*brief.Brief, error) { return brief.Read(source) })
	if err != nil {
		return req, err
	}
	a.redactIfRestricted(req.Brief, req.Options.Config)
	if source.Run != "" {
		err = a.addEarlierRun(&req, source.Run)
	}
	return req, err
}

func (f runFlags) requestWithoutBrief(ctx context.Context, a *app, protocol conductor.Protocol) (conductor.Request, error) {
	if err := f.check(); err != nil {
		return conductor.Request{}, err
	}
	if problem := f.Effort.Problem("--effort"); problem != "" {
		return conductor.Request{}, fault.Usage("%s", problem).Hint("leave it out for each CLI's default")
	}
	project, err := f.project(ctx)
	if err != nil {
		return conductor.Request{}, err
	}
	req := conductor.Request{
		Protocol: protocol, Project: project, Out: f.Out, LocalOnly: f.LocalOnly, DryRun: f.DryRun, Only: a.onlyHarnesses,
		Tools: settings.ToolSwitches{Commands: f.Commands, History: f.History},
		Options: runfolder.Options{
			Caps: f.caps(), Reask: protocol.Reask, Confine: f.Confine, Include: f.Include, UseKeys: f.UseKeys, Lang: f.Lang, Effort: f.Effort,
			Limits: runfolder.Limits{Files: int(f.MaxFiles), Copy: int64(f.MaxCopy), File: int64(f.MaxFile)},
		},
	}
	setIfGiven(&req.Options.Reask, f.Reask)
	req.Options.SetProcess(f.processOptions(runfolder.ProcessOptions{}))
	return req, nil
}

// problemFlags say what a run is about.
type problemFlags struct {
	Problem string   `arg:"" optional:"" help:"The problem, or - to read it from stdin."`
	File    string   `placeholder:"FILE" help:"Read the problem from a file."`
	Issue   string   `placeholder:"N" help:"A GitHub issue and its thread, read through gh. Its URL also works as the problem."`
	Bug     string   `placeholder:"BUG" help:"A bug file, its folder, or its id or number in a Reversa registry."`
	Attach  []string `sep:"none" placeholder:"FILE" help:"A log, a spec or another file for the seats to read."`
	FromRun string   `placeholder:"RUN" help:"Start from a finished run: the seats get its problem and its verdict."`
}

func (f problemFlags) source() brief.Source {
	return brief.Source{Text: f.Problem, File: f.File, Bug: f.Bug, Issue: f.Issue, Attach: f.Attach, Run: f.FromRun, IsProblem: true}
}
