package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
	"conduct/harness/answer"
	"conduct/internal/lists"
)

// Reviewers requests the reviewers' seats. If only one harness is named, it fills two seats.
func Reviewers(named []string) conductor.SeatRequest {
	request := ReviewerRole.Seats(named)
	if len(named) == 1 {
		request.Count = 2
	}
	return request
}

// askReviewers asks every reviewer about every part. If one gives no valid answer, it returns the opinions and a pause.
func (in Input) askReviewers(ctx context.Context, run *conductor.Run, v version) ([]Opinion, error) {
	seats := run.SeatsOf(ReviewerRole.Name)
	switch {
	case len(v.edits) == 0:
		return nil, nil // All of the change is withheld.
	case len(seats) == 0:
		return nil, errors.New("the run has no reviewer")
	case len(v.parts) == 0 && in.continues(v):
		return in.unchangedOpinions(seats), nil
	}
	var questions []conductor.Question[Review]
	for part := range v.parts {
		question := in.reviewQuestion(run, v, part)
		for _, seat := range seats {
			question.Seat = seat
			questions = append(questions, question)
		}
	}
	replies, err := conductor.AskAll(ctx, run, conductor.Quorum{Need: len(questions)}, questions...)
	bySeat := make([][]Opinion, len(seats))
	for i, reply := range replies {
		opinion := Opinion{Seat: questions[i].Seat, Review: reply.Answer, files: v.parts[i/len(seats)].Paths()}
		if !reply.OK() {
			opinion.Failure = reply.FailureText()
		}
		bySeat[i%len(seats)] = append(bySeat[i%len(seats)], opinion)
	}
	return lists.Map(bySeat, joinParts), err
}

// reviewQuestion returns the question about one part of a version, without its seat.
func (in Input) reviewQuestion(run *conductor.Run, v version, part int) conductor.Question[Review] {
	criteria := in.criterionNames()
	schema := answer.SchemaFor[Review]().Enum("checks.criterion", criteria...).Enum("critical_issues.criterion", criteria...)
	earlier := in.earlierIssuesOf(v, part)
	if len(earlier) > 0 {
		schema = schema.Enum("earlier_issues.issue", issueIDs(earlier)...)
	} else {
		schema = schema.Without("earlier_issues")
	}
	return conductor.Question[Review]{
		Step: "review", Round: v.round, Variant: v.partVariant(part, len(v.parts)), Patches: v.patches(),
		Task:   in.reviewTask(in.partPrompt(run, v, part), earlier),
		Basis:  []any{v.parts[part].Text, issueIDs(in.carriedBy(v))},
		Schema: schema,
		Check: func(r *Review) error {
			r.markFollowUps(earlier, v.since)
			return r.checkAndCorrect(criteria, v.parts[part], v.whole)
		},
	}.WithAdvice(prompts)
}

// isFailedCallPause reports whether err is a pause for calls that were made and failed, and not a pause for a cap.
func isFailedCallPause(err error) bool {
	pause, ok := errors.AsType[*runfolder.Pause](err)
	return ok && len(pause.Failed) > 0 && pause.Raise.IsZero()
}

// checkAndCorrect applies the rules that a schema cannot express. It also checks the citations against the diff, and
// turns a PASS into a FAIL if the answer has a critical issue or a failed criterion. diff is the part of whole that was read.
func (r *Review) checkAndCorrect(criteria []string, diff, whole *change.Diff) error {
	skipped := lists.Filter(criteria, func(name string) bool {
		return !slices.ContainsFunc(r.Checks, func(c CriterionResult) bool { return c.Criterion == name })
	})
	if len(skipped) > 0 {
		return fmt.Errorf("checks has no result for: %s", strings.Join(skipped, ", "))
	}
	for _, issue := range r.CriticalIssues {
		markInChange(issue.Evidence, whole)
		for i := range issue.Evidence {
			if !issue.Evidence[i].Found() {
				markInDiff(&issue.Evidence[i], diff) // An earlier version may have had a line that neither side has.
			}
		}
	}
	r.ProvedReading = !diff.HasText()
	for i := range r.Read {
		citation := &r.Read[i]
		if markInDiff(citation, diff).ProvesReading {
			r.ProvedReading = true
		} else {
			citation.Check = evidence.Unfound
		}
		citation.Excerpt, citation.ExcerptLine = "", 0
	}
	failsCriterion := slices.ContainsFunc(r.Checks, func(c CriterionResult) bool { return c.Result == Fail })
	if r.Verdict == Pass && (len(r.CriticalIssues) > 0 || failsCriterion) {
		r.Verdict = Fail
		r.Overruled = true
	}
	switch {
	case r.Verdict == Pass && r.Incomplete:
		return errors.New("a PASS needs all of the change to have been read, and incomplete is true")
	case r.Verdict == Pass && !r.ProvedReading:
		return errors.New("a PASS needs proof of reading, and no citation in read quotes a whole line that the diff adds or removes")
	}
	return nil
}

// markInChange checks against the diff the citations that the copy does not confirm.
func markInChange(citations []evidence.Citation, diff *change.Diff) {
	for i, c := range citations {
		if !c.Found() || citesRemovedLine(c, diff) {
			markInDiff(&citations[i], diff)
		}
	}
}

// citesRemovedLine reports whether a citation that was moved to a line of the copy is nearer to a removed line with the same text.
func citesRemovedLine(c evidence.Citation, diff *change.Diff) bool {
	place, _ := diff.Locate(c.File, c.CitedLine, c.Quote)
	return place.Removed && place.Distance < max(c.Line-c.CitedLine, c.CitedLine-c.Line)
}

// markInDiff checks a citation against the diff. The diff has text that the copy lacks: removed lines, and files such
// as an agent CLI's settings.
func markInDiff(c *evidence.Citation, diff *change.Diff) change.Place {
	if citesRemovedLine(*c, diff) {
		c.Line = c.CitedLine
	}
	place, found := diff.Locate(c.File, c.Line, c.Quote)
	if !found {
		return place
	}
	c.Check = evidence.Moved
	if place.Line == c.Line || place.Removed {
		c.Check = evidence.Verified
	}
	c.File, c.Line = place.Path, place.Line
	if place.Removed {
		c.Excerpt, c.ExcerptLine = "", 0 // They are from the copy, which can only have another line with this text.
		c.Note = strings.TrimSpace("(A removed line.) " + c.Note)
	}
	return place
}
