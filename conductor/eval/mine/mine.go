// Package mine makes cases from a git history. A commit becomes a case if it changes a little code along with
// its tests, and conduct sees those tests fail before the change and pass after it.
//
// The symptom is the failing test's own complaint. The commit's message is never used, since its author knew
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
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/tree"
	"conduct/sandbox/snapshot"
)

// Options says where to look and what to keep.
type Options struct {
	// Repository is the top of a work tree, and Out the folder that gets the cases, or "" for one inside it.
	Repository, Out string
	// Revision is where the search starts. It reads at most Commits commits, and stops at Keep cases.
	Revision      string
	Commits, Keep int
	// MaxFiles and MaxLines bound a fix. A large one has no single place to find.
	MaxFiles, MaxLines int
	// Test is the shell line that runs a commit's tests, or "" to work it out from their names.
	Test   string
	Tester cases.Tester
	// Tried is told of each commit whose tests were run: why it was passed over, or "" if it was kept. output
	// is set where this machine may be at fault, as when a test fails even with the fix.
	Tried func(commit, subject, reason, output string)
}

// Yield is what a search found.
type Yield struct {
	Dir string `json:"dir"`
	// Commits were read, and Candidates of them change both a test and a little code.
	Commits    int `json:"commits"`
	Candidates int `json:"candidates"`
	// Kept names the cases, those of an earlier search too.
	Kept []string `json:"kept"`
	// PassedOver counts the other commits by reason.
	PassedOver map[string]int `json:"passed_over"`
	Seconds    float64        `json:"seconds"`
}

// passedOver is why a commit makes no case.
type passedOver string

const doesNotRun passedOver = "the test does not run here"

func (p passedOver) Error() string { return string(p) }

type miner struct {
	Options
	repo     git.Repo
	settings settings.Project
}

// Run searches the history, newest first. A case that is already in Out is left as it is.
func Run(ctx context.Context, options Options) (Yield, error) {
	started := time.Now()
	m := miner{Options: options, repo: git.Repo{Dir: options.Repository}}
	yield := Yield{Kept: []string{}, PassedOver: map[string]int{}}
	var err error
	if m.settings, err = settings.LoadProject(m.Repository); err != nil {
		return yield, err
	}
	commits, err := m.history(ctx)
	if err == nil {
		err = m.makeOut()
	}
	var today *snapshot.Listing
	if err == nil && len(commits) > 0 {
		today, err = m.list(ctx, commits[0].id)
	}
	if err != nil {
		return yield, err
	}
	yield.Dir = m.Out
	for _, c := range commits {
		if len(yield.Kept) == m.Keep {
			break
		}
		yield.Commits++
		unfit := c.unfit(m.MaxFiles, m.MaxLines)
		if unfit == "" && isPrivate(ctx, today, c) {
			unfit = "touches a restricted bug or a run folder"
		}
		if unfit != "" {
			yield.PassedOver[unfit]++
			continue
		}
		yield.Candidates++
		err := m.makeCase(ctx, c)
		reason, rejected := errors.AsType[passedOver](err)
		switch {
		case rejected:
			yield.PassedOver[string(reason)]++
		case err != nil:
			return yield, fmt.Errorf("commit %s: %w", c.name(), err)
		default:
			yield.Kept = append(yield.Kept, c.name())
		}
		output := ""
		if u, ok := errors.AsType[*cases.Unsound](err); ok && (u.Fixed || reason == doesNotRun) {
			output = u.Result.Output
		}
		m.Tried(c.name(), c.subject, string(reason), output)
	}
	yield.Seconds = time.Since(started).Seconds()
	return yield, nil
}

// isPrivate reports whether a run's history would withhold the commit. Its test and its subject then tell the
// story of a restricted bug.
func isPrivate(ctx context.Context, today *snapshot.Listing, c commit) bool {
	screened := today.Commits(ctx, c.id, 1)
	return len(screened) == 0 || screened[0].Withheld
}

// makeOut keeps the usual folder out of git's sight, and makes it through an os.Root, so that a link in an
// untrusted project cannot send it elsewhere.
func (m *miner) makeOut() (err error) {
	if m.Out != "" {
		if m.Out, err = filepath.Abs(m.Out); err != nil {
			return err
		}
		return os.MkdirAll(m.Out, 0o777)
	}
	const usual = ".conduct/cases"
	root, err := os.OpenRoot(m.Repository)
	if err != nil {
		return err
	}
	defer root.Close()
	m.Out = filepath.Join(m.Repository, usual)
	return errors.Join(root.MkdirAll(usual, 0o777), root.RemoveAll(usual+"/.gitignore"), root.WriteFile(usual+"/.gitignore", []byte("*\n"), 0o666))
}

// makeCase works under a hidden name, so that a search that is interrupted leaves no case half made.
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
	if err := errors.Join(os.CopyFS(c.Project(), os.DirFS(before.Dir)), os.MkdirAll(c.Tests(), 0o777)); err != nil {
		return err
	}
	tests, err := os.OpenRoot(c.Tests())
	if err != nil {
		return err
	}
	defer tests.Close()
	var fix, changedTests []git.Edit
	for _, file := range from.files {
		e, err := edit(before, after, file.path)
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
	if c.Lines = cases.ChangedLines(c.Fix); len(c.Lines) == 0 {
		return passedOver("the fix changes no existing line")
	}
	if c.Test = m.testCommand(c.Project(), changedTests); c.Test == "" {
		return passedOver("no known way to run its tests (see --test)")
	}
	return m.lendGoModule(c.Project())
}

func edit(before, after *snapshot.Copy, path string) (e git.Edit, err error) {
	e.Path = path
	if e.Old, err = git.ReadFile(before.Dir, path); err == nil {
		e.New, err = git.ReadFile(after.Dir, path)
	}
	return e, err
}

// list withholds what a run on today's project would, so that a case cannot bring back an old secret.
func (m *miner) list(ctx context.Context, commit string) (*snapshot.Listing, error) {
	return snapshot.List(ctx, snapshot.CopyOptions{
		Project: m.Repository, State: snapshot.State{Commit: commit}, Withhold: m.settings.Withhold,
		Restricted: brief.Restricted, RestrictedPaths: m.Tester.Hide,
	})
}

func (m *miner) checkOut(ctx context.Context, commit, name string) (*snapshot.Copy, error) {
	listing, err := m.list(ctx, commit)
	if err != nil {
		return nil, err
	}
	return listing.CopyTo(ctx, filepath.Join(m.Tester.Dir, name))
}

// prove sees the test go from red to green, and writes the symptom. It sees red twice: a test that failed
// by chance would credit any patch.
func (m *miner) prove(ctx context.Context, c *cases.Case) error {
	red, _, err := m.Tester.Check(ctx, c)
	if unsound, ok := errors.AsType[*cases.Unsound](err); ok {
		return errors.Join(reasonFor(unsound), unsound)
	} else if fault.Is(err, fault.BadInput) {
		return passedOver("the fix does not apply to the copy")
	} else if err != nil {
		return err
	}
	if missesNewCode(red.Output, c.Fix) {
		return passedOver("the test calls code that the commit adds")
	}
	again, err := m.Tester.Run(ctx, c, nil)
	if err != nil {
		return err
	}
	if again.Status != checks.Failed || !slices.Equal(failures(red), failures(again)) {
		return passedOver("the test is flaky")
	}
	if c.Symptom = symptom(red.Output, c.Fix); c.Symptom == "" {
		return passedOver("the failure says nothing that would not give the fix away")
	}
	return nil
}

func failures(r checks.Result) []string { return slices.Sorted(slices.Values(r.Named(checks.Failed))) }

func reasonFor(u *cases.Unsound) passedOver {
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
