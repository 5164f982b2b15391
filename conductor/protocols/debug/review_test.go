package debug_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"conduct/fixtures/repo"
)

// reviewRule is a reviewer's answer on a patch of add.js.
func reviewRule(prompt, verdict, issues string) string {
	return fmt.Sprintf(`- {step: review, prompt: %q, answer: {verdict: %s, critical_issues: [%s], `+
		`read: [{file: add.js, line: 1, quote: exports.add}], `+
		`checks: [{criterion: functionality}, {criterion: no-invention}, {criterion: security}, `+
		`{criterion: consistency}, {criterion: correctness}, {criterion: error-handling}]}}`,
		prompt, verdict, issues)
}

func TestReviewersSendAProvedFixBack(t *testing.T) {
	s := newAdderFixture(t, repo.Files{"test/broken.test.js": nodeTest("long broken", "assert(false)")})
	withDebugOutput := honestFix.then("echo 'console.log(1);' >> add.js")
	rules := []string{
		reviewRule("+console.log", "FAIL", "{title: Debug output is left in}"),
		reviewRule("", "PASS", ""),
		"- {step: assess-tests, answer: {covers_risk: true}}",
	}
	// The second try edits the first: it would leave the bug in if it began from the test alone.
	s.script("add.js", []try{honestTest}, []try{withDebugOutput, {shell: "grep -v console add.js > tidy; mv tidy add.js"}}, rules...)
	run, fix := s.debug(0, "--review", "--test", "node --test")
	patch := repo.Text(t, run.Dir, "fix.patch")
	if fix.Review != "nice" || strings.Contains(patch, "console") || !strings.Contains(patch, "a + b") {
		t.Errorf("the review was %s, of:\n%s", fix.Review, patch)
	}
	s.wantIn(repo.Text(t, run.Dir, "round-2/raw/fixer-fix-try-2.1.prompt.md"), "Debug output is left in", "still in place")
	s.wantIn(repo.Text(t, run.Dir, "review.md"),
		"Ready to ship", "unit: `node --test` passed, except for what also failed before the fix: long broken")

	s.script("add.js", []try{honestTest}, []try{withDebugOutput}, rules...)
	run, fix = s.debug(1, "--review", "--test", "node --test")
	if run.Outcome != "unproven" || len(fix.Rejections) != 3 || repo.Exists(filepath.Join(run.Dir, "fix.patch")) {
		t.Errorf("a patch that the reviewers never pass is %s: %+v", run.Outcome, fix)
	}
	s.wantIn(repo.Text(t, run.Dir, "unproven.patch"), "+console.log")
	if repo.Exists(filepath.Join(run.Dir, "round-2/raw/reviewer-1-review-try-2.1.prompt.md")) ||
		!repo.Exists(filepath.Join(run.Dir, "round-2/raw/reviewer-1-review-try-1.1.prompt.md")) {
		t.Errorf("the same patch was not reviewed just once: %+v", run.Calls)
	}
	// A later run without a review does not accept that patch either, so it needs its fixers.
	s.Conduct("fix", "--from-run", "last", "--test", "node --test", "--yes", "--max-calls", "1").WantExit(3)
}

func TestAProvedFixMustPassTheTestGate(t *testing.T) {
	s := newFixture(t, repo.Files{
		"add.sh": "echo $(($1 - $2))\n", "test.sh": `[ "$(sh add.sh 1 0)" = 1 ]`, "conduct.toml": "[checks]\nlint = '! grep -n FIXME add.sh'\n",
	}, nil)
	const sum = "echo $(($1 + $2))"
	passes := strings.NewReplacer("add.js", "add.sh", "exports.add", "'"+sum+"'").Replace(reviewRule("", "PASS", ""))
	s.script("add.sh", []try{{write: repo.Files{"test_sum.sh": `[ "$(sh add.sh 1 2)" = 3 ]`}, command: "sh test_sum.sh"}},
		[]try{{write: repo.Files{"add.sh": sum + " # FIXME\n"}}, {write: repo.Files{"add.sh": sum + "\n"}}},
		passes, "- {step: assess-tests, answer: {covers_risk: false}}")
	run, fix := s.debug(1, "--review", "--test", "sh test.sh")
	// A failed check goes back to the fixer. Missing tests cannot, so the third try is not paid for.
	if run.Outcome != "unproven" || fix.Review != "not-sufficient" || len(fix.Rejections) != 2 {
		t.Fatalf("%s: %+v", run.Outcome, fix)
	}
	s.wantIn(repo.Text(t, run.Dir, "round-2/raw/fixer-fix-try-2.1.prompt.md"), "the lint check fails", "# FIXME")
}
