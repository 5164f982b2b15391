package debate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
)

// Verdict is the verdict in result.json.
type Verdict struct {
	// Winner is a solver's seat. Picked is true if the user chose it instead of the judges.
	Winner        string              `json:"winner"`
	Picked        bool                `json:"picked"`
	Synthesis     string              `json:"synthesis"`
	Evidence      []evidence.Citation `json:"evidence"`
	BorrowedIdeas []BorrowedIdea      `json:"grafts"`
	Confidence    string              `json:"confidence"`
	SpecFinding   string              `json:"spec_verdict,omitempty"`
	Mode          string              `json:"mode"`
	Rounds        int                 `json:"rounds"`
	Judges        []Ballot            `json:"judges"`
	Positions     []Position          `json:"positions"`
	Agreement     *Agreement          `json:"agreement,omitempty"`
}

// BorrowedIdea is an idea taken from a solver that did not win.
type BorrowedIdea struct {
	Seat string `json:"seat"`
	Idea string `json:"idea"`
}

// Ballot is one judge's answer, with seats in place of labels.
type Ballot struct {
	Seat string `json:"seat"`
	Vote string `json:"vote"`
	// Order lists the seats in the order in which this judge saw their proposals. The first had the label A.
	Order         []string `json:"order"`
	Scores        []Score  `json:"scores"`
	Justification string   `json:"justification"`

	judgement Judgement
}

// Score is what a judge gave one proposal for one criterion.
type Score struct {
	Seat      string  `json:"seat"`
	Criterion string  `json:"criterion"`
	Score     float64 `json:"score"`
	Reason    string  `json:"reason"`
}

// Position summarises a solver's proposal in one round.
type Position struct {
	Seat    string `json:"seat"`
	Round   int    `json:"round"`
	Summary string `json:"summary"`
	Changed bool   `json:"changed"`
}

// judge asks the judges to choose among the proposals of the last round. If they fail or are tied, the run pauses,
// and the user may pick the winner.
func (d *debate) judge(ctx context.Context) (Verdict, error) {
	ballots, err := d.askJudges(ctx)
	pause, paused := errors.AsType[*runfolder.Pause](err)
	if err != nil && (!paused || len(pause.Failed) == 0) {
		return Verdict{}, err
	}
	pickKey := fmt.Sprint("pick/", d.Rounds)
	if picked := d.run.Picked(pickKey); picked != "" {
		return d.verdict(picked, true, ballots), nil
	}
	if !paused {
		leaders := leaders(ballots)
		if len(leaders) == 1 {
			return d.verdict(leaders[0], false, ballots), nil
		}
		pause = &runfolder.Pause{Reason: "the judges are tied, in votes and in scores, between " + strings.Join(leaders, " and ")}
	}
	pause.PickKey = pickKey
	pause.Picks = seatsOf(d.lastRound())
	return Verdict{}, pause
}

// askJudges shows each judge the proposals in an order of its own. With an error, it still returns the ballots of the
// judges that answered.
func (d *debate) askJudges(ctx context.Context) ([]Ballot, error) {
	judges := d.run.SeatsOf(judgeRole.Name)
	orders, err := conductor.Once(d.run, fmt.Sprint("labels/", d.Rounds), func() ([][]string, error) {
		return panelOrders(d.lastRound(), d.run.ID, len(judges)), nil
	})
	if err != nil {
		return nil, err
	}
	questions := make([]conductor.Question[Judgement], len(judges))
	for i, seat := range judges {
		entries := make([]entry, len(orders[i]))
		for j, solver := range orders[i] {
			entries[j], _ = entryOf(d.lastRound(), solver)
		}
		proposals, err := d.anonymize(ctx, entries)
		if err != nil {
			return nil, err
		}
		questions[i] = d.judgeQuestion(seat, proposals)
	}
	replies, err := conductor.AskAll(ctx, d.run, conductor.Quorum{Need: len(judges), Waivable: true}, questions...)
	ballots := []Ballot{}
	for i, reply := range replies {
		if reply.OK() {
			ballots = append(ballots, newBallot(reply.Seat, orders[i], d.Rubric, reply.Answer))
		}
	}
	return ballots, err
}

// newBallot counts a criterion only once for each proposal, so that a judge cannot gain weight by repeating itself.
// For the same reason it counts no more criteria than the rubric has. Criteria with the rubric's wording are counted
// first, and then those that the judge worded in its own way.
func newBallot(seat string, order, rubric []string, j Judgement) Ballot {
	b := Ballot{Seat: seat, Order: order, Scores: []Score{}, Justification: j.Justification, judgement: j}
	b.Vote = b.seatOf(j.Winner)
	counts := map[string]int{}
	for _, exact := range []bool{true, false} {
		for _, s := range j.Scores {
			score := Score{Seat: b.seatOf(s.Label), Criterion: strings.TrimSpace(s.Criterion), Score: s.Score, Reason: s.Reason}
			inRubric := slices.ContainsFunc(rubric, func(c string) bool { return strings.EqualFold(c, score.Criterion) })
			_, counted := b.score(score.Seat, score.Criterion)
			if !counted && inRubric == exact && counts[score.Seat] < len(rubric) {
				b.Scores = append(b.Scores, score)
				counts[score.Seat]++
			}
		}
	}
	return b
}

// seatOf returns the seat that has this label. The answer's schema allows only the labels of this ballot.
func (b Ballot) seatOf(label string) string { return b.Order[label[0]-'A'] }

func (b Ballot) score(seat, criterion string) (float64, bool) {
	for _, s := range b.Scores {
		if s.Seat == seat && strings.EqualFold(s.Criterion, criterion) {
			return s.Score, true
		}
	}
	return 0, false
}

// totals holds a solver's votes and the sum of its scores. The sum is an integer, so that equal sums compare equal.
type totals struct{ votes, milliPoints int }

func totalsOf(seat string, ballots ...Ballot) totals {
	var sum totals
	for _, b := range ballots {
		if b.Vote == seat {
			sum.votes++
		}
		for _, score := range b.Scores {
			if score.Seat == seat {
				sum.milliPoints += int(math.Round(score.Score * 1000))
			}
		}
	}
	return sum
}

func (t totals) points() float64 { return float64(t.milliPoints) / 1000 }

// leaders returns the solvers with the most votes and, among those, the highest sum of scores.
func leaders(ballots []Ballot) []string {
	var best totals
	var seats []string
	for _, seat := range slices.Sorted(slices.Values(ballots[0].Order)) {
		sum := totalsOf(seat, ballots...)
		switch order := cmp.Or(sum.votes-best.votes, sum.milliPoints-best.milliPoints); {
		case order > 0:
			best = sum
			seats = []string{seat}
		case order == 0:
			seats = append(seats, seat)
		}
	}
	return seats
}

// verdict takes its text from the first judge who voted for the winner. If none did, it uses the winning proposal.
func (d *debate) verdict(winner string, picked bool, ballots []Ballot) Verdict {
	winning, _ := entryOf(d.lastRound(), winner)
	v := Verdict{
		Winner:        winner,
		Picked:        picked,
		Synthesis:     cmp.Or(strings.TrimSpace(winning.Position), winning.Summary),
		Evidence:      winning.Evidence,
		BorrowedIdeas: []BorrowedIdea{},
		Confidence:    winning.Confidence,
		SpecFinding:   winning.SpecFinding,
		Mode:          d.Mode,
		Rounds:        d.Rounds,
		Judges:        ballots,
		Agreement:     d.agreement,
	}
	if i := slices.IndexFunc(ballots, func(b Ballot) bool { return b.Vote == winner }); i >= 0 {
		j := ballots[i].judgement
		v.Synthesis = cmp.Or(strings.TrimSpace(j.Synthesis), v.Synthesis)
		v.Confidence = j.Confidence
		v.SpecFinding = j.SpecFinding
		for _, borrowed := range j.BorrowedIdeas {
			if seat := ballots[i].seatOf(borrowed.Label); seat != winner {
				v.BorrowedIdeas = append(v.BorrowedIdeas, BorrowedIdea{Seat: seat, Idea: borrowed.Idea})
			}
		}
	}
	for _, e := range slices.Concat(d.rounds...) {
		v.Positions = append(v.Positions, Position{Seat: e.seat, Round: e.round, Summary: e.Summary, Changed: e.Changed})
	}
	return v
}
