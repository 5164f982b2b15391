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

// maxDiffLines is the longest diff that a reader is still helped by. A longer one is only in its file.
const maxDiffLines = 150

// review is a finished run, as its report needs it.
type review struct {
	Verdict
	outcome, title, briefing string
	items                    []*Item
	// original is the user's document if fromUser, and else the executor's first proposal.
	original string
	fromUser bool
}

// document is a design review that can be forwarded as it is: what needs a decision, the proposal and how
// it changed, and only then how the argument went.
func (r review) document() report.Document {
	doc := report.Document{Title: "Design review: " + r.title}
	if len(r.ForHuman) > 0 {
		doc.Section("Needs a decision", append(r.standing(), itemBlocks(r.ForHuman)...)...)
	} else {
		doc.Section("Verdict", r.standing()...)
	}
	doc.Section("Unresolved", itemBlocks(r.Unresolved)...)
	doc.Section("The proposal", report.Prose(r.Proposal))
	doc.Section("How it differs from the original", r.changes()...)
	doc.Section("The scope, as the arbiter stated it", report.Prose(r.briefing))
	doc.Section("Shared root causes", r.sharedCauses())
	doc.Section("Tests to write", r.tests())
	doc.Section("Dismissed", r.dismissed())
	doc.Section("How the argument went", r.course()...)
	return doc
}

// summary says in one sentence how the run ended.
func (r review) summary() string {
	rounds := plain.Count(r.Rounds, "round")
	switch {
	case r.Collapse == CollapseAcquiescence:
		return fmt.Sprintf("Verification failed: in round %d the challenger agreed without reasons. This is a collapse, and the design is not verified.", r.Rounds)
	case r.Collapse == CollapseSurrender:
		return fmt.Sprintf("Verification failed: in round %d the challenger gave up and stopped tracking its items. This is a collapse, and the design is not verified.", r.Rounds)
	case r.outcome == Escalated:
		return fmt.Sprintf("A person must decide on %s before this design is built. Nothing else is open after %s.", plain.Count(len(r.ForHuman), "item"), rounds)
	case r.outcome == MaxRounds && len(r.Unresolved)+len(r.ForHuman) == 0:
		return fmt.Sprintf("Not verified: the challenger still objected after %s, the most allowed, though nothing that was upheld is open.", rounds)
	case r.outcome == MaxRounds:
		return fmt.Sprintf("Not verified: after %s, the most allowed, the review ends with %s.", rounds, plain.Count(len(r.Unresolved)+len(r.ForHuman), "unsettled item"))
	case r.Rulings.Valid == 0:
		return fmt.Sprintf("Consensus after %s: no contradiction was upheld.", rounds)
	}
	return fmt.Sprintf("Consensus after %s: the design holds as revised, with %s resolved and none open.", rounds, plain.Count(len(r.Resolved), "contradiction"))
}

func (r review) standing() []report.Block {
	tone := map[string]report.Tone{Consensus: report.Good, Escalated: report.Warning, MaxRounds: report.Bad, Collapse: report.Bad}[r.outcome]
	return []report.Block{
		report.Notice{Tone: tone, Text: r.summary()},
		report.Facts{
			{Name: "Outcome", Value: r.outcome}, {Name: "Rounds", Value: r.Rounds}, {Name: "For a person", Value: len(r.ForHuman)},
			{Name: "Unresolved", Value: len(r.Unresolved)}, {Name: "Resolved", Value: len(r.Resolved)},
		},
	}
}

var whyText = map[string]string{
	WhyDecision:   "It is a product decision, which no design can settle.",
	WhyFrameShift: "Frame shift: the executor renamed the flaw and did not remove it. Accept the risk, or have the design changed.",
	WhyStalled:    "It stayed unresolved three rounds running. Accept it, or choose another approach.",
	WhyNeverRuled: "The arbiter never ruled on it. Decide whether it is real.",
}

// itemBlocks gives items in full, the gravest first.
func itemBlocks(items []*Item) []report.Block {
	gravity := func(item *Item) int {
		return slices.Index([]string{"low", "medium", "high", "critical"}, strings.ToLower(item.Severity))
	}
	var blocks []report.Block
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b *Item) int { return gravity(b) - gravity(a) }) {
		var points report.List
		for _, point := range [][2]string{
			{"Why you", whyText[item.Why]}, {"Evidence", item.Evidence}, {"Arbiter", cmp.Or(item.Reason, "No ruling.")},
			{"Executor", item.Response}, {"On that answer", item.Remark},
		} {
			if point[1] != "" {
				points = append(points, fmt.Sprintf("**%s:** %s", point[0], point[1]))
			}
		}
		blocks = append(blocks, report.Subheading(item.heading()), report.Prose(item.Contradiction.Contradiction), points, evidence.Block(item.Citations))
	}
	return blocks
}

func (item *Item) heading() string {
	heading := item.ID + ": " + plain.Brief(cmp.Or(item.Target, item.Contradiction.Contradiction), 80)
	if item.Severity != "" {
		heading += " (" + plain.Brief(item.Severity, 20) + ")"
	}
	return heading
}

// difference is a unified diff from the original to the final proposal, and empty if they are the same.
func (r review) difference() string {
	lines := func(text string) []byte { return []byte(strings.TrimSpace(plain.Text(text)) + "\n") }
	_, hunks, _ := strings.Cut(string(diff.Diff("original", lines(r.original), "revised", lines(r.Proposal))), "\n")
	return hunks
}

func (r review) changes() []report.Block {
	original := "the executor's first proposal"
	if r.fromUser {
		original = "the document under review"
	}
	var resolved report.List
	for _, item := range r.Resolved {
		resolved = append(resolved, fmt.Sprintf("**%s.** %s\n\nResolved: %s", item.heading(), item.Contradiction.Contradiction, cmp.Or(item.Response, item.Remark, "no account was given.")))
	}
	switch changed := r.difference(); {
	case changed == "":
		return []report.Block{resolved, report.Prose("The text is that of " + original + ", unchanged.")}
	case strings.Count(changed, "\n") > maxDiffLines:
		return []report.Block{resolved, report.Prose(fmt.Sprintf("The changes to %s are too many to show here. They are in `%s`, in the run's folder.", original, diffFile))}
	default:
		return []report.Block{resolved, report.Prose("Against " + original + ":"), report.Code{Language: "diff", Text: changed}}
	}
}

func (r review) sharedCauses() report.Table {
	var causes []string
	sharing := map[string][]*Item{}
	for _, item := range r.items {
		if cause := strings.ToLower(strings.TrimRight(plain.Line(item.RootCause), ".")); cause != "" && item.Verdict == Valid {
			if sharing[cause] = append(sharing[cause], item); len(sharing[cause]) == 2 {
				causes = append(causes, cause)
			}
		}
	}
	table := report.Table{Header: []string{"Root cause", "Items"}}
	for _, cause := range causes {
		table.Rows = append(table.Rows, []string{sharing[cause][0].RootCause, ids(sharing[cause])})
	}
	return table
}

func (r review) tests() report.List {
	var tests report.List
	for _, item := range r.items {
		if item.Verdict == Valid {
			tests = append(tests, fmt.Sprintf("**%s:** %s", item.ID, cmp.Or(item.TestCase, "The arbiter gave no test case.")))
		}
	}
	return tests
}

func (r review) dismissed() report.List {
	var list report.List
	for _, item := range r.Dismissed {
		list = append(list, fmt.Sprintf("**%s:** %s\n\n%s: %s", item.ID, item.Contradiction.Contradiction, item.Verdict, item.Reason))
	}
	return list
}

func (r review) course() []report.Block {
	facts := report.Facts{
		{Name: "VALID / WEAK / INVALID", Value: fmt.Sprintf("%d / %d / %d", r.Rulings.Valid, r.Rulings.Weak, r.Rulings.Invalid)},
		{Name: "Frame shifts", Value: r.FrameShifts},
		{Name: "Collapse", Value: cmp.Or(r.Collapse, "none")},
		{Name: "Audits", Value: r.Audits},
	}
	blocks := []report.Block{facts, r.lives()}
	if r.Arm == ArmV1 {
		blocks = append(blocks, report.Notice{Tone: report.Warning, Text: "This run is the placebo arm (--v1): the challenger was not told to look for frame shifts."})
	}
	blocks = append(blocks, report.Prose("The arbiter's last word: "+r.ArbiterReason))
	if len(r.Notes) > 0 {
		blocks = append(blocks, report.Subheading("Where a model was overruled"), report.List(r.Notes))
	}
	return blocks
}

// lives shows each contradiction over the rounds, under the challenger's state.
func (r review) lives() report.Grid {
	states := map[string]report.Cell{
		SustainedDisagreement: {Text: "objects"}, RationalConsensus: {Text: "agrees", Tone: report.Good},
		CollapseAcquiescence: {Text: "gives way", Tone: report.Bad}, CollapseSurrender: {Text: "gives up", Tone: report.Bad},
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
		grid.Rows = append(grid.Rows, report.GridRow{Name: item.ID, Cells: cells, Note: plain.Brief(cmp.Or(item.Target, item.Contradiction.Contradiction), 80)})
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
	case Dismissed:
		return report.Cell{Text: item.Verdict}
	default:
		return report.Cell{Text: "no ruling", Tone: report.Warning}
	}
}
