package review

import (
	"slices"
	"time"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

// AllIssues returns the open and the cleared issues of the last and the first version. One may be listed twice.
func (v Verdict) AllIssues() []Issue { return slices.Concat(v.Issues, v.FirstIssues, v.Cleared) }

// Dismiss returns a person's decision to dismiss an issue of the review in record. by is "" for the user.
func (i Issue) Dismiss(record *runfolder.Record, reason, by string) (dismissal.Dismissal, error) {
	if len(i.Fingerprint) == 0 {
		return dismissal.Dismissal{}, fault.Usage("%s is not a finding, but a reviewer's FAIL that names no fault in the code", i.ID).
			Hint("only a finding can be dismissed; have the change reviewed again, with --fresh")
	}
	d := dismissal.Dismissal{
		Decision:    dismissal.Decision{ID: i.ID, Title: i.Title, Reason: reason, By: by},
		AlsoIDs:     lists.Map(i.Also, func(c Claim) string { return c.ID }),
		Detail:      i.Detail,
		Evidence:    []evidence.Citation{},
		Fingerprint: i.Fingerprint,
		Run:         record.ID,
		LocalOnly:   record.LocalOnly,
		Restricted:  record.Brief.Restricted,
	}
	for _, c := range i.citations() {
		// Only files in the fingerprint are quoted, because a later run checks only those against its rules for withholding.
		if slices.Contains(i.Fingerprint.Files(), c.File) {
			d.Evidence = append(d.Evidence, evidence.Citation{File: c.File, Line: c.Line, Quote: c.Quote, Check: c.Check})
		}
	}
	return d, nil
}

// FindIssue returns an issue as a person saw it at a certain time: from the newest of the user's own reviews of the project
// that had finished by then. A later review may have carried the issue over to other code, which that person has not seen.
func FindIssue(project, id string, seen time.Time) (found Issue, in *runfolder.Record, err error) {
	const maxClockError = 5 * time.Minute // The time may be from another machine.
	entries, err := runfolder.Index(project)
	if err != nil {
		return Issue{}, nil, err
	}
	for _, entry := range slices.Backward(entries) {
		record := runfolder.Tagged(entry.ID)
		if record == nil || record.Updated.After(seen.Add(maxClockError)) {
			continue
		}
		v, _ := readVerdict(record) // A run of another protocol has no issues.
		issues := v.AllIssues()
		if i := slices.IndexFunc(issues, func(issue Issue) bool { return issue.HasID(id) }); i >= 0 {
			found, in = issues[i], record
			if !record.Updated.After(seen) {
				break
			}
		}
	}
	if in == nil {
		return Issue{}, nil, fault.Usage("none of your finished reviews of %s has an issue %q", project, id).
			Hint(`"conduct show" gives the id under each issue`)
	}
	return found, in, nil
}

// SaveDismissal records the user's decision about an issue that [FindIssue] returned.
func SaveDismissal(project string, record *runfolder.Record, issue Issue, reason string) (dismissal.Dismissal, error) {
	d, err := issue.Dismiss(record, reason, "")
	if err != nil {
		return d, err
	}
	d.Created = time.Now()
	return d, dismissal.Save(project, record.Dir, d)
}
