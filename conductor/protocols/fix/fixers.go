package fix

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/prompt"
	"conduct/conductor/proof"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// WrittenTest answers the step write-test.
type WrittenTest struct {
	Command string `json:"command" jsonschema:"the shell line that runs your test alone, from the project's root"`
	Summary string `json:"summary" jsonschema:"what the test does, and why it fails now"`
}

// WrittenFix answers the step fix.
type WrittenFix struct {
	Summary string `json:"summary" jsonschema:"what you changed, and why that removes the cause"`
}

// Withdrawal answers the step withdraw.
type Withdrawal struct {
	Reason   string `json:"reason" jsonschema:"why your test is wrong, or why the patch is"`
	Withdraw bool   `json:"withdraw" jsonschema:"true only if your test demands something that a correct fix need not do"`
}

// fixer is the author of a test, and of patches.
type fixer struct {
	name string
	// isSeat is false for an author in an earlier run.
	isSeat bool
	// written and testPatch are its last try at a test. test is nil until one has really failed.
	written       WrittenTest
	testPatch     []byte
	test          *proof.Test
	testRejection *proof.Rejection
	// last is its latest patch.
	last *patch
	// shown is the code of the patches on which it has been asked to withdraw its test, and withdrawal is its last answer.
	shown      []string
	withdrawal Withdrawal
	// failure is set if a call gave no answer, and the user chose to go on without this fixer.
	failure string
}

// canBeAsked is false for a fixer that has withdrawn its test, because each later patch would have to pass that test.
func (f *fixer) canBeAsked() bool { return f.isSeat && f.failure == "" && !f.withdrawal.Withdraw }

// label names one of its tries. The keys of debug's single fixer have no seat in them, and must stay as released.
func (f *fixer) label(what string, try int) proof.Label {
	if f.name == fixerRole.Name {
		return proof.Label{Key: fmt.Sprint(what, "-", try), Title: fmt.Sprintf("The %s, try %d", what, try)}
	}
	return proof.Label{Key: fmt.Sprintf("%s/%s-%d", f.name, what, try), Title: fmt.Sprintf("The %s of %s, try %d", what, f.name, try)}
}

// task is the data of the prompts write-test and fix. It holds nothing that another fixer wrote.
type task struct {
	Try, Tries, Repeat     int
	Cause, Baseline, Repro string
	// HasRivals is set if tests other than the fixer's own will judge its patch.
	HasRivals                 bool
	TestTranscript, TestFiles string
	// Rejection says why the last try was rejected, Transcript is the output that showed it, and RejectedPatch is that try.
	Rejection, Transcript, RejectedPatch string
	// EditsKept is set if the last try's edits are still in place.
	EditsKept bool
}

func (c *contest) task(try int, rejection *proof.Rejection, rejected []byte) task {
	t := task{
		Try: try, Tries: maxTries, Repeat: c.Proof.Repeat, Cause: c.Cause, Baseline: c.proof.Baseline(), Repro: c.Proof.Repro,
		HasRivals: len(c.fixers) > 1,
	}
	if rejection != nil {
		t.Rejection, t.Transcript, t.RejectedPatch = rejection.Reason, rejection.Transcript, patchText(rejected)
	}
	return t
}

func variant(try int) string { return fmt.Sprint("try-", try) }

// askFixers asks each fixer to edit its own copy, at the same time. edit returns a fixer's task, and the patch that its
// copy starts with. The run pauses if one gives no answer, and that fixer is left out if the user goes on.
func askFixers[T any](
	ctx context.Context, c *contest, step string, try int, asked []*fixer, edit func(*fixer) (task, [][]byte),
) ([]conductor.Reply[T], error) {
	questions := lists.Map(asked, func(f *fixer) conductor.Question[T] {
		t, patches := edit(f)
		return conductor.Question[T]{
			Step: step, Seat: f.name, Round: c.Round, Variant: variant(try), Task: prompts.Render(step, t),
			Writes: true, Patches: patches, OwnCaches: t.HasRivals,
		}.WithAdvice(prompts)
	})
	replies, err := conductor.AskAll(ctx, c.run, conductor.Quorum{Need: len(asked), Waivable: true}, questions...)
	if err != nil {
		return nil, err
	}
	for i, reply := range replies {
		if !reply.OK() {
			asked[i].failure = reply.FailureText()
		}
	}
	return replies, nil
}

// writeTests gives a try to each fixer that has no red test yet.
func (c *contest) writeTests(ctx context.Context, try int) error {
	asked := lists.Filter(c.fixers, func(f *fixer) bool { return f.canBeAsked() && f.test == nil })
	replies, err := askFixers[WrittenTest](ctx, c, "write-test", try, asked, func(f *fixer) (task, [][]byte) {
		return c.task(try, f.testRejection, f.testPatch), nil
	})
	if err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.OK() {
			if err := c.addTest(ctx, asked[i], try, reply.Answer, reply.Patch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contest) addTest(ctx context.Context, f *fixer, try int, written WrittenTest, data []byte) (err error) {
	f.written, f.testPatch = written, data
	f.test, err = c.proof.Red(ctx, f.label("test", try), written.Command, data)
	f.testRejection, err = splitRejection(err)
	return err
}

// writePatches gives a try to each fixer that has a red test, unless another try could not help it.
func (c *contest) writePatches(ctx context.Context, try int) error {
	asked := lists.Filter(c.fixers, func(f *fixer) bool {
		hopeless := f.last != nil && f.last.rejection != nil && f.last.rejection.Final
		return f.canBeAsked() && f.test != nil && !hopeless
	})
	replies, err := askFixers[WrittenFix](ctx, c, "fix", try, asked, func(f *fixer) (task, [][]byte) { return c.patchTask(f, try) })
	if err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.OK() {
			if err := c.addPatch(ctx, asked[i], try, reply.Answer.Summary, reply.Patch); err != nil {
				return err
			}
		}
	}
	return nil
}

// failedRivalTest is all that a fixer learns of a rival's test. Anything more would let it special-case that test too.
const failedRivalTest = "the patch passes your test and the suite, but it fails a test of the same bug that someone else wrote, " +
	"which you cannot see. Look for other inputs and callers with which the bug is still there, " +
	"and for behaviour that your patch changes without need"

func (c *contest) patchTask(f *fixer, try int) (task, [][]byte) {
	t, start := c.task(try, nil, nil), f.testPatch
	switch last := f.last; {
	case last == nil:
	case last.rejection == nil:
		t = c.task(try, &proof.Rejection{Reason: failedRivalTest}, last.data)
	default:
		t = c.task(try, last.rejection, last.data)
		// If the review fails a proved patch, the next try edits that patch and does not start again.
		if t.EditsKept = last.failedReview; t.EditsKept {
			start = last.data
		}
	}
	t.TestTranscript = f.test.Transcript()
	t.TestFiles = strings.Join(f.test.Files(), "\n")
	return t, [][]byte{start}
}

// withdrawTask is the data of the prompt withdraw.
type withdrawTask struct {
	Test, TestTranscript string
	Failures             []failure
}

// failure is the code of a rival's patch, without its test, and how the reader's test failed on it.
type failure struct{ Code, Why, Transcript string }

// askToWithdraw shows each fixer the proved patches of its rivals that fail its test, and each of them only once. If a
// fixer gives no answer, its test stands.
func (c *contest) askToWithdraw(ctx context.Context, try int) error {
	var asked []*fixer
	var questions []conductor.Question[Withdrawal]
	for _, f := range lists.Filter(c.standing(), (*fixer).canBeAsked) {
		t := withdrawTask{Test: patchText(f.testPatch), TestTranscript: f.test.Transcript()}
		for _, p := range c.patches {
			if why := c.crossed[crossing{p.code, f}]; p.rejection == nil && why != nil && !slices.Contains(f.shown, p.code) {
				f.shown = append(f.shown, p.code)
				t.Failures = append(t.Failures, failure{patchText([]byte(p.code)), why.Reason, why.Transcript})
			}
		}
		if len(t.Failures) > 0 {
			asked = append(asked, f)
			questions = append(questions, conductor.Question[Withdrawal]{
				Step: "withdraw", Seat: f.name, Round: c.Round, Variant: variant(try), Task: prompts.Render("withdraw", t),
				Check: (*Withdrawal).check,
			})
		}
	}
	replies, err := conductor.AskAll(ctx, c.run, conductor.Quorum{}, questions...)
	if err != nil {
		return err
	}
	for i, reply := range replies {
		if reply.OK() {
			asked[i].withdrawal = reply.Answer
		}
	}
	return nil
}

func (w *Withdrawal) check() error {
	if w.Withdraw && strings.TrimSpace(w.Reason) == "" {
		return errors.New("a test can be withdrawn only with a reason")
	}
	return nil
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
