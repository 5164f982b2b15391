package review

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// findSwitchedOff returns the tests that pass on the old side and still exist, but no longer run. Without this, a change
// could pass by skipping or deselecting the test that it breaks. A proof has compared the two sides already.
// A change of tests alone has no fault of its own to hide, so it may skip one, such as a test that fails at random.
func (in Input) findSwitchedOff(ctx context.Context, run *conductor.Run, v version, passed []Check) ([]string, error) {
	if in.WholeFiles || in.inProof || !slices.ContainsFunc(v.edits, isCodeEdit) {
		return nil, nil
	}
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	read := func(file string) string {
		if i := slices.IndexFunc(v.edits, func(e git.Edit) bool { return e.Path == file }); i >= 0 {
			return string(v.edits[i].New.Data)
		}
		content, _ := git.ReadFile(shared.Dir, file) // A file that cannot be read defines no test.
		return string(content.Data)
	}
	results := lists.Map(passed, func(c Check) checks.Result { return c.result })
	var off []string
	for _, c := range passed {
		if repeatsUnitTests(c, passed) || !c.mayLackTests(v.edits, results) {
			continue
		}
		old, err := v.runOldSide(ctx, run, c, "")
		if err != nil {
			return nil, err
		}
		if old != nil {
			off = append(off, checks.SwitchedOff(*old, results, shared.Paths(), read)...)
		}
	}
	slices.Sort(off)
	return slices.Compact(off), nil
}

// mayLackTests reports whether a run of the old side is worth its time: a test is skipped, or the change edits something
// that could choose the tests, such as settings, the check's script, or a test file from which no test ran.
func (c Check) mayLackTests(edits []git.Edit, results []checks.Result) bool {
	hasResult := func(file string) bool {
		return slices.ContainsFunc(results, func(r checks.Result) bool {
			return slices.ContainsFunc(r.Tests, func(t checks.Test) bool { return t.File == file })
		})
	}
	couldChoose := func(e git.Edit) bool {
		switch {
		case change.IsDocument(e):
			return false
		case checks.IsRunnerSetting(e.Path) || slices.Contains(c.result.Entries, e.Path):
			return true
		case checks.IsTest(e.Path):
			return checks.IsSource(e.Path) && e.Old.Exists() && !hasResult(e.Path)
		}
		return !checks.IsSource(e.Path)
	}
	return c.result.ByTest() && (len(c.result.Named(checks.Skipped)) > 0 || slices.ContainsFunc(edits, couldChoose))
}
