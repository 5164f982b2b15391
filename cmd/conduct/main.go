// Conduct makes the agent CLIs that you already pay for argue about your code.
//
// Each command has one file, with its flags, its call into the packages below, and its output. Only this package and
// its subpackages print or ask questions. protocols.go lists the protocols, and exit.go decides the exit codes.
package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"conduct/cmd/conduct/reexec"
	"conduct/internal/fault"
)

// version is set when a release is built.
var version = "dev"

// commands are all the commands except the protocols, in the order of the help.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Probe  probeCommand  `cmd:"" help:"Check which agent CLIs are ready, who pays, and what confinement works. Spends nothing."`
	Demo   demoCommand   `cmd:"" help:"Play a whole run on a bundled project, with scripted agents. Needs no login."`
	Resume resumeCommand `cmd:"" help:"Continue a paused or interrupted run. Nothing is paid for twice."`
	Ask    askCommand    `cmd:"" help:"Ask a question about a finished run. Takes one call."`
	Apply  applyCommand  `cmd:"" help:"Apply a run's patch to the project, all of it or nothing."`
	Post   postCommand   `cmd:"" help:"Post a finished review to its pull request. Spends nothing."`
	Clean  cleanCommand  `cmd:"" help:"Remove the copies that killed runs left behind, and unused build caches."`

	Dismiss dismissCommand `cmd:"" help:"Dismiss an issue that a review found, for as long as its code is unchanged."`

	MCP   mcpCommand   `cmd:"" name:"mcp" help:"Serve the protocols to an agent, within a cap that you set."`
	Skill skillCommand `cmd:"" help:"Teach your agent CLIs when and how to call conduct."`
	Eval  evalCommand  `cmd:"" help:"Measure, on your own bugs, whether a debate is worth its price."`

	Runs  runsCommand  `cmd:"" help:"List this project's runs, newest first."`
	Show  showCommand  `cmd:"" help:"Read a run's verdict, or open its report."`
	Watch watchCommand `cmd:"" help:"Follow a run live. Ctrl-C does not stop the run."`
	Mark  markCommand  `cmd:"" help:"Record what happened to a verdict."`
	Stats statsCommand `cmd:"" help:"Measure the runs: which harness wins, cites correctly, fails, and at what cost."`

	Completion completionCommand `cmd:"" help:"Print the completion script of a shell."`
	Complete   completeCommand   `cmd:"" name:"__complete" hidden:""`
}

func main() {
	reexec.Dispatch()

	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	ctx := a.watchSignals()
	err := a.run(ctx, os.Args[1:])
	os.Exit(a.exitCode(ctx, err))
}

// run parses the arguments, and runs the command that they name.
func (a *app) run(ctx context.Context, args []string) error {
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help" || args[0] == "version":
		args = slices.Concat(args[1:], []string{"--" + args[0]})
	}
	// kong prints only the help and the version, and it needs the real file to find the terminal's width.
	parser, err := newParser(kong.Writers(a.unredacted.stdout, a.unredacted.stderr), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(a))
	if err != nil {
		return err
	}
	parsed, err := parser.Parse(keepDashes(parser.Model, args))
	if err != nil {
		if strings.HasPrefix(err.Error(), "unexpected argument") && takesProblem(parser.Model, args[0]) {
			return fault.Usage("%w", err).Hint("put a problem of several words in quotes, and commas between seats")
		}
		if args[0] == "ask" {
			return fault.Usage("%w", err).Hint(`name the run, and put the question in quotes: conduct ask last "Why?"`)
		}
		return fault.Usage("%w", err).Hint("see --help")
	}
	if err := refuseEmptyLists(parsed); err != nil {
		return err
	}
	return parsed.Run()
}

// newParser returns the parser of the whole command line.
func newParser(options ...kong.Option) (*kong.Kong, error) {
	common := []kong.Option{
		kong.Name("conduct"),
		kong.Description("Make the agent CLIs that you already pay for argue about your code."),
		kong.Vars{"version": "conduct " + fullVersion()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Help(printHelp),
		kong.WithHyphenPrefixedParameters(true),
		kong.PostBuild(expandChoices),
	}
	grammar := &commands{Resume: resumeCommand{seatFlags: newSeatFlags()}}
	return kong.New(grammar, slices.Concat(common, protocolCommands(), options)...)
}

// takesProblem reports whether a command has the argument of [problemFlags].
func takesProblem(model *kong.Application, command string) bool {
	return slices.ContainsFunc(model.Children, func(node *kong.Node) bool {
		return node.Name == command && len(node.Positional) > 0 && node.Positional[0].Name == "problem"
	})
}

// refuseEmptyLists refuses a flag that was given no seat or vendor. Otherwise an unset variable in a script would
// send the project to the default vendors.
func refuseEmptyLists(parsed *kong.Context) error {
	for _, step := range parsed.Path {
		flag := step.Flag
		if flag != nil && (flag.PlaceHolder == "SEAT" || flag.PlaceHolder == "VENDOR") && flag.Target.Len() == 0 {
			return fault.Usage("--%s names no %s", flag.Name, strings.ToLower(flag.PlaceHolder)).Hint("name one, or leave the flag out")
		}
	}
	return nil
}
