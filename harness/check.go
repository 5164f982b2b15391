package harness

import (
	"context"
	"fmt"
	"os"
	"time"

	"conduct/internal/plain"
	"conduct/sandbox"
)

// checkTimeout is long since a CLI's first start can be slow.
const checkTimeout = 30 * time.Second

// Checked is the outcome of a free command. Its output may hold a credential, and is not for showing as is.
type Checked struct {
	Passed         bool
	Stdout, Stderr string
}

// Check runs one of the definition's free commands, Version or Auth, with no key. It runs in an empty
// folder, where no project's settings can reach the CLI.
func (d *Definition) Check(ctx context.Context, argv []string) (Checked, error) {
	dir, err := os.MkdirTemp("", "conduct-check-")
	if err != nil {
		return Checked{}, err
	}
	defer os.RemoveAll(dir)
	l := &launch{Definition: d, call: Call{Dir: dir, Timeout: checkTimeout, Policy: sandbox.Policy{Level: sandbox.CopyOnly}}}
	l.call.Policy.Dir, l.call.Policy.SessionBus = l.path(scratchFolder), d.SessionBus
	if err := l.prepare(); err != nil {
		return Checked{}, err
	}
	// An isolated harness may be a vendor's CLI, which a local-only run must not start with a route out.
	if level := sandbox.Levels()[0]; d.Isolated && d.Local() && level.Check(ctx) == nil {
		p := &l.call.Policy
		p.Level, p.NoNetwork, p.Write, p.Scratch = level, true, []string{dir}, l.path(scratchFolder)
		p.Read = expandPaths(d.Readable)
		if endpoint, _ := d.EndpointURL(); endpoint != nil && d.CheckLocal() == nil {
			p.Forward = endpoint.Host
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var stdout, stderr tail
	exit, err := sandbox.Run(ctx, l.call.Policy, sandbox.Process{Argv: l.argv(argv), Env: l.env.list(), Stdout: &stdout, Stderr: &stderr})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s did not end within %v: %w", argv[0], checkTimeout, err)
	}
	return Checked{Passed: err == nil && exit.Code == 0, Stdout: plain.Text(stdout.String()), Stderr: plain.Text(stderr.String())}, err
}
