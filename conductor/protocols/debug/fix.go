package debug

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

const (
	mostTries = 3

	proofFile  = "proof.md"
	reviewFile = "review.md"
	// unprovenFile keeps the last try, which was paid for, under a name that `conduct apply` does not read.
	unprovenFile = "unproven.patch"
)

// Fix is what came of --fix.
type Fix struct {
	Proven bool `json:"proven"`
	// Summary is the fixer's own account of its last try.
	Summary string `json:"summary"`
	proof.Findings
	// Rejections has a line for each try that was turned down.
	Rejections []string `json:"rejections"`
	// Review is the outcome of the last review, with --review.
	Review string `json:"review,omitempty"`

	patch []byte
	// reason is why it is unproven, and proof the short form of why it is not.
	reason string
	proof  []report.Block
}

// mend is the fixer's work under way.
type mend struct {
	*hunt
	Fix
	prover *proof.Proof
	cause  string
	// testPatch is the accepted test, and base what the next try at a fix starts from.
	testPatch, base []byte
	// faults holds what the review found, for each patch that failed one.
	faults map[string]string
}

// order is what the fixer's prompts are made from.
type order struct {
	Try, Tries, Repeat           int
	Cause, Baseline, Repro       string
	Failure, TestFiles           string
	Rejection, Transcript, Edits string
	// Kept is set if the last try's edits are still in place.
	Kept bool
}

func (h *hunt) fix(ctx context.Context, v Verdict) (*Fix, error) {
	cause, err := h.run.Anonymize(ctx, []string{v.describeCause(h.winner().finding().Finding)})
	if err != nil {
		return nil, err
	}
	m := &mend{hunt: h, cause: cause[0], faults: map[string]string{}}
	if m.prover, err = proof.Begin(ctx, h.run, h.Proof, v.files()); err == nil {
		err = m.tries(ctx, m.writeTest)
	}
	if err == nil {
		err = m.tries(ctx, m.writeFix)
	}
	file := runfolder.PatchFile
	if rejection, unproven := errors.AsType[*proof.Rejection](err); unproven {
		file, m.reason = unprovenFile, rejection.Reason
	} else if err != nil {
		return nil, err
	}
	m.Proven, m.Findings, m.Rejections, m.proof = err == nil, m.prover.Findings, m.prover.Rejections(), m.prover.Summary()
	for _, list := range []*[]string{&m.Tests, &m.OldFailures, &m.Files, &m.Caveats, &m.Rejections} {
		*list = append([]string{}, *list...) // so that JSON has a list, never null
	}
	if len(m.patch) > 0 {
		if err := h.run.WriteFile(file, m.patch); err != nil {
			return nil, err
		}
	}
	return &m.Fix, h.run.WriteDocument(proofFile, m.prover.Document())
}

// tries repeats a step, telling it each time why the try before was rejected.
func (m *mend) tries(ctx context.Context, step func(context.Context, order) error) error {
	o := order{Tries: mostTries, Repeat: m.Proof.Repeat, Cause: m.cause, Baseline: m.prover.Baseline(), Repro: m.Proof.Repro}
	for o.Try = 1; ; o.Try++ {
		err := step(ctx, o)
		rejection, rejected := errors.AsType[*proof.Rejection](err)
		if !rejected || rejection.Final || o.Try == mostTries {
			return err
		}
		o.Rejection, o.Transcript, o.Edits = rejection.Reason, rejection.Transcript, shownPatch(m.patch)
	}
}

func (m *mend) writeTest(ctx context.Context, o order) error {
	reply, err := conductor.Ask(ctx, m.run, conductor.Question[WrittenTest]{
		Step: "write-test", Seat: fixer, Round: m.round, Variant: o.variant(), Writes: true, Task: prompts.Render("write-test", o),
	})
	if err != nil {
		return err
	}
	m.Summary, m.patch, m.testPatch, m.base = reply.Answer.Summary, reply.Patch, reply.Patch, reply.Patch
	return m.prover.Red(ctx, o.Try, reply.Answer.Command, reply.Patch)
}

func (m *mend) writeFix(ctx context.Context, o order) error {
	o.Failure, o.TestFiles, o.Kept = m.prover.Failure(), strings.Join(m.prover.TestFiles(), "\n"), o.Try > 1 && slices.Equal(m.base, m.patch) && m.Review != ""
	reply, err := conductor.Ask(ctx, m.run, conductor.Question[Mending]{
		Step: "fix", Seat: fixer, Round: m.round, Variant: o.variant(), Writes: true, Patches: [][]byte{m.base}, Task: prompts.Render("fix", o),
	})
	if err != nil {
		return err
	}
	m.Summary, m.patch, m.base = reply.Answer.Summary, reply.Patch, m.testPatch
	if err := m.prover.Green(ctx, o.Try, reply.Patch); err != nil || m.Terms == nil {
		return err
	}
	return m.review(ctx, o)
}

// review has fresh reviewers and the test gate judge a proved patch. One that they fail is mended, not written again.
func (m *mend) review(ctx context.Context, o order) error {
	m.base = m.patch
	// New reviewers might pass it by chance.
	if faults, failed := m.faults[string(m.patch)]; failed {
		return m.prover.Overrule(&proof.Rejection{Reason: "the patch is one that has already failed its review", Transcript: faults})
	}
	v, err := review.OfPatch(ctx, m.run, *m.Terms, review.Patch{
		Data: m.patch, Aim: "Remove this cause of the bug, with a test of it.\n\n" + m.cause, OldFailures: m.prover.OldFailures, Round: m.round, Variant: o.variant(),
	})
	if err != nil {
		return err
	}
	m.Review = v.Outcome
	if err := m.run.WriteDocument(reviewFile, v.Document(m.run.Withheld)); err != nil || v.Outcome == review.Nice {
		return err
	}
	faults, err := m.run.Anonymize(ctx, []string{v.Faults()})
	if err != nil {
		return err
	}
	m.faults[string(m.patch)] = faults[0]
	// The test is frozen by now, so no fix can mend a gate that wants more tests, or a check that cannot run.
	return m.prover.Overrule(&proof.Rejection{Reason: "the test passes, but the review does not: " + v.Why(), Transcript: faults[0], Final: v.Outcome != review.Naughty})
}

func (o order) variant() string { return fmt.Sprint("try-", o.Try) }

// shownPatch gives a patch as text, cut at a line if it is long.
func shownPatch(patch []byte) string {
	const most = 16 << 10
	text := plain.Text(string(patch))
	if len(text) <= most {
		return text
	}
	return text[:strings.LastIndexByte(text[:most], '\n')+1] + "[the rest of the patch is left out here]\n"
}

func (v Verdict) describeCause(finding string) string {
	var text strings.Builder
	writeIfAny(&text, "", v.RootCause)
	writeIfAny(&text, "\nWhere:\n", evidence.Lines(v.Location))
	writeIfAny(&text, "\nHow it leads to the symptom: ", finding)
	writeIfAny(&text, "\nSuggested fix: ", v.FixApproach)
	writeIfAny(&text, "\nRisks of that fix: ", strings.Join(v.Risks, "; "))
	writeIfAny(&text, "\nSuggested check: ", v.Verification)
	return text.String()
}

// files are those of the location that checked out.
func (v Verdict) files() []string {
	var files []string
	for _, c := range v.Location {
		if c.Holds() && !slices.Contains(files, c.File) {
			files = append(files, c.File)
		}
	}
	return files
}
