package review

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
	"conduct/harness/answer"
	"conduct/internal/lists"
)

const (
	crossCheckStep = "cross-check"
	replyStep      = "reply"
)

// crossChecker runs the cross-check of one version. All of its calls are optional: without an answer, an issue keeps blocking.
type crossChecker struct {
	Input
	run     *conductor.Run
	version version
	diff    *change.Diff
	// seats are the reviewers, and later is the maximum number of calls that the run may need afterwards.
	seats []string
	later int
	// basis is what the answers depend on. A dismissal only takes an issue away, so an earlier run's answers still fit.
	basis []any
}

// crossCheck shows each issue that only one reviewer found to the next reviewer, and each refutation to the issue's authors.
// It returns the issues with what was said about them. Those that turn out to be one fault are merged.
func (in Input) crossCheck(
	ctx context.Context, run *conductor.Run, v version, diff *change.Diff, opinions []Opinion, issues []Issue,
) ([]Issue, error) {
	risk, err := in.rateRisk(v.edits, opinions)
	if err != nil {
		return nil, err
	}
	c := crossChecker{Input: in, run: run, version: v, diff: diff, seats: run.SeatsOf(ReviewerRole.Name), basis: []any{opinions}}
	c.later = in.callsAfter(v, len(c.seats), risk.Level)
	if issues, err = c.askRulings(ctx, issues); err != nil {
		return nil, err
	}
	return c.askReplies(ctx, mergeSame(issues, in.Dismissals))
}

// callsAfter returns the maximum number of calls that the run must still make once the reviewers have answered about a version.
func (in Input) callsAfter(v version, reviewers int, risk change.Level) (calls int) {
	if in.Fix {
		calls = (maxFixes - v.round) * (1 + reviewers*max(in.Parts, 1))
	}
	if in.needsAssessment(risk) || in.Fix && !in.NoGate {
		calls++
	}
	return calls
}

func (c crossChecker) open(issues []Issue) []Issue {
	return lists.Filter(issues, func(i Issue) bool { return i.dismissedBy(c.Dismissals) == nil })
}

func (c crossChecker) isGivenUp(step, seat string) bool {
	return slices.Contains(c.GivenUp, runfolder.CallID{Step: step, Round: c.version.round, Seat: seat, Variant: c.version.variant}.Key())
}

// checkerOf returns the seat that checks an issue, or "" if several reviewers found it.
func (c crossChecker) checkerOf(i Issue) string {
	if len(i.FoundBy) != 1 {
		return ""
	}
	return c.seats[(slices.Index(c.seats, i.FoundBy[0])+1)%len(c.seats)]
}

func (c crossChecker) askRulings(ctx context.Context, issues []Issue) ([]Issue, error) {
	var questions []conductor.Question[CrossCheck]
	open := c.open(issues)
	for _, seat := range c.seats {
		asked := lists.Filter(open, func(i Issue) bool { return c.checkerOf(i) == seat })
		if len(asked) == 0 || c.isGivenUp(crossCheckStep, seat) {
			continue
		}
		others := lists.Filter(open, func(i Issue) bool { return c.checkerOf(i) != seat })
		task, err := c.task(ctx, crossCheckStep, asked, others)
		if err != nil {
			return nil, err
		}
		questions = append(questions, conductor.Question[CrossCheck]{
			Step: crossCheckStep, Seat: seat, Round: c.version.round, Variant: c.version.variant, Patches: c.version.patches(),
			Task:   task,
			Basis:  c.basis,
			Schema: answer.SchemaFor[CrossCheck]().Enum("rulings.issue", issueIDs(asked)...),
			Check: func(said *CrossCheck) error {
				for _, ruling := range said.Rulings {
					markInChange(ruling.Evidence, c.diff)
				}
				return nil
			},
		}.WithAdvice(prompts))
	}
	replies, err := conductor.AskOptional(ctx, c.run, c.later, questions...)
	for k, reply := range replies {
		issues = addRulings(issues, questions[k].Seat, reply.Answer.Rulings)
	}
	return issues, err
}

func (c crossChecker) askReplies(ctx context.Context, issues []Issue) ([]Issue, error) {
	var questions []conductor.Question[Replies]
	for _, seat := range c.seats {
		asked := lists.Filter(c.open(issues), func(i Issue) bool { return i.awaitsReplyOf(seat) })
		if len(asked) == 0 || c.isGivenUp(replyStep, seat) {
			continue
		}
		task, err := c.task(ctx, replyStep, asked, nil)
		if err != nil {
			return nil, err
		}
		questions = append(questions, conductor.Question[Replies]{
			Step: replyStep, Seat: seat, Round: c.version.round, Variant: c.version.variant, Patches: c.version.patches(),
			Task:   task,
			Basis:  c.basis,
			Schema: answer.SchemaFor[Replies]().Enum("replies.issue", issueIDs(asked)...),
		}.WithAdvice(prompts))
	}
	replies, err := conductor.AskOptional(ctx, c.run, c.later, questions...)
	for k, reply := range replies {
		issues = addReplies(issues, questions[k].Seat, reply.Answer.Replies)
	}
	return issues, err
}

func issueIDs(issues []Issue) []string {
	return lists.Map(issues, func(i Issue) string { return i.ID })
}

// addRulings returns the issues with a seat's rulings on those of the other seats. If it rules twice, "upheld" counts.
func addRulings(issues []Issue, seat string, rulings []Ruling) []Issue {
	return lists.Map(issues, func(issue Issue) Issue {
		own := lists.Filter(rulings, func(r Ruling) bool { return r.Issue == issue.ID })
		if len(own) == 0 || slices.Contains(issue.FoundBy, seat) {
			return issue
		}
		ruling := own[max(0, slices.IndexFunc(own, func(r Ruling) bool { return r.Ruling == Upheld }))]
		remark := Remark{Seat: seat, Stance: Doubts, Reason: ruling.Reason, Evidence: ruling.Evidence, SameAs: ruling.SameAs}
		switch {
		case ruling.Ruling == Upheld:
			remark.Stance = Upholds
		case slices.ContainsFunc(ruling.Evidence, evidence.Citation.Found):
			remark.Stance = Refutes
		}
		return issue.withRemark(remark)
	})
}

func (i Issue) awaitsReplyOf(seat string) bool {
	return i.hasStance(Refutes) && slices.Contains(i.FoundBy, seat)
}

// addReplies returns the issues with a seat's replies about its own. If it replies twice, keeping the issue counts.
func addReplies(issues []Issue, seat string, replies []Reply) []Issue {
	return lists.Map(issues, func(issue Issue) Issue {
		own := lists.Filter(replies, func(r Reply) bool { return r.Issue == issue.ID })
		if len(own) == 0 || !issue.awaitsReplyOf(seat) {
			return issue
		}
		reply := own[max(0, slices.IndexFunc(own, func(r Reply) bool { return !r.Withdraws }))]
		remark := Remark{Seat: seat, Stance: Keeps, Reason: reply.Reason}
		if reply.Withdraws {
			remark.Stance = Withdraws
		}
		return issue.withRemark(remark)
	})
}
