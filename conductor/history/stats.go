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
	// Runs is the number of runs that are measured. The next three count the runs that are left out.
	Runs       int `json:"runs"`
	Scripted   int `json:"scripted"`
	Restricted int `json:"restricted"`
	Unreadable int `json:"unreadable"`

	// Outcomes counts runs by protocol, and then by outcome, or by status if there is no outcome.
	Outcomes  map[string]map[string]int `json:"outcomes"`
	Harnesses map[string]*HarnessStats  `json:"harnesses"`
	Debate    *DebateStats              `json:"debate"`
	Review    *ReviewStats              `json:"review"`
	Verify    *VerifyStats              `json:"verify"`
}

// HarnessStats sums up one harness's attempts in all protocols.
type HarnessStats struct {
	Failures Ratio `json:"failures"`
	// CostUSD is the sum of the costs that the CLI reported, and Priced is the number of attempts that reported one.
	CostUSD *float64 `json:"cost_usd"`
	Priced  int      `json:"priced"`
}

// Measure computes the measures over runs.
func Measure(runs []Run) Stats {
	s := Stats{Outcomes: map[string]map[string]int{}, Harnesses: map[string]*HarnessStats{}}
	for _, run := range runs {
		s.Scripted += countIf(run.Scripted)
		s.Restricted += countIf(run.Restricted)
		s.Unreadable += countIf(run.Status == Unreadable)
		if run.isMeasured() {
			s.add(run)
		}
	}
	if s.Debate != nil {
		s.Debate.Hints = s.Debate.hints()
	}
	if s.Review != nil {
		s.Review.Harnesses = measureIssues(runs)
	}
	return s
}

func (s *Stats) add(run Run) {
	s.Runs++
	if s.Outcomes[run.Protocol] == nil {
		s.Outcomes[run.Protocol] = map[string]int{}
	}
	s.Outcomes[run.Protocol][run.Result()]++
	for _, u := range run.SeatUsage {
		h := ensureKey(s.Harnesses, u.Harness)
		h.Failures.add(u.Failed, u.Attempts)
		if u.Priced > 0 {
			h.Priced += u.Priced
			*ensure(&h.CostUSD) += u.CostUSD
		}
	}
	switch {
	case run.Debate != nil:
		ensure(&s.Debate).add(run)
	case run.Review != nil:
		ensure(&s.Review).add(run)
	case run.Verify != nil:
		ensure(&s.Verify).add(run)
	}
}

// Result returns the run's outcome, or its status if it has none.
func (l Line) Result() string {
	if l.Status == runfolder.Done && l.Outcome != "" {
		return l.Outcome
	}
	return string(l.Status)
}

// ensure returns *p, after setting it to a new zero value if it is nil.
func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// ensureKey returns m[key], after setting it to a new zero value if it is missing.
func ensureKey[T any](m map[string]*T, key string) *T {
	if m[key] == nil {
		m[key] = new(T)
	}
	return m[key]
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

// Document returns the measures as a report.
func (s Stats) Document(title string) report.Document {
	doc := report.Document{Title: title}
	outcomes := report.Table{Header: []string{"Protocol", "Runs", "Outcomes"}}
	for _, protocol := range sortedKeys(s.Outcomes) {
		var parts []string
		runs := 0
		for _, outcome := range sortedKeys(s.Outcomes[protocol]) {
			n := s.Outcomes[protocol][outcome]
			runs += n
			parts = append(parts, fmt.Sprint(n, " ", outcome))
		}
		outcomes.Rows = append(outcomes.Rows, []string{protocol, strconv.Itoa(runs), strings.Join(parts, ", ")})
	}
	doc.Add(report.Prose(s.coverage()), outcomes)
	if s.Debate != nil {
		doc.Section("Debate", s.Debate.blocks()...)
	}
	if s.Review != nil {
		doc.Section("Review", s.Review.table(), s.Review.issueTable())
	}
	if s.Verify != nil {
		doc.Section("Verify", s.Verify.table())
	}
	harnesses := report.Table{Header: []string{"Harness", "Failed attempts", "Reported cost"}}
	for _, name := range sortedKeys(s.Harnesses) {
		h := s.Harnesses[name]
		cost := noValue
		if h.CostUSD != nil {
			cost = runfolder.Spend{CostUSD: h.CostUSD}.Cost() + " for " + plain.Count(h.Priced, "attempt")
		}
		harnesses.Rows = append(harnesses.Rows, []string{name, h.Failures.rate(), cost})
	}
	doc.Section("Harnesses, in all protocols", harnesses)
	return doc
}

// coverage says how many runs were counted, and how many were not.
func (s Stats) coverage() string {
	text := plain.Count(s.Runs, "run") + " counted."
	var others []string
	for kind, n := range map[string]int{"scripted": s.Scripted, "restricted": s.Restricted, "unreadable": s.Unreadable} {
		if n > 0 {
			others = append(others, fmt.Sprint(n, " ", kind))
		}
	}
	slices.Sort(others)
	if len(others) > 0 {
		text += " Not counted: " + strings.Join(others, ", ") + "."
	}
	return text
}
