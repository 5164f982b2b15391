package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"conduct/conductor/evidence"
	"conduct/conductor/report"
	"conduct/internal/plain"
)

// maxDiffLines is the length of the longest diff that the report shows. A longer one is only in its file.
const maxDiffLines = 150

// reportData is what the report needs to know about a finished run.
type reportData struct {
	Verdict
	outcome, title, briefing string
	items                    []*Item
	// original is the user's document if fromUser is true, and otherwise the executor's first proposal.
	original string
	fromUser bool
}

// document returns a design review that the user can pass on unchanged. It starts with what needs a decision, then has
// the proposal and its changes, and ends with the history of the rounds.
func (r reportData) document() report.Document {
	doc := report.Document{Title: "Design review: " + r.title}
	if len(r.ForHuman) > 0 {
		doc.Section("Needs a decision", append(r.outcomeBlocks(), itemBlocks(r.ForHuman)...)...)
	} else {
		doc.Section("Verdict", r.outcomeBlocks()...)
	}
	doc.Section("Unresolved", itemBlocks(r.Unresolved)...)
	doc.Section("Decided by a person", r.decisions())
	doc.Section("The proposal", report.Prose(r.Proposal))
	doc.Section("How it differs from the original", r.changes()...)
	doc.Section("The scope, as the arbiter stated it", report.Prose(r.briefing))
	doc.Section("Shared root causes", r.sharedCauses())
	doc.Section("Tests to write", r.tests())
	doc.Section("Dismissed", r.dismissed())
	doc.Section("How the argument went", r.historyBlocks()...)
	return doc
}

// summary says in one sentence how the run ended.
func (r reportData) summary() string {
	const collapse = "Verification failed: in round %d the challenger %s. This is a collapse, and the design is not verified."
	rounds := plain.Count(r.Rounds, "round")
	remaining := len(r.Unresolved) + len(r.ForHuman)
	switch {
	case r.Collapse == CollapseAcquiescence:
		return fmt.Sprintf(collapse, r.Rounds, "agreed without reasons")
	case r.Collapse == CollapseSurrender:
		return fmt.Sprintf(collapse, r.Rounds, "gave up and stopped tracking its items")
	case r.outcome == Escalated:
		items := plain.Count(len(r.ForHuman), "item")
		return fmt.Sprintf("A person must decide on %s before this design is built. Nothing else is open after %s.", items, rounds)
	case r.outcome == MaxRounds && remaining == 0:
		return fmt.Sprintf("Not verified: the challenger still objected after %s, the maximum, though nothing that was upheld is open.", rounds)
	case r.outcome == MaxRounds:
		return fmt.Sprintf("Not verified: after %s, the maximum, the review ends with %s.", rounds, plain.Count(remaining, "remaining item"))
	case r.Rulings.Valid == 0:
		return fmt.Sprintf("Consensus after %s: no contradiction was upheld.", rounds)
	}
	decided := len(r.decisions())
	resolved := plain.Count(len(r.Resolved)-decided, "contradiction")
	if decided > 0 {
		const text = "Consensus after %s: the design holds as revised, with %s resolved, %d decided by a person and none open."
		return fmt.Sprintf(text, rounds, resolved, decided)
	}
	return fmt.Sprintf("Consensus after %s: the design holds as revised, with %s resolved and none open.", rounds, resolved)
}

func (r reportData) outcomeBlocks() []report.Block {
	tone := map[string]report.Tone{Consensus: report.Good, Escalated: report.Warning, MaxRounds: report.Bad, Collapse: report.Bad}[r.outcome]
	return []report.Block{
		report.Notice{Tone: tone, Text: r.summary()},
		report.Facts{
			{Name: "Outcome", Value: r.outcome},
			{Name: "Rounds", Value: r.Rounds},
			{Name: "For a person", Value: len(r.ForHuman)},
			{Name: "Unresolved", Value: len(r.Unresolved)},
			{Name: "Resolved", Value: len(r.Resolved)},
		},
	}
}

var whyText = map[string]string{
	WhyDecision:   "It is a product decision, which no design can make.",
	WhyFrameShift: "Frame shift: the executor renamed the defect and did not remove it. Accept the risk, or have the design changed.",
	WhyStalled:    "It stayed unresolved for three rounds in a row. Accept it, or choose another approach.",
	WhyNeverRuled: "The arbiter never ruled on it. Decide whether it is real.",
}

// itemBlocks shows items in full, the most severe first.
func itemBlocks(items []*Item) []report.Block {
	severityRank := func(item *Item) int {
		return slices.Index([]string{"low", "medium", "high", "critical"}, strings.ToLower(item.Severity))
	}
	var blocks []report.Block
	sorted := slices.SortedStableFunc(slices.Values(items), func(a, b *Item) int { return severityRank(b) - severityRank(a) })
	for _, item := range sorted {
		var points report.List
		for _, point := range []struct{ name, text string }{
			{"Why you", whyText[item.Why]}, {"Evidence", item.Evidence}, {"Arbiter", cmp.Or(item.Reason, "No ruling.")},
			{"Executor", item.Response}, {"On that answer", item.Remark},
		} {
			if point.text != "" {
				points = append(points, fmt.Sprintf("**%s:** %s", point.name, point.text))
			}
		}
		blocks = append(blocks, report.Subheading(item.heading()), report.Prose(item.Text), points, evidence.Block(item.Citations))
	}
	return blocks
}

func (item *Item) subject() string { return plain.Truncate(cmp.Or(item.Target, item.Text), 80) }

func (item *Item) heading() string {
	heading := item.ID + ": " + item.subject()
	if item.Severity != "" {
		heading += " (" + plain.Truncate(item.Severity, 20) + ")"
	}
	return heading
}

// unifiedDiff returns the diff from the original to the final proposal, or "" if they are the same.
func (r reportData) unifiedDiff() string {
	lines := func(text string) []byte { return []byte(strings.TrimSpace(plain.Text(text)) + "\n") }
	_, hunks, _ := strings.Cut(string(diff.Diff("original", lines(r.original), "revised", lines(r.Proposal))), "\n")
	return hunks
}

func (r reportData) changes() []report.Block {
	original := "the executor's first proposal"
	if r.fromUser {
		original = "the document under review"
	}
	var resolved report.List
	for _, item := range r.Resolved {
		if item.Status == Decided {
			continue
		}
		how := cmp.Or(item.Response, item.Remark, "no explanation was given.")
		resolved = append(resolved, fmt.Sprintf("**%s.** %s\n\nResolved: %s", item.heading(), item.Text, how))
	}
	switch changed := r.unifiedDiff(); {
	case changed == "":
		return []report.Block{resolved, report.Prose("The text is that of " + original + ", unchanged.")}
	case strings.Count(changed, "\n") > maxDiffLines:
		text := fmt.Sprintf("The changes to %s are too many to show here. They are in `%s`, in the run's folder.", original, diffFile)
		return []report.Block{resolved, report.Prose(text)}
	default:
		return []report.Block{resolved, report.Prose("Against " + original + ":"), report.Code{Language: "diff", Text: changed}}
	}
}

// sharedCauses lists the root causes that two or more valid items have.
func (r reportData) sharedCauses() report.Table {
	var causes []string
	sharing := map[string][]*Item{}
	for _, item := range r.items {
		cause := strings.ToLower(strings.TrimRight(plain.Line(item.RootCause), "."))
		if cause == "" || item.Validity != Valid {
			continue
		}
		sharing[cause] = append(sharing[cause], item)
		if len(sharing[cause]) == 2 {
			causes = append(causes, cause)
		}
	}
	table := report.Table{Header: []string{"Root cause", "Items"}}
	for _, cause := range causes {
		table.Rows = append(table.Rows, []string{sharing[cause][0].RootCause, ids(sharing[cause])})
	}
	return table
}

func (r reportData) tests() report.List {
	var tests report.List
	for _, item := range r.items {
		if item.Validity == Valid {
			tests = append(tests, fmt.Sprintf("**%s:** %s", item.ID, cmp.Or(item.TestCase, "The arbiter gave no test case.")))
		}
	}
	return tests
}

func (r reportData) decisions() report.List {
	var list report.List
	for _, item := range r.Resolved {
		if item.Status == Decided {
			list = append(list, fmt.Sprintf("**%s.** %s\n\nDecision: %s", item.heading(), item.Text, item.Decision))
		}
	}
	return list
}

func (r reportData) dismissed() report.List {
	var list report.List
	for _, item := range r.Dismissed {
		list = append(list, fmt.Sprintf("**%s:** %s\n\n%s: %s", item.ID, item.Text, item.Validity, item.Reason))
	}
	return list
}

func (r reportData) historyBlocks() []report.Block {
	facts := report.Facts{
		{Name: "VALID / WEAK / INVALID", Value: fmt.Sprintf("%d / %d / %d", r.Rulings.Valid, r.Rulings.Weak, r.Rulings.Invalid)},
		{Name: "Frame shifts", Value: r.FrameShifts},
		{Name: "Collapse", Value: cmp.Or(r.Collapse, "none")},
		{Name: "Audits", Value: r.Audits},
	}
	blocks := []report.Block{facts, r.historyGrid()}
	if r.Arm == ArmV1 {
		const text = "This run is the placebo arm (--v1): the challenger was not told to look for frame shifts."
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: text})
	}
	blocks = append(blocks, report.Prose("The arbiter's last comment: "+r.ArbiterReason))
	if len(r.Notes) > 0 {
		blocks = append(blocks, report.Subheading("Where a model was overruled"), report.List(r.Notes))
	}
	return blocks
}

// historyGrid shows the challenger's state in each round, and below it the status of each item.
func (r reportData) historyGrid() report.Grid {
	states := map[string]report.Cell{
		SustainedDisagreement: {Text: "objects"},
		RationalConsensus:     {Text: "agrees", Tone: report.Good},
		CollapseAcquiescence:  {Text: "agrees without reasons", Tone: report.Bad},
		CollapseSurrender:     {Text: "gives up", Tone: report.Bad},
	}
	grid := report.Grid{Rows: []report.GridRow{{Name: "Challenger"}}}
	for i, state := range r.States {
		grid.Columns = append(grid.Columns, "Round "+strconv.Itoa(i+1))
		grid.Rows[0].Cells = append(grid.Rows[0].Cells, states[state])
	}
	for _, item := range r.items {
		cells := make([]report.Cell, r.Rounds)
		for i, status := range item.History {
			if i == 0 || status == Open || status != item.History[i-1] {
				cells[item.Round-1+i] = item.cell(status)
			}
		}
		grid.Rows = append(grid.Rows, report.GridRow{Name: item.ID, Cells: cells, Note: item.subject()})
	}
	return grid
}

func (item *Item) cell(status Status) report.Cell {
	switch status {
	case Open:
		return report.Cell{Text: "open", Tone: report.Bad}
	case Resolved:
		return report.Cell{Text: "resolved", Tone: report.Good}
	case ForHuman:
		return report.Cell{Text: "for a person", Tone: report.Warning}
	case Decided:
		return report.Cell{Text: "decided", Tone: report.Good}
	case Dismissed:
		return report.Cell{Text: item.Validity}
	default:
		return report.Cell{Text: "no ruling", Tone: report.Warning}
	}
}
