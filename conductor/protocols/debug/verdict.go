package debug

import (
	"slices"

	"conduct/conductor/evidence"
)

// Verdict is result.json's verdict. With no winner, all that speaks of the cause is empty.
type Verdict struct {
	// Stop is the rule that ended the rounds.
	Stop   string `json:"stop"`
	Rounds int    `json:"rounds"`
	// Winner is a hypothesis's id, and Score its score out of 10, which is the confidence in it.
	Winner string  `json:"winner"`
	Score  float64 `json:"score"`

	RootCause    string              `json:"root_cause"`
	Location     []evidence.Citation `json:"location"`
	FixApproach  string              `json:"fix_approach"`
	Risks        []string            `json:"risks"`
	Verification string              `json:"verification"`

	Board []Entry `json:"board"`
	Fix   *Fix    `json:"fix,omitempty"`
}

// Entry is a hypothesis, and where it stood in the end.
type Entry struct {
	Hypothesis string `json:"hypothesis"`
	Title      string `json:"title"`
	Claim      string `json:"claim"`
	Seat       string `json:"seat"`
	Standing
}

// winner is the best live hypothesis that was ever investigated, or nil.
func (h *hunt) winner() *contender {
	live := h.board.live().ranked()
	if i := slices.IndexFunc(live, func(c *contender) bool { return c.finding() != nil }); i >= 0 {
		return live[i]
	}
	return nil
}

func (h *hunt) verdict(stop string) Verdict {
	v := Verdict{Stop: stop, Rounds: h.round, Location: []evidence.Citation{}, Risks: []string{}}
	for _, c := range h.board {
		v.Board = append(v.Board, Entry{c.id, c.Title, c.Claim, c.seat, c.standing()})
	}
	won := h.winner()
	if won == nil {
		return v
	}
	v.Winner, v.Score = won.id, won.standing().Score
	if s := h.synthesis; h.synthesisIsAbout(won) {
		v.RootCause, v.Location, v.FixApproach, v.Risks, v.Verification = s.RootCause, s.Location, s.FixApproach, s.Risks, s.Verification
	}
	if v.RootCause == "" {
		v.RootCause = won.Claim
	}
	if !slices.ContainsFunc(v.Location, evidence.Citation.Holds) {
		v.Location = append(slices.Clone(won.finding().Evidence), v.Location...)
	}
	return v
}

// synthesisIsAbout reports whether the synthesizer's own marks put c on top. Go's cap can put another there,
// and the synthesizer's root cause and fix must not then be passed off as that one's.
func (h *hunt) synthesisIsAbout(c *contender) bool {
	own, ruled := h.synthesis.rulingOn(c)
	return ruled && !slices.ContainsFunc(h.board.live(), func(rival *contender) bool {
		r, _ := h.synthesis.rulingOn(rival)
		return r.Status != Eliminated && r.Score() > own.Score()
	})
}
