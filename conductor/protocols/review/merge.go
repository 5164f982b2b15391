package review

import (
	"slices"
	"strings"
	"unicode"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/internal/lists"
)

// mergeIssues lists the reviewers' findings about a version that has these files, of which the change edits changed.
// Findings of different reviewers about the same lines become one issue, unless only one of them is dismissed.
func mergeIssues(opinions []Opinion, files evidence.Files, changed []string, dismissals []dismissal.Dismissal) []Issue {
	var issues []Issue
	isDismissed := func(i Issue) bool { return i.dismissedBy(dismissals) != nil }
	for _, opinion := range opinions {
		for _, found := range opinion.issues(files, changed) {
			// An equal finding comes first, so that no two issues have the same id.
			i := slices.IndexFunc(issues, func(known Issue) bool { return known.HasID(found.ID) })
			if i < 0 {
				i = slices.IndexFunc(issues, func(known Issue) bool {
					return !slices.Contains(known.FoundBy, opinion.Seat) && known.citesSameLines(found) && isDismissed(known) == isDismissed(found)
				})
			}
			if i < 0 {
				issues = append(issues, found)
			} else {
				issues[i] = issues[i].mergedWith(found)
			}
		}
	}
	return issues
}

// issues returns an issue for each of the reviewer's findings.
func (o Opinion) issues(files evidence.Files, changed []string) []Issue {
	var issues []Issue
	seen := map[string]int{}
	for _, finding := range o.CriticalIssues {
		code := evidence.NewFingerprint(finding.Evidence, files, changed)
		firstID := newID(finding, code, 0)
		_, confirmed := finding.Location()
		issues = append(issues, Issue{
			ID: newID(finding, code, seen[firstID]), Finding: finding, FoundBy: []string{o.Seat}, Confirmed: confirmed, Fingerprint: code,
		})
		seen[firstID]++
	}
	return issues
}

// citesSameLines reports whether one issue cites the location of the other. Other citations in common are not enough,
// because two different defects may cite the same caller.
func (i Issue) citesSameLines(other Issue) bool {
	locationCitedBy := func(f, g Finding) bool {
		a, ok := f.Location()
		return ok && slices.ContainsFunc(g.Evidence, func(b evidence.Citation) bool {
			return b.Found() && a.File == b.File && a.Line <= lastLine(b) && b.Line <= lastLine(a)
		})
	}
	return locationCitedBy(i.Finding, other.Finding) || locationCitedBy(other.Finding, i.Finding)
}

// mergedWith returns one issue that has the findings of both, and all that is known about them.
func (i Issue) mergedWith(other Issue) Issue {
	i.Also = slices.Concat(i.Also, other.Claims())
	i.Discussion = slices.Concat(i.Discussion, other.Discussion)
	i.FoundBy = union(i.FoundBy, other.FoundBy)
	i.Fingerprint = union(i.Fingerprint, other.Fingerprint)
	i.Confirmed = i.Confirmed || other.Confirmed
	if i.Reproduction == nil || other.Reproduced && !i.Reproduced {
		i.Reproduced, i.Reproduction = other.Reproduced, other.Reproduction
	}
	return i
}

func union[S ~[]E, E comparable](a, b S) S {
	all := slices.Clone(a)
	for _, item := range b {
		all = lists.AppendNew(all, item)
	}
	return all
}

// mergeSame merges the open issues that a ruling calls the same fault.
func mergeSame(issues []Issue, dismissals []dismissal.Dismissal) []Issue {
	merged := slices.Clone(issues)
	indexOfOpen := func(id string) int {
		return slices.IndexFunc(merged, func(i Issue) bool { return i.HasID(id) && i.dismissedBy(dismissals) == nil })
	}
	for _, issue := range issues {
		for _, remark := range issue.Discussion {
			a, b := indexOfOpen(issue.ID), indexOfOpen(remark.SameAs)
			if first, second := min(a, b), max(a, b); first >= 0 && first != second {
				merged[first] = merged[first].mergedWith(merged[second])
				merged = slices.Delete(merged, second, second+1)
			}
		}
	}
	return merged
}

// Suggestion is advice that does not block the change.
type Suggestion struct {
	Text    string   `json:"text"`
	FoundBy []string `json:"found_by"`
}

// mergeSuggestions lists each piece of advice once, in its fullest wording.
func mergeSuggestions(opinions []Opinion) []Suggestion {
	merged := []Suggestion{}
	for _, o := range opinions {
		for _, text := range o.Suggestions {
			i := slices.IndexFunc(merged, func(s Suggestion) bool { return repeats(text, s.Text) || repeats(s.Text, text) })
			if i < 0 {
				merged = append(merged, Suggestion{Text: text, FoundBy: []string{o.Seat}})
				continue
			}
			if !repeats(text, merged[i].Text) {
				merged[i].Text = text
			}
			merged[i].FoundBy = lists.AppendNew(merged[i].FoundBy, o.Seat)
		}
	}
	return merged
}

// repeats reports whether text has only words of fuller, in the same order, and at least half of them. A looser measure
// would merge the same advice about two different functions.
func repeats(text, fuller string) bool {
	wanted, all := words(text), words(fuller)
	if 2*len(wanted) < len(all) {
		return false
	}
	for _, word := range all {
		if len(wanted) > 0 && wanted[0] == word {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
