package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"conduct/conductor/protocols/verify"
)

// answers generates what careless or hostile models might say about a ledger.
type answers struct {
	*rapid.T
	ledger *verify.Ledger
}

func (a answers) id() string {
	known := []string{"C1", "c1", "C2", "C1-r2", "", "nobody", "C1: fixed"}
	for _, item := range a.ledger.Items {
		known = append(known, item.ID)
	}
	return rapid.SampledFrom(known).Draw(a.T, "id")
}

// idsOf usually returns the ids that a careful model would name. Otherwise no run would last two rounds.
func (a answers) idsOf(status verify.Status) []string {
	var ids []string
	for _, item := range a.ledger.With(status) {
		if !a.rarely() {
			ids = append(ids, item.ID)
		}
	}
	for a.rarely() {
		ids = append(ids, a.id())
	}
	return ids
}

func (a answers) rarely() bool { return rapid.IntRange(0, 15).Draw(a.T, "rarely") == 9 }

func (a answers) challenge(raised *int) verify.Challenge {
	var c verify.Challenge
	for range rapid.IntRange(0, 2).Draw(a.T, "contradictions") {
		*raised++
		c.Contradictions = append(c.Contradictions, verify.Contradiction{ID: a.id(), Text: fmt.Sprint("defect ", *raised)})
	}
	for _, id := range slices.Concat(a.idsOf(verify.Open), a.idsOf(verify.ForHuman)) {
		if rapid.Bool().Draw(a.T, "resolved") {
			c.Resolved = append(c.Resolved, id)
		} else {
			c.Unresolved = append(c.Unresolved, id)
		}
	}
	return c
}

func (a answers) rule() verify.Rule {
	states := []string{verify.RationalConsensus, verify.SustainedDisagreement}
	if a.rarely() {
		states = []string{verify.CollapseAcquiescence, verify.CollapseSurrender}
	}
	rule := verify.Rule{State: rapid.SampledFrom(states).Draw(a.T, "state"), FrameShift: a.rarely()}
	if rapid.IntRange(0, 3).Draw(a.T, "shifted") == 2 {
		rule.FrameShifted = append(a.idsOf(verify.Open), a.id())
	}
	for _, id := range slices.Concat(a.idsOf(verify.Unruled), a.idsOf(verify.ForHuman)) {
		validity := rapid.SampledFrom([]string{verify.Valid, verify.Weak, verify.Invalid}).Draw(a.T, "validity")
		rule.Rulings = append(rule.Rulings, verify.Ruling{ID: id, Validity: validity, NeedsHuman: a.rarely()})
	}
	return rule
}

func (a answers) audit() verify.Audit {
	var audit verify.Audit
	for range rapid.IntRange(0, 1).Draw(a.T, "reopened") {
		audit.Reopen = append(audit.Reopen, verify.Reopening{ID: a.id()})
	}
	return audit
}

func TestLedgerKeepsItsRulesForAnyAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ledger := new(verify.Ledger)
		a := answers{t, ledger}
		rounds := rapid.IntRange(1, 50).Draw(t, "rounds")
		minRounds := rapid.IntRange(1, min(rounds, 5)).Draw(t, "min rounds")
		raised, outcome := 0, ""
		for round := 1; outcome == ""; round++ {
			if round > rounds {
				t.Fatalf("the run continues after round %d", rounds)
			}
			challenge := a.challenge(&raised)
			claims := ledger.Raise(round, challenge)
			ledger.ApplyRule(round, challenge, claims, a.rule())
			if ledger.Outcome(minRounds, rounds) == verify.Consensus && minRounds >= 3 {
				ledger.Reopen(round, a.audit())
			}
			outcome = ledger.Outcome(minRounds, rounds)
			ledger.RecordResponses(round, []verify.Response{{ID: a.id(), Response: "done"}})
			ledger.EndRound()
		}
		checkItems(t, ledger, raised)
		left := ledger.With(verify.Open, verify.Unruled, verify.ForHuman)
		last := ledger.States[len(ledger.States)-1]
		if outcome == verify.Consensus && (len(left) > 0 || last != verify.RationalConsensus || len(ledger.States) < minRounds) {
			t.Fatalf("consensus after %v, with %d items left", ledger.States, len(left))
		}
		v := ledger.Verdict()
		if reported := len(v.Resolved) + len(v.Unresolved) + len(v.ForHuman) + len(v.Dismissed); reported != raised {
			t.Fatalf("%d contradictions were raised, and the verdict has %d", raised, reported)
		}
	})
}

func checkItems(t *rapid.T, ledger *verify.Ledger, raised int) {
	seen := map[string]bool{}
	for i, item := range ledger.Items {
		if want := fmt.Sprint("defect ", i+1); item.Text != want || seen[strings.ToLower(item.ID)] || item.ID == "" {
			t.Fatalf("%s was lost, or its id is not unique: %+v", want, item)
		}
		seen[strings.ToLower(item.ID)] = true
		at := slices.Index(item.History, verify.ForHuman)
		if at >= 0 && slices.ContainsFunc(item.History[at:], func(s verify.Status) bool { return s != verify.ForHuman }) {
			t.Fatalf("a model took %s from the person: %v", item.ID, item.History)
		}
		if item.Why != "" && item.Status != verify.ForHuman {
			t.Fatalf("%s went to a person as %s, and is %s", item.ID, item.Why, item.Status)
		}
		if (item.Status == verify.Open || item.Status == verify.Resolved) && item.Validity != verify.Valid {
			t.Fatalf("%s was opened by a ruling of %q", item.ID, item.Validity)
		}
	}
	if len(ledger.Items) != raised {
		t.Fatalf("%d contradictions were raised, and the ledger has %d", raised, len(ledger.Items))
	}
}

func TestAMentionMeansTheLongestID(t *testing.T) {
	ledger := new(verify.Ledger)
	first := verify.Challenge{Contradictions: []verify.Contradiction{{ID: "C1"}, {ID: "C1"}, {ID: "C10"}}}
	valid := verify.Ruling{ID: "C1", Validity: verify.Valid}
	rulings := []verify.Ruling{valid, valid, {ID: "c10", Validity: verify.Valid}}
	ledger.ApplyRule(1, first, ledger.Raise(1, first), verify.Rule{Rulings: rulings})
	second := verify.Challenge{Resolved: []string{"**C1-r1** - a nonce is added", "C1-r7", "C10"}, Unresolved: []string{"C10: not yet"}}
	var got []string
	for _, claim := range ledger.Raise(2, second) {
		got = append(got, fmt.Sprintf("%s %v %v %s", claim.Item.ID, claim.Mentioned, claim.Resolved, claim.Remark))
	}
	if want := []string{"C1 false false ", "C1-r1 true true a nonce is added", "C10 true false not yet"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARulingByTheLedgersIDWinsOverOneByTheChallengersID(t *testing.T) {
	ledger := new(verify.Ledger)
	c := verify.Challenge{Contradictions: []verify.Contradiction{{ID: "C1"}}}
	valid := verify.Ruling{ID: "C1", Validity: verify.Valid}
	ledger.ApplyRule(1, c, ledger.Raise(1, c), verify.Rule{Rulings: []verify.Ruling{valid}})
	ledger.ApplyRule(2, c, ledger.Raise(2, c), verify.Rule{Rulings: []verify.Ruling{valid, {ID: "C1-r2", Validity: verify.Invalid}}})
	if first, second := ledger.Items[0].Status, ledger.Items[1].Status; first != verify.Open || second != verify.Dismissed {
		t.Errorf("C1 is %s, and C1-r2 %s", first, second)
	}
}
