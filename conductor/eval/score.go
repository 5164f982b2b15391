package eval

import (
	"fmt"
	"slices"

	"conduct/conductor/eval/cases"
	"conduct/conductor/evidence"
)

// maxCitations is the most that an answer may cite and still be scored. Seats are asked for far fewer.
const maxCitations = 20

// Place is the line that an answer blames.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// blamed returns the one place that an answer is scored on: where its first citation starts. More citations
// or a longer quote cannot raise its chance. If there is none, it says why.
func blamed(citations []evidence.Citation) (*Place, string) {
	switch {
	case len(citations) == 0:
		return nil, "cited nothing"
	case len(citations) > maxCitations:
		return nil, fmt.Sprintf("cited %d places", len(citations))
	case !citations[0].Holds():
		return nil, "its first citation is not in the code"
	}
	return &Place{citations[0].File, citations[0].Line}, ""
}

// locates reports whether p is at most distance lines from one that the real fix changed.
func (p Place) locates(cause []cases.Span, distance int) bool {
	return slices.ContainsFunc(cause, func(s cases.Span) bool { return s.Near(p.File, p.Line, distance) })
}

// elect returns the index of the answer whose place has most others within distance lines of it. A tie goes
// to the earliest, and an answer with no place has no vote.
func elect(places []*Place, distance int) int {
	winner, most := 0, 0
	for i, candidate := range places {
		votes := 0
		for _, p := range places {
			if candidate != nil && p != nil && p.File == candidate.File && max(p.Line-candidate.Line, candidate.Line-p.Line) <= distance {
				votes++
			}
		}
		if votes > most {
			winner, most = i, votes
		}
	}
	return winner
}
