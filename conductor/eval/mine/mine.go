// Package mine makes cases from a git history. A commit becomes a case if it changes a little code along with
// its tests, and conduct sees those tests fail before the change and pass after it.
//
// The symptom is the test's failure message. The commit's message is never used for it, because its author knew
// the cause.
package mine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/eval/cases"
	"conduct/conductor/privacy"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

// Options says where to look and what to keep.
type Options struct {
	// Repository is the top of a work tree. Out is the folder that gets the cases, or "" for .conduct/cases in Repository.
	Repository, Out string
	// Revision is where the search starts. It reads at most Commits commits, and stops at Keep cases.
	Revision      string
	Commits, Keep int
	// MaxFiles and MaxLines limit the size of a fix. A large fix does not point to a single cause.
	MaxFiles, MaxLines int
	// Test is the shell line that runs a commit's tests, or "" to work it out from their names.
	Test   string
	Tester cases.Tester
	// Tried is called for each commit whose tests were run. reason says why it was skipped, and is "" if it was kept.
	// output is set if this machine may be the cause, as when a test fails even with the fix.
	Tried func(commit, subject, reason, output string)
}

// Result is what a search found.
type Result struct {
	Dir string `json:"dir"`
	// Commits counts the commits that were read, and Candidates those that change both a test and a little code.
	Commits    int `json:"commits"`
	Candidates int `json:"candidates"`
	// Kept names the cases, including those of an earlier search.
	Kept []string `json:"kept"`
	// Skipped counts the other commits by reason.
	Skipped map[string]int `json:"passed_over"`
	Seconds float64        `json:"seconds"`
}

// skipReason is why a commit does not become a case. Its values are keys in the JSON of a [Result].
type skipReason string

const doesNotRun skipReason = "the test does not run here"

func (r skipReason) Error() string { return string(r) }

type miner struct {
	Options
	repo     git.Repo
	settings settings.Project
}

// Run searches the history, newest first. A case that is already in Out is left as it is.
func Run(ctx context.Context, options Options) (Result, error) {
	started := time.Now()
	m := miner{Options: options, repo: git.Repo{Dir: options.Repository}}
	yield := Result{Kept: []string{}, Skipped: map[string]int{}}
	var err error
	if m.settings, err = settings.LoadProject(m.Repository); err != nil {
		return yield, err
	}
	commits, err := m.history(ctx)
	if err != nil {
		return yield, err
	}
	if err := m.createOutputFolder(); err != nil {
		return yield, fmt.Errorf("creating the folder for the cases: %w", err)
	}
	var newest *snapshot.Listing
	if len(commits) > 0 {
		if newest, err = m.list(ctx, commits[0].id); err != nil {
			return yield, err
		}
	}
	yield.Dir = m.Out
	for _, c := range commits {
		if len(yield.Kept) == m.Keep {
			break
		}
		yield.Commits++
		if reason := m.whyNotCandidate(ctx, newest, c); reason != "" {
			yield.Skipped[reason]++
			continue
		}
		yield.Candidates++
		err := m.makeCase(ctx, c)
		reason, rejected := errors.AsType[skipReason](err)
		switch {
		case rejected:
			yield.Skipped[string(reason)]++
		case err != nil:
			return yield, fmt.Errorf("commit %s: %w", c.name(), err)
		default:
			yield.Kept = append(yield.Kept, c.name())
		}
		output := ""
		if u, ok := errors.AsType[*cases.InvalidCaseError](err); ok && (u.Fixed || reason == doesNotRun) {
			output = u.Result.Output
		}
		m.Tried(c.name(), c.subject, string(reason), output)
	}
	yield.Seconds = time.Since(started).Seconds()
	return yield, nil
}

// whyNotCandidate returns why the commit's tests should not be run, or "".
func (m *miner) whyNotCandidate(ctx context.Context, newest *snapshot.Listing, c commit) string {
	reason := c.whyUnsuitable(m.MaxFiles, m.MaxLines)
	if reason == "" && isPrivate(ctx, newest, c) {
		return "touches a restricted bug or a run folder"
	}
	return reason
}

// isPrivate reports whether a run's history would withhold the commit. Its test and its subject could then reveal a
// restricted bug.
func isPrivate(ctx context.Context, newest *snapshot.Listing, c commit) bool {
	screened := newest.Commits(ctx, c.id, 1)
	return len(screened) == 0 || screened[0].Withheld
}

// createOutputFolder creates the folder for the cases. The default folder gets a .gitignore, and is created through an os.Root so
// that a link in an untrusted project cannot redirect it.
func (m *miner) createOutputFolder() (err error) {
	if m.Out != "" {
		if m.Out, err = filepath.Abs(m.Out); err != nil {
			return err
		}
		return os.MkdirAll(m.Out, 0o777)
	}
	const defaultOut = ".conduct/cases"
	root, err := os.OpenRoot(m.Repository)
	if err != nil {
		return err
	}
	defer root.Close()
	m.Out = filepath.Join(m.Repository, defaultOut)
	if err := root.MkdirAll(defaultOut, 0o777); err != nil {
		return err
	}
	const ignoreFile = defaultOut + "/.gitignore"
	if err := root.RemoveAll(ignoreFile); err != nil {
		return err
	}
	return root.WriteFile(ignoreFile, []byte("*\n"), 0o666)
}

// makeCase builds the case in a hidden folder and then renames it, so that an interrupted search leaves no incomplete case.
func (m *miner) makeCase(ctx context.Context, from commit) error {
	final := filepath.Join(m.Out, from.name())
	if _, err := os.Stat(final); err == nil {
		return nil
	}
	c := &cases.Case{Name: from.name(), Dir: filepath.Join(m.Out, "."+from.name())}
	c.Facts = cases.Facts{Origin: "mined", Repository: m.Repository, Commit: from.id, Cause: from.subject, LocalOnly: m.settings.LocalOnly}
	if err := tree.Remove(c.Dir); err != nil {
		return err
	}
	defer tree.Remove(c.Dir) //nolint:errcheck // The next search tries again.
	if err := m.extract(ctx, from, c); err != nil {
		return err
	}
	if err := m.prove(ctx, c); err != nil {
		return err
	}
	if err := c.Save(); err != nil {
		return err
	}
	return os.Rename(c.Dir, final)
}

// extract writes the project as it was before the commit, and the commit's tests, and takes the rest as the fix.
func (m *miner) extract(ctx context.Context, from commit, c *cases.Case) error {
	before, err := m.checkOut(ctx, from.parent, "before")
	if err != nil {
		return err
	}
	after, err := m.checkOut(ctx, from.id, "after")
	if err != nil {
		return err
	}
	if err := os.CopyFS(c.Project(), os.DirFS(before.Dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Tests(), 0o777); err != nil {
		return err
	}
	tests, err := os.OpenRoot(c.Tests())
	if err != nil {
		return err
	}
	defer tests.Close()
	var fix, changedTests []git.Edit
	for _, file := range from.files {
		e, err := readEdit(before, after, file.path)
		switch {
		case err != nil:
			return err
		case cases.IsCode(file.path) && !e.Old.Equal(e.New):
			fix = append(fix, e)
		case cases.IsTestFile(e.Path) && e.New.Exists():
			changedTests = append(changedTests, e)
			if err := e.New.Create(tests, e.Path); err != nil {
				return err
			}
		}
	}
	if c.Fix, err = git.Diff(ctx, fix, "--binary"); err != nil {
		return err
	}
	c.Lines = cases.ChangedLines(c.Fix)
	if len(c.Lines) == 0 {
		return skipReason("the fix changes no existing line")
	}
	if c.Test = m.testCommand(c.Project(), changedTests); c.Test == "" {
		return skipReason("no known way to run its tests (see --test)")
	}
	return m.addGoModule(c.Project())
}

func readEdit(before, after *snapshot.Copy, path string) (e git.Edit, err error) {
	e.Path = path
	if e.Old, err = git.ReadFile(before.Dir, path); err != nil {
		return e, err
	}
	e.New, err = git.ReadFile(after.Dir, path)
	return e, err
}

// list lists a commit's files. It withholds what a run on the current project would, so that a case cannot bring back an old secret.
func (m *miner) list(ctx context.Context, commit string) (*snapshot.Listing, error) {
	rules, err := privacy.Ask(privacy.Question{Project: m.Repository})
	if err != nil {
		return nil, err
	}
	return snapshot.List(ctx, rules.Apply(snapshot.CopyOptions{
		Project: m.Repository, State: snapshot.State{Commit: commit},
		Restricted: brief.RestrictedFile, RestrictedPaths: slices.Concat(m.Tester.Hide, runfolder.RestrictedPathsIn(m.Repository)),
	}))
}

func (m *miner) checkOut(ctx context.Context, commit, name string) (*snapshot.Copy, error) {
	listing, err := m.list(ctx, commit)
	if err != nil {
		return nil, err
	}
	return listing.CopyTo(ctx, filepath.Join(m.Tester.Dir, name))
}

// prove confirms that the test fails before the fix and passes after it, and sets the symptom. The test must fail twice
// in the same way, because with a flaky test any patch could look like a fix.
func (m *miner) prove(ctx context.Context, c *cases.Case) error {
	red, _, err := m.Tester.Check(ctx, c)
	if unsound, ok := errors.AsType[*cases.InvalidCaseError](err); ok {
		return errors.Join(reasonFor(unsound), unsound)
	}
	if fault.Is(err, fault.BadInput) {
		return skipReason("the fix does not apply to the copy")
	}
	if err != nil {
		return err
	}
	if needsNewCode(red.Output, c.Fix) {
		return skipReason("the test calls code that the commit adds")
	}
	again, err := m.Tester.Run(ctx, c, nil)
	if err != nil {
		return err
	}
	if again.Status != checks.Failed || !slices.Equal(failures(red), failures(again)) {
		return skipReason("the test is flaky")
	}
	if c.Symptom = symptom(red.Output, c.Fix); c.Symptom == "" {
		return skipReason("the failure says nothing that would not give the fix away")
	}
	return nil
}

func failures(r checks.Result) []string { return slices.Sorted(slices.Values(r.Named(checks.Failed))) }

func reasonFor(u *cases.InvalidCaseError) skipReason {
	switch {
	case u.Fixed:
		return "the test does not pass after the fix"
	case u.Result.Status == checks.Passed:
		return "the test passes before the fix"
	case u.Result.Status == checks.Broken:
		return "the test does not compile or load before the fix"
	case u.Result.Status == checks.TimedOut:
		return "the test timed out"
	}
	return doesNotRun
}
