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
	"conduct/sandbox/snapshot"
)

const (
	reviewerRole = "reviewer"
	fixerRole    = "fixer"

	// diffFile is where seats find the diff, and pasteLimit the size up to which it is in their prompts too.
	diffFile   = snapshot.BriefDir + "/change.diff"
	pasteLimit = 200 << 10
)

var (
	// ReviewerRole is exported for the protocols that have their patches reviewed.
	ReviewerRole = conductor.Role{Name: reviewerRole, Flag: "reviewers", Default: 2, Min: 2, Max: 3}
	fixer        = conductor.Role{Name: fixerRole, Flag: "fixer", Single: true}
)

// Reviewers requests the reviewers' seats. A harness that is named alone fills two.
func Reviewers(named []string) conductor.SeatRequest {
	role := ReviewerRole.Seats(named)
	if len(named) == 1 {
		role.Count = 2
	}
	return role
}

// placeDiff puts the diff into the copy, over that of an earlier round.
func placeDiff(ctx context.Context, run *conductor.Run, diff *change.Diff) error {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return err
	}
	return shared.Add(diffFile, []byte(diff.Text))
}

// shown is a version of the change as every prompt gives it. It says nothing of the round.
type shown struct {
	Aim, Files, NotReviewed string
	// Diff is empty where the seat must read Lines lines from Path instead.
	Diff, Path string
	Lines      int
}

func (in Input) show(diff *change.Diff, seats []runfolder.Seat) shown {
	s := shown{Aim: in.Aim, Path: diffFile, Lines: strings.Count(diff.Text, "\n")}
	// A seat without tools cannot open the file. If the diff is past its context, the call fails as too large.
	if len(diff.Text) <= pasteLimit || slices.ContainsFunc(seats, func(s runfolder.Seat) bool { return s.NoTools }) {
		s.Diff = diff.Text
	}
	var files, unread strings.Builder
	for _, f := range diff.Files {
		fmt.Fprintln(&files, f)
	}
	for _, f := range in.NotReviewed {
		// The name of a restricted bug's file may tell its story.
		if f.Reason != snapshot.ReasonRestricted && f.Reason != snapshot.ReasonRunFolder {
			fmt.Fprintf(&unread, "%q (%s)\n", f.Path, f.Reason)
		}
	}
	s.Files, s.NotReviewed = files.String(), unread.String()
	return s
}

func (in Input) reviewTask(s shown) string {
	var usual, own strings.Builder
	for _, c := range in.Rubric {
		list := &own
		if slices.Contains(usualRubric, c) {
			list = &usual
		}
		fmt.Fprintf(list, "- `%s`: %s\n", c.Name, c.Description)
	}
	return prompts.Render("review", struct {
		Change     shown
		Usual, Own string
	}{s, strings.TrimSpace(usual.String()), own.String()})
}

// askReviewers puts one and the same question to every reviewer. One that gives no valid answer pauses the run,
// unless another has failed the change.
func (in Input) askReviewers(ctx context.Context, run *conductor.Run, e *examined) ([]Opinion, error) {
	if len(e.edits) == 0 {
		return nil, nil // All of the change is withheld.
	}
	question := conductor.Question[Review]{
		Step: "review", Round: e.round, Variant: e.variant, Patches: e.patches(),
		Task:   in.reviewTask(in.show(e.diff, run.Seats())),
		Schema: answer.SchemaFor[Review]().Enum("checks.criterion", in.criteria()...),
		Check:  func(r *Review) error { return r.settle(in.criteria(), e.diff) },
	}
	var questions []conductor.Question[Review]
	for _, question.Seat = range run.SeatsOf(reviewerRole) {
		questions = append(questions, question)
	}
	if len(questions) == 0 {
		return nil, errors.New("the run has no reviewer")
	}
	replies, err := conductor.AskAll(ctx, run, conductor.Quorum{Need: len(questions)}, questions...)
	var opinions []Opinion
	for i, reply := range replies {
		opinion := Opinion{Seat: questions[i].Seat, Review: reply.Answer}
		if !reply.OK() {
			opinion.Trouble = reply.FailureText()
		}
		opinions = append(opinions, opinion)
	}
	if unanswered(err) && slices.ContainsFunc(opinions, func(o Opinion) bool { return o.Verdict == Fail }) {
		err = nil
	}
	return opinions, err
}

// unanswered reports whether err is a pause for calls that were made and failed, and not for a cap.
func unanswered(err error) bool {
	pause, ok := errors.AsType[*runfolder.Pause](err)
	return ok && len(pause.Failed) > 0 && pause.Raise.IsZero()
}

func (v version) patches() [][]byte {
	if len(v.patch) == 0 {
		return nil
	}
	return [][]byte{v.patch}
}

// settle holds an answer to the rules that no schema can state, and has Go decide its verdict.
func (r *Review) settle(criteria []string, diff *change.Diff) error {
	skipped := slices.DeleteFunc(slices.Clone(criteria), func(name string) bool {
		return slices.ContainsFunc(r.Checks, func(m Mark) bool { return m.Criterion == name })
	})
	if len(skipped) > 0 {
		return fmt.Errorf("checks has no result for: %s", strings.Join(skipped, ", "))
	}
	for _, issue := range r.CriticalIssues {
		for i := range issue.Evidence {
			if !issue.Evidence[i].Holds() {
				markInDiff(&issue.Evidence[i], diff)
			}
		}
	}
	hasRead := !diff.HasText()
	for i := range r.Read {
		if markInDiff(&r.Read[i], diff).Telling {
			hasRead = true
		} else {
			r.Read[i].Check = evidence.Unfound
		}
		r.Read[i].Excerpt, r.Read[i].ExcerptLine = "", 0
	}
	if r.Verdict == Pass && (len(r.CriticalIssues) > 0 || slices.ContainsFunc(r.Checks, func(m Mark) bool { return m.Result == Fail })) {
		r.Verdict, r.Overruled = Fail, true
	}
	switch {
	case r.Verdict == Pass && r.Incomplete:
		return errors.New("a PASS needs all of the change to have been read, and incomplete is true")
	case r.Verdict == Pass && !hasRead:
		return errors.New("a PASS needs proof of reading, and no citation in read quotes a whole line that the diff adds or removes")
	}
	return nil
}

// markInDiff checks a citation against the diff, which has what the copy lacks: removed lines, and files such
// as an agent CLI's settings.
func markInDiff(c *evidence.Citation, diff *change.Diff) change.Place {
	place, found := diff.Locate(c.File, c.Line, c.Quote)
	if !found {
		return place
	}
	if c.Check = evidence.Moved; place.Line == c.Line || place.Removed {
		c.Check = evidence.Verified
	}
	if c.File, c.Line = place.Path, place.Line; place.Removed {
		c.Note = strings.TrimSpace("(A removed line.) " + c.Note)
	}
	return place
}
