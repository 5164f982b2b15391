package debate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/report"
	"conduct/internal/plain"
)

// What the judges can find about the proposals of round 0, with --rounds auto. Only agree ends the debate.
const (
	agree    = "agree"
	conflict = "conflict"
	unsure   = "unsure"
)

// Agreement is what the judges found after round 0 of a debate with --rounds auto.
type Agreement struct {
	Finding string `json:"finding"`
	// Differences is the account of the first judge who made that finding.
	Differences string `json:"differences"`
}

// checkAgreement asks the judges about round 0. If the proposals agree, the same ballots then decide the debate.
// The result is journalled, so that no later retry of a judge can change the number of rounds.
func (d *debate) checkAgreement(ctx context.Context) (*Agreement, error) {
	return conductor.Once(d.run, "agreement", func() (*Agreement, error) {
		if len(d.lastRound()) < 2 {
			return &Agreement{Finding: unsure, Differences: "There was only one proposal, so no judge was asked."}, nil
		}
		ballots, err := d.askJudges(ctx)
		if err != nil {
			return nil, err
		}
		return agreementOf(ballots), nil
	})
}

// agreementOf needs every judge for an agreement. A judge that does not know the key counts as unsure.
func agreementOf(ballots []Ballot) *Agreement {
	rank := func(b Ballot) int { return slices.Index([]string{agree, unsure, conflict}, b.judgement.finding()) }
	worst := slices.MaxFunc(ballots, func(a, b Ballot) int { return rank(a) - rank(b) }).judgement
	return &Agreement{Finding: worst.finding(), Differences: strings.TrimSpace(worst.Differences)}
}

func (j Judgement) finding() string {
	if j.Agreement == "" {
		return unsure
	}
	return j.Agreement
}

// agreementBlocks say why the debate had its rounds, or had none.
func (d *debate) agreementBlocks() []report.Block {
	if d.agreement == nil {
		return nil
	}
	text := map[string]string{
		agree: fmt.Sprintf("The judge found that the first proposals agree (%d of %s answered), so --rounds auto held no round of revision. "+
			"Solvers that agree can all be wrong.", len(d.rounds[0]), plain.Count(len(d.solvers), "solver")),
		conflict: "The judge found that the first proposals conflict, so --rounds auto held its rounds.",
		unsure:   "It was not certain that the first proposals agree, so --rounds auto held its rounds.",
	}[d.agreement.Finding]
	return []report.Block{report.Notice{Text: text}, report.Prose(d.agreement.Differences)}
}
