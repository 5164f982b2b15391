package harness

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"conduct/internal/plain"
	"conduct/sandbox"
)

// ownSandboxChecks caches the results of a definition's SandboxCheck.
type ownSandboxChecks struct {
	sync.Mutex
	// problems says, for each level checked, why the CLI's own sandbox did not start there. It is "" if it did start.
	problems map[sandbox.Level]string
}

// decideOwnSandbox sets l.ownSandboxOff if the CLI's own sandbox cannot start at the policy's level. A CLI does not
// report that failure: each command gives an error that only the model sees, and it answers without reading anything.
func (l *launch) decideOwnSandbox(ctx context.Context, policy sandbox.Policy) error {
	l.ownSandboxOff = slices.Contains(l.CannotNest, policy.Level)
	if l.ownSandboxOff || len(l.SandboxCheck) == 0 {
		return nil
	}
	problem := l.ownSandboxProblem(ctx, policy)
	if problem != "" && policy.Level == sandbox.CopyOnly {
		return &classifiedError{Other, fmt.Sprintf("%s's own sandbox does not start here (%s), so it could read nothing, "+
			"and level copy has no sandbox to replace it; `conduct probe` says how to get a stronger level", l.Name, problem)}
	}
	l.ownSandboxOff = problem != ""
	return nil
}

// ownSandboxProblem returns why the CLI's own sandbox does not start, or "". It runs SandboxCheck under the call's
// policy, once for each level.
func (l *launch) ownSandboxProblem(ctx context.Context, policy sandbox.Policy) string {
	l.ownSandbox.Lock()
	defer l.ownSandbox.Unlock()
	if problem, known := l.ownSandbox.problems[policy.Level]; known {
		return problem
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var stderr tail
	exit, err := sandbox.Run(ctx, policy, sandbox.Process{Argv: l.argv(l.SandboxCheck), Env: l.env.list(), Stderr: &stderr})
	if err != nil {
		return "" // the call itself will report the error
	}
	problem := ""
	if exit.Code != 0 {
		problem, _ = findPattern(l.Errors.Sandbox, plain.Text(stderr.String()))
	}
	if l.ownSandbox.problems == nil {
		l.ownSandbox.problems = map[sandbox.Level]string{}
	}
	l.ownSandbox.problems[policy.Level] = problem
	return problem
}
