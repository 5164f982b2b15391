package review

import (
	"conduct/conductor/change"
	"conduct/conductor/protocols/review/dismissal"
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
const EmptyVerdict = `{"gate": "OFF", "risk": "low", "fix_rounds": 0, "issues": [], "cleared": []}`

// Verdict is the verdict in result.json. The fields whose names start with First describe the original change, and the
// others describe its last version.
type Verdict struct {
	Outcome string `json:"-"`
	// Change says what was compared with what.
	Change      string             `json:"change"`
	Files       []change.File      `json:"files"`
	NotReviewed []snapshot.Omitted `json:"not_reviewed"`
	Rubric      []Criterion        `json:"rubric"`
	// Parts is the number of parts in which the reviewers read the last version.
	Parts int `json:"parts"`
	// Since is set if the review continues another.
	Since *Progress `json:"since,omitempty"`

	Reviewers []Opinion `json:"reviewers"`
	// Issues block the change. Cleared are those that were withdrawn, dismissed or fixed, in any version.
	Issues      []Issue      `json:"issues"`
	Cleared     []Issue      `json:"cleared"`
	Suggestions []Suggestion `json:"suggestions"`
	// Dismissals are those that the reviewers were told of.
	Dismissals []dismissal.Decision `json:"dismissals,omitempty"`

	Risk       change.Level `json:"risk"`
	RiskReason string       `json:"risk_reason"`
	Checks     []Check      `json:"checks"`
	GateResult
	Trials

	// FirstPass says whether the original change passed. FirstIssues and FirstChecks are its issues and failed checks.
	FirstPass    bool    `json:"first_pass"`
	FirstIssues  []Issue `json:"first_issues"`
	FirstCleared []Issue `json:"first_cleared"`
	FirstChecks  []Check `json:"first_failed_checks"`
	FixRounds    int     `json:"fix_rounds"`
	Fixes        []Fix   `json:"fixes"`
	// Dispute is the fixer's answer, if the fixing ended because it would not change the code.
	Dispute *FixSummary `json:"dispute,omitempty"`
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
	// IssuesCleared is set if the reviewer's FAIL became a PASS.
	IssuesCleared bool `json:"issues_cleared,omitempty"`

	// parts are the answers that the opinion is joined from, if there are several. Otherwise files are those that it is about.
	parts []Opinion
	files []string
}

func (o Opinion) isFail() bool { return o.Verdict == Fail }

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
	// disputes are the fixer's objections, and unchanged is set if it edited no file.
	disputes  []Dispute
	unchanged bool
}
