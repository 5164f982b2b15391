package review

import (
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
)

// Judgement says who passes a version, and which of its issues block it.
type Judgement struct {
	// Opinions have their final verdicts.
	Opinions []Opinion
	// Open has at least one issue of every reviewer who fails the version. Those that more reviewers found come first.
	Open, Cleared []Issue
}

// Rejects reports whether the version fails its review.
func (j Judgement) Rejects() bool { return len(j.Open) > 0 }

// Judge is the only place where an issue is cleared, or a FAIL becomes a PASS. It makes no call and changes none of its
// arguments. The dismissals must be those that apply to the version. An issue keeps [StatusFixed] if the caller set it.
// Every other status is derived from the issue's discussion and the dismissals.
func Judge(opinions []Opinion, issues []Issue, dismissals []dismissal.Dismissal) Judgement {
	j := Judgement{Opinions: []Opinion{}, Open: []Issue{}, Cleared: []Issue{}}
	for _, issue := range issues {
		issue.Dismissal = issue.dismissedBy(dismissals)
		issue.Status = issue.status()
		if issue.Status.IsCleared() {
			j.Cleared = append(j.Cleared, issue)
		} else {
			j.Open = append(j.Open, issue)
		}
	}
	found := slices.Clone(j.Open)
	for _, o := range opinions {
		if o.IssuesCleared {
			o.Verdict, o.IssuesCleared = Fail, false
		}
		switch reasons := o.reasonsToFail(j.Cleared); {
		case !o.isFail():
		case len(reasons) == 0:
			o.Verdict, o.IssuesCleared = Pass, true
		case !slices.ContainsFunc(found, func(i Issue) bool { return slices.Contains(i.FoundBy, o.Seat) }):
			j.addReasonsToFail(o.Seat, reasons)
		}
		j.Opinions = append(j.Opinions, o)
	}
	slices.SortStableFunc(j.Open, func(a, b Issue) int { return len(b.FoundBy) - len(a.FoundBy) })
	return j
}

func (i Issue) status() Status {
	switch {
	case i.Status == StatusFixed:
		return StatusFixed
	case i.Dismissal != nil:
		return StatusDismissed
	case i.isWithdrawn():
		return StatusWithdrawn
	case i.hasStance(Refutes) || i.hasStance(Disputes):
		return StatusDisputed
	case i.hasStance(Upholds) || len(i.FoundBy) > 1:
		return StatusUpheld
	}
	return StatusUnchecked
}

// isWithdrawn reports whether the issue was refuted, and every one of its authors has withdrawn it.
func (i Issue) isWithdrawn() bool {
	stillClaims := func(seat string) bool {
		return !slices.ContainsFunc(i.Discussion, func(r Remark) bool { return r.Seat == seat && r.Stance == Withdraws })
	}
	return i.hasStance(Refutes) && !i.hasStance(Keeps) && len(i.FoundBy) > 0 && !slices.ContainsFunc(i.FoundBy, stillClaims)
}

// dismissedBy returns the decision that clears the issue, or nil. Each of its findings must have been dismissed, or be
// marked by its author as a repeat. Another reviewer can mark only a single finding, and only as a repeat of an issue
// about one of the same files. Otherwise any dismissal would let one reviewer clear all the issues of the others.
func (i Issue) dismissedBy(dismissals []dismissal.Dismissal) *dismissal.Decision {
	markedByOther := func(d dismissal.Dismissal) bool {
		inDismissal := func(file string) bool { return slices.Contains(d.Fingerprint.Files(), file) }
		return len(i.Also) == 0 && slices.ContainsFunc(i.Fingerprint.Files(), inDismissal) &&
			slices.ContainsFunc(i.Discussion, func(r Remark) bool { return d.Covers(r.SameAs) })
	}
	var decision *dismissal.Decision
	for _, claim := range slices.Backward(i.Claims()) {
		k := slices.IndexFunc(dismissals, func(d dismissal.Dismissal) bool {
			return d.Covers(claim.ID) || d.Covers(claim.SameAs) || markedByOther(d)
		})
		if k < 0 {
			return nil
		}
		decision = new(dismissals[k].Decision)
	}
	return decision
}

// reasonsToFail returns what keeps a reviewer's FAIL from becoming a PASS.
func (o Opinion) reasonsToFail(cleared []Issue) []Finding {
	if len(o.parts) > 0 {
		return o.reasonsToFailInParts(cleared)
	}
	reasons := append(o.findingsNotIn(cleared), o.unnamedCriteria()...)
	add := func(title, detail string) {
		reasons = append(reasons, Finding{Title: title, Detail: detail, Evidence: []evidence.Citation{}})
	}
	switch {
	case len(reasons) > 0:
	case o.Incomplete:
		add("A reviewer could not read all of the change", "None of its findings is open, but a pass needs all of the change to be read.")
	case len(o.CriticalIssues) == 0:
		add("A reviewer failed the change without naming a fault", strings.Join(o.Suggestions, "\n\n"))
	case !o.ProvedReading:
		add("A reviewer did not prove that it read the change", "Its issues are cleared, but a pass needs a quote of a changed line.")
	}
	return reasons
}

// unnamedCriteria returns a finding for each criterion that the reviewer fails, and that none of its issues names.
func (o Opinion) unnamedCriteria() (findings []Finding) {
	for _, result := range o.Checks {
		isNamed := slices.ContainsFunc(o.CriticalIssues, func(f Finding) bool { return f.Criterion == result.Criterion })
		if result.Result == Fail && !isNamed {
			title := "The change fails the criterion " + result.Criterion
			findings = append(findings, Finding{Title: title, Detail: result.Detail, Criterion: result.Criterion, Evidence: []evidence.Citation{}})
		}
	}
	return findings
}

// findingsNotIn returns the reviewer's findings that are in none of the issues.
func (o Opinion) findingsNotIn(issues []Issue) []Finding {
	left := slices.Clone(o.CriticalIssues)
	for _, issue := range issues {
		for _, claim := range issue.Claims() {
			if k := slices.IndexFunc(left, claim.equal); k >= 0 && claim.Seat == o.Seat {
				left = slices.Delete(left, k, k+1)
			}
		}
	}
	return left
}

// addReasonsToFail adds the issues that explain the FAIL of a reviewer who has no open finding. Nobody can clear them.
func (j *Judgement) addReasonsToFail(seat string, reasons []Finding) {
	for _, finding := range reasons {
		issue := Issue{ID: newID(finding, nil, 0), Finding: finding, FoundBy: []string{seat}}
		k := slices.IndexFunc(j.Open, func(known Issue) bool { return len(known.Fingerprint) == 0 && known.Title == finding.Title })
		if k < 0 {
			k = len(j.Open)
			j.Open = append(j.Open, issue)
		} else {
			j.Open[k] = j.Open[k].mergedWith(issue)
		}
		j.Open[k].Status = j.Open[k].status()
	}
}
