package debug

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/fix"
)

// Verdict is the verdict in result.json. If there is no winner, the fields about the cause are empty.
type Verdict struct {
	// Stop is the rule that ended the rounds.
	Stop   string `json:"stop"`
	Rounds int    `json:"rounds"`
	// Winner is the id of a hypothesis. Score is its score out of 10, which the report shows as the confidence.
	Winner string  `json:"winner"`
	Score  float64 `json:"score"`

	RootCause    string              `json:"root_cause"`
	Location     []evidence.Citation `json:"location"`
	FixApproach  string              `json:"fix_approach"`
	Risks        []string            `json:"risks"`
	Verification string              `json:"verification"`

	Board []Entry     `json:"board"`
	Fix   *fix.Result `json:"fix,omitempty"`

	// replaced has what earlier rounds said of the cause and the fix, since a later round may only refer to that.
	replaced []string
}

// Entry is a hypothesis, with its final assessment.
type Entry struct {
	Hypothesis string `json:"hypothesis"`
	Title      string `json:"title"`
	Claim      string `json:"claim"`
	Seat       string `json:"seat"`
	Assessment
}

// isEstablished reports whether the rounds ended with a cause that is certain enough to fix.
func (v Verdict) isEstablished() bool { return v.Stop == Strong || v.Stop == Lead }

// winner returns the best remaining hypothesis that was investigated at least once, or nil.
func (inv *investigation) winner() *hypothesisState {
	for _, h := range inv.board.remaining().ranked() {
		if h.wasInvestigated() {
			return h
		}
	}
	return nil
}

func (inv *investigation) verdict(stop string) Verdict {
	v := Verdict{Stop: stop, Rounds: inv.round, Location: []evidence.Citation{}, Risks: []string{}}
	for _, h := range inv.board {
		v.Board = append(v.Board, Entry{Hypothesis: h.id, Title: h.Title, Claim: h.Claim, Seat: h.seat, Assessment: h.assessment()})
	}
	winner := inv.winner()
	if winner == nil {
		return v
	}
	v.Winner = winner.id
	v.Score = winner.assessment().Score
	v.RootCause = winner.Claim
	for round, synthesis := range inv.syntheses {
		if inv.isAbout(synthesis, round, winner) {
			v.takeCause(synthesis)
		}
	}
	for round, synthesis := range inv.syntheses {
		if inv.isAbout(synthesis, round, winner) {
			v.keepIfReplaced("cause", round+1, synthesis.RootCause, v.RootCause)
			v.keepIfReplaced("fix", round+1, synthesis.FixApproach, v.FixApproach)
		}
	}
	if !slices.ContainsFunc(v.Location, evidence.Citation.FoundInFile) {
		v.Location = append(append([]evidence.Citation{}, citationsOf(winner.rounds)...), v.Location...)
	}
	return v
}

// takeCause copies what a synthesis says about the cause. Where it says nothing, the words of an earlier round stay.
func (v *Verdict) takeCause(s Synthesis) {
	v.RootCause = cmp.Or(strings.TrimSpace(s.RootCause), v.RootCause)
	v.FixApproach = cmp.Or(strings.TrimSpace(s.FixApproach), v.FixApproach)
	v.Verification = cmp.Or(strings.TrimSpace(s.Verification), v.Verification)
	if len(s.Location) > 0 {
		v.Location = s.Location
	}
	if len(s.Risks) > 0 {
		v.Risks = s.Risks
	}
}

func (v *Verdict) keepIfReplaced(what string, round int, said, final string) {
	if said = strings.TrimSpace(said); said != "" && said != final {
		v.replaced = append(v.replaced, fmt.Sprintf("The %s, in round %d: %s", what, round, said))
	}
}

// isAbout reports whether the synthesizer's own marks put h first in a round, which is counted from 0. The evidence cap or a
// later round can make a different hypothesis the winner, and then that root cause and fix must not be reported as the winner's.
func (inv *investigation) isAbout(s Synthesis, round int, h *hypothesisState) bool {
	own, found := s.judgementOf(h.id)
	isLast := round == len(inv.syntheses)-1
	return found && !slices.ContainsFunc(inv.board, func(other *hypothesisState) bool {
		j, _ := s.judgementOf(other.id)
		if other == h || round >= len(other.rounds) || j.Status == Eliminated {
			return false
		}
		// After a tie in an earlier round, the text may be about a hypothesis that has lost since.
		return j.Score() > own.Score() || j.Score() == own.Score() && !isLast
	})
}
