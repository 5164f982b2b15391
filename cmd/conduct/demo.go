package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"conduct/cmd/conduct/view"
	"conduct/fixtures/agent"
	"conduct/fixtures/samples"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

var demoHarnesses = []string{"scripted-a", "scripted-b", "scripted-c"}

type demoCommand struct {
	Protocol string `arg:"" default:"debate" choices:"demos" help:"${choices}."`
	JSON     bool   `help:"Print the result alone on stdout, as JSON."`
	Yes      bool   `short:"y" help:"Accepted, but has no effect: a demo never asks."`
	Out      string `placeholder:"DIR" help:"The run folder, new or empty."`
	confineFlag
}

// demoNames returns the protocols that have a demo.
func demoNames() []string {
	return lists.Filter(lists.Map(protocols, protocolEntry.name), func(name string) bool {
		_, _, err := agent.LoadDemo(name)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// Run plays the demo through the real command, so that it shows exactly what a real run does.
func (c *demoCommand) Run(ctx context.Context, a *app) error {
	demo, script, err := agent.LoadDemo(c.Protocol)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Usage("there is no demo of %q", c.Protocol).Hint("use %s", orList(demoNames()))
	}
	if err != nil {
		return err
	}
	dir := filepath.Join(xdg.Cache(), "demo", c.Protocol)
	project := filepath.Join(dir, demo.Sample)
	config := filepath.Join(dir, "harnesses.toml")
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if err := lockDemo(ctx, lock); err != nil {
		return fmt.Errorf("locking the demo's folder: %w", err)
	}
	if err := setUpDemo(ctx, demo, script, project, config); err != nil {
		return fmt.Errorf("setting up the demo: %w", err)
	}

	paint := view.PainterFor(a.stderr)
	view.PrintLine(a.stderr, paint.Paint(view.Bold, "A scripted "+c.Protocol)+" on "+demo.About+
		". The agents play a script: no model is run, and nothing is spent. The rest is real.\n")
	// A demo runs only code that was shipped with conduct, so it may run unconfined, or with the network open, without permission.
	level, err := sandbox.Choose(ctx, c.Confine)
	if err == nil && level == sandbox.CopyOnly {
		c.Confine = string(level)
	}
	args := []string{
		c.Protocol, "--yes", "--dir=" + project, "--config=" + config, "--out=" + c.Out, "--confine=" + c.Confine,
		fmt.Sprint("--json=", c.JSON), fmt.Sprint("--commands=", level != sandbox.CopyOnly),
	}
	a.onlyHarnesses = demoHarnesses
	// Some demos are meant to end in an unfavourable verdict.
	if err := a.run(ctx, slices.Concat(args, demo.Args, a.toolchainArgs(demo))); err != nil && !errors.Is(err, exitUnfavourable) {
		return err
	}
	realCommand := paint.Paint(view.Bold, strings.TrimSpace(demo.Yours))
	fmt.Fprintf(a.stderr, "That was scripted. For the real thing, run this in your own project:\n  %s\n", realCommand)
	return nil
}

// toolchainArgs returns the demo's arguments that depend on whether the sample's toolchain is installed.
func (a *app) toolchainArgs(demo agent.Demo) []string {
	sample, _ := samples.Get(demo.Sample) // setUpDemo has already found it.
	for _, tool := range sample.Tools {
		if _, err := exec.LookPath(tool); err != nil && len(demo.WithTools) > 0 {
			view.PrintLine(a.stderr, tool+" is not installed, so the part of this demo that runs the project is left out.\n")
			return demo.WithoutTools
		}
	}
	return demo.WithTools
}

// lockDemo waits until no other demo of this protocol is running, because setUpDemo removes that demo's project and run.
func lockDemo(ctx context.Context, lock *flock.Flock) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return err
	}
	_, err := lock.TryLockContext(ctx, 100*time.Millisecond)
	return err
}

// setUpDemo writes a new project, and next to it the script and the harnesses that play it.
func setUpDemo(ctx context.Context, demo agent.Demo, script []byte, project, config string) error {
	dir := filepath.Dir(config)
	if err := tree.Remove(dir); err != nil {
		return err
	}
	if err := samples.Write(demo.Sample, project); err != nil {
		return err
	}
	if demo.Build != "" {
		build := exec.CommandContext(ctx, "/bin/sh", "-c", demo.Build)
		build.Dir = project
		_ = build.Run() // Without the program, the script argues from the code alone.
	}
	scriptFile := filepath.Join(dir, "script.yaml")
	if err := os.WriteFile(scriptFile, script, 0o666); err != nil {
		return err
	}
	if err := os.WriteFile(config, []byte(agent.Harnesses(scriptFile, demoHarnesses...)), 0o666); err != nil {
		return err
	}
	// Only a demo with a change needs git. The others use it for the project's history, if it is installed.
	if _, err := exec.LookPath("git"); err != nil && len(demo.Change) == 0 {
		return nil
	}
	return setUpRepository(ctx, demo, project)
}

// setUpRepository commits the sample, and then writes the demo's uncommitted change.
func setUpRepository(ctx context.Context, demo agent.Demo, project string) error {
	repo := git.Repo{Dir: project}
	commit := []string{
		"-c", "user.name=conduct demo", "-c", "user.email=demo@example.invalid", "-c", "commit.gpgsign=false",
		"commit", "--quiet", "--message=Start " + demo.Sample,
	}
	// Without a default branch conduct fills no build cache, which would take longer than the whole demo.
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=demo"}, {"add", "--all"}, commit} {
		if _, err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	for name, text := range demo.Change {
		path := filepath.Join(project, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
