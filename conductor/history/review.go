package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"conduct/conductor/protocols/review"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/plain"
)

// reviewSummary is what the measures need from a review's verdict. Issues counts the issues of the change before any
// fix, and Shared counts those of them that more than one reviewer found.
type reviewSummary struct {
	FirstPass bool `json:"first_pass"`
	FixRounds int  `json:"fix_rounds"`
	Issues    int  `json:"issues"`
	Shared    int  `json:"shared"`
	// Repeat is set if no reviewer read the change, because an earlier review had all their answers.
	Repeat bool `json:"repeat,omitempty"`

	Findings []issueSummary `json:"findings,omitempty"`
}

func (r *Run) readReview(record *runfolder.Record) {
	var v review.Verdict
	if json.Unmarshal(record.End.Verdict, &v) != nil || r.Outcome == review.Empty {
		return
	}
	r.Title = cmp.Or(r.Title, plain.Truncate(v.Change, 100))
	issues := slices.Concat(v.FirstIssues, v.FirstCleared)
	r.Review = &reviewSummary{FirstPass: v.FirstPass, FixRounds: v.FixRounds, Issues: len(issues), Findings: summariseIssues(record, issues)}
	for _, issue := range issues {
		r.Review.Shared += countIf(len(issue.FoundBy) > 1)
	}
	isFirstReview := func(a runfolder.Attempt) bool { return a.Step == "review" && a.Round == 0 }
	hasEarlierAnswers := v.Since != nil || slices.ContainsFunc(record.Answers(), isFirstReview)
	r.Review.Repeat = hasEarlierAnswers && !slices.ContainsFunc(record.Attempts(), isFirstReview)
}

// ReviewStats are the measures over finished reviews that had a change to review.
type ReviewStats struct {
	Runs      int   `json:"runs"`
	FirstPass Ratio `json:"first_pass_rate"`
	// FixRounds covers the reviews in which a fix was tried.
	FixRounds Ratio `json:"mean_fix_rounds"`
	Agreement Ratio `json:"reviewer_agreement"`
	// Escapes covers the reviews that passed, with or without a fix.
	Escapes Ratio `json:"escape_rate"`
	// Harnesses says what became of the issues that each harness reported about the original changes.
	Harnesses map[string]*IssueStats `json:"harnesses"`
}

func (s *ReviewStats) add(run Run) {
	s.Runs++
	s.FixRounds.add(run.Review.FixRounds, countIf(run.Review.FixRounds > 0))
	isNew, escaped := !run.Review.Repeat, run.Mark == runfolder.Escaped
	if isNew {
		s.FirstPass.addCase(run.Review.FirstPass)
		s.Agreement.add(run.Review.Shared, run.Review.Issues)
	}
	if run.Favourable && (isNew || escaped) || run.Outcome == review.Fixed {
		s.Escapes.addCase(escaped)
	}
}

func (s *ReviewStats) table() report.Table {
	fixRounds := noValue
	if r := s.FixRounds; r.Of > 0 {
		fixRounds = fmt.Sprintf("%.2f (%d in %s)", r.value(), r.Count, plain.Count(r.Of, "run"))
	}
	return report.Table{Header: []string{"Measure", "Value", "Aim"}, Rows: [][]string{
		{"First-pass rate", s.FirstPass.rate(), "above 70%"},
		{"Mean fix rounds", fixRounds, "below 1.5"},
		{"Reviewer agreement", s.Agreement.rate(), ""},
		{"Escape rate", s.Escapes.rate(), "0"},
	}}
}
