package review

import (
	"slices"
	"strings"

	"conduct/conductor/evidence"
)

// mergeIssues lists the reviewers' findings. Findings of different reviewers about the same lines become one issue.
// The issues that more reviewers found come first.
func mergeIssues(opinions []Opinion) []Issue {
	issues := []Issue{}
	for _, opinion := range opinions {
		for _, found := range opinion.issues() {
			i := slices.IndexFunc(issues, func(known Issue) bool {
				return !slices.Contains(known.FoundBy, opinion.Seat) && known.isSameAs(found)
			})
			if i < 0 {
				issues = append(issues, found)
				continue
			}
			issues[i].FoundBy = append(issues[i].FoundBy, opinion.Seat)
			issues[i].Also = append(issues[i].Also, found.Finding)
		}
	}
	slices.SortStableFunc(issues, func(a, b Issue) int { return len(b.FoundBy) - len(a.FoundBy) })
	return issues
}

// issues returns the reviewer's critical issues. A FAIL without any gets an issue for each failed criterion, and always
// at least one.
func (o Opinion) issues() []Issue {
	var issues []Issue
	for _, finding := range o.CriticalIssues {
		_, confirmed := finding.location()
		issues = append(issues, Issue{Finding: finding, FoundBy: []string{o.Seat}, Confirmed: confirmed})
	}
	if o.Verdict != Fail || len(issues) > 0 {
		return issues
	}
	add := func(title, detail, criterion string) {
		finding := Finding{Title: title, Detail: detail, Evidence: []evidence.Citation{}}
		issues = append(issues, Issue{Finding: finding, FoundBy: []string{o.Seat}, Criterion: criterion})
	}
	for _, result := range o.Checks {
		if result.Result == Fail {
			add("The change fails the criterion "+result.Criterion, result.Detail, result.Criterion)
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

// isSameAs reports whether one issue cites the location of the other. Other citations in common are not enough, because
// two different defects may cite the same caller.
func (i Issue) isSameAs(other Issue) bool {
	if i.Criterion != "" {
		return i.Criterion == other.Criterion
	}
	locationCitedBy := func(f, g Finding) bool {
		a, ok := f.location()
		return ok && slices.ContainsFunc(g.Evidence, func(b evidence.Citation) bool {
			return b.Found() && a.File == b.File && a.Line <= lastLine(b) && b.Line <= lastLine(a)
		})
	}
	return locationCitedBy(i.Finding, other.Finding) || locationCitedBy(other.Finding, i.Finding)
}

// location returns the finding's first citation that was found in the code.
func (f Finding) location() (evidence.Citation, bool) {
	if i := slices.IndexFunc(f.Evidence, evidence.Citation.FoundInFile); i >= 0 {
		return f.Evidence[i], true
	}
	return evidence.Citation{}, false
}

func lastLine(c evidence.Citation) int {
	return c.Line + strings.Count(strings.TrimSpace(c.Quote), "\n")
}

// citations returns the citations of all of the issue's findings. A later finding adds only lines not yet cited.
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

// describeFinders says who found the issue. reviewers is the number of reviewers in the run.
func (i Issue) describeFinders(reviewers int) string {
	switch n := len(i.FoundBy); {
	case n == 2 && reviewers == 2:
		return "found by both"
	case n > 2:
		return "found by all"
	}
	return "found by " + strings.Join(i.FoundBy, " and ")
}
