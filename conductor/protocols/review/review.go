// Package review decides whether a change can ship. Independent reviewers must all pass it, and the project's own
// checks must have run and be enough for its risk.
//
// [Prepare] finds the change and reads the settings from its old side, [Pending.Plan] fills a plan, and [Protocol] runs
// it. A model never makes the final decision. Go turns a PASS with a failed criterion into a FAIL, refuses a PASS with
// no proof of reading, and decides the test gate from the real results of the checks. [Judge] decides which issues are cleared.
//
// Another protocol can have its own patch reviewed with [OfPatch], and can read a finished review with [Findings].
package review

import (
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
	"conduct/internal/lists"
)

var (
	// ReviewerRole is exported for the protocols that have their patches reviewed.
	ReviewerRole = conductor.Role{Name: "reviewer", Flag: "reviewers", Default: 2, Min: 2, Max: 3}
	fixerRole    = conductor.Role{Name: "fixer", Flag: "fixer", Single: true}
)

// Protocol is the review protocol.
var Protocol = conductor.Protocol{
	Name:   "review",
	Roles:  []conductor.Role{ReviewerRole, fixerRole},
	Flow:   conductor.Flow(flow),
	Reask:  true,
	Relist: relist,
}

// maxFixes is the number of tries that --fix gets before the change is escalated to the user.
const maxFixes = 3

// flow reviews the change. With in.Fix, it has a failed change fixed and reviewed again until it passes.
func flow(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	if err := run.RequireSameCopy(ctx); err != nil {
		return conductor.Outcome{}, err
	}
	edits, err := loadEdits(run.Path(editsFile))
	if err != nil {
		return conductor.Outcome{}, err
	}
	if err := run.WriteDocument(runfolder.ProblemFile, in.problem(run, edits)); err != nil {
		return conductor.Outcome{}, err
	}
	first, err := in.reviewVersion(ctx, run, version{edits: edits})
	if err != nil {
		return conductor.Outcome{}, err
	}
	last := first
	var fixes []Fix
	if in.Fix && len(edits) > 0 {
		if last, fixes, err = in.fixUntilItPasses(ctx, run, first); err != nil {
			return conductor.Outcome{}, err
		}
	}
	verdict, err := in.verdict(ctx, run, first, last, fixes)
	if err != nil {
		return conductor.Outcome{}, err
	}
	if verdict.Patched {
		if err := run.WriteFile(runfolder.PatchFile, last.patch); err != nil {
			return conductor.Outcome{}, err
		}
	}
	if in.SARIF != nil {
		if err := in.SARIF.Write(verdict); err != nil {
			return conductor.Outcome{}, err
		}
	}
	return outcome(run, verdict, last.patch), nil
}

// version is the state of the change in one round.
type version struct {
	// round and variant are part of the keys of the calls and commands about this version.
	round   int
	variant string
	// edits turn the old side into this version.
	edits []git.Edit
	// patch turns the run's copy into this version. A model wrote it, and it is empty for the original change.
	patch []byte
	// reading is set once the version is under review.
	reading
}

func (v version) patches() [][]byte {
	if len(v.patch) == 0 {
		return nil
	}
	return [][]byte{v.patch}
}

// roundResult is a version, with the reviewers' answers and the results of the checks.
type roundResult struct {
	version
	diff     *change.Diff
	opinions []Opinion
	// issues block the version. cleared also has those of the earlier versions.
	issues, cleared []Issue
	// dismissals are those that the reviewers were told of.
	dismissals []dismissal.Decision
	// dispute is the fixer's answer, if it would not change this version.
	dispute *FixSummary
	checks  []Check
	// trials is nil if none were needed.
	trials *Trials
}

// reviewVersion has the reviewers read a version while the checks and the trials run.
func (in Input) reviewVersion(ctx context.Context, run *conductor.Run, v version) (*roundResult, error) {
	diff, err := change.NewDiff(ctx, v.edits)
	if err != nil {
		return nil, err
	}
	if err := addToCopy(ctx, run, diffFile, []byte(diff.Text)); err != nil {
		return nil, err
	}
	if v.reading, err = in.newReading(ctx, run, v, diff); err != nil {
		return nil, err
	}
	risk, err := in.rateRisk(v.edits, nil)
	if err != nil {
		return nil, err
	}
	files, err := v.files(ctx, run)
	if err != nil {
		return nil, err
	}
	in.Dismissals = dismissal.Holding(in.Dismissals, files)
	result := &roundResult{version: v, diff: diff}
	result.dismissals = lists.Map(in.toldDismissals(), func(d dismissal.Dismissal) dismissal.Decision { return d.Decision })
	err = conductor.Parallel(
		func() error {
			j, err := in.findIssues(ctx, run, v, diff)
			result.opinions, result.issues, result.cleared = j.Opinions, j.Open, j.Cleared
			return err
		},
		func() (err error) {
			if result.checks, err = in.runChecks(ctx, run, v); err != nil {
				return err
			}
			result.trials, err = in.runTrials(ctx, run, v, result.checks, risk.Level)
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	return result, nil
}

// rejected reports whether a reviewer failed the version.
func (r *roundResult) rejected() bool { return len(r.issues) > 0 }

// failed reports whether a reviewer or a check failed the version.
func (r *roundResult) failed() bool {
	return r.rejected() || slices.ContainsFunc(r.checks, Check.blamesChange)
}

// verdict rates the risk of the last version, and decides the gate and the outcome.
func (in Input) verdict(ctx context.Context, run *conductor.Run, first, last *roundResult, fixes []Fix) (Verdict, error) {
	risk, err := in.rateRisk(last.edits, last.opinions)
	if err != nil {
		return Verdict{}, err
	}
	if last.trials == nil {
		// A reviewer may have raised the risk.
		if last.trials, err = in.runTrials(ctx, run, last.version, last.checks, risk.Level); err != nil {
			return Verdict{}, err
		}
	}
	gate, err := in.decideGate(ctx, run, first, last, risk.Level)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{
		Change:       in.Title,
		Files:        lists.OrEmpty(last.diff.Files),
		NotReviewed:  lists.OrEmpty(in.NotReviewed),
		Rubric:       in.Rubric,
		Parts:        len(last.parts),
		Since:        in.progress(first),
		Reviewers:    lists.OrEmpty(last.opinions),
		Issues:       last.issues,
		Cleared:      last.cleared,
		Suggestions:  mergeSuggestions(last.opinions),
		Dismissals:   last.dismissals,
		Risk:         risk.Level,
		RiskReason:   risk.Why,
		Checks:       lists.OrEmpty(last.checks),
		GateResult:   gate,
		FirstIssues:  first.issues,
		FirstCleared: first.cleared,
		FirstChecks:  lists.OrEmpty(lists.Filter(first.checks, Check.failed)),
		FixRounds:    len(fixes),
		Fixes:        lists.OrEmpty(fixes),
		Dispute:      last.dispute,
		Patched:      len(fixes) > 0 && len(last.patch) > 0,
		Anchor:       first.diff.FirstLine(),
	}
	if last.trials != nil {
		v.Trials = *last.trials
	}
	v.Reach = lists.OrEmpty(v.Reach)
	switch {
	case last.failed() && (len(fixes) > 0 || v.Dispute != nil):
		v.Outcome = Escalated
	case last.failed():
		v.Outcome = Naughty
	case v.Gate == GateDegraded:
		v.Outcome = Degraded
	case v.Gate == GateNotSufficient || len(in.NotReviewed) > 0:
		v.Outcome = NotSufficient
	case len(fixes) > 0:
		v.Outcome = Fixed
	default:
		v.Outcome = Nice
	}
	v.FirstPass = v.Outcome == Nice
	return v, nil
}
