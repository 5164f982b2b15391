package conductor

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/secrets"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

const defaultCheckTimeout = 30 * time.Minute

// Command is a shell line to run in its own throwaway copy.
type Command struct {
	Line    string
	Patches [][]byte
	// Purpose is shown beside the result as the run goes on, if the line alone does not say why it was run.
	Purpose string
	// ByModel closes the network, the home folder and the user's build caches. Set it for a line that a model wrote, for
	// one that runs a model's code, and for the baseline that either is compared with.
	ByModel bool
	// Repeat runs the line this many times. It stops early if the line could not run at all, and with UntilFailure
	// also at the first failure.
	Repeat       int
	UntilFailure bool
}

// Check runs a command once in the life of the run. At resume, its results come from the journal, under key.
func (r *Run) Check(ctx context.Context, key string, c Command) (runfolder.Runs, error) {
	return Once(r, key, func() (runs runfolder.Runs, err error) {
		manifest := &r.folder.Record().Manifest
		if c.ByModel {
			if err := allowModelCode(manifest, "this run"); err != nil {
				return nil, err
			}
		}
		if err := r.folder.Append(runfolder.EventCommand, key, c.Line); err != nil {
			return nil, err
		}
		shared, err := r.copy.get(ctx)
		if err != nil {
			return nil, err
		}
		options := c.throwawayOptions(manifest.Level)
		options.OwnCode = options.OwnCode && !manifest.Options.Checks.NotOwnCode
		options.KeptBuilds = keptBuilds(ctx, r.copy.work, r.copy.privacy, shared)
		err = r.copy.work.WithThrowaway(ctx, shared, options, func(throwaway *snapshot.Throwaway) error {
			runs, err = c.RunIn(ctx, throwaway, r.copy.privacy.policy(shared, manifest.Level, nil), manifest.Options.Checks)
			return err
		})
		return runs, err
	})
}

// Experiment is [Run.RunLine] with the result of a check. Its output ends with the command's id, so that seats can cite it.
func (r *Run) Experiment(ctx context.Context, key string, line Line) (runfolder.Runs, error) {
	return Once(r, key, func() (runfolder.Runs, error) {
		if err := r.folder.Append(runfolder.EventCommand, key, line.Text); err != nil {
			return nil, err
		}
		shared, err := r.copy.get(ctx)
		if err != nil {
			return nil, err
		}
		command, err := r.RunLine(ctx, key+"/line", line)
		if err != nil {
			return nil, err
		}
		exit := checks.Exit{Code: command.Exit, TimedOut: command.TimedOut, Seconds: command.Seconds}
		result := checks.Recorded(os.DirFS(shared.Dir), command.Line, exit, command.Output)
		result.Output = command.Transcript()
		result.ChangedFiles = command.ChangedFiles
		result.Purpose = line.Purpose
		return runfolder.Runs{result}, nil
	})
}

// throwawayOptions describes the throwaway copy in which the command runs.
func (c Command) throwawayOptions(level sandbox.Level) snapshot.ThrowawayOptions {
	return snapshot.ThrowawayOptions{Patches: c.Patches, Level: level, ForCommands: true, OwnCode: !c.ByModel, Lasting: c.Repeat > 1}
}

// keptBuilds returns the function that gives a run's throwaway copies the build cache that conduct keeps for the project.
func keptBuilds(ctx context.Context, work *workspace.Workspace, p runPrivacy, shared *snapshot.Copy) func() string {
	return func() string {
		options, err := p.check()
		if err != nil {
			return "" // The next call or command reports it.
		}
		return work.KeptBuilds(ctx, workspace.BuildRequest{
			Shared: shared, Options: options, Policy: p.policy(shared, p.manifest.Level, nil), ReadOnly: p.manifest.LocalOnly,
		})
	}
}

// allowModelCode refuses to run a model's code without confinement, unless the user asked for level copy.
func allowModelCode(m *runfolder.Manifest, what string) error {
	if m.Level == sandbox.CopyOnly && m.Options.Confine != string(sandbox.CopyOnly) {
		return fault.Refused("%s runs code that a model wrote, and no confinement works here", what).
			Hint(`"conduct probe" says how to get some; --confine copy runs that code unconfined`)
	}
	return nil
}

// Edits returns the changes that a patch would make to the run's copy.
func (r *Run) Edits(ctx context.Context, patch []byte) ([]git.Edit, error) {
	if len(patch) == 0 {
		return nil, nil
	}
	shared, err := r.copy.get(ctx)
	if err != nil {
		return nil, err
	}
	return git.PatchEdits(ctx, shared.Dir, patch)
}

// RunIn runs the command in a throwaway copy that the caller has made. It journals nothing.
func (c Command) RunIn(
	ctx context.Context, throwaway *snapshot.Throwaway, policy sandbox.Policy, options runfolder.CheckOptions,
) (runfolder.Runs, error) {
	env := passedVariables(options.Env)
	policy.CloseHome = policy.CloseHome || c.ByModel
	policy.Open = harness.UserReadable()
	place := checks.Place{Dir: throwaway.Dir, SeenAs: throwaway.Policy(policy).WorkDir()}
	shell := func(line string, output io.Writer) (checks.Exit, error) {
		exit, err := throwaway.Command(ctx, policy, snapshot.Command{
			Line: line, Env: env, Network: !c.ByModel && !options.NoNetwork,
			Timeout: cmp.Or(options.Timeout, defaultCheckTimeout), Output: output,
		})
		return checks.Exit{Code: exit.Exit, TimedOut: exit.TimedOut, Seconds: exit.Seconds}, err
	}
	var runs runfolder.Runs
	for range max(c.Repeat, 1) {
		result, err := checks.Run(place, c.Line, shell)
		if err != nil {
			return nil, err
		}
		if result.Fails() {
			result.Output += closedPathNote(throwaway.Policy(policy), env, result)
		}
		if slices.ContainsFunc(runs, func(earlier checks.Result) bool { return earlier.Status == result.Status }) {
			result.Output = ""
		}
		result.Purpose = c.Purpose
		result.Redact(secrets.New(env).Remove)
		runs = append(runs, result)
		if result.Status != checks.Passed && (c.UntilFailure || result.Status != checks.Failed) {
			break
		}
	}
	return runs, nil
}

// closedPathNote returns a line for the end of a failed command's output that says how to open a closed path which it names, or "".
func closedPathNote(policy sandbox.Policy, env []string, result checks.Result) string {
	texts := append(lists.Map(result.Tests, func(test checks.Test) string { return test.Message }), result.Output)
	if hint := harness.ClosedPathHint(policy, append(sandbox.BaseEnv(), env...), strings.Join(texts, "\n")); hint != "" {
		return "[conduct: " + hint + "]\n"
	}
	return ""
}

// passedVariables returns the named variables as NAME=value.
func passedVariables(names []string) (env []string) {
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}
