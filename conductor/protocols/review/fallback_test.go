package review_test

import (
	"errors"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/lists"
)

// reviewWithoutBeta makes a review in which beta's quota is used up, so that the fallback takes its seat.
func (b *branch) reviewWithoutBeta(s setup, fallback string) pass {
	b.t.Helper()
	b.Agent = func(c inprocess.Call) harness.Result {
		if c.Harness == "beta" {
			return inprocess.Fail(harness.Quota)
		}
		return b.answer(c)
	}
	defer func() { b.Agent = b.answer }()
	req, prepare, err := b.plan(s)
	if err != nil {
		b.t.Fatal(err)
	}
	return b.read(b.Run(req, func(plan *conductor.Plan) error {
		return errors.Join(prepare(plan), plan.AllowRecovery(b.t.Context(), conductor.Recovery{Fallbacks: []string{fallback}}))
	}))
}

func TestWhatOneVendorReadAfterAFallbackIsReadAgain(t *testing.T) {
	b := newDocsBranch(t)
	alone := b.reviewWithoutBeta(setup{}, "alpha").want("nice 3 review")
	wantText(t, alone.report(), "Every reviewer is now of one vendor")
	both := b.review(since(alone.record.ID)).want("nice 1 review") // The answer of alpha's own seat is reused.
	if asked := both.calls[0].Harness; asked != "beta" {
		t.Errorf("%s was asked", asked)
	}
	wantText(t, both.report(), "a fallback left that review with only one vendor")
	b.review(since(both.record.ID)).want("nice")
}

func TestAFallbackWithoutToolsIsGivenTheWholeDiff(t *testing.T) {
	b := newDocsBranch(t)
	b.Home.Write(repo.Files{"more.toml": "[harness.gamma]\nno_tools = true"})
	// Seats with tools get a diff of this size only as a file.
	b.Project.Write(repo.Files{"a.md": strings.Repeat(strings.Repeat("Long words. ", 200)+"\n", 90) + "The last line.\n"})
	s := setup{request: func(r *conductor.Request) { r.Options.Config = b.Home.In("more.toml").Dir }}
	s.Reviewers = []string{"alpha", "beta"}
	calls := lists.Filter(b.reviewWithoutBeta(s, "gamma").calls, func(c inprocess.Call) bool { return c.Harness == "gamma" })
	if !strings.Contains(calls[0].Prompt, "+The last line.") {
		t.Error("the fallback was not shown the end of the diff")
	}
}
