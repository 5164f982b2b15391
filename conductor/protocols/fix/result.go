package fix

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/proof"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

const (
	proofFile = "proof.md"
	// unprovenFile keeps the best try, which the user paid for, under a name that `conduct apply` does not read.
	unprovenFile = "unproven.patch"
)

// Result describes the best patch. It is the key "fix" of debug's verdict, and a part of [Verdict].
type Result struct {
	Proven bool `json:"proven"`
	// Summary is the fixer's own description of the patch.
	Summary string `json:"summary"`
	proof.Result
	// Rejections has a line for each try that was rejected.
	Rejections []string `json:"rejections"`
	// Review is the outcome of the last review, with --review.
	Review string `json:"review,omitempty"`
	// WhyUnproven is a phrase, and is set if the fix is not proven.
	WhyUnproven string `json:"-"`

	patch        []byte
	proofSummary []report.Block
}

// Verdict is the verdict in result.json.
type Verdict struct {
	// Winner is the author of the best patch that passed the proof with its own test, or "". Only Proven says that it is a fix.
	Winner string `json:"winner"`
	// RivalTested says whether the winner passed a standing test that someone else wrote, and that differs from its own.
	RivalTested bool    `json:"rival_tested"`
	Matrix      []Cell  `json:"matrix"`
	Fixers      []Entry `json:"fixers"`
	Result
}

// Cell is the result of one fixer's test on the best patch of a fixer.
type Cell struct {
	Patch  string `json:"patch"`
	Test   string `json:"test"`
	Passed bool   `json:"passed"`
}

// Entry is what one fixer did, in its own words where it has any.
type Entry struct {
	Seat string `json:"seat"`
	// TestCommand is empty if the fixer has no test that really failed.
	TestCommand string `json:"test_command"`
	TestSummary string `json:"test_summary"`
	// Summary is about its best patch.
	Summary string `json:"summary"`
	// Reason is why it withdrew its test or kept it, if it was asked.
	Withdrawn bool   `json:"withdrawn"`
	Reason    string `json:"reason,omitempty"`
	// Rejection says why its best patch did not pass the proof, or why it has none.
	Rejection string `json:"rejection,omitempty"`
}

// best returns the winner, or else the patch that came closest. It returns nil if there is no patch.
func (c *contest) best() *patch {
	if len(c.patches) == 0 {
		return nil
	}
	best := c.ranked()[0]
	// If the proof rejected them all, perhaps only because of its flags, the tests still tell which is worth another proof.
	for _, p := range c.bestPatches() {
		if best.rejection != nil && len(c.failedBy(p)) < len(c.failedBy(best)) {
			best = p
		}
	}
	return best
}

// finish sets c.result, and writes the patch and proof.md.
func (c *contest) finish(ctx context.Context) (err error) {
	r := &c.result
	r.Rejections = lists.OrEmpty(c.proof.Rejections())
	var proved *proof.Fix
	file := unprovenFile
	switch best := c.best(); {
	case c.winner != nil:
		if err := c.joinTests(ctx); err != nil {
			return err
		}
		proved, file = c.winner.fix, runfolder.PatchFile
		for _, f := range c.lostTests() {
			proved.Result.Caveats = append(proved.Result.Caveats, fmt.Sprintf(
				"The test of %s stood in the earlier run, but has not judged this fix: %s.", f.name, f.testRejection.Reason))
		}
		r.Proven, r.Summary, r.Result, r.proofSummary = true, c.winner.summary, proved.Result, proved.Summary()
		if r.patch, err = proved.Patch(ctx); err != nil {
			return err
		}
	case best != nil:
		r.Summary, r.Result, r.patch = best.summary, best.fix.Result, best.data
	case len(c.fixers) > 0:
		last := c.fixers[len(c.fixers)-1]
		r.Summary, r.patch = last.written.Summary, last.testPatch
	}
	if proved == nil {
		r.WhyUnproven = c.whyUnproven()
	}
	for _, list := range []*[]string{&r.Tests, &r.OldFailures, &r.Files, &r.Caveats} {
		*list = lists.OrEmpty(*list)
	}
	if len(r.patch) > 0 {
		if err := c.run.WriteFile(file, r.patch); err != nil {
			return err
		}
	}
	return c.run.WriteDocument(proofFile, c.proof.Document(proved, r.WhyUnproven))
}

// joinTests adds the rivals' standing tests to the winner. One that cannot be in the same patch is saved by itself.
func (c *contest) joinTests(ctx context.Context) error {
	w := c.winner
	for _, tester := range c.standing() {
		if tester == w.provedWith {
			continue
		}
		rejection, err := splitRejection(c.proof.Join(ctx, w.labelWith("together with", tester), tester.test, w.fix))
		if err != nil {
			return err
		}
		if rejection == nil {
			continue
		}
		file := tester.name + "-test.patch"
		if err := c.run.WriteFile(file, tester.testPatch); err != nil {
			return err
		}
		w.fix.Result.Caveats = append(w.fix.Result.Caveats, fmt.Sprintf(
			"The fix passes the test of %s, but the tests do not fit together: %s. That test is in %s, and not in %s.",
			tester.name, rejection.Reason, file, runfolder.PatchFile))
	}
	return nil
}

func (c *contest) whyUnproven() string {
	switch best := c.best(); {
	case c.stopped != nil:
		return c.stopped.Reason
	case best == nil:
		return c.whyNoPatch(c.fixers[len(c.fixers)-1])
	case len(c.standing()) == 0:
		return "every test was withdrawn, so none shows that the bug is gone"
	case best.rejection != nil:
		return best.rejection.Reason
	default:
		return fmt.Sprintf("the best patch, that of %s, fails the test of %s", best.author.name, names(c.failedBy(best)))
	}
}

func (c *contest) whyNoPatch(f *fixer) string {
	switch {
	case f.failure != "":
		return "the fixer gave no answer: " + f.failure
	case f.testRejection != nil:
		return f.testRejection.Reason
	}
	return ""
}

func names(fixers []*fixer) string {
	return strings.Join(lists.Map(fixers, func(f *fixer) string { return f.name }), " and ")
}

// verdict describes a finished contest.
func (c *contest) verdict() Verdict {
	v := Verdict{Result: c.result, Matrix: []Cell{}, Fixers: []Entry{}}
	if best := c.best(); best != nil && best.rejection == nil {
		v.Winner = best.author.name
		v.RivalTested = len(c.rivalsPassed(best)) > 0
	}
	patches := c.bestPatches()
	for _, p := range patches {
		for _, tester := range c.testers() {
			v.Matrix = append(v.Matrix, Cell{Patch: p.author.name, Test: tester.name, Passed: c.passes(p, tester)})
		}
	}
	for _, f := range c.fixers {
		e := Entry{Seat: f.name, TestSummary: f.written.Summary, Withdrawn: f.withdrawal.Withdraw, Reason: f.withdrawal.Reason}
		if f.test != nil {
			e.TestCommand = f.written.Command
		}
		if i := slices.IndexFunc(patches, func(p *patch) bool { return p.author == f }); i < 0 {
			e.Rejection = c.whyNoPatch(f)
		} else if e.Summary = patches[i].summary; patches[i].rejection != nil {
			e.Rejection = patches[i].rejection.Reason
		}
		v.Fixers = append(v.Fixers, e)
	}
	return v
}

// rivalsPassed returns the authors of the standing tests that a patch passes, other than its own test or a copy of it.
func (c *contest) rivalsPassed(p *patch) []*fixer {
	return lists.Filter(c.standing(), func(tester *fixer) bool { return c.passes(p, tester) && !tester.test.SameAs(p.author.test) })
}
