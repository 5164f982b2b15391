package verify

import (
	"cmp"
	"fmt"
	"strings"

	"conduct/conductor/evidence"
	"conduct/internal/plain"
)

// A prompt gives the latest closed items a line each and those before them their ids, and counts the rest.
// So it stays the same size however long the run is.
const (
	linesKept = 12
	idsKept   = 100
	lineWidth = 100
)

// inFull gives items with all that a seat needs to argue about them.
func inFull(items []*Item) string {
	var b strings.Builder
	field := func(name, text string) {
		if text = strings.TrimSpace(text); text != "" {
			fmt.Fprintf(&b, "%s: %s\n", name, strings.ReplaceAll(text, "\n", "\n    "))
		}
	}
	for _, item := range items {
		fmt.Fprintf(&b, "\n%s\n", plain.Line(fmt.Sprintf("%s (round %d; %s; severity %s)", item.ID, item.Round, item.Type, item.Severity)))
		field("Target", item.Target)
		field("Contradiction", item.Contradiction.Contradiction)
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

// inLines gives items that no seat can argue about any more.
func inLines(items []*Item) string {
	var lines []string
	older := items[:max(0, len(items)-linesKept)]
	if len(older) > 0 {
		named := older[max(0, len(older)-idsKept):]
		lines = append(lines, fmt.Sprintf("%s, ending with: %s", plain.Count(len(older), "earlier item"), ids(named)))
	}
	for _, item := range items[len(older):] {
		standing := item.Verdict
		if item.Status != Dismissed {
			standing = cmp.Or(item.Why, string(item.Status))
		}
		if item.RootCause != "" {
			standing += "; root cause: " + plain.Brief(item.RootCause, lineWidth/2)
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", item.ID, standing, plain.Brief(item.Contradiction.Contradiction, lineWidth)))
	}
	return strings.Join(lines, "\n")
}

func claimLines(claims []Claim) string {
	lines := make([]string, len(claims))
	for i, claim := range claims {
		switch grounds := cmp.Or(claim.Remark, "(no grounds given)"); {
		case !claim.Mentioned:
			lines[i] = claim.Item.ID + " is not mentioned"
		case claim.Resolved:
			lines[i] = claim.Item.ID + " is called resolved: " + grounds
		default:
			lines[i] = claim.Item.ID + " is called unresolved: " + grounds
		}
	}
	return strings.Join(lines, "\n")
}

func bullets(texts []string) string {
	lines := make([]string, len(texts))
	for i, text := range texts {
		lines[i] = "- " + plain.Line(text)
	}
	return strings.Join(lines, "\n")
}
