package debug

import (
	"cmp"
	"math"
	"slices"

	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/runfolder"
)

// The statuses of a hypothesis. The synthesizer gives the first three, and Go the last.
const (
	Active          = "ACTIVE"
	Weakened        = "WEAKENED"
	Eliminated      = "ELIMINATED"
	NotInvestigated = "not investigated"
)

// The outcomes. The first four are the ways in which the rounds stop.
const (
	NoCause  = "no-cause"
	Strong   = "strong"
	Lead     = "lead"
	Forced   = "forced"
	Fixed    = "fixed"
	Unproven = "unproven"
)

const (
	leastRounds, mostRounds = 2, 3
	evidenceCap             = 5
	strongScore, leastScore = 8, 6
	clearLead, closeRace    = 3, 2
)

// Score weighs the marks. It is rounded to hundredths, so that it compares as it prints.
func (m Marks) Score() float64 {
	return math.Round(30*m.Evidence+25*m.Survival+20*m.Completeness+15*m.Parsimony+10*m.Verifiability) / 100
}

// Standing is where a hypothesis stood after a round.
type Standing struct {
	Marks
	Score  float64 `json:"score"`
	Status string  `json:"status"`
	// Capped is set if Go lowered the evidence mark, for want of any evidence that checks out.
	Capped             bool   `json:"capped"`
	ChallengesAnswered bool   `json:"challenges_answered"`
	Reason             string `json:"reason"`
	Lesson             string `json:"lesson"`
}

// contender is a hypothesis and all that has been said of it.
type contender struct {
	Hypothesis
	id, seat string
	// turns has an entry for each round that it entered.
	turns []*turn
}

// turn is one hypothesis's part in one round.
type turn struct {
	// report is nil if the investigator failed.
	report      *Investigation
	experiments []runfolder.Runs
	challenges  []Challenge
	responses   []Response
	standing    Standing
}

func (c *contender) turn() *turn { return c.turns[len(c.turns)-1] }

func (c *contender) standing() Standing { return c.turn().standing }

// finding is the last report on it, or nil.
func (c *contender) finding() *Investigation {
	for _, t := range slices.Backward(c.turns) {
		if t.report != nil {
			return t.report
		}
	}
	return nil
}

// grounded reports whether a citation in its favour checked out, or one of its experiments really ran.
func (c *contender) grounded() bool {
	return slices.ContainsFunc(c.turns, func(t *turn) bool {
		return t.report != nil && slices.ContainsFunc(t.report.Evidence, evidence.Citation.Holds) ||
			slices.ContainsFunc(t.responses, func(r Response) bool { return !r.Conceded && slices.ContainsFunc(r.Evidence, evidence.Citation.Holds) }) ||
			slices.ContainsFunc(t.experiments, func(runs runfolder.Runs) bool {
				return runs[0].RunsCode && (runs[0].Status == checks.Passed || runs[0].Status == checks.Failed)
			})
	})
}

// rule closes the contender's turn with the synthesizer's ruling, as far as the record bears it out.
func (c *contender) rule(r Ruling) {
	t := c.turn()
	s := Standing{Marks: r.Marks, Status: r.Status, Reason: r.Reason, Lesson: r.Lesson}
	s.ChallengesAnswered = r.ChallengesAnswered && len(t.responses) >= len(t.challenges)
	if t.report == nil {
		// Nothing new is known, so an earlier round's marks stand.
		if len(c.turns) > 1 {
			s = c.turns[len(c.turns)-2].standing
		}
		s.Status, s.ChallengesAnswered = NotInvestigated, false
	}
	if s.Evidence > evidenceCap && !c.grounded() {
		s.Evidence, s.Capped = evidenceCap, true
	}
	s.Score = s.Marks.Score()
	t.standing = s
}

// board is every hypothesis, in the order of their ids.
type board []*contender

// live gives those that are not eliminated.
func (b board) live() board {
	return slices.DeleteFunc(slices.Clone(b), func(c *contender) bool { return len(c.turns) > 0 && c.standing().Status == Eliminated })
}

// reported gives those whose investigator answered in its last turn.
func (b board) reported() board {
	return slices.DeleteFunc(slices.Clone(b), func(c *contender) bool { return c.turn().report == nil })
}

// ranked puts the best score first.
func (b board) ranked() board {
	return slices.SortedStableFunc(slices.Values(b), func(x, y *contender) int { return cmp.Compare(y.standing().Score, x.standing().Score) })
}

// margin is how far the top of a ranked board leads. A sole survivor leads by its score.
func (b board) margin() float64 {
	if len(b) == 1 {
		return b[0].standing().Score
	}
	return math.Round(100*(b[0].standing().Score-b[1].standing().Score)) / 100
}

// stop applies the stopping rules after a round. It gives "" if there is to be another.
func (b board) stop(round int) string {
	live := b.live().ranked()
	if len(live) == 0 {
		return NoCause
	}
	top := live[0].standing()
	earned := round >= leastRounds && top.Score >= leastScore && top.Status != NotInvestigated && live[0].grounded()
	switch {
	case earned && top.Score >= strongScore && top.ChallengesAnswered:
		return Strong
	case earned && live.margin() >= clearLead:
		return Lead
	case round == mostRounds:
		return Forced
	}
	return ""
}

// isClose reports whether the top two need a test to tell them apart.
func (b board) isClose() bool {
	live := b.live().ranked()
	return len(live) > 1 && live.margin() < closeRace
}
