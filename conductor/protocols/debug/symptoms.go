package debug

import (
	"context"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/proof"
	"conduct/internal/fault"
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
func attachContext(ctx context.Context, plan *conductor.Plan, s Symptoms, required proof.Requirements) error {
	if err := proof.PlanRepro(ctx, plan, required, s.onlyRepro); err != nil || plan.DryRun() {
		return err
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
