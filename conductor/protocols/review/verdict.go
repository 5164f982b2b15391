package review

import (
	"conduct/conductor/change"
	"conduct/sandbox/snapshot"
)

// The outcomes. Only Nice and Empty exit 0.
const (
	Nice          = "nice"
	Naughty       = "naughty"
	NotSufficient = "not-sufficient"
	Degraded      = "degraded"
	Fixed         = "fixed"
	Escalated     = "escalated"
	Empty         = "empty"
)

// EmptyVerdict is the verdict when there is no change. It has the keys that scripts read, with empty values.
const EmptyVerdict = `{"gate": "OFF", "risk": "low", "fix_rounds": 0, "issues": []}`

// Verdict is the verdict in result.json. The fields whose names start with First describe the original change, and the
// others describe its last version.
type Verdict struct {
	Outcome string `json:"-"`
	// Change says what was compared with what.
	Change      string             `json:"change"`
	Files       []change.File      `json:"files"`
	NotReviewed []snapshot.Omitted `json:"not_reviewed"`
	Rubric      []Criterion        `json:"rubric"`

	Reviewers []Opinion `json:"reviewers"`
	Issues    []Issue   `json:"issues"`

	Risk       change.Level `json:"risk"`
	RiskReason string       `json:"risk_reason"`
	Checks     []Check      `json:"checks"`
	GateResult
	Trials

	// FirstPass says whether the original change passed. FirstIssues and FirstChecks are its issues and failed checks.
	FirstPass   bool    `json:"first_pass"`
	FirstIssues []Issue `json:"first_issues"`
	FirstChecks []Check `json:"first_failed_checks"`
	FixRounds   int     `json:"fix_rounds"`
	Fixes       []Fix   `json:"fixes"`
	// Patched says whether there is a fix.patch. If so, the verdict is about the change with that patch applied.
	Patched bool `json:"patched"`
	// Anchor is the first line of the change. A finding that has no location of its own is shown there.
	Anchor change.Place `json:"anchor"`
}

// Opinion is one reviewer's answer about a version. If there was no valid answer, only Seat and Failure are set.
type Opinion struct {
	Seat    string `json:"seat"`
	Failure string `json:"trouble,omitempty"`
	Review
}

func (o Opinion) isFail() bool { return o.Verdict == Fail }

// Issue is a critical issue, merged from the findings about the same lines.
type Issue struct {
	Finding
	// FoundBy names the seats. The first wrote the Finding, and Also has the findings of the others, in the same order.
	FoundBy []string  `json:"found_by"`
	Also    []Finding `json:"also,omitempty"`
	// Criterion is set if a reviewer failed that criterion but listed no critical issue.
	Criterion string `json:"criterion,omitempty"`
	// Confirmed says whether one of the citations was found in the code.
	Confirmed bool `json:"confirmed"`
}

// Fix is one try of the fixer.
type Fix struct {
	Summary string `json:"summary"`
	// Files are the files that differ from the original change.
	Files []string `json:"files"`
	// DroppedFiles are files that the fixer edited although no finding required it. Those edits are not kept.
	DroppedFiles []string `json:"strayed,omitempty"`
	// DiscardReason says why the try was not reviewed. It is empty for a try that was.
	DiscardReason string `json:"wasted,omitempty"`

	patch []byte
}
