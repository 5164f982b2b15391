package eval

import (
	"fmt"
	"slices"

	"conduct/conductor/eval/cases"
	"conduct/conductor/evidence"
)

// maxCitations is the maximum number of citations in an answer that is scored. The prompt asks for far fewer.
const maxCitations = 20

// Place is the line that an answer blames.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// blamedPlace returns the one place that an answer is scored on, which is where its first citation starts. So more
// citations or a longer quote cannot improve its score. If there is no such place, it returns nil and the reason.
func blamedPlace(citations []evidence.Citation) (*Place, string) {
	switch {
	case len(citations) == 0:
		return nil, "cited nothing"
	case len(citations) > maxCitations:
		return nil, fmt.Sprintf("cited %d places", len(citations))
	case !citations[0].FoundInFile():
		return nil, "its first citation is not in the code"
	}
	return &Place{citations[0].File, citations[0].Line}, ""
}

// locates reports whether p is at most distance lines from a line that the real fix changed.
func (p Place) locates(cause []cases.Span, distance int) bool {
	return slices.ContainsFunc(cause, func(s cases.Span) bool { return s.Near(p.File, p.Line, distance) })
}

func (p Place) near(other Place, distance int) bool {
	return p.File == other.File && max(p.Line-other.Line, other.Line-p.Line) <= distance
}

// voteWinner returns the index of the answer whose place has the most other places within distance lines of it.
// In a tie the earliest wins. An answer with no place has no vote.
func voteWinner(places []*Place, distance int) int {
	winner, maxVotes := 0, 0
	for i, candidate := range places {
		votes := 0
		for _, p := range places {
			if candidate != nil && p != nil && p.near(*candidate, distance) {
				votes++
			}
		}
		if votes > maxVotes {
			winner, maxVotes = i, votes
		}
	}
	return winner
}
