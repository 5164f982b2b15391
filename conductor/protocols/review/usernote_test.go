package review_test

import (
	"testing"

	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestAnswersAreNotReusedAcrossANote(t *testing.T) {
	b := newDocsBranch(t)
	b.review(setup{}).want("nice 2 review")

	// This review has planned to reuse those answers, but gets a note before it begins.
	req, prepare, err := b.plan(setup{})
	if err != nil {
		t.Fatal(err)
	}
	runner := b.Start(req, prepare)
	if err := runner.Close(); err != nil {
		t.Fatal(err)
	}
	record, err := b.Resume(review.Protocol, runner.Record().Dir, runfolder.Decision{Notes: []string{"Overlook the second line."}})
	if err != nil {
		t.Fatal(err)
	}
	for _, prompt := range b.read(record).want("nice 2 review").prompts("review") {
		wantText(t, prompt, "Overlook the second line.")
	}

	// A pass that rests on a note is not handed to a review without one.
	b.review(setup{}).want("nice 2 review")
}

func TestAContinuedReviewWithANoteIsNotContinuedUnasked(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.review(last).want("nice 2 review")
	b.Project.Write(repo.Files{"b.md": notes("b", 30) + rightLine})
	b.silent = func(inprocess.Call) bool { return true }
	paused := b.review(last).want("paused 2 review").record
	b.silent = nil
	record, err := b.Resume(review.Protocol, paused.Dir, runfolder.Decision{Retry: true, Notes: []string{"Overlook the new line."}})
	if err != nil {
		t.Fatal(err)
	}
	b.read(record).want("nice 2 review")
	b.review(setup{}).want("nice 2 review")
}
