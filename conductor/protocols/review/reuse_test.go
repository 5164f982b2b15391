package review_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
)

func TestAFailedReviewIsNotRolledAgain(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.says(isFlat)
	first := b.review(setup{}).want("naughty 1 cross-check 2 review")
	b.says(nil)
	second := b.review(setup{}).want("naughty")
	result := second.record.Result()
	if len(result.Calls) != 0 || len(result.Reused) != 3 || second.record.Bill.Min != 0 || second.Issues[0].ID != first.Issues[0].ID {
		t.Errorf("calls %v, reused %v, bill %v, issues %v", result.Calls, result.Reused, second.record.Bill, second.Issues)
	}
	wantText(t, second.report(), "reused 3 answers from "+first.record.ID)

	b.Project.Remove(strings.TrimPrefix(first.record.Dir, b.Project.Dir+"/"))
	b.review(setup{}).want("naughty")
	b.review(setup{Options: review.Options{Fresh: true}}).want("nice 2 review")
	b.review(setup{}).want("nice")
}

func TestOtherTermsAreAskedAnew(t *testing.T) {
	lab.Slow(t)
	spec := brief.Attachment{Name: "spec", Kind: brief.KindSpec, Data: []byte("Be brief.")}
	request := func(edit func(*conductor.Request)) setup { return setup{request: edit} }
	b := newDocsBranch(t)
	b.review(setup{}).want("nice 2 review")
	for name, s := range map[string]setup{
		"aim":     request(func(r *conductor.Request) { r.Brief.Text = "Say more." }),
		"spec":    request(func(r *conductor.Request) { r.Brief.Attachments = []brief.Attachment{spec} }),
		"lang":    request(func(r *conductor.Request) { r.Options.Lang = "pt" }),
		"history": request(func(r *conductor.Request) { r.Tools.History = new(false) }),
		"seats":   {Options: review.Options{Reviewers: []string{"alpha", "gamma"}}},
		"models":  {Options: review.Options{Reviewers: []string{"alpha:big", "beta"}}},
	} {
		if calls := b.review(s).calls; len(calls) != 2 {
			t.Errorf("with another %s: %d calls", name, len(calls))
		}
	}
	b.review(setup{}).want("nice")
	b.Project.Commit("Add facts", nil)
	b.review(setup{}).want("nice 2 review") // The commit's message is new.
	b.Project.Git("commit", "--amend", "--no-edit", "--date=2001-01-01T00:00:00")
	b.review(setup{}).want("nice")
	b.Project.Write(repo.Files{"b.md": rightLine})
	b.review(setup{}).want("nice 2 review")
}

func TestAMissingAnswerIsAskedFor(t *testing.T) {
	b := newDocsBranch(t)
	b.says(isFlat)
	b.silent = func(c inprocess.Call) bool { return c.Seat == "reviewer-2" }
	b.review(setup{}).want("naughty 2 review")
	b.silent = nil
	b.review(setup{}).want("naughty 1 cross-check 1 review")
}

func TestADismissalAppliesWithoutACall(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.says(reports(finding("It is not flat", "a.md", wrongLine), finding("Not only today", "b.md", otherLine)))
	first := b.review(setup{}).want("naughty 1 cross-check 2 review")
	b.says(nil)
	b.dismiss(first, first.Issues[0])
	b.review(setup{}).want("naughty")
	b.dismiss(first, first.Issues[1])
	b.review(setup{}).want("nice")
	undo := func() {
		if err := dismissal.Remove(b.Project.Dir, first.Issues[1].ID); err != nil {
			t.Fatal(err)
		}
	}
	undo()
	b.review(setup{}).want("naughty")

	// These reviewers pass the change only because they are told of the dismissal.
	b.dismiss(first, first.Issues[1])
	b.review(setup{Options: review.Options{Fresh: true}}).want("nice 2 review")
	undo()
	b.review(setup{}).want("nice 2 review")
}

func TestTheAssessorIsAskedAgainIfOtherTestsRan(t *testing.T) {
	lab.Slow(t)
	outside := repo.Plain(t, repo.Files{"tests": "ok 1 - one\n1..1\n"})
	files := shop()
	files["test.sh"] = ". ./price.sh\necho TAP version 13; cat " + outside.Dir + "/tests; echo \"# $$\"\n"
	b := newBranch(t, files)
	b.Project.Write(repo.Files{"price.sh": after})
	b.review(setup{}).want("nice 1 assess-tests 2 review")
	if again := b.review(setup{}).want("nice"); len(again.record.Commands) == 0 {
		t.Error("the checks did not run again")
	}
	outside.Write(repo.Files{"tests": "ok 1 - another\n1..1\n"})
	b.review(setup{}).want("nice 1 assess-tests")

	// Nothing is left to read, but the earlier assessment had other terms.
	s := last
	s.request = func(r *conductor.Request) { r.Options.Lang = "pt" }
	b.review(s).want("nice 1 assess-tests")
}

func TestAnAlteredRunFolderIsNotTrusted(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.says(isFlat)
	failed := b.review(setup{}).want("naughty 1 cross-check 2 review")
	b.says(nil)
	passed := b.review(setup{request: func(r *conductor.Request) { r.Options.Lang = "pt" }}).want("nice 2 review")
	b.says(isFlat)
	// A checkout puts a journal with passing answers over that of the failed run.
	journal := repo.Text(t, passed.record.Path(runfolder.JournalFile))
	if err := os.WriteFile(failed.record.Path(runfolder.JournalFile), []byte(journal), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, _, err := b.plan(since(failed.record.ID)); err == nil || !strings.Contains(err.Error(), "altered") {
		t.Errorf("--since by id: %v", err)
	}
	b.review(setup{}).want("naughty 1 cross-check 2 review")
}

func TestAlteredEditsAreNotTrusted(t *testing.T) {
	b := newDocsBranch(t)
	first := b.review(setup{}).record
	b.Project.Write(repo.Files{"a.md": rightLine})
	// With these edits in its folder, the first review would seem to have read the new code.
	edits := repo.Text(t, b.review(setup{}).record.Path("change.gob"))
	if err := os.WriteFile(first.Path("change.gob"), []byte(edits), 0o666); err != nil {
		t.Fatal(err)
	}
	req, prepare, err := b.plan(since(first.ID))
	if err == nil {
		_, err = b.Plan(req, prepare)
	}
	if err == nil || !strings.Contains(err.Error(), "altered") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherUsersRunCountsOnlyByItsFolder(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	theirs := b.review(setup{}).want("nice 2 review").record
	forget := func() {
		if err := os.RemoveAll(filepath.Join(b.Home.Dir, ".local/state")); err != nil {
			t.Fatal(err)
		}
	}
	forget()
	if _, _, err := b.plan(since(theirs.ID)); err == nil {
		t.Error("a run that the project brought was found by its id")
	}
	b.review(since(review.Last)).want("nice 2 review")
	forget()
	b.review(since(theirs.Dir)).want("nice")
}

func TestReusedAnswersSurviveAPause(t *testing.T) {
	b := newDocsBranch(t)
	b.says(isFlat)
	first := b.review(setup{}).want("naughty 1 cross-check 2 review")
	b.silent = func(inprocess.Call) bool { return true }
	paused := b.review(setup{Options: review.Options{Fix: true}}).want("paused 1 fix")
	if err := os.RemoveAll(first.record.Dir); err != nil {
		t.Fatal(err)
	}
	record, err := b.Resume(review.Protocol, paused.record.Dir, runfolder.Decision{Retry: true})
	if err != nil {
		t.Fatal(err)
	}
	b.read(record).want("paused 1 fix")
}

func TestAnswersOutlastAReviewThatDoesNotNeedThem(t *testing.T) {
	lab.Slow(t)
	b := newBranch(t, shop())
	b.Project.Write(repo.Files{"price.sh": after})
	b.says(reports(finding("It triples", "price.sh", after)))
	b.review(setup{}).want("naughty 1 assess-tests 1 cross-check 2 review")
	less := setup{Options: review.Options{NoCrossCheck: true, NoGate: true}}
	b.review(less).want("naughty")
	b.review(setup{}).want("naughty")

	// The file that keeps them is trusted only as the plan wrote it.
	file := b.review(less).record.Path(runfolder.ReusableFile)
	if err := os.WriteFile(file, []byte(repo.Text(t, file)+" "), 0o666); err != nil {
		t.Fatal(err)
	}
	b.review(setup{}).want("naughty 1 assess-tests 1 cross-check")
}

func TestAReviewsOwnOutputIsNoReasonToAskAnew(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.script(object{"step": "review", "answer": fails("It triples", cite("price.sh", 1, after))})
	s.review("--no-gate", "--sarif=review.sarif").want("1 naughty OFF")
	s.script()
	if again := s.review("--no-gate", "--sarif=review.sarif").want("1 naughty OFF"); len(again.Calls) > 0 {
		t.Errorf("it made the calls %s", again.steps())
	}
	paused := s.review("--no-gate", "--sarif=review.sarif", "--fresh", "--max-calls=1").want("3")
	s.Must(os.RemoveAll(s.Home + "/.cache/conduct"))
	s.parse(s.Conduct("resume", paused.Dir, "--json", "--max-calls=6")).want("0 nice OFF")
}

func TestAContinuedReviewIsNotRolledAgainWithoutSince(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	b.review(last).want("naughty 2 review")
	if again := b.review(setup{}).want("naughty"); again.Issues[0].ID != first.Issues[0].ID {
		t.Errorf("open: %v", again.Issues)
	}
	b.review(setup{Options: review.Options{Fresh: true}}).want("nice 2 review")
	b.review(setup{}).want("nice")
}

func TestAReviewSaysWhichOpenIssuesItLeavesBehind(t *testing.T) {
	lab.Slow(t)
	b, first := failedBranch(t)
	const note = "left 1 open issue on lines that have not changed"
	repeated := b.review(setup{}).want("naughty")
	wantText(t, repeated.report(), "!"+note)
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	wantText(t, b.review(setup{}).want("nice 2 review").report(), note, "--since "+repeated.record.ID)

	b.review(since(first.record.ID)).want("naughty 2 review")
	b.Project.Write(repo.Files{"a.md": notes("a", 30) + rightLine})
	wantText(t, b.review(setup{}).want("nice 2 review").report(), "!"+note)
}

func TestWhatIsPaidAfterADismissalIsReused(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.says(reports(finding("It is not flat", "a.md", wrongLine), finding("Not only today", "b.md", otherLine)))
	first := b.review(setup{Options: review.Options{NoCrossCheck: true}}).want("naughty 2 review")
	b.dismiss(first, first.Issues[0])
	b.review(setup{}).want("naughty 1 cross-check")
	b.review(setup{}).want("naughty")
}

func TestACommandWithSinceReusesWhatItsPausedRunPaidFor(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.silent = func(c inprocess.Call) bool { return c.Seat == "reviewer-2" }
	b.review(last).want("paused 2 review")
	b.review(last).want("paused 1 review")
	b.silent = nil
	if p := b.review(last).want("nice 1 review"); p.Since != nil || p.calls[0].Seat != "reviewer-2" {
		t.Errorf("it continued %v, and asked %s", p.Since, p.calls[0].Seat)
	}
}

func TestACrossCheckIsTriedAgainOnlyAfterAnOutage(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.says(isFlat)
	failure := harness.Quota
	b.Agent = func(c inprocess.Call) harness.Result {
		if c.Step == "cross-check" {
			return inprocess.Fail(failure)
		}
		return b.answer(c)
	}
	b.review(setup{}).want("naughty 1 cross-check 2 review")
	failure = harness.Other
	wantText(t, b.review(setup{}).want("naughty 1 cross-check").report(), "!Only one vendor")
	for range 2 {
		wantText(t, b.review(setup{}).want("naughty").report(), "is not tried again without --fresh")
	}
}

func TestAnswersAreNotReusedIfAFileIsWithheldAfterThePlan(t *testing.T) {
	b := newDocsBranch(t)
	b.Project.Write(repo.Files{"c.md": otherLine})
	b.Project.Git("add", "c.md")
	b.Project.Git("commit", "-qm", "Other work")
	b.Project.Git("tag", "-f", "base")
	b.review(setup{}).want("nice 2 review")
	req, prepare, err := b.plan(setup{})
	if err != nil {
		t.Fatal(err)
	}
	b.read(b.Run(req, func(plan *conductor.Plan) error {
		defer b.Project.Write(repo.Files{"conduct.toml": "withhold = ['c.md']"})
		return prepare(plan)
	})).want("nice 2 review")
}

func TestAReviewWithoutADigestSparesNoReading(t *testing.T) {
	b := newDocsBranch(t)
	b.silent = func(inprocess.Call) bool { return true }
	paused := b.review(setup{}).want("paused 2 review").record
	b.silent = nil
	// A run without tags has no digest, as one of the first release has none.
	manifest := paused.Path(runfolder.ManifestFile)
	text := strings.Replace(repo.Text(t, manifest), `"tags"`, `"other"`, 1)
	if err := os.WriteFile(manifest, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	record, err := b.Resume(review.Protocol, paused.Dir, runfolder.Decision{Retry: true})
	if err != nil {
		t.Fatal(err)
	}
	b.read(record).want("nice 2 review")
	wantText(t, b.review(since(record.ID)).want("nice 2 review").report(), "no trusted record")
}

func TestAnAdoptedReviewIsNotReused(t *testing.T) {
	b := newDocsBranch(t)
	b.silent = func(c inprocess.Call) bool { return c.Seat == "reviewer-2" }
	theirs := b.review(setup{}).want("paused 2 review").record
	b.silent = nil
	b.Home.Remove(".local/state")
	runner := b.Open(review.Protocol, theirs.Dir)
	terms, err := runner.Adoption(t.Context(), b.Project.Dir, "copy", "")
	if err := errors.Join(err, runner.Adopt(terms), runner.Close()); err != nil {
		t.Fatal(err)
	}
	record, err := b.Resume(review.Protocol, theirs.Dir, runfolder.Decision{Retry: true})
	if err != nil {
		t.Fatal(err)
	}
	b.read(record).want("nice 1 review")
	b.review(setup{}).want("nice 2 review")
}
