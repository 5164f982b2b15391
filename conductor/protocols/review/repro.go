package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/journal"
	"conduct/conductor/proof"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// maxRepros limits the lines that are run for one version.
const maxRepros = 10

// Reproduction is the result of an issue's repro.
type Reproduction struct {
	Line string `json:"line"`
	// Summary is a sentence that says why the issue counts as reproduced, or why not.
	Summary string `json:"summary"`
	// Output is the end of what the line printed with the change.
	Output string `json:"output,omitempty"`
}

// reproResult is journalled, because a line that could not be run may run at resume.
type reproResult struct {
	Reproduced   bool         `json:"reproduced"`
	Reproduction Reproduction `json:"reproduction"`
}

// reproduce runs the repros of the issues that are not dismissed, one at a time, and adds the results to them.
func (in Input) reproduce(ctx context.Context, run *conductor.Run, v version, files evidence.Files, issues []Issue) error {
	var tried []reproResult
	for i, issue := range issues {
		for _, claim := range issue.Claims() {
			if strings.TrimSpace(claim.Repro) == "" || issues[i].Reproduced || issue.dismissedBy(in.Dismissals) != nil {
				continue
			}
			result := reproResult{Reproduction: Reproduction{Line: claim.Repro}}
			switch k := slices.IndexFunc(tried, func(r reproResult) bool { return r.Reproduction.Line == claim.Repro }); {
			case k >= 0:
				result = tried[k]
			case !run.Tools().Commands:
				result.Reproduction.Summary = "The repro was not run, because commands are off."
			case in.WholeFiles:
				result.Reproduction.Summary = "The repro was not run, because whole files have no old side to compare with."
			case len(tried) == maxRepros:
				result.Reproduction.Summary = fmt.Sprintf("The repro was not run, because a review runs at most %d.", maxRepros)
			default:
				var err error
				if result, err = v.tryRepro(ctx, run, files, claim.Repro); err != nil {
					return err
				}
				tried = append(tried, result)
			}
			if issues[i].Reproduction == nil || result.Reproduced {
				issues[i].Reproduced, issues[i].Reproduction = result.Reproduced, &result.Reproduction
			}
		}
	}
	return nil
}

// tryRepro runs a line with the change, and if it really fails, without. A line that cannot be run is no reason to lose a review.
func (v version) tryRepro(ctx context.Context, run *conductor.Run, files evidence.Files, line string) (reproResult, error) {
	key := v.key("repro", newID(Finding{Title: line}, nil, 0))
	return conductor.Once(run, key, func() (reproResult, error) {
		result, err := v.runOnBothSides(ctx, run, files, key, line)
		if err != nil && ctx.Err() == nil && !journal.DiskFull(err) {
			result.Reproduction.Summary = "The repro could not be run: " + plain.Truncate(err.Error(), 200)
			return result, nil
		}
		return result, err
	})
}

func (v version) runOnBothSides(ctx context.Context, run *conductor.Run, files evidence.Files, key, line string) (reproResult, error) {
	result := reproResult{Reproduction: Reproduction{Line: line}}
	changed, err := runRepro(ctx, run, key+"/new", "an issue's repro", line, v.patches())
	if err != nil {
		return result, err
	}
	result.Reproduction.Output = tail(changed.Output, 8<<10)
	if reason := proof.WhyNotRed(changed, files, git.Paths(v.edits)); reason != "" {
		result.Reproduction.Summary = "Not reproduced: with the change, " + reason + "."
		return result, nil
	}
	undo, err := v.replacement(ctx, run, v.edits, oldContent)
	if err != nil {
		return result, err
	}
	old, err := runRepro(ctx, run, key+"/old", "an issue's repro, without the change", line, append(v.patches(), undo))
	if err != nil {
		return result, err
	}
	result.Reproduced = reproPasses(old)
	result.Reproduction.Summary = "Not reproduced: it fails with the change, but on the old side it " + old.Summary() + "."
	if result.Reproduced {
		result.Reproduction.Summary = "Reproduced: it passes on the old side, and with the change it " + changed.Summary() + "."
	}
	return result, nil
}

// runRepro runs a reviewer's line as a seat's own command runs, in a new copy with the patches applied.
func runRepro(ctx context.Context, run *conductor.Run, key, purpose, line string, patches [][]byte) (checks.Result, error) {
	patches = lists.Filter(patches, func(patch []byte) bool { return len(patch) > 0 })
	runs, err := run.Experiment(ctx, key, conductor.Line{Text: line, Patches: patches, Purpose: purpose, Timeout: run.CommandTime()})
	if err != nil {
		return checks.Result{}, err
	}
	return runs[0], nil
}

// reproPasses is for a line that has been seen to fail on another version, and so does something, whatever its text suggests.
func reproPasses(r checks.Result) bool {
	return r.Status == checks.Passed || r.Status == checks.DoesNothing
}
