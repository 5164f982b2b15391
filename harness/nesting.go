package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"conduct/internal/plain"
	"conduct/sandbox"
)

// nesting remembers, by level, why the CLI's own sandbox did not start there, or "" if it did.
type nesting struct {
	sync.Mutex
	complaints map[sandbox.Level]string
}

// chooseGuard decides whether the CLI's own sandbox stays on. One that fails to start fails in silence: every
// command is an error that only the model sees, and it answers without having read anything.
func (l *launch) chooseGuard(ctx context.Context, policy sandbox.Policy) error {
	if l.unguarded = slices.Contains(l.CannotNest, policy.Level); l.unguarded || len(l.SandboxCheck) == 0 {
		return nil
	}
	complaint := l.sandboxComplaint(ctx, policy)
	if complaint != "" && policy.Level == sandbox.CopyOnly {
		return &verdict{Other, fmt.Sprintf("%s's own sandbox does not start here (%s), so it could read nothing, "+
			"and at level copy nothing could stand in for it; `conduct probe` says how to get a stronger level", l.Name, complaint)}
	}
	l.unguarded = complaint != ""
	return nil
}

// sandboxComplaint runs SandboxCheck confined as the call will be, once for each level.
func (l *launch) sandboxComplaint(ctx context.Context, policy sandbox.Policy) string {
	l.nesting.Lock()
	defer l.nesting.Unlock()
	if complaint, known := l.nesting.complaints[policy.Level]; known {
		return complaint
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var stderr tail
	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: l.argv(l.SandboxCheck), Env: l.env.list(), Stderr: &stderr})
	if err != nil {
		return "" // the call itself will say what is wrong
	}
	complaint := ""
	if exit.Code != 0 {
		complaint, _ = findPattern(l.Errors.Sandbox, plain.Text(stderr.String()))
	}
	if l.nesting.complaints == nil {
		l.nesting.complaints = map[sandbox.Level]string{}
	}
	l.nesting.complaints[policy.Level] = complaint
	return complaint
}
