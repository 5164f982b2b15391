// Conduct makes the agent CLIs that you already pay for argue about your code.
//
// Each command has a file: its flags, one call into the packages below, and its output. Only this package
// and those under it print or ask. The exit codes are decided in exit.go.
package main

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/reexec"
	"conduct/cmd/conduct/view"
	"conduct/conductor"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/protocols/debug"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/verify"
	"conduct/internal/fault"
)

// version is set when a release is built.
var version = "dev"

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Debate debateCommand `cmd:"" help:"Have several agents answer a question, argue, and be judged blind."`
	Debug  debugCommand  `cmd:"" help:"Find a bug's root cause among rival hypotheses, and prove a fix by running it."`
	Verify verifyCommand `cmd:"" help:"Attack a design until it holds or a person must decide."`
	Review reviewCommand `cmd:"" help:"Gate a change: two reviewers must pass it, and its tests must be enough for its risk."`

	Probe  probeCommand  `cmd:"" help:"Check which agent CLIs are ready, who pays, and what confinement holds. Spends nothing."`
	Demo   demoCommand   `cmd:"" help:"Play a whole run on a bundled project, with scripted agents. Needs no login."`
	Resume resumeCommand `cmd:"" help:"Go on with a paused or interrupted run. Nothing is paid for twice."`
	Apply  applyCommand  `cmd:"" help:"Put the patch of a run into the project, all of it or nothing."`
	Clean  cleanCommand  `cmd:"" help:"Remove the copies that dead runs left behind."`

	MCP   mcpCommand   `cmd:"" name:"mcp" help:"Serve the protocols to an agent, within a cap that you set."`
	Skill skillCommand `cmd:"" help:"Teach your agent CLIs when and how to call conduct."`
	Eval  evalCommand  `cmd:"" help:"Measure, on your own bugs, whether a debate is worth its price."`

	Runs  runsCommand  `cmd:"" help:"List this project's runs, newest first."`
	Show  showCommand  `cmd:"" help:"Read a run's verdict, or open its report."`
	Watch watchCommand `cmd:"" help:"Follow a run live. Leaving does not stop it."`
	Mark  markCommand  `cmd:"" help:"Record what became of a verdict."`
	Stats statsCommand `cmd:"" help:"Measure the runs: which harness wins, cites truly, fails, and at what cost."`

	Completion completionCommand `cmd:"" help:"Print the completion script of a shell."`
	Complete   completeCommand   `cmd:"" name:"__complete" hidden:""`
}

// protocols are those that a run folder may name.
func protocols() []conductor.Protocol {
	return []conductor.Protocol{
		debate.Protocol,
		review.Protocol,
		debug.Protocol,
		verify.Protocol,
	}
}

// app is what every command is given.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// hangUp interrupts the command, for when nobody is left to read its output.
	hangUp func()
	// only holds a demo to its scripted harnesses.
	only []string
}

// canAsk reports whether a person is there to answer a question.
func (a *app) canAsk() bool { return view.IsTerminal(a.stdin) && view.IsTerminal(a.stderr) }

func main() {
	reexec.Dispatch()

	conductor.RegisterRoles(protocols()...)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	ctx := a.watchSignals()
	os.Exit(a.exitCode(ctx, a.run(ctx, os.Args[1:])))
}

func (a *app) run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help" || args[0] == "version":
		args = slices.Concat(args[1:], []string{"--" + args[0]})
	}
	parser, err := kong.New(&commands{},
		kong.Name("conduct"),
		kong.Description("Make the agent CLIs that you already pay for argue about your code."),
		kong.Vars{"version": "conduct " + fullVersion()},
		kong.Writers(a.stdout, a.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.WithHyphenPrefixedParameters(true),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(a),
	)
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(keepDashes(parser.Model, args))
	if err != nil && strings.HasPrefix(err.Error(), "unexpected argument") && slices.Contains([]string{"debate", "debug", "verify"}, args[0]) {
		return fault.Usage("%w", err).Hint("put a problem of several words in quotes, and commas between seats")
	}
	if err != nil {
		return fault.Usage("%w", err).Hint("see --help")
	}
	// An unset variable in a script must not hand the project to the default vendors.
	for _, step := range parsed.Path {
		if flag := step.Flag; flag != nil && (flag.PlaceHolder == "SEAT" || flag.PlaceHolder == "VENDOR") && flag.Target.Len() == 0 {
			return fault.Usage("--%s names no %s", flag.Name, strings.ToLower(flag.PlaceHolder)).Hint("name one, or leave the flag out")
		}
	}
	return parsed.Run()
}
