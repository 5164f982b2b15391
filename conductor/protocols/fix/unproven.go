package fix

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"conduct/conductor/evidence"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

const (
	// unprovenTestsFile is what an unproven run leaves for a later one, beside its patch. inheritedFile is that later run's copy.
	unprovenTestsFile = "unproven.json"
	inheritedFile     = "earlier-patch.json"
)

// unprovenPatch is an unproven patch of an earlier run, with the tests and reviews that judged it there.
type unprovenPatch struct {
	// Patch has the code and the first of Tests. It is empty in unprovenTestsFile, because the user may edit unprovenFile.
	Patch   []byte         `json:"patch,omitempty"`
	Summary string         `json:"summary"`
	Tests   []unprovenTest `json:"tests"`
	// FailedReviews has the code of each patch that a review has failed.
	FailedReviews [][]byte `json:"failed_reviews,omitempty"`
	// Review is the outcome of the review that failed Patch, if one did.
	Review string `json:"review,omitempty"`
}

type unprovenTest struct {
	WrittenTest
	Patch      []byte     `json:"patch"`
	Withdrawal Withdrawal `json:"withdrawal"`
}

// proveInherited puts an earlier run's patch through the proof, which needs no call. That run's tests then also judge the new
// patches.
func (c *contest) proveInherited(ctx context.Context) error {
	saved := c.inherited
	if saved == nil {
		return nil
	}
	for i, t := range saved.Tests {
		f := &fixer{name: fmt.Sprint("earlier-", i+1), withdrawal: t.Withdrawal}
		c.fixers = append(c.fixers, f)
		if err := c.addTest(ctx, f, 1, t.WrittenTest, t.Patch); err != nil {
			return err
		}
	}
	for _, code := range saved.FailedReviews {
		c.failedReviews[string(code)] = failedReview{}
	}
	author := c.fixers[0]
	if author.test == nil {
		return nil
	}
	if err := c.addPatch(ctx, author, 1, saved.Summary, saved.Patch); err != nil {
		return err
	}
	p := author.last
	// A gate that could not run may be tried again, but only by a run that has a review.
	switch {
	case saved.Review != "" && saved.Review != review.Naughty && c.Review != nil:
		delete(c.failedReviews, p.code)
	case saved.Review != "":
		c.failedReviews[p.code] = failedReview{}
	}
	// No patch can be proved with this suite, so do not pay for new ones.
	if p.rejection != nil && p.rejection.Final {
		c.stopped = p.rejection
	}
	// The patch must not pass just because the new flags keep one of the earlier tests from running.
	if lost := c.lostTests(); len(lost) > 0 && p.rejection == nil {
		p.rejection = &proof.Rejection{Reason: fmt.Sprintf("the test of %s no longer shows the bug, so it cannot judge the patch", names(lost))}
		p.fix.Reject(p.rejection)
	}
	return c.pickWinner(ctx)
}

// lostTests returns the authors of the earlier run's standing tests that no longer apply or no longer fail.
func (c *contest) lostTests() []*fixer {
	return lists.Filter(c.fixers, func(f *fixer) bool { return !f.isSeat && f.test == nil && !f.withdrawal.Withdraw })
}

// saveUnproven writes unprovenTestsFile, if the run ends with an unproven patch. A run without a patch of its own saves the
// earlier run's again.
func (c *contest) saveUnproven() error {
	saved := c.inherited
	if best := c.best(); best != nil {
		saved = c.newUnproven(best)
	}
	if c.winner != nil || saved == nil {
		return nil
	}
	if err := c.run.WriteFile(unprovenFile, saved.Patch); err != nil {
		return err
	}
	rest := *saved
	rest.Patch = nil
	data, err := json.Marshal(rest)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", unprovenTestsFile, err)
	}
	return c.run.WriteFile(unprovenTestsFile, data)
}

func (c *contest) newUnproven(best *patch) *unprovenPatch {
	saved := &unprovenPatch{Patch: best.data, Summary: best.summary}
	// An earlier run's test is saved again even if it could not run here.
	others := lists.Filter(c.fixers, func(f *fixer) bool {
		return f != best.author && !f.withdrawal.Withdraw && (f.test != nil || !f.isSeat)
	})
	for _, f := range append([]*fixer{best.author}, others...) {
		saved.Tests = append(saved.Tests, unprovenTest{f.written, f.testPatch, f.withdrawal})
	}
	for _, code := range slices.Sorted(maps.Keys(c.failedReviews)) {
		saved.FailedReviews = append(saved.FailedReviews, []byte(code))
	}
	if best.failedReview {
		saved.Review = review.Naughty
		if best.rejection.Final {
			saved.Review = c.result.Review
		}
	}
	// An earlier review of the patch counts until there is a new one, even if the patch did not apply here.
	if !best.author.isSeat && c.failedReviews[best.code].tester == nil {
		saved.Review = cmp.Or(c.inherited.Review, saved.Review)
	}
	return saved
}

// readUnproven returns nil if there is no such file.
func readUnproven(path string) (*unprovenPatch, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decodeUnproven(path, data)
}

func decodeUnproven(path string, data []byte) (*unprovenPatch, error) {
	var saved unprovenPatch
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(saved.Tests) == 0 {
		return nil, fmt.Errorf("reading %s: it lists no test", path)
	}
	return &saved, nil
}

// debugVerdict is the part of a debug run's verdict that a fix needs.
type debugVerdict struct {
	Stop        string              `json:"stop"`
	RootCause   string              `json:"root_cause"`
	FixApproach string              `json:"fix_approach"`
	Location    []evidence.Citation `json:"location"`
	Fix         Result              `json:"fix"`
}

// unprovenOf returns the unproven patch of a finished run, or nil if it has none.
func unprovenOf(earlier *runfolder.Record, v debugVerdict) (*unprovenPatch, error) {
	if earlier.End.Outcome != Unproven {
		return nil, nil
	}
	var saved *unprovenPatch
	if earlier.Protocol == Protocol.Name {
		data, err := earlier.ReadFile(unprovenTestsFile)
		if errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(earlier.Attempts(), isPatch) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the tests of run %s: %w", earlier.ID, err)
		}
		if saved, err = decodeUnproven(earlier.Path(unprovenTestsFile), data); err != nil {
			return nil, err
		}
	} else if saved = unprovenOfDebug(earlier, v.Fix); saved == nil {
		return nil, nil
	}
	var err error
	if saved.Patch, err = earlier.ReadFile(unprovenFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the patch of run %s: %w", earlier.ID, err)
	}
	return saved, nil
}

func isPatch(a runfolder.Attempt) bool { return a.Step == "fix" && a.OK() }

// unprovenOfDebug takes the test from the journal, which a run of the first release has too. It is the fixer's last one.
func unprovenOfDebug(earlier *runfolder.Record, fix Result) *unprovenPatch {
	tests := lists.Filter(earlier.Attempts(), func(a runfolder.Attempt) bool { return a.Step == "write-test" && a.OK() })
	if fix.Command == "" || len(tests) == 0 {
		return nil
	}
	test := unprovenTest{WrittenTest: WrittenTest{Command: fix.Command}, Patch: tests[len(tests)-1].Patch}
	return &unprovenPatch{Summary: fix.Summary, Review: fix.Review, Tests: []unprovenTest{test}}
}
