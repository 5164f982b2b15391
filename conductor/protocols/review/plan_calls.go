package review

import (
	"context"
	"fmt"
	"math"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// planCalls decides what the reviewers must read, in how many parts, and which answers an earlier review has paid for.
// It returns the bill.
func (p *Pending) planCalls(ctx context.Context, plan *conductor.Plan, in *Input, whole *change.Diff) (runfolder.Bill, error) {
	if err := in.setTerms(plan); err != nil {
		return runfolder.Bill{}, err
	}
	if err := p.continueSame(plan); err != nil {
		return runfolder.Bill{}, err
	}
	toRead, err := p.planReading(ctx, plan, in, whole)
	if err != nil {
		return runfolder.Bill{}, err
	}
	files := p.files(ctx, plan)
	p.noteDroppedIssues(plan, *in, files)
	same := p.findSame(plan, *in, toRead, files)
	answers, err := plan.Reuse(same)
	if err != nil || len(p.reviewed) == 0 {
		return runfolder.Bill{}, err
	}
	reviewers := plan.SeatsOf(ReviewerRole.Name)
	limit := partLimit(plan, *in, len(reviewers))
	in.Parts = len(whole.Split(in.Generated, limit))
	if len(toRead.Files) == 0 && toRead != whole {
		return in.bill(len(reviewers), 0), nil
	}
	in.FirstParts = len(toRead.Split(in.Generated, limit))
	needed := len(toRead.Split(in.Generated, math.MaxInt))
	// The same review may have had another cap. Its parts are kept, unless the answers that it lacks cost more than new ones.
	planned := in.FirstParts * len(reviewers)
	for parts := 1; parts <= needed; parts++ {
		if answered := countAnswered(answers, reviewers, parts); answered > 0 && parts*len(reviewers)-answered <= planned {
			in.FirstParts = parts
		}
	}
	if needed > 1 {
		plan.Fact("parts", fmt.Sprintf("%d, each read by every reviewer", in.FirstParts), true)
	}
	if in.FirstParts < needed {
		plan.Note("Because of a cap, the reviewers read the change in %s, and not in %d.", plain.Count(in.FirstParts, "part"), needed)
	}
	reused := countAnswered(answers, reviewers, in.FirstParts)
	if reused > 0 {
		plan.Fact("reused", fmt.Sprintf("the answers of %s; --fresh asks anew", same.ID), true)
	}
	calls := in.FirstParts*len(reviewers) - reused
	if calls == 0 {
		if in.GivenUp = givenUp(same); len(in.GivenUp) > 0 && in.CrossCheck {
			plan.Note("A cross-check or a reply got no valid answer in the earlier review, and is not tried again without --fresh.")
		}
		in.LateDismissals = lists.Map(dismissal.Without(in.Dismissals, inputOf(same).knownToReviewers()), dismissalID)
	}
	return in.bill(len(reviewers), calls), nil
}

// planReading sets in.Earlier and in.Generated, and returns the diff that the reviewers must read.
func (p *Pending) planReading(ctx context.Context, plan *conductor.Plan, in *Input, whole *change.Diff) (toRead *change.Diff, err error) {
	toRead = whole
	edits := p.reviewed
	switch {
	case p.earlier != nil:
		since, err := p.continueEarlier(ctx, plan, in)
		if err != nil {
			return nil, err
		}
		if toRead, err = in.Earlier.toRead(ctx, whole, p.reviewed, since); err != nil {
			return nil, err
		}
		edits = append(since, edits...)
		plan.Fact("since", in.Earlier.describe(toRead, in.Dismissals), true)
	case p.options.Since != "":
		plan.Fact("since", "no earlier review was found, so the whole change is read", true)
	}
	if max(whole.Size(nil), toRead.Size(nil)) > change.PartLines {
		in.Generated, err = p.change.Generated(ctx, edits)
	}
	return toRead, err
}

// partLimit returns the number of parts that the caps have room for. The parts after the first get only the calls that a
// review of one part could never need, so that they are not the cause of a pause.
func partLimit(plan *conductor.Plan, in Input, reviewers int) int {
	if plan.Options.Caps.Cost > 0 {
		return 1 // A price is known only after the call.
	}
	limit := plan.CallLimit(reviewers)
	if limit == 0 {
		return math.MaxInt
	}
	onePart, versions := reviewers+1, 1
	if in.NoGate {
		onePart--
	}
	if in.Fix {
		onePart += maxFixes * (1 + reviewers)
		versions += maxFixes
	}
	if plan.Options.Reask {
		onePart *= 2
	}
	return 1 + max(0, limit-onePart)/(reviewers*versions)
}

// countAnswered counts the calls of the first review, in this many parts, that are among answers.
func countAnswered(answers map[string]runfolder.Reused, reviewers []string, parts int) (count int) {
	for part := range parts {
		for _, seat := range reviewers {
			id := runfolder.CallID{Step: "review", Seat: seat, Variant: version{}.partVariant(part, parts)}
			if _, ok := answers[id.Key()]; ok {
				count++
			}
		}
	}
	return count
}

// bill returns the bill of a run whose first review takes this many calls.
func (in Input) bill(reviewers, firstCalls int) runfolder.Bill {
	bill := in.Bill(reviewers)
	bill.Min += firstCalls - reviewers
	bill.Max += firstCalls - reviewers
	bill.Max += in.optionalCalls(reviewers, in.Fix)
	if in.Fix {
		bill.Max += maxFixes * (1 + reviewers*in.Parts)
	}
	return bill
}
