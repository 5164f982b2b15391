package history

import (
	"encoding/json"
	"fmt"
	"strconv"

	"conduct/conductor/protocols/debate"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// debateSummary is what the measures need from a debate's verdict, with harnesses in place of seats.
type debateSummary struct {
	// Finalists has one harness for each proposal that was judged. Winner is "" if the user picked the winner.
	Finalists []string `json:"finalists"`
	Winner    string   `json:"winner"`
	// BorrowedIdeas has one harness for each idea that the judge took from a losing proposal.
	BorrowedIdeas []string `json:"grafts"`
	Rounds        int      `json:"rounds"`
	// LastChange is the last round in which a solver changed position, or 0.
	LastChange int `json:"last_change"`
	// Votes counts the votes of judges who could choose between their own vendor and another. OwnVotes is how many of
	// them went to the judge's own vendor, and OwnByChance is how many would if the judges chose at random.
	Votes       int     `json:"votes"`
	OwnVotes    int     `json:"own"`
	OwnByChance float64 `json:"chance"`
}

func (r *Run) readDebate(record *runfolder.Record) {
	var v debate.Verdict
	if json.Unmarshal(record.End.Verdict, &v) != nil {
		return
	}
	// The user may have given a seat to another harness, so the one that last answered in the seat gets the credit.
	lastAnswer := map[string]runfolder.Attempt{}
	for _, a := range lists.Filter(record.Attempts(), runfolder.Attempt.OK) {
		lastAnswer[a.Seat] = a
	}
	d := &debateSummary{Rounds: v.Rounds}
	if !v.Picked {
		d.Winner = lastAnswer[v.Winner].Harness
	}
	for _, idea := range v.BorrowedIdeas {
		d.BorrowedIdeas = append(d.BorrowedIdeas, lastAnswer[idea.Seat].Harness)
	}
	for _, p := range v.Positions {
		if p.Round == v.Rounds {
			d.Finalists = append(d.Finalists, lastAnswer[p.Seat].Harness)
		}
		if p.Changed {
			d.LastChange = max(d.LastChange, p.Round)
		}
	}
	for _, ballot := range v.Judges {
		sameVendor := func(seat string) bool { return lastAnswer[seat].Vendor == lastAnswer[ballot.Seat].Vendor }
		if own := len(lists.Filter(ballot.Order, sameVendor)); own > 0 && own < len(ballot.Order) {
			d.Votes++
			d.OwnVotes += countIf(sameVendor(ballot.Vote))
			d.OwnByChance += float64(own) / float64(len(ballot.Order))
		}
	}
	r.Debate = d
}

// DebateStats are the measures over finished debates.
type DebateStats struct {
	Runs      int                            `json:"runs"`
	Harnesses map[string]*DebateHarnessStats `json:"harnesses"`
	// OwnVendor counts the votes for the judge's own vendor. OwnByChance is how many there would be by random choice.
	OwnVendor   Ratio   `json:"judge_picks_own_vendor"`
	OwnByChance float64 `json:"own_vendor_votes_by_chance"`
	// TokensPerIdea covers the marked debates in which every answer reported its tokens.
	TokensPerIdea Ratio `json:"tokens_per_accepted_idea"`
	// These two cover the debates that had rounds of revision. LastRoundUnchanged counts those in whose last round no
	// solver changed position. OnlyWinnerUsed covers those with three or more finalists, and counts those in which no
	// solver ever changed position and no idea was taken from a losing proposal.
	LastRoundUnchanged Ratio    `json:"last_round_changed_nobody"`
	OnlyWinnerUsed     Ratio    `json:"only_the_winner_mattered"`
	Hints              []string `json:"hints"`

	// rounds holds the number of rounds of each debate that had any.
	rounds []int
}

// DebateHarnessStats are one harness's measures in debates. Wins and BorrowedIdeas cover its proposals that were judged.
type DebateHarnessStats struct {
	Wins          Ratio `json:"wins"`
	BorrowedIdeas int   `json:"grafts"`
	Citations     Ratio `json:"citations_that_hold"`
	Failures      Ratio `json:"failures"`
}

func (s *DebateStats) add(run Run) {
	d := run.Debate
	s.Runs++
	if s.Harnesses == nil {
		s.Harnesses = map[string]*DebateHarnessStats{}
	}
	if d.Winner != "" {
		ensureKey(s.Harnesses, d.Winner).Wins.Count++
		for _, harness := range d.Finalists {
			ensureKey(s.Harnesses, harness).Wins.Of++
		}
	}
	for _, harness := range d.BorrowedIdeas {
		ensureKey(s.Harnesses, harness).BorrowedIdeas++
	}
	tokens, withoutTokens := 0, 0
	for _, u := range run.SeatUsage {
		h := ensureKey(s.Harnesses, u.Harness)
		h.Citations.add(u.Found, u.Cited)
		h.Failures.add(u.Failed, u.Attempts)
		tokens += int(u.Tokens)
		withoutTokens += u.WithoutTokens
	}
	if run.Mark != "" && withoutTokens == 0 {
		s.TokensPerIdea.add(tokens, countIf(run.Mark == runfolder.Accepted)*(1+len(d.BorrowedIdeas)))
	}
	s.OwnVendor.add(d.OwnVotes, d.Votes)
	s.OwnByChance += d.OwnByChance
	if d.Rounds > 0 {
		s.LastRoundUnchanged.addCase(d.LastChange < d.Rounds)
		s.rounds = append(s.rounds, d.Rounds)
	}
	if len(d.Finalists) > 2 && d.Rounds > 0 {
		s.OnlyWinnerUsed.addCase(d.LastChange == 0 && len(d.BorrowedIdeas) == 0)
	}
}

// isPattern reports whether something happened often enough, in enough debates, to give a hint about it.
func isPattern(r Ratio) bool { return r.Of >= 5 && r.value() >= 0.8 }

func (s *DebateStats) hints() []string {
	hints := []string{}
	if r := s.LastRoundUnchanged; isPattern(r) {
		const hint = "The last round changed nobody's position in %d of %d debates. Try --rounds %d."
		hints = append(hints, fmt.Sprintf(hint, r.Count, r.Of, median(s.rounds)-1))
	}
	if r := s.OnlyWinnerUsed; isPattern(r) {
		const hint = "In %d of %d debates of three or more, nobody changed position and only the winner's ideas were used. Try -n 2."
		hints = append(hints, fmt.Sprintf(hint, r.Count, r.Of))
	}
	return hints
}

func (s *DebateStats) blocks() []report.Block {
	harnesses := report.Table{Header: []string{"Harness", "Wins", "Borrowed ideas", "Citations found", "Failed attempts"}}
	for _, name := range sortedKeys(s.Harnesses) {
		h := s.Harnesses[name]
		row := []string{name, h.Wins.rate(), strconv.Itoa(h.BorrowedIdeas), h.Citations.rate(), h.Failures.rate()}
		harnesses.Rows = append(harnesses.Rows, row)
	}
	own := s.OwnVendor.rate()
	if s.OwnVendor.Of > 0 {
		own += fmt.Sprintf("; %.0f%% by chance", 100*s.OwnByChance/float64(s.OwnVendor.Of))
	}
	perIdea := noValue + " (needs a debate that is marked accepted, with its tokens reported)"
	if r := s.TokensPerIdea; r.Of > 0 {
		perIdea = fmt.Sprintf("%.0f (%d for %s)", r.value(), r.Count, plain.Count(r.Of, "idea"))
	}
	blocks := []report.Block{harnesses, report.Table{Header: []string{"Measure", "Value"}, Rows: [][]string{
		{"A judge picks its own vendor", own},
		{"Tokens per accepted idea", perIdea},
		{"No change in the last round", s.LastRoundUnchanged.rate()},
	}}}
	for _, hint := range s.Hints {
		blocks = append(blocks, report.Notice{Text: hint})
	}
	return blocks
}
