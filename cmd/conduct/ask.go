package main

import (
	"context"
	"fmt"
	"slices"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/ask"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

type askCommand struct {
	Name     string   `arg:"" name:"run" help:"An id, the start of one, a run folder, or last."`
	Question string   `arg:"" help:"The question, or - to read it from stdin."`
	Seat     []string `placeholder:"SEAT" help:"Who answers: a seat, such as solver-2, or a harness. By default the last to answer."`
	driveFlags
	vendorsFlag
	DryRun    bool   `help:"Print the plan and stop."`
	LocalOnly bool   `help:"Refuse a run that is not local-only."`
	Confine   string `choices:"levels" placeholder:"LEVEL" help:"${choices}. By default as in your run."`
	toolFlags
	effortFlag
	UseKeys bool   `help:"Pass API keys to CLIs that also have a stored login."`
	Lang    string `placeholder:"LANG" help:"The language of the answer. By default the run's."`
}

func (*askCommand) Help() string {
	return "The answer is added to the run's reports, and never changes its verdict."
}

func (c *askCommand) Run(ctx context.Context, a *app) error {
	if len(c.Seat) > 1 {
		return fault.Usage("--seat takes one seat, not %d", len(c.Seat)).Hint("ask again for another opinion")
	}
	dir, err := runArgument{c.Name}.folder(ctx, c.projectFlag)
	if err != nil {
		return err
	}
	run, err := runfolder.Load(dir)
	if err != nil {
		return err
	}
	flags := runFlags{
		driveFlags: c.driveFlags, vendorsFlag: c.vendorsFlag, toolFlags: c.toolFlags, confineFlag: confineFlag{c.Confine},
		DryRun: c.DryRun, LocalOnly: c.LocalOnly, UseKeys: c.UseKeys, Lang: c.Lang, effortFlag: c.effortFlag,
	}
	req, err := flags.request(ctx, a, ask.Protocol, brief.Source{Text: c.Question, AllowEmpty: true})
	if err != nil {
		return err
	}
	question := req.Brief.Text
	if err := c.adapt(a, &req, run); err != nil {
		return err
	}
	if runner, ok := c.openUnfinished(run, question); ok {
		fmt.Fprintln(a.stderr, "This question was answered before an interruption, so it costs nothing.")
		return c.drive(ctx, a, runner)
	}
	return flags.launch(ctx, a, req, func(plan *conductor.Plan) error {
		return ask.Plan(ctx, plan, run, question, append(c.Seat, "")[0])
	})
}

// adapt turns a request whose brief is the question into one about the run.
func (c *askCommand) adapt(a *app, req *conductor.Request, run *runfolder.Record) error {
	if !run.Foreign() { // A file of harnesses names programs to run, so only this user may choose one.
		req.Options.SetProcess(c.processOptions(run.Options.Process()))
	}
	if err := a.inherit(req, run); err != nil {
		return err
	}
	i := slices.IndexFunc(protocols, func(e protocolEntry) bool { return e.name() == run.Protocol })
	switch {
	case req.Brief.Text == "":
		return showable(fault.Usage("the question is empty").Hint(`give it in quotes: conduct ask %s "Why?"`, run.ID))
	case run.About != "":
		return showable(fault.Usage("%s is itself a question", run.ID).Hint("ask its run, whose seat sees the earlier questions: %s", run.About))
	case i < 0:
		return showable(fault.Usage("%s is a run of %q, which this conduct does not know", run.ID, run.Protocol).Hint("use a newer conduct"))
	}
	return ask.Adapt(req, protocols[i].protocol)
}

// openUnfinished opens this user's same question, if its answer was paid for but its process died before printing it.
func (c *askCommand) openUnfinished(run *runfolder.Record, question string) (*conductor.Runner, bool) {
	same := lists.Filter(run.Questions(), func(q runfolder.Question) bool {
		sameSeat := len(c.Seat) == 0 || c.Seat[0] == q.Attempt.Seat || c.Seat[0] == q.Run.Seat(q.Attempt.Seat).Spec()
		return q.Asked == question && sameSeat && !q.Run.Finished() && !q.Run.Foreign()
	})
	if len(same) == 0 || c.DryRun {
		return nil, false
	}
	runner, err := conductor.Open(same[0].Run.Dir, ask.Protocol)
	return runner, err == nil
}
