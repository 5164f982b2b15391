package review

import (
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/sandbox/snapshot"
)

// What a reviewer says of a change or of one criterion.
const (
	Pass = "PASS"
	Fail = "FAIL"
)

// Review answers the step "review". The verdict comes after its grounds, since a model writes in this order.
type Review struct {
	Read           []evidence.Citation `json:"read" jsonschema:"added or removed lines of the diff, from its start, middle and end"`
	Incomplete     bool                `json:"incomplete" jsonschema:"true if you could not read all of the change"`
	Checks         []Mark              `json:"checks" jsonschema:"one for every criterion"`
	CriticalIssues []Finding           `json:"critical_issues" jsonschema:"what must be mended before this ships, worst first"`
	Suggestions    []string            `json:"suggestions" jsonschema:"worth doing, but no reason to hold the change"`
	Risk           change.Level        `json:"risk" enum:"low,medium,high,release" jsonschema:"what a mistake here would cost"`
	Verdict        string              `json:"verdict" enum:"PASS,FAIL"`
	// Overruled is set where the reviewer said PASS beside a failed criterion or a critical issue.
	Overruled bool `json:"overruled" answer:"-"`
}

// Mark is a reviewer's result for one criterion.
type Mark struct {
	Criterion string `json:"criterion"`
	Detail    string `json:"detail" jsonschema:"what you checked, and what you found"`
	Result    string `json:"result" enum:"PASS,FAIL"`
}

// Finding is a critical issue as one reviewer put it.
type Finding struct {
	Title    string              `json:"title" jsonschema:"the fault, in one line"`
	Detail   string              `json:"detail" jsonschema:"what triggers it, what then happens, and how to mend it"`
	Evidence []evidence.Citation `json:"evidence" jsonschema:"the faulty line first"`
}

// Mending answers the step "fix".
type Mending struct {
	Summary string `json:"summary" jsonschema:"for each issue, what you changed, or why you left it"`
}

// Assessment answers the step "assess-tests".
type Assessment struct {
	Tested     []string `json:"tested" jsonschema:"each changed behaviour that a test exercised, with the test's name"`
	Untested   []string `json:"untested" jsonschema:"each changed behaviour that no test exercised"`
	CoversRisk bool     `json:"covers_risk"`
	NextStep   string   `json:"next_step" jsonschema:"the test to add, or the one question to ask; empty if the risk is covered"`
}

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

// EmptyVerdict is the verdict where there is no change: the keys that scripts read, and nothing under them.
const EmptyVerdict = `{"gate": "OFF", "risk": "low", "fix_rounds": 0, "issues": []}`

// Verdict is result.json's verdict. It describes the last version of the change, but for the fields named First.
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
	Testing

	// FirstPass is whether the change passed as it came, and FirstIssues and FirstChecks what failed it then.
	FirstPass   bool    `json:"first_pass"`
	FirstIssues []Issue `json:"first_issues"`
	FirstChecks []Check `json:"first_failed_checks"`
	FixRounds   int     `json:"fix_rounds"`
	Fixes       []Fix   `json:"fixes"`
	// Patched is whether there is a fix.patch, which the verdict then takes as applied.
	Patched bool `json:"patched"`
	// Anchor is the change's first line, where a finding that has no place of its own is shown.
	Anchor change.Place `json:"anchor"`
}

// Opinion is what one reviewer made of a version. Without a valid answer it has only Seat and Trouble.
type Opinion struct {
	Seat    string `json:"seat"`
	Trouble string `json:"trouble,omitempty"`
	Review
}

// Issue is a critical issue, merged from the findings on the same lines.
type Issue struct {
	Finding
	// FoundBy names the seats. The first wrote the Finding, and Also has the others' words.
	FoundBy []string  `json:"found_by"`
	Also    []Finding `json:"also,omitempty"`
	// Criterion is set where a reviewer failed it, but listed no critical issue.
	Criterion string `json:"criterion,omitempty"`
	// Confirmed is whether a citation checked out.
	Confirmed bool `json:"confirmed"`
}

// Check is one of the project's checks, and what came of running it.
type Check struct {
	checks.Check
	Status  checks.Status `json:"status"`
	Summary string        `json:"summary"`
	// Failures names the tests that failed, and Output is the end of what a check that did not pass printed.
	Failures []string `json:"failures,omitempty"`
	Output   string   `json:"output,omitempty"`

	result checks.Result
}

// Fix is one try of the fixer.
type Fix struct {
	Summary string `json:"summary"`
	// Files are those that differ from the change as it came. Strayed are others that the fixer edited with no
	// finding to call for it, and those edits are dropped.
	Files   []string `json:"files"`
	Strayed []string `json:"strayed,omitempty"`
	// Wasted says why the try was not reviewed, or is "".
	Wasted string `json:"wasted,omitempty"`

	patch []byte
}
