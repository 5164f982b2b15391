// Package fix turns a known problem into a proved patch. Rival fixers each write a test and then a patch, alone. Package proof
// runs every patch against every test, so a patch that only satisfies its author's test does not win. A standing test is one
// that really failed without a fix, and that its author has not withdrawn.
//
// [Plan] and [Protocol] are the command. [Prove] is the whole procedure, which debug also calls once it has found a cause.
package fix

import (
	"context"
	"errors"
	"slices"

	"conduct/conductor"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
)

// The outcomes. Only Fixed exits 0.
const (
	Fixed    = "fixed"
	Unproven = "unproven"
)

// maxTries is the number of tries that a fixer gets for the test, and again for the patch.
const maxTries = 3

var fixerRole = conductor.Role{Name: "fixer", Flag: "fixers", Default: 2, Min: 1, Max: 3}

// Protocol is the fix protocol.
var Protocol = conductor.Protocol{
	Name:  "fix",
	Roles: []conductor.Role{fixerRole, review.ReviewerRole},
	Flow:  conductor.Flow(flow),
	Reask: true,
}

// Rules say what a patch must pass.
type Rules struct {
	Proof proof.Requirements `json:"proof"`
	// Review is nil unless the patch is to be reviewed.
	Review *review.Requirements `json:"review,omitempty"`
	// SuiteGiven is set if the suite is the value of --test.
	SuiteGiven bool `json:"suite_given,omitempty"`
}

// Job is what the fixers are asked to do.
type Job struct {
	Rules
	// Cause describes the root cause, if a debug run has found it. Otherwise the fixers have only the brief.
	Cause string `json:"cause,omitempty"`
	// CauseFiles are the files that are known to have the fault.
	CauseFiles []string `json:"cause_files,omitempty"`
	// Round is part of the keys of the calls.
	Round int `json:"-"`
	// inherited is what an earlier run left unproven, or nil.
	inherited *unprovenPatch
}

func flow(ctx context.Context, run *conductor.Run, job Job) (_ conductor.Outcome, err error) {
	if err := run.WriteDocument(runfolder.ProblemFile, run.Problem()); err != nil {
		return conductor.Outcome{}, err
	}
	if job.inherited, err = readUnproven(run.Path(inheritedFile)); err != nil {
		return conductor.Outcome{}, err
	}
	c, err := compete(ctx, run, job)
	if err != nil {
		return conductor.Outcome{}, err
	}
	return c.outcome(c.verdict()), c.saveUnproven()
}

// Prove has the run's fixers write tests and patches, and writes the patch and proof.md. An unproven fix is not an error.
func Prove(ctx context.Context, run *conductor.Run, job Job) (*Result, error) {
	c, err := compete(ctx, run, job)
	if err != nil {
		return nil, err
	}
	return &c.result, nil
}

// contest is the state of the fixers' work.
type contest struct {
	Job
	run   *conductor.Run
	proof *proof.Proof
	// fixers starts with the authors of an earlier run's tests, who cannot be asked anything. This run's seats follow.
	fixers []*fixer
	// patches are all the tries of all fixers, in order.
	patches []*patch
	// crossed holds the result of each test on the code of each patch. nil is a pass.
	crossed map[crossing]*proof.Rejection
	// failedReviews is keyed by the code of each patch that a review has failed.
	failedReviews map[string]failedReview
	// stopped is set if no fix can be proved with this suite.
	stopped *proof.Rejection
	winner  *patch
	result  Result
}

func compete(ctx context.Context, run *conductor.Run, job Job) (*contest, error) {
	c := &contest{Job: job, run: run, crossed: map[crossing]*proof.Rejection{}, failedReviews: map[string]failedReview{}}
	var err error
	c.proof, err = proof.Begin(ctx, run, job.Proof, job.CauseFiles)
	if c.stopped, err = splitRejection(err); err != nil {
		return nil, err
	}
	if c.stopped == nil {
		if err := c.findWinner(ctx); err != nil {
			return nil, err
		}
	}
	// A rejected patch cannot win, so the rivals' tests are run on it only now, to complete the matrix.
	for _, p := range c.bestPatches() {
		if err := c.cross(ctx, p); err != nil {
			return nil, err
		}
	}
	return c, c.finish(ctx)
}

// findWinner sets c.winner, unless the tries run out first.
func (c *contest) findWinner(ctx context.Context) error {
	if err := c.proveInherited(ctx); err != nil || c.winner != nil || c.stopped != nil {
		return err
	}
	for _, seat := range c.run.SeatsOf(fixerRole.Name) {
		c.fixers = append(c.fixers, &fixer{name: seat, isSeat: true})
	}
	for try := 1; try <= maxTries; try++ {
		if err := c.writeTests(ctx, try); err != nil {
			return err
		}
	}
	for try := 1; try <= maxTries && c.winner == nil; try++ {
		if err := c.writePatches(ctx, try); err != nil {
			return err
		}
		if err := c.pickWinner(ctx); err != nil || c.winner != nil {
			return err
		}
		if err := c.askToWithdraw(ctx, try); err != nil {
			return err
		}
		if err := c.pickWinner(ctx); err != nil {
			return err
		}
	}
	return nil
}

// pickWinner sets c.winner to the smallest patch that passes the proof, every standing test and the review, if there is one.
func (c *contest) pickWinner(ctx context.Context) error {
	if len(c.standing()) == 0 {
		return nil
	}
	for _, p := range c.patches {
		if p.rejection == nil {
			if err := c.cross(ctx, p); err != nil {
				return err
			}
		}
	}
	for _, p := range c.ranked() {
		if p.rejection != nil || len(c.failedBy(p)) > 0 {
			break
		}
		if err := c.confirm(ctx, p); err != nil {
			return err
		}
		if p.rejection == nil {
			c.winner = p
			break
		}
	}
	return nil
}

// confirm makes the last checks of a patch that is about to win, and sets its rejection if one fails.
func (c *contest) confirm(ctx context.Context, p *patch) (err error) {
	if !slices.Contains(c.standing(), p.author) {
		// The proof used a test that was withdrawn since, so it is repeated with a standing test.
		p.provedWith = c.standing()[0]
		p.fix, err = c.proof.GreenWith(ctx, p.labelWith("proved with", p.provedWith), p.provedWith.test, p.fix)
		if p.rejection, err = splitRejection(err); err != nil || p.rejection != nil {
			return err
		}
	}
	if p.rejection, err = splitRejection(c.review(ctx, p)); p.rejection != nil {
		p.failedReview = true
		p.fix.Reject(p.rejection)
	}
	return err
}

// splitRejection separates a rejection from every other error.
func splitRejection(err error) (*proof.Rejection, error) {
	if rejection, ok := errors.AsType[*proof.Rejection](err); ok {
		return rejection, nil
	}
	return nil, err
}
