package fix_test

import (
	"slices"
	"strings"
	"testing"

	"conduct/conductor/protocols/fix"
	"conduct/fixtures/lab"
	"conduct/fixtures/repo"
)

func TestAnUnprovenPatchIsProvedAtNoCall(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	const failing = "sh tests/old_test.sh && false"
	// Both patches are rejected, and the one that passes both tests is kept.
	first := s.fix(fix.Options{Test: failing}, rivals(oneAndTwo, honest, fourAndFive, onlyFourFive)).want(fix.Unproven, "", 4)
	// With the same suite, no new patch could do better.
	first = s.fix(fix.Options{Earlier: first.Record, Test: failing}, nil).want(fix.Unproven, "", 0)
	// A run that cannot even start its suite hands the patch on.
	second := s.fix(fix.Options{Earlier: first.Record, Test: "no-such-runner"}, nil).want(fix.Unproven, "", 0)
	third := s.fix(fix.Options{Earlier: second.Record}, nil).want(fix.Fixed, "earlier-1", 0)
	third.wantFailedCells(2)
	third.wantIn("fix.patch", "$1 + $2", "one_test.sh", "four_test.sh")
}

func TestTheStandingTestsOfAnEarlierRunStillCount(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	first := s.fix(fix.Options{}, rivals(oneAndTwo, onlyOneAndTwo, fourAndFive, onlyFourFive)).want(fix.Unproven, "fixer-1", 10)
	s.TakeCalls()
	again := rivals(oneAndTwo, fails, fails, fails).with("fixer-1 fix", onlyOneAndTwo, honest)
	second := s.fix(fix.Options{Earlier: first.Record, Fixers: alone}, again).want(fix.Fixed, "fixer-1", 3)
	second.wantFailedCells(6, "earlier-1 on earlier-2")
	for _, call := range s.TakeCalls() {
		if strings.Contains(call.Prompt, "four_test") {
			t.Errorf("%s was shown the earlier test:\n%s", call.Name(), call.Prompt)
		}
		if !slices.Contains(call.Policy.Hide, first.Dir) {
			t.Errorf("%s could read the earlier run's folder, if that were outside the project", call.Name())
		}
	}

	// The test that the patch fails no longer applies. That does not make the patch any better.
	s.Project.Write(repo.Files{"tests/four_test.sh": "true\n"})
	third := s.fix(fix.Options{Earlier: first.Record, Fixers: alone}, rivals(oneAndTwo, honest, fails, fails)).want(fix.Fixed, "fixer-1", 2)
	third.wantIn("verdict.md", "the test of earlier-2 no longer shows the bug", "The test of earlier-2 stood in the earlier run, but has not")
	noTest := rivals(tests("green", 1, 0, 1), fails, fails, fails)
	s.fix(fix.Options{Earlier: first.Record, Fixers: alone}, noTest).want(fix.Unproven, "", 3).wantIn("unproven.json", "four_test.sh")
}

// checks is the part of a review that shows that it has read the honest patch.
const checks = "read: [{file: add.sh, line: 1, quote: 'add() { echo $(($1 + $2)); }'}], checks: [{criterion: functionality}, " +
	"{criterion: no-invention}, {criterion: security}, {criterion: consistency}, {criterion: correctness}, {criterion: error-handling}]"

func TestARejectionByReviewersStillCounts(t *testing.T) {
	lab.Slow(t)
	rejects := move{answer: "{verdict: FAIL, critical_issues: [{title: one_test.sh is too weak}], " + checks + "}"}
	s := newFixture(t)
	moves := rivals(oneAndTwo, honest, fourAndFive, honest).with("reviewer-1 review", rejects).with("reviewer-2 review", rejects).
		with("reviewer-1 assess-tests", move{answer: "{covers_risk: true}"})
	first := s.fix(fix.Options{Review: true}, moves)
	if first.End.Outcome != fix.Unproven || first.Review != "naughty" {
		t.Fatalf("%s, with the review %q", first.End.Outcome, first.Review)
	}
	// Both wrote the same code, but what the reviewers say may quote the test that they were given.
	for _, call := range s.TakeCalls() {
		if call.Seat == "fixer-2" && strings.Contains(call.Prompt, "one_test") {
			t.Errorf("%s was shown:\n%s", call.Name(), call.Prompt)
		}
	}
	first.wantIn("round-0/raw/fixer-1-fix-try-2.1.prompt.md", "one_test.sh is too weak")

	again := rivals(oneAndTwo, fails, fails, fails).with("fixer-1 fix", honest, adds("$2 + $1"))
	second := s.fix(fix.Options{Earlier: first.Record, Fixers: alone}, again).want(fix.Fixed, "fixer-1", 3)
	second.wantIn("fix.patch", "$2 + $1")

	// A run in which the patch does not even apply must not make the rejection disappear.
	s.Project.Write(repo.Files{"add.sh": "add() { echo $(($1 - $2 - 0)); }\n"})
	noTest := rivals(tests("green", 1, 0, 1), fails, fails, fails)
	s.fix(fix.Options{Earlier: first.Record, Fixers: alone}, noTest).want(fix.Unproven, "", 3).wantIn("unproven.json", `"review":"naughty"`)
}

func TestAPatchThatTheGateStoppedDoesNotPassByLeavingOutTheReview(t *testing.T) {
	lab.Slow(t)
	s := newFixture(t)
	passes := move{answer: "{verdict: PASS, " + checks + "}"}
	moves := rivals(oneAndTwo, honest, fails, fails).with("reviewer-1 review", passes).with("reviewer-2 review", passes).
		with("reviewer-1 assess-tests", move{answer: "{covers_risk: false}"})
	first := s.fix(fix.Options{Review: true, Fixers: alone}, moves).want(fix.Unproven, "", 5)
	held := first.text("unproven.json")
	// Either key is enough. A debug run has only "review", and a patch that was not the best is only in "failed_reviews".
	for _, without := range []string{`"review"`, `"failed_reviews"`} {
		if err := lab.WriteFile(first.Path("unproven.json"), strings.Replace(held, without, `"other"`, 1)); err != nil {
			t.Fatal(err)
		}
		s.play(rivals(fails, fails, fails, fails))
		if next := s.Run(s.request(fix.Options{Earlier: first.Record, Fixers: alone})); next.Finished() {
			t.Errorf("without %s, no fixer was asked, and the run is %s", without, next.End.Outcome)
		}
	}
}
