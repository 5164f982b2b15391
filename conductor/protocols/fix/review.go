package fix

import (
	"context"

	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
)

const reviewFile = "review.md"

// failedReview is what a review found. That may quote the test which was in the patch, so only its author may read it.
type failedReview struct {
	findings string
	tester   *fixer
}

// review has new reviewers and the test gate judge a proved patch, if the rules ask for that. They get the patch with one
// test only. What they find goes back to its author, who must not learn of a rival's test in that way.
func (c *contest) review(ctx context.Context, p *patch) error {
	// A patch that has already failed is not shown to new reviewers, who might pass it by chance.
	if earlier, failed := c.failedReviews[p.code]; failed {
		rejection := &proof.Rejection{Reason: "the patch is one that has already failed its review"}
		if earlier.tester == p.author {
			rejection.Transcript = earlier.findings
		}
		return rejection
	}
	if c.Review == nil {
		return nil
	}
	data, err := p.fix.Patch(ctx)
	if err != nil {
		return err
	}
	reviewed := review.Patch{
		Data: data, Aim: "Fix the problem in the brief, with a test of it.",
		OldFailures: p.fix.Result.OldFailures, Round: c.Round, Variant: variant(p.try),
	}
	if c.Cause != "" {
		reviewed.Aim = "Remove this cause of the bug, with a test of it.\n\n" + c.Cause
	}
	if p.author.name != fixerRole.Name {
		reviewed.Variant = p.author.name + "-" + reviewed.Variant
	}
	v, err := review.OfPatch(ctx, c.run, *c.Review, reviewed)
	if err != nil {
		return err
	}
	c.result.Review = v.Outcome
	if err := c.run.WriteDocument(reviewFile, v.Document(c.run.Withheld)); err != nil {
		return err
	}
	if v.Outcome == review.Nice {
		return nil
	}
	failures, err := c.run.Anonymize(ctx, []string{v.DescribeFailures()})
	if err != nil {
		return err
	}
	c.failedReviews[p.code] = failedReview{failures[0], p.provedWith}
	return &proof.Rejection{
		Reason:     "the test passes, but the review does not: " + v.Why(),
		Transcript: failures[0],
		// The test is frozen, so another fix cannot help if the gate needs more tests or a check cannot run.
		Final: v.Outcome != review.Naughty,
	}
}
