package review_test

import (
	"testing"

	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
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
