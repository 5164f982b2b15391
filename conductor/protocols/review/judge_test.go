package review

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/internal/lists"
)

// randomAnswers holds all that the seats and a person say about one version. Any seat may talk about any issue.
type randomAnswers struct {
	*rand.Rand
	opinions   []Opinion
	dismissals []dismissal.Dismissal
	rulings    map[string][]Ruling
	replies    map[string][]Reply
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func numberedLines(path string) string {
	return map[string]string{"a": "1\n2\n3\n4\n", "b": "5\n6\n7\n8\n"}[path]
}

func (h *randomAnswers) citations() (cited []evidence.Citation) {
	for range h.IntN(3) {
		check := pick(h.Rand, evidence.Verified, evidence.Moved, evidence.Unfound, evidence.Outside)
		cited = append(cited, evidence.Citation{File: pick(h.Rand, "a", "b"), Line: 1 + h.IntN(4), Quote: "x", Check: check})
	}
	return cited
}

func (h *randomAnswers) opinion(seat string) Opinion {
	o := Opinion{Seat: seat, Review: Review{Verdict: Pass, ProvedReading: true}}
	if h.IntN(3) == 0 {
		return o
	}
	o.Verdict, o.Incomplete, o.ProvedReading = Fail, h.IntN(8) == 0, h.IntN(8) > 0
	for _, name := range []string{"security", "correctness"} {
		o.Checks = append(o.Checks, CriterionResult{Criterion: name, Result: pick(h.Rand, Pass, Pass, Fail)})
	}
	for range h.IntN(3) {
		o.CriticalIssues = append(o.CriticalIssues, Finding{
			Title: fmt.Sprint("fault ", h.IntN(4)), Criterion: pick(h.Rand, "", "security", "correctness"), Evidence: h.citations(),
			SameAs: pick(h.Rand, "", "", "", "", "unknown", "old"),
		})
	}
	return o
}

func newRandomAnswers(seed uint64) *randomAnswers {
	h := &randomAnswers{Rand: rand.New(rand.NewPCG(seed, 0)), rulings: map[string][]Ruling{}, replies: map[string][]Reply{}}
	for i := range 2 + h.IntN(2) {
		h.opinions = append(h.opinions, h.opinion(fmt.Sprint("reviewer-", i+1)))
	}
	ids := append(issueIDs(mergeIssues(h.opinions, numberedLines, []string{"a"}, nil)), "old", "unknown")
	for range h.IntN(2) {
		decision := dismissal.Decision{ID: pick(h.Rand, ids[:len(ids)-1]...)}
		h.dismissals = append(h.dismissals, dismissal.Dismissal{Decision: decision, Fingerprint: evidence.Fingerprint{{File: "a"}}})
	}
	for _, o := range h.opinions {
		for range h.IntN(8) {
			h.rulings[o.Seat] = append(h.rulings[o.Seat], Ruling{
				Issue: pick(h.Rand, ids...), Ruling: pick(h.Rand, Upheld, Refuted, Refuted), Evidence: h.citations(),
				SameAs: pick(h.Rand, "", "", pick(h.Rand, ids...)),
			})
			h.replies[o.Seat] = append(h.replies[o.Seat], Reply{Issue: pick(h.Rand, ids...), Withdraws: h.IntN(4) > 0})
		}
	}
	return h
}

// judge takes the same steps as findIssues.
func (h *randomAnswers) judge() Judgement {
	issues := mergeIssues(h.opinions, numberedLines, []string{"a"}, h.dismissals)
	for _, o := range h.opinions {
		issues = addRulings(issues, o.Seat, h.rulings[o.Seat])
	}
	issues = mergeSame(issues, h.dismissals)
	for _, o := range h.opinions {
		issues = addReplies(issues, o.Seat, h.replies[o.Seat])
	}
	return Judge(h.opinions, issues, h.dismissals)
}

// anyRuling reports whether a seat other than the claim's author gave a ruling on it that matches.
func (h *randomAnswers) anyRuling(c Claim, matches func(Ruling) bool) bool {
	return slices.ContainsFunc(h.opinions, func(o Opinion) bool {
		return o.Seat != c.Seat && slices.ContainsFunc(h.rulings[o.Seat], func(r Ruling) bool { return r.Issue == c.ID && matches(r) })
	})
}

// mayClear states the rule from the raw answers, without the code under test.
func (h *randomAnswers) mayClear(issue Issue, c Claim) bool {
	if issue.Status == StatusDismissed {
		return slices.ContainsFunc(h.dismissals, func(d dismissal.Dismissal) bool {
			marked := h.anyRuling(c, func(r Ruling) bool { return r.SameAs == d.ID }) && slices.Contains(issue.Fingerprint.Files(), "a")
			return d.ID == c.ID || d.ID == c.SameAs || marked
		})
	}
	refutes := func(r Ruling) bool {
		return r.Ruling == Refuted && slices.ContainsFunc(r.Evidence, evidence.Citation.Found)
	}
	own := lists.Filter(h.replies[c.Seat], func(r Reply) bool { return r.Issue == issue.ID })
	return issue.Status == StatusWithdrawn && len(own) > 0 && !slices.ContainsFunc(own, func(r Reply) bool { return !r.Withdraws }) &&
		slices.ContainsFunc(issue.Claims(), func(c Claim) bool { return h.anyRuling(c, refutes) })
}

func claimsOf(seat string, issues []Issue) (claims []Claim) {
	for _, issue := range issues {
		if len(issue.Fingerprint) > 0 {
			claims = append(claims, lists.Filter(issue.Claims(), func(c Claim) bool { return c.Seat == seat })...)
		}
	}
	return claims
}

func mayBecomePass(o Opinion, cleared []Issue) bool {
	isUnnamed := func(r CriterionResult) bool {
		return r.Result == Fail && !slices.ContainsFunc(o.CriticalIssues, func(f Finding) bool { return f.Criterion == r.Criterion })
	}
	return len(o.CriticalIssues) > 0 && len(claimsOf(o.Seat, cleared)) == len(o.CriticalIssues) &&
		!slices.ContainsFunc(o.Checks, isUnnamed) && !o.Incomplete && o.ProvedReading
}

func TestOnlyItsAuthorsOrAPersonClearAnIssue(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(5000) {
		h := newRandomAnswers(seed)
		j := h.judge()
		for _, issue := range j.Cleared {
			seen[fmt.Sprint(issue.Status, " of ", min(len(issue.FoundBy), 2))]++
			if i := slices.IndexFunc(issue.Claims(), func(c Claim) bool { return !h.mayClear(issue, c) }); i >= 0 {
				t.Fatalf("seed %d: finding %d is %s without the right to it: %+v", seed, i, issue.Status, issue)
			}
		}
		for i, o := range h.opinions {
			if kept := claimsOf(o.Seat, slices.Concat(j.Open, j.Cleared)); len(kept) != len(o.CriticalIssues) {
				t.Fatalf("seed %d: %d of the %d findings of %s are left", seed, len(kept), len(o.CriticalIssues), o.Seat)
			}
			if passes := !o.isFail() || mayBecomePass(o, j.Cleared); j.Opinions[i].isFail() == passes {
				t.Fatalf("seed %d: %s has the verdict %s: %+v", seed, o.Seat, j.Opinions[i].Verdict, o)
			}
			if j.Opinions[i].IssuesCleared {
				seen["a FAIL became a PASS"]++
			}
		}
		if j.Rejects() != slices.ContainsFunc(j.Opinions, Opinion.isFail) {
			t.Fatalf("seed %d: the open issues do not agree with the verdicts: %+v", seed, j)
		}
	}
	for _, kind := range []string{"withdrawn of 1", "withdrawn of 2", "dismissed of 1", "dismissed of 2", "a FAIL became a PASS"} {
		if seen[kind] == 0 {
			t.Errorf("no random case had this: %s", kind)
		}
	}
}

func TestWithoutARulingOrAReplyNoFailBecomesAPass(t *testing.T) {
	for seed := range uint64(2000) {
		h := newRandomAnswers(seed)
		h.dismissals = nil
		if seed%2 == 0 {
			h.rulings = nil
		} else {
			h.replies = nil
		}
		if j := h.judge(); len(j.Cleared) > 0 || j.Rejects() != slices.ContainsFunc(h.opinions, Opinion.isFail) {
			t.Fatalf("seed %d: %+v", seed, j)
		}
	}
}

func TestSuggestionsAreMergedOnlyIfNothingIsLost(t *testing.T) {
	got := mergeSuggestions([]Opinion{
		{Seat: "a", Review: Review{Suggestions: []string{"Add a test for `parse`.", "Rename x"}}},
		{Seat: "b", Review: Review{Suggestions: []string{"add a unit test for parse", "Add a test for `print`.", "Rename x."}}},
	})
	want := []Suggestion{
		{"add a unit test for parse", []string{"a", "b"}}, {"Rename x", []string{"a", "b"}}, {"Add a test for `print`.", []string{"b"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
