package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"conduct/conductor/protocols/debate"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// debated is a debate's verdict with harnesses in place of seats.
type debated struct {
	// Finalists has one harness for each proposal that was judged. Winner is "" where the user picked.
	Finalists []string `json:"finalists"`
	Winner    string   `json:"winner"`
	Grafts    []string `json:"grafts"`
	Rounds    int      `json:"rounds"`
	// LastChange is the last round in which a solver changed position, or 0.
	LastChange int `json:"last_change"`
	// Votes counts those of judges who had both their own vendor and another to choose from. Own is how many
	// went to their own, and Chance how many would by lot.
	Votes  int     `json:"votes"`
	Own    int     `json:"own"`
	Chance float64 `json:"chance"`
}

func readDebate(verdict json.RawMessage, record *runfolder.Record) *debated {
	var v debate.Verdict
	if json.Unmarshal(verdict, &v) != nil {
		return nil
	}
	// A seat may have changed hands, so credit goes to whoever last answered in it.
	holder := map[string]runfolder.Attempt{}
	for _, call := range record.Calls {
		for _, a := range call.Attempts {
			if a.OK() {
				holder[a.Seat] = a
			}
		}
	}
	d := &debated{Rounds: v.Rounds}
	if !v.Picked {
		d.Winner = holder[v.Winner].Harness
	}
	for _, graft := range v.Grafts {
		d.Grafts = append(d.Grafts, holder[graft.Seat].Harness)
	}
	for _, p := range v.Positions {
		if p.Round == v.Rounds {
			d.Finalists = append(d.Finalists, holder[p.Seat].Harness)
		}
		if p.Changed {
			d.LastChange = max(d.LastChange, p.Round)
		}
	}
	for _, ballot := range v.Judges {
		stranger := func(seat string) bool { return holder[seat].Vendor != holder[ballot.Seat].Vendor }
		if kin := len(slices.DeleteFunc(slices.Clone(ballot.Order), stranger)); kin > 0 && kin < len(ballot.Order) {
			d.Votes++
			d.Own += one(!stranger(ballot.Vote))
			d.Chance += float64(kin) / float64(len(ballot.Order))
		}
	}
	return d
}

// DebateStats are the measures over finished debates.
type DebateStats struct {
	Runs      int                      `json:"runs"`
	Harnesses map[string]*DebaterStats `json:"harnesses"`
	// OwnVendor is the votes that went to the judge's own vendor, and OwnByChance how many of them would by lot.
	OwnVendor   Ratio   `json:"judge_picks_own_vendor"`
	OwnByChance float64 `json:"own_vendor_votes_by_chance"`
	// TokensPerIdea is over the marked debates in which every answer came with its tokens.
	TokensPerIdea Ratio `json:"tokens_per_accepted_idea"`
	// LastRoundIdle is the debates with rounds whose last one moved nobody. OneWouldDo is the debates of three
	// or more in which nobody ever moved, and nothing was taken from a loser.
	LastRoundIdle Ratio    `json:"last_round_changed_nobody"`
	OneWouldDo    Ratio    `json:"only_the_winner_mattered"`
	Hints         []string `json:"hints"`

	rounds []int
}

// DebaterStats is one harness in debates. Wins and Grafts are out of its proposals that were judged.
type DebaterStats struct {
	Wins      Ratio `json:"wins"`
	Grafts    int   `json:"grafts"`
	Citations Ratio `json:"citations_that_hold"`
	Failures  Ratio `json:"failures"`
}

func (s *DebateStats) add(run Run) {
	d := run.Debate
	if s.Runs++; s.Harnesses == nil {
		s.Harnesses = map[string]*DebaterStats{}
	}
	if d.Winner != "" {
		entry(s.Harnesses, d.Winner).Wins.Count++
		for _, harness := range d.Finalists {
			entry(s.Harnesses, harness).Wins.Of++
		}
	}
	for _, harness := range d.Grafts {
		entry(s.Harnesses, harness).Grafts++
	}
	tokens, unmetered := 0, 0
	for _, t := range run.Tallies {
		entry(s.Harnesses, t.Harness).Citations.add(t.Held, t.Cited)
		entry(s.Harnesses, t.Harness).Failures.add(t.Failed, t.Attempts)
		tokens, unmetered = tokens+int(t.Tokens), unmetered+t.Unmetered
	}
	if run.Mark != "" && unmetered == 0 {
		s.TokensPerIdea.add(tokens, one(run.Mark == runfolder.Accepted)*(1+len(d.Grafts)))
	}
	s.OwnVendor.add(d.Own, d.Votes)
	s.OwnByChance += d.Chance
	if d.Rounds > 0 {
		s.LastRoundIdle.note(d.LastChange < d.Rounds)
		s.rounds = append(s.rounds, d.Rounds)
	}
	if len(d.Finalists) > 2 && d.Rounds > 0 {
		s.OneWouldDo.note(d.LastChange == 0 && len(d.Grafts) == 0)
	}
}

// habitual reports whether something happened often enough, in enough debates, to advise on.
func habitual(r Ratio) bool { return r.Of >= 5 && r.value() >= 0.8 }

func (s *DebateStats) hints() []string {
	hints := []string{}
	if r := s.LastRoundIdle; habitual(r) {
		hints = append(hints, fmt.Sprintf("The last round changed nobody's position in %d of %d debates. Try --rounds %d.", r.Count, r.Of, median(s.rounds)-1))
	}
	if r := s.OneWouldDo; habitual(r) {
		hints = append(hints, fmt.Sprintf("In %d of %d debates of three or more, nobody moved and only the winner's ideas were used. Try -n 2.", r.Count, r.Of))
	}
	return hints
}

func (s *DebateStats) blocks() []report.Block {
	harnesses := report.Table{Header: []string{"Harness", "Wins", "Grafts", "Citations that hold", "Failed attempts"}}
	for _, name := range sortedKeys(s.Harnesses) {
		h := s.Harnesses[name]
		harnesses.Rows = append(harnesses.Rows, []string{name, h.Wins.rate(), strconv.Itoa(h.Grafts), h.Citations.rate(), h.Failures.rate()})
	}
	own, perIdea := s.OwnVendor.rate(), noFigure+" (needs a debate that is marked accepted, with its tokens reported)"
	if s.OwnVendor.Of > 0 {
		own += fmt.Sprintf("; %.0f%% by chance", 100*s.OwnByChance/float64(s.OwnVendor.Of))
	}
	if r := s.TokensPerIdea; r.Of > 0 {
		perIdea = fmt.Sprintf("%.0f (%d for %s)", r.value(), r.Count, plain.Count(r.Of, "idea"))
	}
	blocks := []report.Block{harnesses, report.Table{Header: []string{"Measure", "Value"}, Rows: [][]string{
		{"A judge picks its own vendor", own},
		{"Tokens per accepted idea", perIdea},
		{"The last round moves nobody", s.LastRoundIdle.rate()},
	}}}
	for _, hint := range s.Hints {
		blocks = append(blocks, report.Notice{Text: hint})
	}
	return blocks
}
