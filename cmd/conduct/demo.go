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
	"conduct/internal/tree"
	"conduct/internal/xdg"
	"conduct/sandbox"
)

var demoHarnesses = []string{"scripted-a", "scripted-b", "scripted-c"}

type demoCommand struct {
	Protocol string `arg:"" default:"debate" help:"debate, debug, verify or review."`
	JSON     bool   `help:"Print the result alone on stdout, as JSON."`
	Yes      bool   `short:"y" help:"Taken as by a protocol. A demo never asks."`
	Out      string `placeholder:"DIR" help:"The run folder, new or empty."`
	Confine  string `default:"auto" placeholder:"LEVEL" help:"auto, bubblewrap, landlock, seatbelt or copy."`
}

// Run plays the demo through the real command, so that it shows exactly what a real run does.
func (c *demoCommand) Run(ctx context.Context, a *app) error {
	demo, script, err := agent.LoadDemo(c.Protocol)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Usage("there is no demo of %q", c.Protocol).Hint("use debate, debug, verify or review")
	}
	if err != nil {
		return err
	}
	dir := filepath.Join(xdg.Cache(), "demo", c.Protocol)
	project, config := filepath.Join(dir, demo.Sample), filepath.Join(dir, "harnesses.toml")
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if err = awaitStage(ctx, lock); err == nil {
		err = stageDemo(ctx, demo, script, project, config)
	}
	if err != nil {
		return fmt.Errorf("setting up the demo: %w", err)
	}

	paint := view.PainterFor(a.stderr)
	view.PrintLine(a.stderr, paint.Paint(view.Bold, "A scripted "+c.Protocol)+" on "+demo.About+
		". The agents play a script: no model is run, and nothing is spent. The rest is real.\n")
	// What runs in a demo was shipped with conduct, so it needs no leave to run where nothing can confine it.
	if level, err := sandbox.Choose(ctx, c.Confine); err == nil && level == sandbox.CopyOnly {
		c.Confine = string(level)
	}
	args := []string{c.Protocol, "--yes", "--dir=" + project, "--config=" + config, "--out=" + c.Out, "--confine=" + c.Confine, fmt.Sprint("--json=", c.JSON)}
	a.only = demoHarnesses
	// A demo that ends in an unfavourable verdict has shown what it is there to show.
	if err := a.run(ctx, slices.Concat(args, demo.Args, a.toolArgs(demo))); err != nil && !errors.Is(err, exitUnfavourable) {
		return err
	}
	fmt.Fprintf(a.stderr, "That was scripted. For the real thing, run this in your own project:\n  %s\n", paint.Paint(view.Bold, strings.TrimSpace(demo.Yours)))
	return nil
}

// toolArgs leaves out the part of a demo that runs the sample, if its toolchain is missing.
func (a *app) toolArgs(demo agent.Demo) []string {
	sample, _ := samples.Get(demo.Sample) // staging has found it
	for _, tool := range sample.Tools {
		if _, err := exec.LookPath(tool); err != nil && len(demo.WithTools) > 0 {
			view.PrintLine(a.stderr, tool+" is not installed, so the part of this demo that runs the project is left out.\n")
			return demo.WithoutTools
		}
	}
	return demo.WithTools
}

// awaitStage waits for another demo of the same protocol to end, since staging removes its project and its run.
func awaitStage(ctx context.Context, lock *flock.Flock) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return err
	}
	_, err := lock.TryLockContext(ctx, 100*time.Millisecond)
	return err
}

// stageDemo makes a fresh project, and beside it the script and the harnesses that play it.
func stageDemo(ctx context.Context, demo agent.Demo, script []byte, project, config string) error {
	dir := filepath.Dir(config)
	scriptFile := filepath.Join(dir, "script.yaml")
	err := errors.Join(
		tree.Remove(dir),
		samples.Write(demo.Sample, project),
		os.WriteFile(scriptFile, script, 0o666),
		os.WriteFile(config, []byte(agent.Harnesses(scriptFile, demoHarnesses...)), 0o666),
	)
	// Only a demo of a change needs git. The others use it where it is there, for the project's history.
	if _, missing := exec.LookPath("git"); err != nil || missing != nil && len(demo.Change) == 0 {
		return err
	}
	repo := git.Repo{Dir: project}
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"add", "--all"},
		{"-c", "user.name=conduct demo", "-c", "user.email=demo@example.invalid", "-c", "commit.gpgsign=false", "commit", "--quiet", "--message=Start " + demo.Sample},
	} {
		if _, err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	for name, text := range demo.Change {
		path := filepath.Join(project, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	}
	return err
}
