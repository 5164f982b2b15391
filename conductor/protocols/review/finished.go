package review

import (
	"encoding/json"
	"fmt"

	"conduct/conductor/runfolder"
	"conduct/internal/fault"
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
