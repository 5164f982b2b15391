package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// Tester runs hidden tests, one at a time, each confined in a throwaway copy and without the network.
type Tester struct {
	Level sandbox.Level
	// Dir is its scratch folder, which the caller removes. It holds the truth, so no seat may read it.
	Dir    string
	Checks runfolder.CheckOptions
	// Hide names paths that the tests may not read.
	Hide []string
}

// ErrCannotCopyTests means that the hidden test's files could not be put in place, as when a patch makes their
// folder a link.
var ErrCannotCopyTests = errors.New("the hidden test cannot be copied into the project")

// InvalidCaseError is the error for a case whose test does not fail before its fix and pass after it.
type InvalidCaseError struct {
	// Fixed says whether the fix was in place when Result was seen.
	Fixed  bool
	Result checks.Result
}

func (u *InvalidCaseError) Error() string {
	if u.Fixed {
		return fmt.Sprintf("with the fix, the test %s", u.Result.Summary())
	}
	return fmt.Sprintf("without the fix, the test %s", u.Result.Summary())
}

// Check confirms that the hidden test fails on the buggy project and passes with the real fix. A test that does not
// compile or start does not count as failing.
func (t Tester) Check(ctx context.Context, c *Case) (red, green checks.Result, err error) {
	if red, err = t.Run(ctx, c, nil); err != nil {
		return red, green, err
	}
	if red.Status != checks.Failed {
		return red, green, &InvalidCaseError{Result: red}
	}
	if green, err = t.Run(ctx, c, c.Fix); err != nil {
		return red, green, err
	}
	if green.Status != checks.Passed {
		return red, green, &InvalidCaseError{Fixed: true, Result: green}
	}
	return red, green, nil
}

// persistentCache returns the build cache for hidden tests, or "" if the user keeps no build cache between runs. It is separate
// from the cache of runs, because it holds the compiled real fixes and a fixer can read that other cache.
func persistentCache() string {
	if cache := snapshot.UserBuildCache(); cache != "" {
		return filepath.Clean(cache) + "-eval"
	}
	return ""
}

// Run runs the hidden test on the project with a patch, which may be empty. What the patch does to tests and
// to a test runner's settings is dropped, so that only a change to the code can pass.
func (t Tester) Run(ctx context.Context, c *Case, patch []byte) (checks.Result, error) {
	listing, err := c.List(ctx, snapshot.CopyOptions{})
	if err != nil {
		return checks.Result{}, err
	}
	base, err := listing.CopyTo(ctx, filepath.Join(t.Dir, "copy"))
	if err != nil {
		return checks.Result{}, err
	}
	base.Cache = cmp.Or(persistentCache(), filepath.Join(t.Dir, "cache"))
	if patch, err = c.codeOnly(ctx, base.Dir, patch); err != nil {
		return checks.Result{}, err
	}
	options := snapshot.ThrowawayOptions{Patches: [][]byte{patch}, Level: t.Level, ForCommands: true}
	work, err := base.NewThrowaway(ctx, filepath.Join(t.Dir, "work"), options)
	if err != nil {
		return checks.Result{}, err
	}
	result, err := t.runIn(ctx, work, sandbox.Policy{Level: t.Level, Project: base.Project, Hide: t.Hide}, c)
	return result, errors.Join(err, work.Remove())
}

func (t Tester) runIn(ctx context.Context, work *snapshot.Throwaway, policy sandbox.Policy, c *Case) (checks.Result, error) {
	if err := c.copyTests(work.Dir); err != nil {
		return checks.Result{}, fmt.Errorf("%w: %w", ErrCannotCopyTests, err)
	}
	runs, err := conductor.Command{Line: c.Test, ByModel: true}.RunIn(ctx, work, policy, t.Checks)
	if err != nil {
		return checks.Result{}, err
	}
	return runs[0], nil
}

// codeOnly returns patch without its edits to test files. It keeps any file that the real fix changes, whatever its name.
func (c *Case) codeOnly(ctx context.Context, dir string, patch []byte) ([]byte, error) {
	if len(patch) == 0 {
		return nil, nil
	}
	edits, err := git.PatchEdits(ctx, dir, patch)
	if err != nil {
		return nil, err
	}
	truth := Changes(c.Fix)
	code := lists.Filter(edits, func(e git.Edit) bool {
		return !IsTestFile(e.Path) || slices.ContainsFunc(truth, func(change Change) bool { return change.File == e.Path })
	})
	return git.Diff(ctx, code, "--binary")
}

// IsTestFile reports whether a file of a project belongs to its tests and not to its code.
func IsTestFile(file string) bool { return checks.IsTest(file) || checks.IsRunnerSetting(file) }
