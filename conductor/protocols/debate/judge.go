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

// Verdict is result.json's verdict.
type Verdict struct {
	// Winner is a solver's seat. Picked is whether the user chose it, in place of the judges.
	Winner      string              `json:"winner"`
	Picked      bool                `json:"picked"`
	Synthesis   string              `json:"synthesis"`
	Evidence    []evidence.Citation `json:"evidence"`
	Grafts      []Graft             `json:"grafts"`
	Confidence  string              `json:"confidence"`
	SpecVerdict string              `json:"spec_verdict,omitempty"`
	Mode        string              `json:"mode"`
	Rounds      int                 `json:"rounds"`
	Judges      []Ballot            `json:"judges"`
	Positions   []Position          `json:"positions"`
}

// Graft is an idea taken from a solver that did not win.
type Graft struct {
	Seat string `json:"seat"`
	Idea string `json:"idea"`
}

// Ballot is one judge's answer, with seats in place of labels.
type Ballot struct {
	Seat string `json:"seat"`
	Vote string `json:"vote"`
	// Order is the seats as this judge saw them: the first was A.
	Order         []string `json:"order"`
	Scores        []Score  `json:"scores"`
	Justification string   `json:"justification"`

	judgement Judgement
}

// Score is one mark that a judge gave.
type Score struct {
	Seat      string  `json:"seat"`
	Criterion string  `json:"criterion"`
	Score     float64 `json:"score"`
	Reason    string  `json:"reason"`
}

// Position is where a solver stood in a round.
type Position struct {
	Seat    string `json:"seat"`
	Round   int    `json:"round"`
	Summary string `json:"summary"`
	Changed bool   `json:"changed"`
}

// judge has the panel decide on the last round. Where it cannot, the run pauses, and the user may pick.
func (d *debate) judge(ctx context.Context) (Verdict, error) {
	ballots, err := d.ballots(ctx)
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
	for _, e := range d.last() {
		pause.Picks = append(pause.Picks, e.seat)
	}
	return Verdict{}, pause
}

// ballots asks every judge, each with its own order. With an error it still returns the ballots that were cast.
func (d *debate) ballots(ctx context.Context) ([]Ballot, error) {
	judges := d.run.SeatsOf(judge)
	orders, err := conductor.Once(d.run, fmt.Sprint("labels/", d.Rounds), func() ([][]string, error) {
		return panelOrders(d.last(), d.run.ID, len(judges)), nil
	})
	if err != nil {
		return nil, err
	}
	questions := make([]conductor.Question[Judgement], len(judges))
	for i, seat := range judges {
		entries := make([]entry, len(orders[i]))
		for place, solver := range orders[i] {
			entries[place], _ = entryOf(d.last(), solver)
		}
		proposals, err := d.blind(ctx, entries)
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

// newBallot counts a criterion once for each proposal, so that no judge outweighs another by repeating itself.
// For the same reason it counts no more criteria than the rubric has, and the rubric's own first. The rest
// of the room is for those that the judge worded in its own way.
func newBallot(seat string, order, rubric []string, j Judgement) Ballot {
	b := Ballot{Seat: seat, Order: order, Scores: []Score{}, Justification: j.Justification, judgement: j}
	b.Vote = b.seatOf(j.Winner)
	counts := map[string]int{}
	for _, exact := range []bool{true, false} {
		for _, s := range j.Scores {
			score := Score{b.seatOf(s.Label), strings.TrimSpace(s.Criterion), s.Score, s.Reason}
			inRubric := slices.ContainsFunc(rubric, func(c string) bool { return strings.EqualFold(c, score.Criterion) })
			if _, counted := b.score(score.Seat, score.Criterion); !counted && inRubric == exact && counts[score.Seat] < len(rubric) {
				b.Scores = append(b.Scores, score)
				counts[score.Seat]++
			}
		}
	}
	return b
}

// seatOf takes a label that the schema has held to this ballot's.
func (b Ballot) seatOf(label string) string { return b.Order[label[0]-'A'] }

func (b Ballot) score(seat, criterion string) (float64, bool) {
	for _, s := range b.Scores {
		if s.Seat == seat && strings.EqualFold(s.Criterion, criterion) {
			return s.Score, true
		}
	}
	return 0, false
}

// standing is a solver's votes, and the sum of its scores in thousandths, so that equal sums compare equal.
type standing struct{ votes, milli int }

func standingOf(seat string, ballots ...Ballot) standing {
	var s standing
	for _, b := range ballots {
		if b.Vote == seat {
			s.votes++
		}
		for _, score := range b.Scores {
			if score.Seat == seat {
				s.milli += int(math.Round(score.Score * 1000))
			}
		}
	}
	return s
}

func (s standing) points() float64 { return float64(s.milli) / 1000 }

// leaders gives the solvers with the most votes and, among those, the highest sum of scores.
func leaders(ballots []Ballot) []string {
	var best standing
	var seats []string
	for _, seat := range slices.Sorted(slices.Values(ballots[0].Order)) {
		s := standingOf(seat, ballots...)
		switch order := cmp.Or(s.votes-best.votes, s.milli-best.milli); {
		case order > 0:
			best, seats = s, []string{seat}
		case order == 0:
			seats = append(seats, seat)
		}
	}
	return seats
}

// verdict takes its words from the first judge who voted for the winner, or if none did, from the winner itself.
func (d *debate) verdict(winner string, picked bool, ballots []Ballot) Verdict {
	won, _ := entryOf(d.last(), winner)
	v := Verdict{
		Winner: winner, Picked: picked, Synthesis: cmp.Or(strings.TrimSpace(won.Position), won.Summary), Evidence: won.Evidence, Grafts: []Graft{},
		Confidence: won.Confidence, SpecVerdict: won.SpecVerdict, Mode: d.Mode, Rounds: d.Rounds, Judges: ballots,
	}
	if i := slices.IndexFunc(ballots, func(b Ballot) bool { return b.Vote == winner }); i >= 0 {
		j := ballots[i].judgement
		v.Synthesis, v.Confidence, v.SpecVerdict = cmp.Or(strings.TrimSpace(j.Synthesis), v.Synthesis), j.Confidence, j.SpecVerdict
		for _, graft := range j.Grafts {
			if seat := ballots[i].seatOf(graft.Label); seat != winner {
				v.Grafts = append(v.Grafts, Graft{seat, graft.Idea})
			}
		}
	}
	for _, e := range slices.Concat(d.rounds...) {
		v.Positions = append(v.Positions, Position{e.seat, e.round, e.Summary, e.Changed})
	}
	return v
}
