// Package review is a gate for a change: independent reviewers must all pass it, and the project's own checks
// must have run and be enough for its risk.
//
// [Prepare] names the change and reads the terms from its old side; [Pending.Plan] fills a plan; [Protocol] runs
// it. No model's word is the last: Go turns a PASS beside a failed criterion into a FAIL, refuses a PASS with no
// proof of reading, and decides the gate from what the checks really did.
//
// Another protocol can have a patch of its own reviewed with [OfPatch], and read a finished review with
// [Findings].
package review

import (
	"context"
	"embed"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/prompt"
	"conduct/conductor/runfolder"
	"conduct/internal/git"
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = prompt.NewTemplates(promptFiles)

// Protocol is the review protocol.
var Protocol = conductor.Protocol{
	Name:   "review",
	Roles:  []conductor.Role{ReviewerRole, fixer},
	Flow:   conductor.Flow(Run),
	Reask:  true,
	Relist: relist,
}

// MaxFixes is how often --fix tries before it hands the change back.
const MaxFixes = 3

// Run reviews the change, and with in.Fix has it mended and reviewed afresh until it passes.
func Run(ctx context.Context, run *conductor.Run, in Input) (conductor.Outcome, error) {
	edits, err := loadEdits(run.Path(editsFile))
	if err != nil {
		return conductor.Outcome{}, err
	}
	if err := run.WriteDocument(runfolder.ProblemFile, in.problem(run, edits)); err != nil {
		return conductor.Outcome{}, err
	}
	first, err := in.examine(ctx, run, version{edits: edits})
	if err != nil {
		return conductor.Outcome{}, err
	}
	last, fixes := first, []Fix{}
	for in.Fix && len(edits) > 0 && last.failed() && len(fixes) < MaxFixes {
		fix, next, err := in.fix(ctx, run, edits, last, fixes)
		// A version that has been judged is not put to new reviewers, who might pass it by chance.
		if err == nil && fix.Wasted == "" {
			last, err = in.examine(ctx, run, next)
		}
		if err != nil {
			return conductor.Outcome{}, err
		}
		fixes = append(fixes, fix)
	}
	verdict, err := in.conclude(ctx, run, first, last, fixes)
	if err != nil {
		return conductor.Outcome{}, err
	}
	if verdict.Patched {
		err = run.WriteFile(runfolder.PatchFile, last.patch)
	}
	if err == nil && in.SARIF != nil {
		err = in.SARIF.Write(verdict)
	}
	return outcome(run, verdict, last.patch), err
}

// version is the change as it stands in one round.
type version struct {
	// round and variant key the calls and commands about this version.
	round   int
	variant string
	// edits lead from the old side to this version, and patch, which a model wrote, from the run's copy.
	edits []git.Edit
	patch []byte
}

// examined is a version, and what the reviewers and the checks made of it.
type examined struct {
	version
	diff     *change.Diff
	opinions []Opinion
	issues   []Issue
	checks   []Check
}

// examine has the reviewers read a version while the checks run.
func (in Input) examine(ctx context.Context, run *conductor.Run, v version) (*examined, error) {
	diff, err := change.NewDiff(ctx, v.edits)
	if err != nil {
		return nil, err
	}
	e := &examined{version: v, diff: diff}
	if err := placeDiff(ctx, run, diff); err != nil {
		return nil, err
	}
	err = conductor.Parallel(
		func() (err error) { e.opinions, err = in.askReviewers(ctx, run, e); return err },
		func() (err error) { e.checks, err = in.runChecks(ctx, run, v); return err },
	)
	e.issues = mergeIssues(e.opinions)
	return e, err
}

func (e *examined) rejected() bool {
	return slices.ContainsFunc(e.opinions, func(o Opinion) bool { return o.Verdict == Fail })
}

func (e *examined) failed() bool { return e.rejected() || slices.ContainsFunc(e.checks, Check.failed) }

// conclude rates the last version's risk, decides the gate and names the outcome.
func (in Input) conclude(ctx context.Context, run *conductor.Run, first, last *examined, fixes []Fix) (Verdict, error) {
	risk, err := in.rate(last)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{
		Change: in.Title, Files: orEmpty(last.diff.Files), NotReviewed: orEmpty(in.NotReviewed), Rubric: in.Rubric,
		Risk: risk.Level, RiskReason: risk.Why, Reviewers: orEmpty(last.opinions), Issues: last.issues, Checks: orEmpty(last.checks),
		FixRounds: len(fixes), Fixes: orEmpty(fixes), FirstIssues: first.issues, Anchor: first.diff.FirstLine(),
		FirstChecks: slices.DeleteFunc(orEmpty(first.checks), func(c Check) bool { return !c.failed() }),
	}
	if v.Testing, err = in.gate(ctx, run, first, last, risk.Level); err != nil {
		return Verdict{}, err
	}
	switch {
	case last.failed() && len(fixes) > 0:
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
	v.FirstPass, v.Patched = v.Outcome == Nice, len(fixes) > 0 && len(last.patch) > 0
	return v, nil
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
