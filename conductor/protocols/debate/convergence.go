package debate

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"conduct/conductor/report"
	"conduct/internal/lists"
)

type set map[string]bool

// overlap returns the size of the intersection of two sets, divided by the size of their union.
func overlap(a, b set) float64 {
	both := countCommon(a, b)
	return float64(both) / float64(max(len(a)+len(b)-both, 1))
}

// shareIn returns the share of a's members that are also in b.
func shareIn(a, b set) float64 { return float64(countCommon(a, b)) / float64(max(len(a), 1)) }

func countCommon(a, b set) int {
	both := 0
	for member := range a {
		if b[member] {
			both++
		}
	}
	return both
}

// citedLines returns every line that is covered by a citation whose quote was found in a file.
func (e entry) citedLines() set {
	lines := set{}
	for _, c := range e.Evidence {
		if !c.FoundInFile() {
			continue
		}
		for i := range strings.Count(strings.TrimSpace(c.Quote), "\n") + 1 {
			lines[fmt.Sprint(c.File, ":", c.Line+i)] = true
		}
	}
	return lines
}

func (e entry) words() set {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := set{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(e.Summary+" "+e.Position), isSeparator) {
		words[word] = true
	}
	return words
}

// meanOverlap returns the mean overlap of all pairs of sets, as a percentage.
func meanOverlap(sets []set) string {
	total, pairs := 0.0, 0
	for i, one := range sets {
		for _, other := range sets[:i] {
			total += overlap(one, other)
			pairs++
		}
	}
	if pairs == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f%%", 100*total/float64(pairs))
}

// convergence returns convergence.md, which shows how similar the proposals of each round are.
func (d *debate) convergence() report.Document {
	table := report.Table{Header: []string{"Round", "Proposals", "Cited lines", "Wording", "Changed position", "Shown to the others as"}}
	for round, entries := range d.rounds {
		changed := seatsOf(lists.Filter(entries, func(e entry) bool { return e.Changed }))
		table.Rows = append(table.Rows, []string{
			fmt.Sprint(round),
			fmt.Sprintf("%d of %d", len(entries), len(d.solvers)),
			meanOverlap(lists.Map(entries, entry.citedLines)),
			meanOverlap(lists.Map(entries, entry.words)),
			cmp.Or(strings.Join(changed, ", "), "nobody"),
			d.labelLegend(round),
		})
	}
	const explanation = "Each figure is the mean, over all pairs of proposals, of the share of their cited lines, or of their words, " +
		"that both have. Each solver reports by itself whether it changed position. This is for audit only: " +
		"these figures never end a debate early."
	return report.Document{Title: "Convergence", Blocks: []report.Block{table, report.Prose(explanation)}}
}

// labelLegend tells a reader of the critiques whose proposal each label was. The last round has no legend, because only
// the judges read it.
func (d *debate) labelLegend(round int) string {
	if round == d.Rounds {
		return "–"
	}
	var pairs []string
	for i, e := range d.inReadingOrder(round) {
		pairs = append(pairs, label(i)+": "+e.seat)
	}
	return strings.Join(pairs, ", ")
}

// groupedPosition is a proposal's cited lines and words, and the number of its group. Groups are numbered from 1.
type groupedPosition struct {
	lines, words set
	group        int
}

// positionGroups returns a group number for each round and seat, so that similar positions have the same number.
// A solver that did not change its position keeps its group. Any other joins the most similar group, or starts a new one.
func (d *debate) positionGroups() []map[string]int {
	var earlier []groupedPosition
	byRound := make([]map[string]int, len(d.rounds))
	latest := map[string]int{}
	groupCount := 0
	for round, entries := range d.rounds {
		byRound[round] = map[string]int{}
		for _, e := range entries {
			position := groupedPosition{lines: e.citedLines(), words: e.words(), group: latest[e.seat]}
			if e.Changed || position.group == 0 {
				position.group = position.mostSimilarGroup(earlier, e.Changed)
			}
			if position.group == 0 {
				groupCount++
				position.group = groupCount
			}
			earlier = append(earlier, position)
			latest[e.seat] = position.group
			byRound[round][e.seat] = position.group
		}
	}
	return byRound
}

// mostSimilarGroup returns the group, other than p's own, of the position that overlaps p most in lines or in words.
// It returns 0 if no position overlaps p by at least half.
//
// A solver that changed its position often cites only the lines that convinced it. So in that case it is enough that
// its lines are among those of the other position.
func (p groupedPosition) mostSimilarGroup(others []groupedPosition, changed bool) int {
	const minSimilarity = 0.5
	group, best := 0, minSimilarity
	for _, other := range others {
		similarity := max(overlap(p.lines, other.lines), overlap(p.words, other.words))
		if changed {
			similarity = max(similarity, shareIn(p.lines, other.lines))
		}
		if similarity >= best && other.group != p.group {
			group, best = other.group, similarity
		}
	}
	return group
}
