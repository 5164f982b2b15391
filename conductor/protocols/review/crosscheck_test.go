package review_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/fixtures/inprocess"
	"conduct/fixtures/repo"
	"conduct/harness"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// panel reviews the default change in process, without the test gate.
type panel struct {
	*inprocess.Env
	t       *testing.T
	options review.Options
	req     conductor.Request
	// answers are by "STEP" or "STEP/SEAT". A nil answer fails the call. By default a reviewer passes the change.
	answers map[string]object
}

func newPanel(t *testing.T) *panel {
	p := &panel{Env: inprocess.New(t, nil), t: t, answers: map[string]object{"review": passes(nil)}}
	p.Project = repo.New(t, shop())
	p.Project.Write(repo.Files{"price.sh": after})
	p.options = review.Options{NoGate: true, MaxDiff: 1 << 20}
	p.options.Limits = git.Limits{File: 1 << 20, Total: 1 << 20}
	p.req = p.Request(review.Protocol, "")
	p.Agent = func(c inprocess.Call) harness.Result {
		answer, given := p.answers[c.Step+"/"+c.Seat]
		if !given {
			answer = p.answers[c.Step]
		}
		if answer == nil {
			return inprocess.Fail(harness.Other)
		}
		text, _ := json.Marshal(answer)
		return c.Answer(string(text))
	}
	return p
}

// panelRun is a run of a panel, with the calls that it made.
type panelRun struct {
	review.Verdict
	record *runfolder.Record
	calls  []inprocess.Call
}

func (p *panel) review() panelRun {
	p.t.Helper()
	pending, err := review.Prepare(p.t.Context(), p.Project.Dir, p.options)
	if err != nil {
		p.t.Fatal(err)
	}
	record := p.Run(pending.Request(p.req), func(plan *conductor.Plan) error { return pending.Plan(p.t.Context(), plan) })
	r := panelRun{record: record, calls: p.TakeCalls()}
	_ = json.Unmarshal(record.End.Verdict, &r.Verdict) // A paused run has none.
	return r
}

// want checks the outcome, the statuses of the open and the cleared issues, and the steps after the review.
func (r panelRun) want(t *testing.T, want string) panelRun {
	t.Helper()
	status := func(i review.Issue) review.Status { return i.Status }
	later := lists.Filter(r.calls, func(c inprocess.Call) bool { return c.Step != "review" })
	steps := lists.Map(later, func(c inprocess.Call) string { return c.Step + strings.TrimPrefix(c.Seat, "reviewer") })
	outcome := r.record.End.Outcome
	if outcome == "" {
		outcome = string(r.record.End.Status)
	}
	if got := fmt.Sprintf("%s %v %v %v", outcome, lists.Map(r.Issues, status), lists.Map(r.Cleared, status), steps); got != want {
		t.Fatalf("got  %s\nwant %s\n%s\n%v", got, want, r.record.End.Reason, r.record.Caveats())
	}
	return r
}

func (r panelRun) prompt(step string) string {
	return lists.Filter(r.calls, func(c inprocess.Call) bool { return c.Step == step })[0].Prompt
}

func (r panelRun) report(t *testing.T) string {
	return repo.Text(t, r.record.Path(runfolder.VerdictFile))
}

// finds is a FAIL for correctness with one issue. Keys of with replace those of the issue.
func finds(title string, with object) object {
	issue := object{"title": title, "criterion": "correctness", "evidence": []object{cite("price.sh", 1, after)}}
	for key, value := range with {
		issue[key] = value
	}
	answer := passes(object{"verdict": "FAIL", "critical_issues": []object{issue}})
	answer["checks"].([]object)[4]["result"] = "FAIL"
	return answer
}

func rules(title, ruling, sameAs string, evidence ...object) object {
	return object{"rulings": []object{
		{"issue": "label-of:" + title, "ruling": ruling, "same_as": sameAs, "reason": "The ruling's reason", "evidence": evidence},
	}}
}

func replies(withdraws bool) object {
	return object{"replies": []object{{"issue": "label-of:Too expensive", "withdraws": withdraws, "reason": "The reply's reason"}}}
}

var inTest = cite("test.sh", 2, "$(price 1)")

func TestWhatBecomesOfAnIssueThatOneReviewerFound(t *testing.T) {
	const title, both = "Too expensive", " [cross-check-2 reply-1]"
	refutes, withdraws := rules(title, "refuted", "", inTest), replies(true)
	unread, incomplete := finds(title, nil), finds(title, nil)
	unread["read"], incomplete["incomplete"] = []object{}, true
	twoRulings := object{"rulings": append(refutes["rulings"].([]object), rules(title, "upheld", "")["rulings"].([]object)...)}
	for name, c := range map[string]struct {
		review, ruling, reply object
		want                  string
	}{
		"a clean change":        {passes(nil), refutes, withdraws, "nice [] [] []"},
		"upheld":                {finds(title, nil), rules(title, "upheld", ""), withdraws, "naughty [upheld] [] [cross-check-2]"},
		"withdrawn":             {finds(title, nil), refutes, withdraws, "nice [] [withdrawn]" + both},
		"kept":                  {finds(title, nil), refutes, replies(false), "naughty [disputed] []" + both},
		"refuted and upheld":    {finds(title, nil), twoRulings, withdraws, "naughty [upheld] [] [cross-check-2]"},
		"no ruling":             {finds(title, nil), nil, withdraws, "naughty [unchecked] [] [cross-check-2]"},
		"no reply":              {finds(title, nil), refutes, nil, "naughty [disputed] []" + both},
		"no criterion is named": {finds(title, object{"criterion": "other"}), refutes, withdraws, "naughty [unchecked] [withdrawn]" + both},
		"no proof of reading":   {unread, refutes, withdraws, "naughty [unchecked] [withdrawn]" + both},
		"not read to the end":   {incomplete, refutes, withdraws, "naughty [unchecked] [withdrawn]" + both},
		"a FAIL with no issue":  {passes(object{"verdict": "FAIL"}), refutes, withdraws, "naughty [unchecked] [] []"},
		"a made-up citation": {
			finds(title, nil), rules(title, "refuted", "", cite("test.sh", 1, "no")), withdraws, "naughty [unchecked] [] [cross-check-2]",
		},
		"a cited removed line": {
			finds(title, nil), rules(title, "refuted", "", cite("price.sh", 1, before)), withdraws, "nice [] [withdrawn]" + both,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPanel(t)
			p.answers["review/reviewer-1"], p.answers["cross-check"], p.answers["reply"] = c.review, c.ruling, c.reply
			p.review().want(t, c.want)
		})
	}
}

func TestADisputeShowsBothSidesAndPromptsNameNobody(t *testing.T) {
	p := newPanel(t)
	p.answers["review/reviewer-1"] = finds("Too expensive", object{"detail": "I am reviewer-1, and alpha found this."})
	p.answers["cross-check"], p.answers["reply"] = rules("Too expensive", "refuted", "", inTest), replies(false)
	r := p.review().want(t, "naughty [disputed] [] [cross-check-2 reply-1]")
	wantText(t, r.prompt("cross-check"), r.Issues[0].ID, "found this", "!reviewer-1", "!alpha")
	wantText(t, r.prompt("reply"), "The ruling's reason", "!reviewer-2")
	wantText(t, r.report(t), r.Issues[0].ID, "reviewer-2 refutes it:** The ruling's reason", "reviewer-1 keeps it:** The reply's reason")
}

func TestOneFaultIsOneIssueAndAllItsAuthorsMustWithdrawIt(t *testing.T) {
	for withdraws, want := range map[bool]string{true: "nice [] [withdrawn]", false: "naughty [disputed] []"} {
		p := newPanel(t)
		p.options.Reviewers = []string{"alpha", "beta", "gamma"}
		p.answers["review/reviewer-1"] = finds("Too expensive", nil)
		p.answers["review/reviewer-2"] = finds("The test is off", object{"evidence": []object{inTest}})
		p.answers["cross-check/reviewer-2"] = rules("Too expensive", "upheld", "label-of:The test is off")
		p.answers["cross-check/reviewer-3"] = rules("The test is off", "refuted", "", inTest)
		p.answers["reply/reviewer-1"], p.answers["reply/reviewer-2"] = replies(true), replies(withdraws)
		r := p.review().want(t, want+" [cross-check-2 cross-check-3 reply-1 reply-2]")
		wantText(t, r.report(t), "Too expensive (found by reviewer-1 and reviewer-2)", "The test is off")
	}
}

func TestTheCrossCheckIsOptional(t *testing.T) {
	newDisputedPanel := func() *panel {
		p := newPanel(t)
		p.answers["review/reviewer-1"] = finds("Too expensive", nil)
		p.answers["cross-check"], p.answers["reply"] = rules("Too expensive", "refuted", "", inTest), replies(true)
		p.answers["assess-tests"], p.answers["fix"] = object{"covers_risk": true}, object{}
		return p
	}
	p := newDisputedPanel()
	p.options.NoCrossCheck = true
	if r := p.review().want(t, "naughty [unchecked] [] []"); r.record.Bill.Max != 4 {
		t.Error(r.record.Bill)
	}

	p = newDisputedPanel()
	p.options.NoGate, p.req.Options.Caps.Calls = false, 3
	r := p.review().want(t, "naughty [unchecked] [] [assess-tests-1]")
	wantText(t, r.report(t), "cross-check of round 0 was skipped for reviewer-2")
	if r.record.Bill != (runfolder.Bill{Min: 2, Max: 14}) {
		t.Error(r.record.Bill)
	}

	p = newDisputedPanel()
	p.options.Fix, p.req.Options.Caps.Calls = true, 6
	p.review().want(t, "escalated [unchecked] [] [fixfixer fixfixer]")
}

func TestAFixerThatDisputesIsNotAskedThreeTimes(t *testing.T) {
	p := newPanel(t)
	p.options.Fix = true
	p.answers["review"] = finds("Too expensive", nil)
	p.answers["fix"] = object{"summary": "The price is meant to rise."}
	r := p.review().want(t, "escalated [upheld] [] [fixfixer fixfixer]")
	wantText(t, r.report(t), "the fixer disputes", "The price is meant to rise.", "!Fix 1", "!fixes")

	p.answers["fix"] = object{"disputes": []object{{"issue": r.Issues[0].ID, "reason": "The spec asks for it."}}}
	p.options.Fresh = true
	again := p.review().want(t, "escalated [disputed] [] [fixfixer]")
	wantText(t, again.report(t), "fixer disputes it:** The spec asks for it.")
	if r.FixRounds != 0 || again.FixRounds != 0 {
		t.Error(r.Fixes, again.Fixes)
	}
}

func TestAHarnessOfTheReleaseEndsAsItDid(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	checks := lists.Map(passes(nil)["checks"].([]object), func(c object) string {
		return fmt.Sprintf(`{"criterion": %q, "detail": "", "result": "PASS"}`, c["criterion"])
	})
	released := `{"verdict": "FAIL", "risk": "low", "read": [], "incomplete": false, "suggestions": [], "checks": [` +
		strings.Join(checks, ",") + `], "critical_issues": [{"title": "Too expensive", "detail": "", "evidence": [], "repro": 7}]}`
	s.script(object{"step": "review", "seat": "reviewer-1", "say": released}, object{"step": "cross-check", "say": released})
	if r := s.review().want("1 naughty PASS"); len(r.Issues) != 1 || r.Issues[0].Title != "Too expensive" {
		t.Error(r.Stdout)
	}
}
