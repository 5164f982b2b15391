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
	// Hint says how to open a closed path on which the check failed.
	Hint string
}

// Check runs a command that costs nothing, such as Version or Auth, without any API key. The command runs in an empty
// folder, so that no project's settings can affect the CLI.
func (d *Definition) Check(ctx context.Context, argv []string) (CheckResult, error) {
	return d.check(ctx, Call{}, func(*launch) []string { return argv })
}

// check prepares the files and variables of call in a temporary folder, and runs the command that words returns for it.
func (d *Definition) check(ctx context.Context, call Call, words func(*launch) []string) (CheckResult, error) {
	dir, err := os.MkdirTemp("", "conduct-check-")
	if err != nil {
		return CheckResult{}, fmt.Errorf("creating a folder for the check: %w", err)
	}
	defer os.RemoveAll(dir)
	call.Dir, call.Timeout = dir, checkTimeout
	l := &launch{Definition: d, call: call}
	l.call.Policy = sandbox.Policy{Level: sandbox.CopyOnly, Dir: l.path(scratchFolder), SessionBus: d.SessionBus}
	l.call.Policy.DirWritable = call.Policy.DirWritable
	if err := l.prepare(); err != nil {
		return CheckResult{}, err
	}
	argv := words(l)
	policy := l.checkPolicy(ctx)
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var stdout, stderr tail
	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: l.argv(argv), Env: l.env.list(), Stdout: &stdout, Stderr: &stderr})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s did not end within %v: %w", argv[0], checkTimeout, err)
	}
	result := CheckResult{Passed: err == nil && exit.Code == 0, Stdout: plain.Text(stdout.String()), Stderr: plain.Text(stderr.String())}
	if !result.Passed {
		result.Hint = ClosedPathHint(policy, l.env.list(), l.withoutKeys(result.Stderr+"\n"+result.Stdout))
	}
	return result, err
}

// checkPolicy confines a check like a call, wherever the check could otherwise pass for a call that must fail. An isolated
// harness may also be a vendor's CLI, which a local-only run must not start with network access.
func (l *launch) checkPolicy(ctx context.Context) sandbox.Policy {
	offline := l.Isolated && l.Local()
	if !offline && !l.ClosesHome() {
		return l.call.Policy
	}
	level, err := sandbox.Choose(ctx, "auto")
	// A cloud harness runs under Seatbelt only after a live probe has passed there.
	if err != nil || level == sandbox.CopyOnly || level == sandbox.Seatbelt && !offline {
		return l.call.Policy
	}
	l.call.Policy.Level = level
	policy := l.policy()
	policy.NoNetwork = policy.NoNetwork || offline
	return policy
}
