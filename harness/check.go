package harness

import (
	"context"
	"fmt"
	"os"
	"time"

	"conduct/internal/plain"
	"conduct/sandbox"
)

// checkTimeout is long because a CLI's first start can be slow.
const checkTimeout = 30 * time.Second

// CheckResult is the outcome of [Definition.Check]. Its output may contain a credential, so do not show it unfiltered.
type CheckResult struct {
	Passed         bool
	Stdout, Stderr string
}

// Check runs a command that costs nothing, such as Version or Auth, without any API key. The command runs in an empty
// folder, so that no project's settings can affect the CLI.
func (d *Definition) Check(ctx context.Context, argv []string) (CheckResult, error) {
	dir, err := os.MkdirTemp("", "conduct-check-")
	if err != nil {
		return CheckResult{}, fmt.Errorf("creating a folder for the check: %w", err)
	}
	defer os.RemoveAll(dir)
	l := &launch{Definition: d, call: Call{Dir: dir, Timeout: checkTimeout}}
	l.call.Policy = sandbox.Policy{Level: sandbox.CopyOnly, Dir: l.path(scratchFolder), SessionBus: d.SessionBus}
	if err := l.prepare(); err != nil {
		return CheckResult{}, err
	}
	policy := l.call.Policy
	// An isolated harness may be a vendor's CLI, and a local-only run must not start that with network access.
	if level := sandbox.Levels()[0]; d.Isolated && d.Local() && level.Check(ctx) == nil {
		policy.Level = level
		policy.NoNetwork = true
		policy.Write = []string{dir}
		policy.Scratch = l.path(scratchFolder)
		policy.Read = expandPaths(d.Readable)
		if endpoint, _ := d.EndpointURL(); endpoint != nil && d.CheckLocal() == nil {
			policy.Forward = endpoint.Host
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var stdout, stderr tail
	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: l.argv(argv), Env: l.env.list(), Stdout: &stdout, Stderr: &stderr})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s did not end within %v: %w", argv[0], checkTimeout, err)
	}
	return CheckResult{Passed: err == nil && exit.Code == 0, Stdout: plain.Text(stdout.String()), Stderr: plain.Text(stderr.String())}, err
}
