package verify

import (
	"cmp"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

// These limits keep a prompt from growing with the length of the run. The latest closed items get one line each, those
// before them are listed by id, and the rest are only counted.
const (
	maxItemLines = 12
	maxListedIDs = 100
	lineWidth    = 100
)

// fullText describes items with everything that a seat needs to argue about them.
func fullText(items []*Item) string {
	var b strings.Builder
	field := func(name, text string) {
		text = strings.TrimSpace(text)
		if text != "" {
			fmt.Fprintf(&b, "%s: %s\n", name, strings.ReplaceAll(text, "\n", "\n    "))
		}
	}
	for _, item := range items {
		fmt.Fprintf(&b, "\n%s\n", plain.Line(fmt.Sprintf("%s (round %d; %s; severity %s)", item.ID, item.Round, item.Type, item.Severity)))
		field("Target", item.Target)
		field("Contradiction", item.Text)
		field("Evidence", item.Evidence)
		b.WriteString(evidence.Lines(item.Citations))
		field("Upheld because", item.Reason)
		field("Root cause", item.RootCause)
		field("Test case", item.TestCase)
		if item.answeredIn > 0 {
			field(fmt.Sprintf("Executor's response in round %d", item.answeredIn), cmp.Or(item.Response, "none"))
		}
		field("Last remark on it", item.Remark)
	}
	return strings.TrimSpace(b.String())
}

// oneLineEach briefly describes items that no seat can argue about any more.
func oneLineEach(items []*Item) string {
	var lines []string
	older := items[:max(0, len(items)-maxItemLines)]
	if len(older) > 0 {
		named := older[max(0, len(older)-maxListedIDs):]
		lines = append(lines, fmt.Sprintf("%s, ending with: %s", plain.Count(len(older), "earlier item"), ids(named)))
	}
	for _, item := range items[len(older):] {
		state := item.Validity
		if item.Status != Dismissed {
			state = cmp.Or(item.Why, string(item.Status))
		}
		if item.RootCause != "" {
			state += "; root cause: " + plain.Truncate(item.RootCause, lineWidth/2)
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", item.ID, state, plain.Truncate(item.Text, lineWidth)))
	}
	return strings.Join(lines, "\n")
}

func claimLines(claims []Claim) string {
	lines := make([]string, len(claims))
	for i, claim := range claims {
		switch reason := cmp.Or(claim.Remark, "(no reason given)"); {
		case !claim.Mentioned:
			lines[i] = claim.Item.ID + " is not mentioned"
		case claim.Resolved:
			lines[i] = claim.Item.ID + " is called resolved: " + reason
		default:
			lines[i] = claim.Item.ID + " is called unresolved: " + reason
		}
	}
	return strings.Join(lines, "\n")
}

func bullets(texts []string) string {
	return strings.Join(lists.Map(texts, func(text string) string { return "- " + plain.Line(text) }), "\n")
}
