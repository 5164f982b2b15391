package review_test

import (
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
	"conduct/harness"
)

func TestAPassAtALowEffortDoesNotCountForAHighOne(t *testing.T) {
	lab.Slow(t)
	b := newDocsBranch(t)
	b.Home.Write(repo.Files{"more.toml": "[harness.alpha]\nefforts = ['low', 'high', 'max']"})
	at := func(effort harness.Effort, since string) setup {
		return setup{Options: review.Options{Since: since}, request: func(r *conductor.Request) {
			r.Options.Config = b.Home.In("more.toml").Dir
			r.Options.Effort = effort
		}}
	}
	low := b.review(at("low", "")).want("nice 2 review")
	b.review(at("low", "")).want("nice")
	high := b.review(at("high", "")).want("nice 2 review")
	if high.record.Terms == low.record.Terms {
		t.Error("the effort is not among the terms")
	}
	b.review(at("low", high.record.ID)).want("nice")
	wantText(t, b.review(at("max", low.record.ID)).want("nice 2 review").report(), "the effort is higher")
}
