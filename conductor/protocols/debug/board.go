package debug

import (
	"cmp"
	"math"
	"slices"

	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

// The statuses of a hypothesis. The synthesizer gives the first three, and Go gives the last.
const (
	Active          = "ACTIVE"
	Weakened        = "WEAKENED"
	Eliminated      = "ELIMINATED"
	NotInvestigated = "not investigated"
)

// The outcomes without a fix, which also name the rules that stop the rounds.
const (
	NoCause = "no-cause"
	Strong  = "strong"
	Lead    = "lead"
	Forced  = "forced"
)

const (
	defaultMinRounds, maxRounds = 2, 3
	// evidenceCap is the highest evidence mark of a hypothesis for which nothing could be verified.
	evidenceCap = 5
	// minScore is the score that any established cause needs, and strongScore is the one that [Strong] needs.
	minScore, strongScore = 6, 8
	// leadMargin is the margin that [Lead] needs. With a margin below closeMargin, the next round gets a tiebreak.
	leadMargin, closeMargin = 3, 2
)

// Score returns the weighted mean of the marks. It is rounded to hundredths, so that the rules compare the printed value.
func (m Marks) Score() float64 {
	return math.Round(30*m.Evidence+25*m.Survival+20*m.Completeness+15*m.Parsimony+10*m.Verifiability) / 100
}

// Assessment holds the marks, score and status of a hypothesis after a round.
type Assessment struct {
	Marks
	Score  float64 `json:"score"`
	Status string  `json:"status"`
	// Capped is set if Go lowered the evidence mark because none of the evidence could be verified.
	Capped             bool   `json:"capped"`
	ChallengesAnswered bool   `json:"challenges_answered"`
	Reason             string `json:"reason"`
	Lesson             string `json:"lesson"`
}

// hypothesisState is a hypothesis, with everything that the seats have said about it.
type hypothesisState struct {
	Hypothesis
	id, seat string
	// rounds has an entry for each round in which the hypothesis took part.
	rounds []*hypothesisRound
}

// hypothesisRound is what happened to one hypothesis in one round.
type hypothesisRound struct {
	// report is nil if the investigator failed.
	report      *InvestigatorReport
	experiments []runfolder.Runs
	challenges  []Challenge
	responses   []Response
	assessment  Assessment
}

// isUserGuess reports whether the hypothesis came from --hypothesis. Only those have no dimension.
func (h *hypothesisState) isUserGuess() bool { return h.Dimension == "" }

func (h *hypothesisState) lastRound() *hypothesisRound { return h.rounds[len(h.rounds)-1] }

func (h *hypothesisState) assessment() Assessment { return h.lastRound().assessment }

// hasEvidence reports whether, in any round, a supporting citation of code or output was confirmed, or an experiment really ran.
func (h *hypothesisState) hasEvidence() bool {
	return slices.ContainsFunc(h.rounds, (*hypothesisRound).hasEvidence)
}

func (r *hypothesisRound) hasEvidence() bool {
	if r.report != nil && slices.ContainsFunc(r.report.Evidence, isSupport) {
		return true
	}
	for _, response := range r.responses {
		if !response.Conceded && slices.ContainsFunc(response.Evidence, isSupport) {
			return true
		}
	}
	return slices.ContainsFunc(r.experiments, func(runs runfolder.Runs) bool {
		return runs[0].RunsCode && (runs[0].Status == checks.Passed || runs[0].Status == checks.Failed)
	})
}

// assess stores the synthesizer's judgement for the current round, corrected where the round's record contradicts it.
func (h *hypothesisState) assess(j Judgement) {
	current := h.lastRound()
	a := Assessment{Marks: j.Marks, Status: j.Status, Reason: j.Reason, Lesson: j.Lesson}
	a.ChallengesAnswered = j.ChallengesAnswered && len(current.responses) >= len(current.challenges)
	if len(h.rounds) > 1 && isBlank(a.Lesson) {
		a.Lesson = h.rounds[len(h.rounds)-2].assessment.Lesson
	}
	if current.report == nil {
		// Nothing new is known, so the marks of the previous round are kept.
		if len(h.rounds) > 1 {
			a = h.rounds[len(h.rounds)-2].assessment
		}
		a.Status = NotInvestigated
		a.ChallengesAnswered = false
	}
	if a.Evidence > evidenceCap && !h.hasEvidence() {
		a.Evidence = evidenceCap
		a.Capped = true
	}
	a.Score = a.Marks.Score()
	current.assessment = a
}

// board is a list of hypotheses. It is in the order of their ids, unless it comes from [board.ranked].
type board []*hypothesisState

// remaining returns the hypotheses that are not eliminated.
func (b board) remaining() board {
	return lists.Filter(b, func(h *hypothesisState) bool { return len(h.rounds) == 0 || h.assessment().Status != Eliminated })
}

// reported returns the hypotheses whose investigator answered in their last round.
func (b board) reported() board {
	return lists.Filter(b, func(h *hypothesisState) bool { return h.lastRound().report != nil })
}

// ranked returns the hypotheses with the best score first.
func (b board) ranked() board {
	return slices.SortedStableFunc(slices.Values(b), func(x, y *hypothesisState) int {
		return cmp.Compare(y.assessment().Score, x.assessment().Score)
	})
}

// margin returns the difference between the top two scores of a ranked board. With one hypothesis, it returns its score.
func (b board) margin() float64 {
	if len(b) == 1 {
		return b[0].assessment().Score
	}
	return math.Round(100*(b[0].assessment().Score-b[1].assessment().Score)) / 100
}

// stopRule returns the rule that ends the rounds after this one, or "" if another round is needed.
func (b board) stopRule(round, minRounds int) string {
	ranked := b.remaining().ranked()
	if len(ranked) == 0 {
		return NoCause
	}
	top := ranked[0].assessment()
	canWin := round >= minRounds && top.Score >= minScore && top.Status != NotInvestigated && ranked[0].hasEvidence()
	switch {
	case canWin && top.Score >= strongScore && top.ChallengesAnswered:
		return Strong
	case canWin && ranked.margin() >= leadMargin:
		return Lead
	case round == maxRounds:
		return Forced
	}
	return ""
}

// isClose reports whether the top two need a test to tell them apart.
func (b board) isClose() bool {
	ranked := b.remaining().ranked()
	return len(ranked) > 1 && ranked.margin() < closeMargin
}
