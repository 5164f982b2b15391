package review

import (
	"encoding/json"
	"fmt"

	"conduct/conductor/change"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
)

// Findings returns what a finished review found wrong with the original change, as the problem text for another run.
// It returns a usage fault if the review found nothing.
func Findings(record *runfolder.Record) (string, error) {
	v, err := readVerdict(record)
	if err != nil {
		return "", err
	}
	failures := describeFailures(v.FirstIssues, v.FirstChecks)
	if failures == "" {
		return "", fault.Usage("review %s ended as %s, with no issue and no failed check", record.ID, v.Outcome).
			Hint("name a review that failed")
	}
	return fmt.Sprintf("A review of %s found these faults.\n\n%s", v.Change, failures), nil
}

// RequireChange returns a usage fault if a project is as it was before the change that a review was about. That happens
// after a review of a pull request, a commit or a patch. A project that has been edited since is accepted.
func RequireChange(record *runfolder.Record, project string) error {
	edits, _ := change.DecodeEdits(record.EncodedEdits()) // Without them, nothing shows that the change is missing.
	var unchanged string
	for _, e := range edits {
		switch now, err := git.ReadFile(project, e.Path); {
		case err != nil:
		case now.Equal(e.New):
			return nil
		case now.Equal(e.Old):
			unchanged = e.Path
		}
	}
	if unchanged == "" {
		return nil
	}
	return fault.Usage("the project does not have the change that review %s was about: %s is as it was before", record.ID, unchanged).
		Hint("check out that commit or pull request, or apply that patch; nothing was spent")
}

func readVerdict(record *runfolder.Record) (Verdict, error) {
	result := record.Result()
	switch {
	case result.Protocol != Protocol.Name:
		return Verdict{}, fault.Usage("run %s is a %s, not a review", result.Run, result.Protocol).Hint(`"conduct runs" lists the runs`)
	case result.Status != runfolder.Done:
		return Verdict{}, fault.Usage("review %s is %s, and has no verdict", result.Run, result.Status).Hint("see: conduct show %s", result.Run)
	}
	v := Verdict{Outcome: result.Outcome}
	if err := json.Unmarshal(result.Verdict, &v); err != nil {
		return Verdict{}, fmt.Errorf("reading the verdict of the review: %w", err)
	}
	return v, nil
}
