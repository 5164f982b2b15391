package conductor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"conduct/conductor/checks"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// PatchFile is the run folder's file that `conduct apply` applies.
const PatchFile = "fix.patch"

const usualCheckTimeout = 30 * time.Minute

// CheckOptions say how the project's commands are run.
type CheckOptions struct {
	// Env names variables of conduct's own environment. Their values are never stored.
	Env     []string      `json:"env"`
	Timeout time.Duration `json:"timeout_ns"`
}

// Command is a shell line to run in a throwaway copy of its own.
type Command struct {
	Line    string
	Patches [][]byte
	// ByModel closes the network. It is for a line that a model wrote, one that runs a model's code, and the
	// baseline of either.
	ByModel bool
	// Repeat runs the line so many times. It stops early where the line could not run at all, and with
	// UntilFailure where it failed.
	Repeat       int
	UntilFailure bool
}

// Runs are the results of a Command, one at least. Only the first run of each status keeps its output.
type Runs []checks.Result

// Failures counts the runs that reported a failure.
func (runs Runs) Failures() int {
	return len(slices.DeleteFunc(slices.Clone(runs), func(r checks.Result) bool { return !r.Fails() }))
}

// Worst is the first run that did not pass, or else the first.
func (runs Runs) Worst() checks.Result {
	return runs[max(0, slices.IndexFunc(runs, func(r checks.Result) bool { return r.Status != checks.Passed }))]
}

// Summary is the worst run's, with the counts if there were several.
func (runs Runs) Summary() string {
	if len(runs) == 1 {
		return runs[0].Summary()
	}
	if runs.Failures() == 0 {
		return fmt.Sprintf("failed 0 of %d runs: each %s", len(runs), runs.Worst().Summary())
	}
	return fmt.Sprintf("failed %d of %d runs: the first of those %s", runs.Failures(), len(runs), runs.Worst().Summary())
}

// Transcript shows the command, what came of it, and the worst run's output.
func (runs Runs) Transcript() string {
	return strings.TrimSpace(fmt.Sprintf("$ %s\n[it %s]\n%s", runs[0].Line, runs.Summary(), runs.Worst().Output))
}

// Check runs a command, once in the life of the run: at resume, key finds its results in the journal.
func (r *Run) Check(ctx context.Context, key string, c Command) (Runs, error) {
	return Once(r, key, func() (runs Runs, err error) {
		if c.ByModel {
			if err := r.AllowModelCode("this run"); err != nil {
				return nil, err
			}
		}
		if err := r.record(EventCommand, key, c.Line); err != nil {
			return nil, err
		}
		err = r.InThrowaway(ctx, c.Patches, func(throwaway *snapshot.Throwaway, policy sandbox.Policy) error {
			runs, err = c.RunIn(ctx, throwaway, policy, r.Options.Checks)
			return err
		})
		return runs, err
	})
}

// Check runs a command of the user's before consent, so that the plan can say what came of it.
func (p *Plan) Check(ctx context.Context, c Command) (runs Runs, err error) {
	shared, err := p.copy()
	if err != nil {
		return nil, err
	}
	err = p.work.withThrowaway(ctx, shared, c.Patches, func(throwaway *snapshot.Throwaway) error {
		runs, err = c.RunIn(ctx, throwaway, p.policy(shared), p.Options.Checks)
		return err
	})
	return runs, err
}

// policy is the one that the run's commands will have.
func (p *Plan) policy(shared *snapshot.Copy) sandbox.Policy {
	return (&Run{Record: newRecord(p.Manifest, p.Dir), catalog: p.catalog}).policy(shared, p.Level, nil)
}

// AllowModelCode refuses to run what a model wrote with no confinement, unless the user asked for exactly that.
func (m *Manifest) AllowModelCode(what string) error {
	if m.Level == sandbox.CopyOnly && m.Options.Confine != string(sandbox.CopyOnly) {
		return fault.Refused("%s runs code that a model wrote, and no confinement works here", what).
			Hint(`"conduct probe" says how to get some; --confine copy runs that code unconfined`)
	}
	return nil
}

// Edits reads what a patch does to the run's copy.
func (r *Run) Edits(ctx context.Context, patch []byte) ([]git.Edit, error) {
	if len(patch) == 0 {
		return nil, nil
	}
	shared, err := r.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	return git.Patched(ctx, shared.Dir, patch)
}

// RunIn runs the command in a throwaway copy that the caller has made, and journals nothing.
func (c Command) RunIn(ctx context.Context, throwaway *snapshot.Throwaway, policy sandbox.Policy, options CheckOptions) (Runs, error) {
	env, conceal := options.variables()
	place := checks.Place{Dir: throwaway.Dir, SeenAs: throwaway.Policy(policy).WorkDir()}
	shell := func(line string, output io.Writer) (checks.Exit, error) {
		exit, err := throwaway.Command(ctx, policy, snapshot.Command{
			Line: line, Env: env, Network: !c.ByModel, Timeout: cmp.Or(options.Timeout, usualCheckTimeout), Output: output,
		})
		return checks.Exit{Code: exit.Exit, TimedOut: exit.TimedOut, Seconds: exit.Seconds}, err
	}
	var runs Runs
	for range max(c.Repeat, 1) {
		result, err := checks.Run(place, c.Line, shell)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(runs, func(earlier checks.Result) bool { return earlier.Status == result.Status }) {
			result.Output = ""
		}
		result.Output = conceal.Replace(result.Output)
		runs = append(runs, result)
		if result.Status != checks.Passed && (c.UntilFailure || result.Status != checks.Failed) {
			break
		}
	}
	return runs, nil
}

// variables gives the named variables, and what takes their values out of an output that seats will read.
func (o CheckOptions) variables() (env []string, conceal *strings.Replacer) {
	const shortestSecret = 8
	var pairs []string
	for _, name := range o.Env {
		value, set := os.LookupEnv(name)
		if set {
			env = append(env, name+"="+value)
		}
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, "$"+name)
		}
	}
	return env, strings.NewReplacer(pairs...)
}
