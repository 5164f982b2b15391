package review

import (
	"fmt"
	"slices"

	"conduct/conductor/evidence"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/report"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

func (w writer) headline(issue Issue) string {
	return fmt.Sprintf("%s (%s)", plain.Truncate(issue.Title, 200), issue.describeFinders(len(w.Reviewers)))
}

// describeState returns the issue's status, and says if it was reproduced.
func (i Issue) describeState() string {
	if i.Reproduced {
		return string(i.Status) + ", reproduced"
	}
	return string(i.Status)
}

func (w writer) summaryLine(issue Issue) string {
	return w.headline(issue) + ": " + issue.describeState()
}

// openIssues returns the issues that block, and says how to contest one.
func (w writer) openIssues() []report.Block {
	blocks := w.issues(w.Issues)
	switch {
	case slices.ContainsFunc(w.Issues, func(i Issue) bool { return len(i.Fingerprint) > 0 }):
		blocks = append(blocks, w.howToDismiss)
	case len(w.Issues) > 0:
		const text = "No finding is open, but a reviewer's FAIL still counts, and cannot be dismissed. " +
			"With `--fresh`, the reviewers are asked again, and are told of any dismissals."
		blocks = append(blocks, report.Prose(text))
	}
	return blocks
}

func (w writer) issues(issues []Issue) []report.Block {
	var blocks []report.Block
	for i, issue := range issues[:min(len(issues), w.maxItems)] {
		blocks = append(blocks, report.Subheading(fmt.Sprintf("%d. %s", i+1, w.headline(issue))))
		blocks = append(blocks, w.issue(issue)...)
	}
	return append(blocks, w.more(len(issues)))
}

// issue returns what was claimed, what running it showed, and what each side said.
func (l limits) issue(issue Issue) []report.Block {
	facts := report.Facts{{Name: "Id", Value: issue.ID}, {Name: "Status", Value: issue.describeState()}}
	if issue.Criterion != "" {
		facts = append(facts, report.Field{Name: "Criterion", Value: l.clip(issue.Criterion)})
	}
	blocks := []report.Block{facts, report.Prose(l.clip(issue.Detail))}
	for _, also := range issue.Also[:min(len(issue.Also), l.maxItems)] {
		if also.Title != issue.Title {
			blocks = append(blocks, report.Prose(fmt.Sprintf("**Also reported by %s:** %s", also.Seat, plain.Truncate(also.Title, 200))))
		}
		if also.Detail != issue.Detail {
			blocks = append(blocks, report.Prose(fmt.Sprintf("**%s:** %s", also.Seat, l.clip(also.Detail))))
		}
	}
	cited := issue.citations()
	if len(cited) > 0 && !issue.Confirmed {
		blocks = append(blocks, warning("No citation of this issue was found in the code."))
	}
	blocks = append(blocks, l.citations(cited))
	if r := issue.Reproduction; r != nil {
		blocks = append(blocks,
			report.Notice{Text: l.clip(r.Summary)},
			report.Code{Language: "text", Text: "$ " + l.clip(r.Line) + "\n" + tail(r.Output, l.maxText/2)})
	}
	for _, remark := range issue.Discussion[:min(len(issue.Discussion), l.maxItems)] {
		text := fmt.Sprintf("**%s %s:** %s", remark.Seat, remark.Stance.phrase(), l.clip(remark.Reason))
		blocks = append(blocks, report.Prose(text), l.citations(remark.Evidence))
	}
	if len(issue.NotFixed) > 0 && !issue.Status.IsCleared() {
		blocks = append(blocks, report.Prose("**Why it is still open:**"), l.list(issue.NotFixed))
	}
	if issue.Dismissal != nil {
		blocks = append(blocks, report.Facts{{Name: "Dismissed", Value: l.clip(describeDecision(*issue.Dismissal))}})
	}
	return blocks
}

func (s Stance) phrase() string {
	switch s {
	case Doubts:
		return "doubts it, but cites nothing that checks out"
	case SeesFixed:
		return "says that it is fixed"
	default:
		return string(s) + " it"
	}
}

func describeDecision(d dismissal.Decision) string {
	if d.By == "" {
		return fmt.Sprintf("%s (issue %s)", d.Reason, d.ID)
	}
	return fmt.Sprintf("%s (issue %s, by %s)", d.Reason, d.ID, d.By)
}

func (l limits) citations(cited []evidence.Citation) report.Citations {
	return evidence.Block(lists.Map(cited[:min(len(cited), l.maxItems, 5)], func(c evidence.Citation) evidence.Citation {
		c.Quote, c.Note, c.Excerpt = l.clip(c.Quote), l.clip(c.Note), l.clip(c.Excerpt)
		return c
	}))
}

// dismissals shows what the reviewers were told not to report, since that may be why the change passed.
func (w writer) dismissals() []report.Block {
	table := report.Table{Header: []string{"Issue", "Why it was dismissed"}}
	for _, d := range w.Dismissals[:min(len(w.Dismissals), w.maxItems)] {
		table.Rows = append(table.Rows, []string{plain.Truncate(d.Title, 200), w.clip(describeDecision(d))})
	}
	return []report.Block{table, w.more(len(w.Dismissals))}
}
