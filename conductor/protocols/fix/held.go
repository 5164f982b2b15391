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
	// heldFile is what an unproven run leaves for a later one, beside its patch. inheritedFile is that later run's copy.
	heldFile      = "unproven.json"
	inheritedFile = "earlier-patch.json"
)

// held is an unproven patch of an earlier run, with the tests and reviews that judged it there.
type held struct {
	// Patch has the code and the first of Tests. It is empty in heldFile, because the user may edit unprovenFile.
	Patch   []byte     `json:"patch,omitempty"`
	Summary string     `json:"summary"`
	Tests   []heldTest `json:"tests"`
	// FailedReviews has the code of each patch that a review has failed.
	FailedReviews [][]byte `json:"failed_reviews,omitempty"`
	// Review is the outcome of the review that failed Patch, if one did.
	Review string `json:"review,omitempty"`
}

type heldTest struct {
	WrittenTest
	Patch      []byte     `json:"patch"`
	Withdrawal Withdrawal `json:"withdrawal"`
}

// tryHeld puts an earlier run's patch through the proof, which needs no call. That run's tests then also judge the new patches.
func (c *contest) tryHeld(ctx context.Context) error {
	h := c.held
	if h == nil {
		return nil
	}
	for i, t := range h.Tests {
		f := &fixer{name: fmt.Sprint("earlier-", i+1), withdrawal: t.Withdrawal}
		c.fixers = append(c.fixers, f)
		if err := c.addTest(ctx, f, 1, t.WrittenTest, t.Patch); err != nil {
			return err
		}
	}
	for _, code := range h.FailedReviews {
		c.failedReviews[string(code)] = failedReview{}
	}
	author := c.fixers[0]
	if author.test == nil {
		return nil
	}
	if err := c.addPatch(ctx, author, 1, h.Summary, h.Patch); err != nil {
		return err
	}
	p := author.last
	// A gate that could not run may be tried again, but only by a run that has a review.
	switch {
	case h.Review != "" && h.Review != review.Naughty && c.Review != nil:
		delete(c.failedReviews, p.code)
	case h.Review != "":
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

// saveHeld writes heldFile, if the run ends with an unproven patch. A run without a patch of its own saves the earlier run's again.
func (c *contest) saveHeld() error {
	h := c.held
	if best := c.best(); best != nil {
		h = c.hold(best)
	}
	if c.winner != nil || h == nil {
		return nil
	}
	if err := c.run.WriteFile(unprovenFile, h.Patch); err != nil {
		return err
	}
	rest := *h
	rest.Patch = nil
	data, err := json.Marshal(rest)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", heldFile, err)
	}
	return c.run.WriteFile(heldFile, data)
}

func (c *contest) hold(best *patch) *held {
	h := &held{Patch: best.data, Summary: best.summary}
	// An earlier run's test is saved again even if it could not run here.
	others := lists.Filter(c.fixers, func(f *fixer) bool {
		return f != best.author && !f.withdrawal.Withdraw && (f.test != nil || !f.isSeat)
	})
	for _, f := range append([]*fixer{best.author}, others...) {
		h.Tests = append(h.Tests, heldTest{f.written, f.testPatch, f.withdrawal})
	}
	for _, code := range slices.Sorted(maps.Keys(c.failedReviews)) {
		h.FailedReviews = append(h.FailedReviews, []byte(code))
	}
	if best.failedReview {
		h.Review = review.Naughty
		if best.rejection.Final {
			h.Review = c.result.Review
		}
	}
	// An earlier review of the patch counts until there is a new one, even if the patch did not apply here.
	if !best.author.isSeat && c.failedReviews[best.code].tester == nil {
		h.Review = cmp.Or(c.held.Review, h.Review)
	}
	return h
}

// readHeld returns nil if there is no such file.
func readHeld(path string) (*held, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decodeHeld(path, data)
}

func decodeHeld(path string, data []byte) (*held, error) {
	var h held
	if err := json.Unmarshal(data, &h); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	if len(h.Tests) == 0 {
		return nil, fmt.Errorf("reading %s: it lists no test", path)
	}
	return &h, nil
}

// debugVerdict is the part of a debug run's verdict that a fix needs.
type debugVerdict struct {
	Stop        string              `json:"stop"`
	RootCause   string              `json:"root_cause"`
	FixApproach string              `json:"fix_approach"`
	Location    []evidence.Citation `json:"location"`
	Fix         Result              `json:"fix"`
}

// heldBy returns the unproven patch of a finished run, or nil if it has none.
func heldBy(earlier *runfolder.Record, v debugVerdict) (*held, error) {
	if earlier.End.Outcome != Unproven {
		return nil, nil
	}
	var h *held
	if earlier.Protocol == Protocol.Name {
		data, err := earlier.ReadFile(heldFile)
		if errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(earlier.Attempts(), isPatch) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the tests of run %s: %w", earlier.ID, err)
		}
		if h, err = decodeHeld(earlier.Path(heldFile), data); err != nil {
			return nil, err
		}
	} else if h = heldByDebug(earlier, v.Fix); h == nil {
		return nil, nil
	}
	var err error
	if h.Patch, err = earlier.ReadFile(unprovenFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the patch of run %s: %w", earlier.ID, err)
	}
	return h, nil
}

func isPatch(a runfolder.Attempt) bool { return a.Step == "fix" && a.OK() }

// heldByDebug takes the test from the journal, which a run of the first release has too. It is the fixer's last one.
func heldByDebug(earlier *runfolder.Record, fix Result) *held {
	tests := lists.Filter(earlier.Attempts(), func(a runfolder.Attempt) bool { return a.Step == "write-test" && a.OK() })
	if fix.Command == "" || len(tests) == 0 {
		return nil
	}
	test := heldTest{WrittenTest: WrittenTest{Command: fix.Command}, Patch: tests[len(tests)-1].Patch}
	return &held{Summary: fix.Summary, Review: fix.Review, Tests: []heldTest{test}}
}
