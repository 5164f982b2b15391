package verify

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

// settle checks a person's decisions against the verdict, and returns them with the calls that they add. The executor
// writes them into the proposal, and at least one more round checks the result.
func settle(record *runfolder.Record, d runfolder.Decision) (runfolder.Settlement, runfolder.Bill, error) {
	var verdict Verdict
	var in Input
	if err := errors.Join(json.Unmarshal(record.End.Verdict, &verdict), json.Unmarshal(record.Input, &in)); err != nil {
		return runfolder.Settlement{}, runfolder.Bill{}, fmt.Errorf("reading the verdict of run %s: %w", record.ID, err)
	}
	s := runfolder.Settlement{AfterRound: verdict.Rounds, MoreRounds: d.MoreRounds}
	if outcome := record.End.Outcome; outcome != Escalated && outcome != MaxRounds || verdict.Rounds >= roundLimit {
		const message = "run %s ended as %s in round %d, and --decide is for one that ended as %s or %s below %d rounds"
		return s, runfolder.Bill{}, fault.Usage(message, record.ID, outcome, verdict.Rounds, Escalated, MaxRounds, roundLimit).
			Hint("see what it offers next: conduct show %s", record.ID)
	}
	waiting := Ledger{Items: verdict.ForHuman}
	for _, decision := range d.Items {
		item := waiting.byID(decision.ID)
		switch {
		case item == nil:
			return s, runfolder.Bill{}, fault.Usage("no item %q of run %s waits for a person", decision.ID, record.ID).
				Hint("conduct show %s lists them", record.ID)
		case slices.ContainsFunc(s.Items, func(earlier runfolder.ItemDecision) bool { return earlier.ID == item.ID }):
			return s, runfolder.Bill{}, fault.Usage("--decide names %s twice", decision.ID).Hint("give one decision for each item")
		}
		s.Items = append(s.Items, runfolder.ItemDecision{ID: item.ID, Text: decision.Text})
	}
	limit := in.Rounds + record.MoreRounds
	s.MoreRounds = max(s.MoreRounds, verdict.Rounds+1-limit)
	bill := moreBill(record, min(limit+s.MoreRounds, roundLimit)-verdict.Rounds)
	bill.Min++ // The executor's revision comes before the round.
	return s, bill, nil
}

// decisionsAfter returns what a person decided after the run had ended in this round.
func (v *verification) decisionsAfter(round int) (decisions []runfolder.ItemDecision) {
	for _, s := range v.run.Settlements() {
		if s.AfterRound == round {
			decisions = append(decisions, s.Items...)
		}
	}
	return decisions
}

// Decide closes items that wait for a person, and returns them. No seat can open them again.
func (l *Ledger) Decide(decisions []runfolder.ItemDecision) (decided []*Item) {
	for _, decision := range decisions {
		if item := l.byID(decision.ID); item != nil && item.Status == ForHuman {
			item.Status = Decided
			item.Decision = decision.Text
			decided = append(decided, item)
		}
	}
	return decided
}

// decisionLines gives each decision in full, because every later call must respect it.
func decisionLines(items []*Item) string {
	var b strings.Builder
	for _, item := range items {
		fmt.Fprintf(&b, "%s: %s\n    Decision: %s\n", item.ID, plain.Truncate(item.Text, 3*lineWidth), plain.Line(item.Decision))
	}
	return b.String()
}

// DecisionPlaceholder stands for a decision in a suggested command. Pasted unchanged, it must settle nothing.
const DecisionPlaceholder = "YOUR DECISION"

// decideCommand returns the command with which a person settles the items.
func decideCommand(id string, items []*Item) string {
	command := "conduct resume " + id
	for _, item := range items {
		command += " --decide " + plain.Shell(item.ID+"="+DecisionPlaceholder)
	}
	return command
}
