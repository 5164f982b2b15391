package proof

import (
	"context"
	"fmt"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// PlanRepro runs the user's repro before consent, if there is one, and adds its output to the plan and the brief. With
// mustFail, a repro that passes is an error and not a warning.
func PlanRepro(ctx context.Context, plan *conductor.Plan, required Requirements, mustFail bool) error {
	if required.Repro == "" {
		return nil
	}
	if plan.DryRun() {
		plan.Fact("repro", required.Repro+" (not run in a dry run)", true)
		return nil
	}
	runs, err := plan.Check(ctx, conductor.Command{Line: required.Repro, Repeat: required.Repeat})
	if err != nil {
		return err
	}
	worst := runs.Worst()
	switch {
	case worst.Status == checks.CannotStart && worst.Code >= 126:
		return fault.Usage("--repro could not start: %s", whyNotStarted(ctx, plan, worst)).
			Hint("it runs under sh at the top of a copy of the project, without ignored or withheld files (see --include); " +
				"nothing was spent")
	case worst.Status == checks.CannotStart || worst.Status == checks.Broken:
		plan.Note("The repro %s. Make sure that this is the bug: %s", worst.Summary(), whyNotStarted(ctx, plan, worst))
	case runs.Failures() == 0 && mustFail:
		return fault.Usage("--repro does not fail: it %s", runs.Summary()).
			Hint("it must exit with a code other than 0 while the bug is there. " +
				"If it fails only sometimes, use --repeat N; or say what goes wrong. Nothing was spent")
	case runs.Failures() == 0:
		plan.Note("The repro does not fail: it %s. If it fails only sometimes, use --repeat N.", runs.Summary())
	case worst.Status != checks.Failed:
		plan.Note("The repro %s. Make sure that this is the bug.", worst.Summary())
	}
	withheld := lists.Filter(plan.Listing.Withheld, func(f snapshot.Omitted) bool { return f.Reason != snapshot.ReasonRunFolder })
	if runs.Failures() > 0 && len(withheld) > 0 {
		plan.Note("%s.", DescribeWithheld(lists.Map(withheld, func(f snapshot.Omitted) string { return f.Path })))
	}
	plan.Fact("repro", fmt.Sprintf("%s: %s", required.Repro, runs.Summary()), true)
	if lines := worst.Excerpt(); len(lines) > 0 {
		plan.Fact("its output", lines, true)
	}
	plan.Attach("repro.txt", "conduct ran the repro on this code.\n\n"+runs.Transcript())
	return nil
}

// whyNotStarted quotes the line that says why, and adds what the copy lacks if that explains it.
func whyNotStarted(ctx context.Context, plan *conductor.Plan, r checks.Result) string {
	why := plain.Truncate(r.WhyNotStarted(), 300)
	if cause := missing.Find(ctx, plan.Project, missing.Withheld(plan.Listing), r).String(); cause != "" {
		why = strings.TrimSuffix(why, ".") + ". " + cause
	}
	return why
}

// DescribeWithheld tells the user which files a failing command did not have.
func DescribeWithheld(files []string) string {
	return "These files were withheld from the copy, and a command may need one " +
		"(--include brings back any except a restricted bug or a run folder): " + checks.Names(files)
}
