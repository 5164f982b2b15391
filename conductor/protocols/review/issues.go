package review

import (
	"slices"
	"strings"

	"conduct/conductor/evidence"
)

// mergeIssues lists the reviewers' findings, those that more of them made first. Findings of different
// reviewers on the same lines are one issue.
func mergeIssues(opinions []Opinion) []Issue {
	issues := []Issue{}
	for _, opinion := range opinions {
		for _, found := range opinion.issues() {
			i := slices.IndexFunc(issues, func(known Issue) bool { return !slices.Contains(known.FoundBy, opinion.Seat) && known.isAlso(found) })
			if i < 0 {
				issues = append(issues, found)
				continue
			}
			issues[i].FoundBy, issues[i].Also = append(issues[i].FoundBy, opinion.Seat), append(issues[i].Also, found.Finding)
		}
	}
	slices.SortStableFunc(issues, func(a, b Issue) int { return len(b.FoundBy) - len(a.FoundBy) })
	return issues
}

// issues gives a FAIL its grounds: the critical issues or, without any, the failed criteria.
func (o Opinion) issues() []Issue {
	var issues []Issue
	for _, finding := range o.CriticalIssues {
		issues = append(issues, Issue{Finding: finding, FoundBy: []string{o.Seat}, Confirmed: slices.ContainsFunc(finding.Evidence, evidence.Citation.Holds)})
	}
	if o.Verdict != Fail || len(issues) > 0 {
		return issues
	}
	add := func(title, detail, criterion string) {
		issues = append(issues, Issue{Finding: Finding{title, detail, []evidence.Citation{}}, FoundBy: []string{o.Seat}, Criterion: criterion})
	}
	for _, mark := range o.Checks {
		if mark.Result == Fail {
			add("The change fails the criterion "+mark.Criterion, mark.Detail, mark.Criterion)
		}
	}
	switch {
	case len(issues) > 0:
	case o.Incomplete:
		add("A reviewer could not read all of the change", "It named no fault. Review the change in smaller parts.", "")
	default:
		add("A reviewer failed the change without naming a fault", strings.Join(o.Suggestions, "\n\n"), "")
	}
	return issues
}

// isAlso compares only the lines that each finding blames: two faults may well cite the same caller.
func (i Issue) isAlso(other Issue) bool {
	if i.Criterion != "" {
		return i.Criterion == other.Criterion
	}
	blames := func(f, g Finding) bool {
		a, ok := f.place()
		return ok && slices.ContainsFunc(g.Evidence, func(b evidence.Citation) bool {
			return b.Holds() && a.File == b.File && a.Line <= lastLine(b) && b.Line <= lastLine(a)
		})
	}
	return blames(i.Finding, other.Finding) || blames(other.Finding, i.Finding)
}

// place is the finding's first citation that checks out.
func (f Finding) place() (evidence.Citation, bool) {
	if i := slices.IndexFunc(f.Evidence, evidence.Citation.Holds); i >= 0 {
		return f.Evidence[i], true
	}
	return evidence.Citation{}, false
}

func lastLine(c evidence.Citation) int {
	return c.Line + strings.Count(strings.TrimSpace(c.Quote), "\n")
}

// citations are those of every finding of the issue, each place once.
func (i Issue) citations() []evidence.Citation {
	all := slices.Clone(i.Evidence)
	for _, also := range i.Also {
		for _, c := range also.Evidence {
			if !slices.ContainsFunc(all, func(known evidence.Citation) bool { return known.File == c.File && known.Line == c.Line }) {
				all = append(all, c)
			}
		}
	}
	return all
}

// finders says who found the issue, out of so many reviewers.
func (i Issue) finders(reviewers int) string {
	switch n := len(i.FoundBy); {
	case n == 2 && reviewers == 2:
		return "found by both"
	case n > 2:
		return "found by all"
	}
	return "found by " + strings.Join(i.FoundBy, " and ")
}
