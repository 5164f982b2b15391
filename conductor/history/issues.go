package history

import (
	"slices"

	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/internal/lists"
)

// issueSummary is what became of one issue of a review. It has none of the issue's text.
type issueSummary struct {
	ID string `json:"id"`
	// Harnesses are those that reported it.
	Harnesses  []string `json:"harnesses"`
	Reproduced bool     `json:"reproduced,omitempty"`
	Withdrawn  bool     `json:"withdrawn,omitempty"`
	Dismissed  bool     `json:"dismissed,omitempty"`
}

// summariseIssues leaves out what is not a finding, and the issues of the first release, which could not be contested.
func summariseIssues(record *runfolder.Record, issues []review.Issue) []issueSummary {
	findings := lists.Filter(issues, func(i review.Issue) bool { return len(i.Fingerprint) > 0 })
	return lists.Map(findings, func(i review.Issue) issueSummary {
		return issueSummary{
			ID:         i.ID,
			Harnesses:  lists.Map(i.FoundBy, func(seat string) string { return firstReviewHarness(record, seat) }),
			Reproduced: i.Reproduced,
			Withdrawn:  i.Status == review.StatusWithdrawn,
			Dismissed:  i.Status == review.StatusDismissed,
		}
	})
}

// firstReviewHarness returns the harness that gave a seat's first answer. Another may have taken the seat since.
func firstReviewHarness(record *runfolder.Record, seat string) string {
	for _, a := range record.Attempts() {
		if a.Seat == seat && a.Round == 0 && a.OK() {
			return a.Harness
		}
	}
	return record.Seat(seat).Harness
}

// markDismissed marks the issues that the user has dismissed since their run ended.
func markDismissed(runs []Run) error {
	dismissed := map[string][]string{}
	for _, run := range runs {
		if run.Review == nil {
			continue
		}
		if _, known := dismissed[run.Project]; !known {
			ids, err := dismissal.IDs(run.Project)
			if err != nil {
				return err
			}
			dismissed[run.Project] = ids
		}
		for i, issue := range run.Review.Findings {
			run.Review.Findings[i].Dismissed = issue.Dismissed || slices.Contains(dismissed[run.Project], issue.ID)
		}
	}
	return nil
}

// IssueStats are shares of the issues that one harness reported.
type IssueStats struct {
	Reproduced Ratio `json:"reproduced"`
	Withdrawn  Ratio `json:"withdrawn"`
	Dismissed  Ratio `json:"dismissed"`
}

// measureIssues counts an issue once for each harness, however many reviews repeat it or carry it over.
func measureIssues(runs []Run) map[string]*IssueStats {
	type key struct{ project, id, harness string }
	fates := map[key]issueSummary{}
	for _, run := range runs {
		if !run.isMeasured() || run.Review == nil {
			continue
		}
		for _, issue := range run.Review.Findings {
			for _, harness := range issue.Harnesses {
				k := key{run.Project, issue.ID, harness}
				fates[k] = issueSummary{
					Reproduced: fates[k].Reproduced || issue.Reproduced,
					Withdrawn:  fates[k].Withdrawn || issue.Withdrawn,
					Dismissed:  fates[k].Dismissed || issue.Dismissed,
				}
			}
		}
	}
	stats := map[string]*IssueStats{}
	for k, fate := range fates {
		s := ensureKey(stats, k.harness)
		s.Reproduced.addCase(fate.Reproduced)
		s.Withdrawn.addCase(fate.Withdrawn)
		s.Dismissed.addCase(fate.Dismissed)
	}
	return stats
}

func (s *ReviewStats) issueTable() report.Table {
	table := report.Table{Header: []string{"Issues of", "Reproduced", "Withdrawn", "Dismissed"}}
	for _, name := range sortedKeys(s.Harnesses) {
		h := s.Harnesses[name]
		table.Rows = append(table.Rows, []string{name, h.Reproduced.rate(), h.Withdrawn.rate(), h.Dismissed.rate()})
	}
	return table
}
