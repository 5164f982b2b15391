package debug

import (
	"slices"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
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

	Board []Entry `json:"board"`
	Fix   *Fix    `json:"fix,omitempty"`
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

// causeFiles returns the files of the location whose citations were found in the code.
func (v Verdict) causeFiles() []string {
	var files []string
	for _, c := range v.Location {
		if c.FoundInFile() {
			files = lists.AppendNew(files, c.File)
		}
	}
	return files
}

// winner returns the best remaining hypothesis that was investigated at least once, or nil.
func (inv *investigation) winner() *hypothesisState {
	for _, h := range inv.board.remaining().ranked() {
		if h.latestReport() != nil {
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
	if inv.synthesisIsAbout(winner) {
		v.RootCause = inv.synthesis.RootCause
		v.Location = inv.synthesis.Location
		v.FixApproach = inv.synthesis.FixApproach
		v.Risks = inv.synthesis.Risks
		v.Verification = inv.synthesis.Verification
	}
	if v.RootCause == "" {
		v.RootCause = winner.Claim
	}
	if !slices.ContainsFunc(v.Location, evidence.Citation.FoundInFile) {
		v.Location = append(slices.Clone(winner.latestReport().Evidence), v.Location...)
	}
	return v
}

// synthesisIsAbout reports whether the synthesizer's own marks put h first. The evidence cap can make a different
// hypothesis the winner, and then the synthesizer's root cause and fix must not be reported as the winner's.
func (inv *investigation) synthesisIsAbout(h *hypothesisState) bool {
	own, found := inv.synthesis.judgementOf(h.id)
	return found && !slices.ContainsFunc(inv.board.remaining(), func(other *hypothesisState) bool {
		j, _ := inv.synthesis.judgementOf(other.id)
		return j.Status != Eliminated && j.Score() > own.Score()
	})
}
