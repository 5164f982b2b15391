package debate

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"conduct/conductor/report"
)

type set map[string]bool

// overlap is the share of two sets' members that are in both.
func overlap(a, b set) float64 {
	both := common(a, b)
	return float64(both) / float64(max(len(a)+len(b)-both, 1))
}

// taken is the share of a's members that b has.
func taken(a, b set) float64 { return float64(common(a, b)) / float64(max(len(a), 1)) }

func common(a, b set) (both int) {
	for member := range a {
		if b[member] {
			both++
		}
	}
	return both
}

// citedLines holds every line that a citation which checked out covers.
func (p Proposal) citedLines() set {
	lines := set{}
	for _, c := range p.Evidence {
		for i := 0; c.Holds() && i <= strings.Count(strings.TrimSpace(c.Quote), "\n"); i++ {
			lines[fmt.Sprint(c.File, ":", c.Line+i)] = true
		}
	}
	return lines
}

func (p Proposal) words() set {
	words := set{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(p.Summary+" "+p.Position), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		words[word] = true
	}
	return words
}

// closeness gives the mean overlap, over all pairs of entries, of what measure takes from each.
func closeness(entries []entry, measure func(Proposal) set) string {
	var sets []set
	total, pairs := 0.0, 0
	for _, e := range entries {
		own := measure(e.Proposal)
		for _, other := range sets {
			total, pairs = total+overlap(own, other), pairs+1
		}
		sets = append(sets, own)
	}
	if pairs == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f%%", 100*total/float64(pairs))
}

func (d *debate) convergence() report.Document {
	table := report.Table{Header: []string{"Round", "Proposals", "Cited lines", "Wording", "Changed position", "Shown to the others as"}}
	for round, entries := range d.rounds {
		var changed []string
		for _, e := range entries {
			if e.Changed {
				changed = append(changed, e.seat)
			}
		}
		table.Rows = append(table.Rows, []string{
			fmt.Sprint(round), fmt.Sprintf("%d of %d", len(entries), len(d.solvers)),
			closeness(entries, Proposal.citedLines), closeness(entries, Proposal.words), cmp.Or(strings.Join(changed, ", "), "nobody"), d.key(round),
		})
	}
	return report.Document{Title: "Convergence", Blocks: []report.Block{table, report.Prose(
		"Each figure is the mean, over all pairs of proposals, of the share of their cited lines, or of their words, that both have. " +
			"A change of position is the solver's own word. This is for audit only: agreement never ends a debate early.")}}
}

// key tells a reader of the critiques whose proposal each label was. The last round is shown only to the judges.
func (d *debate) key(round int) string {
	if round == d.Rounds {
		return "–"
	}
	var pairs []string
	for i, e := range d.asShown(round) {
		pairs = append(pairs, label(i)+": "+e.seat)
	}
	return strings.Join(pairs, ", ")
}

// camps numbers the positions so that alike ones share a number: a solver that did not change keeps its own,
// and any other joins the proposal that it most overlaps, if that is by half or more in lines or in words.
// One that was won over often cites only the lines that did it, so for it a part of another's lines is enough.
func (d *debate) camps() []map[string]int {
	type placed struct {
		lines, words set
		camp         int
	}
	var earlier []placed
	camps, held, founded := make([]map[string]int, len(d.rounds)), map[string]int{}, 0
	for round, entries := range d.rounds {
		camps[round] = map[string]int{}
		for _, e := range entries {
			own, best := placed{e.citedLines(), e.words(), held[e.seat]}, 0.5
			if e.Changed || own.camp == 0 {
				left := own.camp
				own.camp = 0
				for _, other := range earlier {
					like := max(overlap(own.lines, other.lines), overlap(own.words, other.words))
					if e.Changed {
						like = max(like, taken(own.lines, other.lines))
					}
					if like >= best && other.camp != left {
						own.camp, best = other.camp, like
					}
				}
			}
			if own.camp == 0 {
				founded++
				own.camp = founded
			}
			earlier, held[e.seat], camps[round][e.seat] = append(earlier, own), own.camp, own.camp
		}
	}
	return camps
}
