package history

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// Stats are the measures over some runs. A protocol's part is nil until one of its runs is done.
type Stats struct {
	// Runs is how many are counted. The next three are how many are not.
	Runs       int `json:"runs"`
	Scripted   int `json:"scripted"`
	Restricted int `json:"restricted"`
	Unreadable int `json:"unreadable"`

	// Outcomes counts runs by protocol, and then by outcome, or by status where there is none.
	Outcomes  map[string]map[string]int `json:"outcomes"`
	Harnesses map[string]*HarnessStats  `json:"harnesses"`
	Debate    *DebateStats              `json:"debate"`
	Review    *ReviewStats              `json:"review"`
	Verify    *VerifyStats              `json:"verify"`
}

// HarnessStats is one harness's attempts, in every protocol.
type HarnessStats struct {
	Failures Ratio `json:"failures"`
	// CostUSD is the sum of what the CLI reported, for Priced attempts.
	CostUSD *float64 `json:"cost_usd"`
	Priced  int      `json:"priced"`
}

// Measure counts runs.
func Measure(runs []Run) Stats {
	s := Stats{Outcomes: map[string]map[string]int{}, Harnesses: map[string]*HarnessStats{}}
	for _, run := range runs {
		s.Scripted += one(run.Scripted)
		s.Restricted += one(run.Restricted)
		s.Unreadable += one(run.Status == Unreadable)
		if run.counts() {
			s.add(run)
		}
	}
	if s.Debate != nil {
		s.Debate.Hints = s.Debate.hints()
	}
	return s
}

func (s *Stats) add(run Run) {
	s.Runs++
	if s.Outcomes[run.Protocol] == nil {
		s.Outcomes[run.Protocol] = map[string]int{}
	}
	s.Outcomes[run.Protocol][run.Result()]++
	for _, t := range run.Tallies {
		h := entry(s.Harnesses, t.Harness)
		h.Failures.add(t.Failed, t.Attempts)
		if h.Priced += t.Priced; t.Priced > 0 {
			*made(&h.CostUSD) += t.CostUSD
		}
	}
	switch {
	case run.Debate != nil:
		made(&s.Debate).add(run)
	case run.Review != nil:
		made(&s.Review).add(run)
	case run.Verify != nil:
		made(&s.Verify).add(run)
	}
}

// Result is the run's outcome, or its status where it has none.
func (l Line) Result() string {
	if l.Status == runfolder.Done && l.Outcome != "" {
		return l.Outcome
	}
	return string(l.Status)
}

// made gives what p points to, making it first if need be.
func made[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// entry is made for a map.
func entry[T any](m map[string]*T, key string) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// Document lays the measures out for a reader.
func (s Stats) Document(title string) report.Document {
	doc := report.Document{Title: title}
	outcomes := report.Table{Header: []string{"Protocol", "Runs", "Outcomes"}}
	for _, protocol := range sortedKeys(s.Outcomes) {
		var parts []string
		runs := 0
		for _, outcome := range sortedKeys(s.Outcomes[protocol]) {
			n := s.Outcomes[protocol][outcome]
			runs, parts = runs+n, append(parts, fmt.Sprint(n, " ", outcome))
		}
		outcomes.Rows = append(outcomes.Rows, []string{protocol, strconv.Itoa(runs), strings.Join(parts, ", ")})
	}
	doc.Add(report.Prose(s.coverage()), outcomes)
	if s.Debate != nil {
		doc.Section("Debate", s.Debate.blocks()...)
	}
	if s.Review != nil {
		doc.Section("Review", s.Review.table())
	}
	if s.Verify != nil {
		doc.Section("Verify", s.Verify.table())
	}
	harnesses := report.Table{Header: []string{"Harness", "Failed attempts", "Reported cost"}}
	for _, name := range sortedKeys(s.Harnesses) {
		h, cost := s.Harnesses[name], noFigure
		if h.CostUSD != nil {
			cost = runfolder.Spend{CostUSD: h.CostUSD}.Cost() + " for " + plain.Count(h.Priced, "attempt")
		}
		harnesses.Rows = append(harnesses.Rows, []string{name, h.Failures.rate(), cost})
	}
	doc.Section("Harnesses, in all protocols", harnesses)
	return doc
}

func (s Stats) coverage() string {
	text := plain.Count(s.Runs, "run") + " counted."
	var others []string
	for kind, n := range map[string]int{"scripted": s.Scripted, "restricted": s.Restricted, "unreadable": s.Unreadable} {
		if n > 0 {
			others = append(others, fmt.Sprint(n, " ", kind))
		}
	}
	if slices.Sort(others); len(others) > 0 {
		text += " Not counted: " + strings.Join(others, ", ") + "."
	}
	return text
}
