package debug

import (
	"context"
	"fmt"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

const maxRecentDiff = 24 << 10

// Symptoms is what the user knows about the bug, in addition to the problem's text.
type Symptoms struct {
	Error, Expected, Actual string
	// Repro is a shell line that fails while the bug is there.
	Repro string
	// inBrief is set if the brief itself has an error, an example, steps to reproduce, or both expected and actual behaviour.
	inBrief bool
	// onlyRepro is set if the repro is the only information about the bug.
	onlyRepro bool
}

// Read records whether the brief already describes the symptoms, in its sections, in an example or in an attachment.
func (s *Symptoms) Read(b *brief.Brief) {
	hasSection := func(words ...string) bool {
		for heading, text := range brief.Sections(brief.Unquote(b.Text)) {
			for _, word := range words {
				if strings.Contains(heading, word) && !isBlank(text) {
					return true
				}
			}
		}
		return false
	}
	s.inBrief = brief.HasExample(b.Text) || hasSection("error", "repro", "traceback", "stack trace", "evidence") ||
		(hasSection("expected") || !isBlank(s.Expected)) && (hasSection("actual") || !isBlank(s.Actual))
	for _, a := range b.Attachments {
		s.inBrief = s.inBrief || a.Kind != brief.KindSpec
	}
}

// Missing returns a usage fault if there is nothing to test a hypothesis against.
func (s *Symptoms) Missing() error {
	if s.inBrief || !isBlank(s.Error) || !isBlank(s.Repro) || !isBlank(s.Expected) && !isBlank(s.Actual) {
		return nil
	}
	return fault.Usage("the brief has no error, no repro, and no expected against actual behaviour").
		Hint("add --error TEXT, --repro CMD, or both --expected TEXT and --actual TEXT; nothing was spent")
}

// Describe adds the symptoms to the brief's text.
func (s *Symptoms) Describe(b *brief.Brief) {
	var text strings.Builder
	writeIfAny(&text, "", b.Text)
	writeIfAny(&text, "\nThe exact error: ", s.Error)
	writeIfAny(&text, "\nExpected: ", s.Expected)
	writeIfAny(&text, "\nActual: ", s.Actual)
	s.onlyRepro = text.Len() == 0 && !s.inBrief
	writeIfAny(&text, "\nThis command shows it: ", s.Repro)
	b.Text = strings.TrimSpace(text.String())
}

// attachContext adds to the brief the repro's output, the recent changes and the toolchains.
func attachContext(ctx context.Context, plan *conductor.Plan, s Symptoms, repeat int) error {
	if plan.DryRun() {
		if s.Repro != "" {
			plan.Fact("repro", s.Repro+" (not run in a dry run)", true)
		}
		return nil
	}
	if s.Repro != "" {
		if err := runRepro(ctx, plan, s, repeat); err != nil {
			return err
		}
	}
	var recent, environment string
	err := conductor.Parallel(
		func() error {
			if plan.WantsHistory() {
				recent = plan.Listing.RecentDiff(ctx, maxRecentDiff)
			}
			return nil
		},
		func() (err error) {
			environment, err = plan.Environment(ctx)
			return err
		},
	)
	if err != nil {
		return err
	}
	plan.Attach("recent-changes.diff", recent)
	plan.Attach("environment.txt", environment)
	return nil
}

func runRepro(ctx context.Context, plan *conductor.Plan, s Symptoms, repeat int) error {
	runs, err := plan.Check(ctx, conductor.Command{Line: s.Repro, Repeat: repeat})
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
	case runs.Failures() == 0 && s.onlyRepro:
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
		plan.Note("%s.", describeWithheld(lists.Map(withheld, func(f snapshot.Omitted) string { return f.Path })))
	}
	plan.Fact("repro", fmt.Sprintf("%s: %s", s.Repro, runs.Summary()), true)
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
