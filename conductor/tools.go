package conductor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/conductor/tool"
	"conduct/conductor/tool/program"
	"conduct/harness"
	"conduct/internal/lists"
	"conduct/internal/secrets"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// chooseTools decides what seats can run and read. A flag wins over the settings, which can only turn a tool off.
func (p *Plan) chooseTools() {
	flag := p.request.Tools.Commands
	p.Tools.Commands = p.Level.ClosesNetwork() && noneIsOff(p.Settings.Commands, p.user.Commands)
	if flag != nil {
		p.Tools.Commands = *flag
	}
	if p.Tools.Commands && p.Level == sandbox.CopyOnly {
		p.Tools.Commands = false
		p.Note("--commands has no effect: at confinement level copy, seats never run commands.")
	}
	p.Copy.Commit = p.headCommit()
	if p.WantsHistory() {
		p.Tools.Commit = p.Copy.Commit
		p.Tools.History = p.Tools.Commit != ""
	}
}

// WantsHistory reports whether the flags and the settings let seats see the project's history.
func (p *Plan) WantsHistory() bool {
	if flag := p.request.Tools.History; flag != nil {
		return *flag
	}
	return noneIsOff(p.Settings.History, p.user.History)
}

func noneIsOff(switches ...*bool) bool {
	return !slices.ContainsFunc(switches, func(on *bool) bool { return on != nil && !*on })
}

// toolPlace says where a model's lines run.
func (c *caller) toolPlace(ctx context.Context, shared *snapshot.Copy, patches [][]byte) tool.Place {
	record := c.folder.Record()
	return tool.Place{
		Work:       c.copy.work,
		Shared:     shared,
		Policy:     c.copy.privacy.policy(shared, record.Level, nil),
		Patches:    patches,
		KeptBuilds: keptBuilds(ctx, c.copy.work, c.copy.privacy, shared),
		Secrets:    secrets.New(append(passedVariables(record.Options.Checks.Env), c.catalog.LongKeysIn(os.Environ())...)),
	}
}

// openTool prepares the attempt's tool.
func (a *openAttempt) openTool(ctx context.Context) (*tool.Session, error) {
	c := a.caller
	config := tool.Config{
		Place:    c.toolPlace(ctx, a.shared, a.patches),
		Commands: a.record.Tools.Commands,
		Slots:    c.commandSlots,
		Record: func(command evidence.Command) error {
			if c.folder.DiskFull() {
				return errors.New("the disk is full") // What is left is for the answer.
			}
			return c.folder.RecordCommand(a.spec.Key(), command)
		},
	}
	config.Place.Editable = a.editable
	if a.record.Tools.History {
		config.History = a.readHistory
	}
	return tool.Open(ctx, config)
}

// readHistory screens the history with the privacy rules of this moment.
func (a *openAttempt) readHistory() (tool.History, error) {
	options, err := a.caller.copy.privacy.check()
	if err != nil {
		return nil, errors.New("the project's privacy rules have changed, so its history is closed") // The cause may name a file.
	}
	return a.caller.history.For(a.shared, options), nil
}

// describeTool returns the parts of the prompt that depend on what this seat can run and read.
func (a *openAttempt) describeTool(policy sandbox.Policy, given harness.Tool) []string {
	if a.def.NoTools {
		return nil
	}
	access := a.def.ToolAccess()
	has := func(name string) bool { return access != harness.NoToolAccess && slices.Contains(given.Names, name) }
	tools := prompt.Tools{
		Commands:     has(program.Run),
		History:      has(program.Log),
		ViaShell:     access == harness.ToolViaShell,
		Writes:       a.spec.writes,
		OpenNetwork:  !a.record.Level.ClosesNetwork(),
		Timeout:      a.timeout(),
		MaxCommands:  tool.MaxCommands,
		IfCommands:   a.spec.ifCommands,
		IfHistory:    a.spec.ifHistory,
		Dependencies: a.readableDependencies(policy),
	}
	return tools.Parts()
}

// readableDependencies returns the folders of dependencies by the paths at which the seat can open them.
func (a *openAttempt) readableDependencies(policy sandbox.Policy) []string {
	folders := a.shared.Dependencies()
	if a.hasThrowaway {
		return folders
	}
	inProject := func(dir string) string { return filepath.Join(a.shared.Project, dir) }
	folders = lists.Filter(folders, func(dir string) bool { return slices.Contains(policy.Read, inProject(dir)) })
	if policy.WorkDir() == a.shared.Project {
		return folders
	}
	return lists.Map(folders, inProject)
}

// citableCommands returns the call's own commands, and those that its prompt names.
func (a *openAttempt) citableCommands(promptText string) []evidence.Command {
	record := a.caller.folder.Record()
	shown := lists.Filter(record.ToolCommands(), func(c evidence.Command) bool { return strings.Contains(promptText, c.ID) })
	return append(shown, record.ToolCommandsOf(a.spec.Key())...)
}

// Tools says what the run's seats can run and read, if their harnesses can reach the tool.
func (r *Run) Tools() runfolder.Tools { return r.folder.Record().Tools }

// Line is a shell line that a model wrote.
type Line struct {
	Text    string
	Patches [][]byte
	// Purpose is like [Command.Purpose]. Only [Run.Experiment] shows it.
	Purpose string
	// Timeout applies unless the user has set one for the checks. The default is that of a check.
	Timeout time.Duration
	// CheckEnv gives the line the variables that the user has named for the checks, which a seat's run never gets.
	CheckEnv bool
}

// RunLine runs a model's line exactly as a seat's run does, in a new throwaway copy with the patches applied. A seat
// whose prompt shows the result's id can cite it. At resume the result comes from the journal, under key, which
// [Run.Check] must never have used. The caller decides whether the user allows such lines; see [Run.Tools].
func (r *Run) RunLine(ctx context.Context, key string, line Line) (evidence.Command, error) {
	id, err := Once(r, key, func() (string, error) {
		command, err := r.runLine(ctx, line)
		if err != nil {
			return "", err
		}
		return command.ID, r.folder.RecordCommand(key, command)
	})
	if err != nil {
		return evidence.Command{}, err
	}
	for _, command := range r.folder.Record().ToolCommandsOf(key) {
		if command.ID == id {
			return command, nil
		}
	}
	return evidence.Command{}, fmt.Errorf("the journal lacks the command of step %s", key)
}

func (r *Run) runLine(ctx context.Context, line Line) (evidence.Command, error) {
	manifest := &r.folder.Record().Manifest
	if err := allowModelCode(manifest, "this run"); err != nil {
		return evidence.Command{}, err
	}
	shared, err := r.copy.get(ctx)
	if err != nil {
		return evidence.Command{}, err
	}
	place := r.caller.toolPlace(ctx, shared, line.Patches)
	if line.CheckEnv {
		place.Env = passedVariables(manifest.Options.Checks.Env)
	}
	shell, err := tool.NewShell(ctx, place)
	if err != nil {
		return evidence.Command{}, err
	}
	defer shell.Close()
	result, err := shell.Run(ctx, line.Text, cmp.Or(manifest.Options.Checks.Timeout, line.Timeout, defaultCheckTimeout))
	return result.Command, cmp.Or(ctx.Err(), err)
}
