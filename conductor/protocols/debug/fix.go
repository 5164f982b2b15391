package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const (
	// maxTries is the number of tries that the fixer gets for the test, and again for the fix.
	maxTries = 3

	proofFile  = "proof.md"
	reviewFile = "review.md"
	// unprovenFile keeps the last try, which the user paid for, under a name that `conduct apply` does not read.
	unprovenFile = "unproven.patch"
)

// Fix is the result of --fix.
type Fix struct {
	Proven bool `json:"proven"`
	// Summary is the fixer's own description of its last try.
	Summary string `json:"summary"`
	proof.Result
	// Rejections has a line for each try that was rejected.
	Rejections []string `json:"rejections"`
	// Review is the outcome of the last review, with --review.
	Review string `json:"review,omitempty"`

	// patch is that of the last try.
	patch []byte
	// unprovenReason is set if the fix is not proven.
	unprovenReason string
	proofSummary   []report.Block
}

// fixLoop is the state of the fixer's tries, first at a test and then at a fix.
type fixLoop struct {
	inv   *investigation
	proof *proof.Proof
	// cause describes the root cause for the fixer and the reviewers.
	cause string
	// testPatch is the accepted test, and basePatch is what the next try at a fix starts from.
	testPatch, basePatch []byte
	// failedReviews maps each patch that failed a review to what the review found.
	failedReviews map[string]string
	result        Fix
}

// fixerPrompt is the data of the prompts write-test and fix.
type fixerPrompt struct {
	Try, Tries, Repeat        int
	Cause, Baseline, Repro    string
	TestTranscript, TestFiles string
	// Rejection says why the last try was rejected, Transcript is the output that showed it, and RejectedPatch is that try.
	Rejection, Transcript, RejectedPatch string
	// EditsKept is set if the last try's edits are still in place.
	EditsKept bool
}

func (p fixerPrompt) variant() string { return fmt.Sprint("try-", p.Try) }

// fix has the fixer write a test and a fix, and writes the patch and proof.md. An unproven fix is not an error.
func (inv *investigation) fix(ctx context.Context, v Verdict) (*Fix, error) {
	cause, err := inv.run.Anonymize(ctx, []string{v.describeCause(inv.winner().explanation())})
	if err != nil {
		return nil, err
	}
	loop := &fixLoop{inv: inv, cause: cause[0], failedReviews: map[string]string{}}
	err = loop.prove(ctx, v.causeFiles())
	rejection, rejected := errors.AsType[*proof.Rejection](err)
	if err != nil && !rejected {
		return nil, err
	}

	fix := &loop.result
	fix.Proven = !rejected
	fix.Result = loop.proof.Result
	fix.Rejections = loop.proof.Rejections()
	fix.proofSummary = loop.proof.Summary()
	fix.Tests = lists.OrEmpty(fix.Tests)
	fix.OldFailures = lists.OrEmpty(fix.OldFailures)
	fix.Files = lists.OrEmpty(fix.Files)
	fix.Caveats = lists.OrEmpty(fix.Caveats)
	fix.Rejections = lists.OrEmpty(fix.Rejections)
	patchFile := runfolder.PatchFile
	if rejected {
		fix.unprovenReason = rejection.Reason
		patchFile = unprovenFile
	}
	if len(fix.patch) > 0 {
		if err := inv.run.WriteFile(patchFile, fix.patch); err != nil {
			return nil, err
		}
	}
	return fix, inv.run.WriteDocument(proofFile, loop.proof.Document())
}

// prove returns nil once a test and a fix are both accepted, and the last [proof.Rejection] if it has to give up.
func (l *fixLoop) prove(ctx context.Context, causeFiles []string) error {
	var err error
	if l.proof, err = proof.Begin(ctx, l.inv.run, l.inv.Proof, causeFiles); err != nil {
		return err
	}
	if err := l.retry(ctx, l.writeTest); err != nil {
		return err
	}
	return l.retry(ctx, l.writeFix)
}

// retry repeats a step while its result is rejected, up to maxTries times. Each try is told why the last one was rejected.
func (l *fixLoop) retry(ctx context.Context, step func(context.Context, fixerPrompt) error) error {
	p := fixerPrompt{Tries: maxTries, Repeat: l.inv.Proof.Repeat, Cause: l.cause, Baseline: l.proof.Baseline(), Repro: l.inv.Proof.Repro}
	for p.Try = 1; ; p.Try++ {
		err := step(ctx, p)
		rejection, rejected := errors.AsType[*proof.Rejection](err)
		if !rejected || rejection.Final || p.Try == maxTries {
			return err
		}
		p.Rejection = rejection.Reason
		p.Transcript = rejection.Transcript
		p.RejectedPatch = patchText(l.result.patch)
	}
}

func (l *fixLoop) writeTest(ctx context.Context, p fixerPrompt) error {
	reply, err := conductor.Ask(ctx, l.inv.run, conductor.Question[WrittenTest]{
		Step: "write-test", Seat: fixerRole.Name, Round: l.inv.round, Variant: p.variant(), Writes: true,
		Task: prompts.Render("write-test", p),
	}.WithAdvice(prompts))
	if err != nil {
		return err
	}
	l.result.Summary = reply.Answer.Summary
	l.result.patch = reply.Patch
	l.testPatch = reply.Patch
	l.basePatch = reply.Patch
	return l.proof.Red(ctx, p.Try, reply.Answer.Command, reply.Patch)
}

func (l *fixLoop) writeFix(ctx context.Context, p fixerPrompt) error {
	p.TestTranscript = l.proof.TestTranscript()
	p.TestFiles = strings.Join(l.proof.TestFiles(), "\n")
	p.EditsKept = p.Try > 1 && slices.Equal(l.basePatch, l.result.patch) && l.result.Review != ""
	reply, err := conductor.Ask(ctx, l.inv.run, conductor.Question[FixSummary]{
		Step: "fix", Seat: fixerRole.Name, Round: l.inv.round, Variant: p.variant(), Writes: true, Patches: [][]byte{l.basePatch},
		Task: prompts.Render("fix", p),
	}.WithAdvice(prompts))
	if err != nil {
		return err
	}
	l.result.Summary = reply.Answer.Summary
	l.result.patch = reply.Patch
	l.basePatch = l.testPatch
	if err := l.proof.Green(ctx, p.Try, reply.Patch); err != nil {
		return err
	}
	if l.inv.Review == nil {
		return nil
	}
	// If the review fails a proven patch, the next try edits that patch and does not start again.
	l.basePatch = reply.Patch
	return l.review(ctx, reply.Patch, p.variant())
}

// review has new reviewers and the test gate judge a proven patch.
func (l *fixLoop) review(ctx context.Context, patch []byte, variant string) error {
	// A patch that has already failed is not shown to new reviewers, who might pass it by chance.
	if failures, failed := l.failedReviews[string(patch)]; failed {
		return l.proof.RejectFix(&proof.Rejection{Reason: "the patch is one that has already failed its review", Transcript: failures})
	}
	run := l.inv.run
	v, err := review.OfPatch(ctx, run, *l.inv.Review, review.Patch{
		Data:        patch,
		Aim:         "Remove this cause of the bug, with a test of it.\n\n" + l.cause,
		OldFailures: l.proof.OldFailures,
		Round:       l.inv.round,
		Variant:     variant,
	})
	if err != nil {
		return err
	}
	l.result.Review = v.Outcome
	if err := run.WriteDocument(reviewFile, v.Document(run.Withheld)); err != nil {
		return err
	}
	if v.Outcome == review.Nice {
		return nil
	}
	failures, err := run.Anonymize(ctx, []string{v.DescribeFailures()})
	if err != nil {
		return err
	}
	l.failedReviews[string(patch)] = failures[0]
	return l.proof.RejectFix(&proof.Rejection{
		Reason:     "the test passes, but the review does not: " + v.Why(),
		Transcript: failures[0],
		// The test is frozen, so another fix cannot help if the gate needs more tests or a check cannot run.
		Final: v.Outcome != review.Naughty,
	})
}

// patchText returns a patch as plain text. A long one is cut at the end of a line.
func patchText(patch []byte) string {
	const maxBytes = 16 << 10
	text := plain.Text(string(patch))
	if len(text) <= maxBytes {
		return text
	}
	return text[:strings.LastIndexByte(text[:maxBytes], '\n')+1] + "[the rest of the patch is left out here]\n"
}
