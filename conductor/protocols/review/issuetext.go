package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// issuePrompt is an open or dismissed issue as a prompt shows it.
type issuePrompt struct{ ID, Text string }

// task returns the prompt of a step about the issues in asked. It names no author, and does not list one's issues together.
func (c crossChecker) task(ctx context.Context, step string, asked, others []Issue) (string, error) {
	byID := func(a, b Issue) int { return cmp.Compare(a.ID, b.ID) }
	all := slices.Concat(slices.SortedFunc(slices.Values(asked), byID), slices.SortedFunc(slices.Values(others), byID))
	texts, err := c.run.Anonymize(ctx, lists.Map(all, Issue.describe))
	if err != nil {
		return "", err
	}
	shown := make([]issuePrompt, len(all))
	for i, issue := range all {
		shown[i] = issuePrompt{ID: issue.ID, Text: texts[i]}
	}
	return prompts.Render(step, struct {
		Change                   changePrompt
		Asked, Others, Dismissed []issuePrompt
	}{c.citedPrompt(c.run, c.version, asked), shown[:len(asked)], shown[len(asked):], c.dismissedPrompts()}), nil
}

// describe returns an issue as text for a prompt. It names no seat.
func (i Issue) describe() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n%s\n", i.Title, i.Detail)
	for _, also := range i.Also {
		fmt.Fprintf(&text, "Also reported as: %s\n%s\n", also.Title, also.Detail)
	}
	text.WriteString(evidence.Lines(i.citations()))
	if r := i.Reproduction; r != nil {
		fmt.Fprintf(&text, "Its repro: %s\n$ %s\n%s", r.Summary, r.Line, tail(r.Output, 4<<10))
	}
	for _, remark := range i.Discussion {
		if remark.Stance == Refutes || remark.Stance == Keeps {
			fmt.Fprintf(&text, "A reviewer %s it: %s\n%s", remark.Stance, remark.Reason, evidence.Lines(remark.Evidence))
		}
	}
	if lines := i.changedLines(); len(lines) > 0 {
		text.WriteString("These lines were added or removed after it was found:\n" + evidence.Lines(lines))
	}
	return text.String()
}

// toldDismissals returns the dismissals that prompts show. An older one still clears the very same finding.
func (c Contest) toldDismissals() []dismissal.Dismissal {
	const maxTold = 50
	return c.Dismissals[:min(len(c.Dismissals), maxTold)]
}

func (c Contest) dismissedPrompts() []issuePrompt {
	return lists.Map(c.toldDismissals(), func(d dismissal.Dismissal) issuePrompt {
		text := fmt.Sprintf("%s\n%s\n", plain.Truncate(d.Title, 200), plain.Truncate(d.Detail, 600))
		for _, cited := range d.Evidence[:min(len(d.Evidence), 3)] {
			text += plain.Truncate(fmt.Sprintf("- %s: %s", cited.File, cited.Quote), 300) + "\n"
		}
		return issuePrompt{ID: d.ID, Text: text + "Dismissed because: " + plain.Truncate(d.Reason, 1000)}
	})
}

// describeFailures returns the issues and the failed checks as text for a prompt. It names no seat.
func describeFailures(issues []Issue, done []Check) string {
	var text strings.Builder
	for i, issue := range issues {
		fmt.Fprintf(&text, "Issue %s: %s\n", cmp.Or(issue.ID, fmt.Sprint(i+1)), issue.describe())
	}
	for _, c := range done {
		if c.failed() {
			fmt.Fprintf(&text, "The %s check, `%s`, %s:\n%s\n\n", c.Kind, c.Line, c.Summary, strings.TrimSpace(c.Output))
		}
		if c.OldSide == OldSame || c.OldSide == OldFails {
			fmt.Fprintf(&text, "%s\n\n", c.describeOldSide())
		}
	}
	return strings.TrimSpace(text.String())
}
