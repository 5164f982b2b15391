package eval

import (
	"slices"
	"testing"

	"conduct/conductor/eval/cases"
	"conduct/conductor/evidence"
)

func TestOnlyAFirstCitationNearTheFixLocatesTheCause(t *testing.T) {
	cause := []cases.Span{{File: "a.go", First: 10, Last: 12}, {File: "b.go", First: 50, Last: 50}}
	at := func(file string, line int) evidence.Citation {
		return evidence.Citation{File: file, Line: line, Check: evidence.Verified}
	}
	for name, c := range map[string]struct {
		cited []evidence.Citation
		want  bool
	}{
		"on the line":         {[]evidence.Citation{at("a.go", 11)}, true},
		"three above":         {[]evidence.Citation{at("a.go", 7)}, true},
		"four above":          {[]evidence.Citation{at("a.go", 6)}, false},
		"three below":         {[]evidence.Citation{at("b.go", 53)}, true},
		"four below":          {[]evidence.Citation{at("a.go", 16)}, false},
		"another file":        {[]evidence.Citation{at("b.go", 11)}, false},
		"right, then context": {[]evidence.Citation{at("a.go", 11), at("c.go", 1)}, true},
		"right only second":   {[]evidence.Citation{at("c.go", 1), at("a.go", 11)}, false},
		"an invented quote":   {[]evidence.Citation{{File: "a.go", Line: 11, Check: evidence.Unfound}}, false},
		"everything":          {slices.Repeat([]evidence.Citation{at("a.go", 11)}, maxCitations+1), false},
		"nothing":             {nil, false},
	} {
		place, why := blamedPlace(c.cited)
		if got := place != nil && place.locates(cause, 3); got != c.want || (place == nil) == (why == "") {
			t.Errorf("%s: located = %v (%q)", name, got, why)
		}
	}
}

func TestTheVoteGoesToTheMostAgreedPlace(t *testing.T) {
	for name, c := range map[string]struct {
		places []*Place
		want   int
	}{
		"two near lines beat one":    {[]*Place{{"a", 40}, {"a", 10}, {"a", 13}}, 1},
		"one line of two files":      {[]*Place{{"c", 1}, {"a", 10}, {"b", 10}}, 0},
		"missing answers don't vote": {[]*Place{nil, nil, {"a", 1}}, 2},
	} {
		if got := voteWinner(c.places, 3); got != c.want {
			t.Errorf("%s: the winner is %d", name, got)
		}
	}
}
