package review

import (
	"conduct/conductor/change"
	"conduct/conductor/evidence"
)

// The results that a reviewer can give to a change or to one criterion.
const (
	Pass = "PASS"
	Fail = "FAIL"
)

// Review answers the step "review". Verdict comes after the reasons for it, because a model writes the keys in this order.
type Review struct {
	Read           []evidence.Citation `json:"read" jsonschema:"added or removed lines of the diff, from its start, middle and end"`
	Incomplete     bool                `json:"incomplete" jsonschema:"true if you could not read all of the change"`
	Checks         []CriterionResult   `json:"checks" jsonschema:"one for every criterion"`
	EarlierIssues  []FollowUp          `json:"earlier_issues,omitempty" answer:"optional" jsonschema:"one for every earlier issue"`
	CriticalIssues []Finding           `json:"critical_issues" jsonschema:"what must be fixed before this ships, worst first"`
	Suggestions    []string            `json:"suggestions" jsonschema:"worth doing, but no reason to block the change"`
	Risk           change.Level        `json:"risk" enum:"low,medium,high,release" jsonschema:"what a mistake here would cost"`
	Verdict        string              `json:"verdict" enum:"PASS,FAIL"`
	// Overruled is set if the reviewer said PASS together with a failed criterion or a critical issue.
	Overruled bool `json:"overruled" answer:"-"`
	// ProvedReading is set if Read has the proof that a PASS needs.
	ProvedReading bool `json:"proved_reading" answer:"-"`
}

// CriterionResult is a reviewer's result for one criterion.
type CriterionResult struct {
	Criterion string `json:"criterion"`
	Detail    string `json:"detail" jsonschema:"what you checked, and what you found"`
	Result    string `json:"result" enum:"PASS,FAIL"`
}

// Finding is a critical issue as one reviewer described it.
type Finding struct {
	Title     string              `json:"title" jsonschema:"the fault, in one line"`
	Detail    string              `json:"detail" jsonschema:"what triggers it, what then happens, and how to fix it"`
	Criterion string              `json:"criterion,omitempty" answer:"optional" jsonschema:"the criterion that it makes the change fail"`
	Evidence  []evidence.Citation `json:"evidence" jsonschema:"the faulty line first"`
	Repro     string              `json:"repro,omitempty" answer:"optional" jsonschema:"a shell line that fails because of it, or empty"`
	SameAs    string              `json:"same_as,omitempty" answer:"optional" jsonschema:"the id of the same dismissed issue, or empty"`
}

// FollowUp is what a reviewer says about an issue that an earlier review left open.
type FollowUp struct {
	Issue    string              `json:"issue"`
	Reason   string              `json:"reason" jsonschema:"what you checked, and what you found"`
	Evidence []evidence.Citation `json:"evidence" jsonschema:"if it is fixed, lines that were added or removed since then"`
	Fixed    bool                `json:"fixed"`
	// CitesChange is set if Evidence quotes a line that has changed since the issue was found.
	CitesChange bool `json:"cites_change" answer:"-"`
}

// The values of [Ruling.Ruling].
const (
	Upheld  = "upheld"
	Refuted = "refuted"
)

// CrossCheck answers the step "cross-check".
type CrossCheck struct {
	Rulings []Ruling `json:"rulings" jsonschema:"one for every issue to check"`
}

// Ruling is what a reviewer says about an issue that another one found.
type Ruling struct {
	Issue    string              `json:"issue"`
	Reason   string              `json:"reason" jsonschema:"what you checked, and what you found"`
	Evidence []evidence.Citation `json:"evidence" jsonschema:"a refutation needs at least one"`
	SameAs   string              `json:"same_as" answer:"optional" jsonschema:"the id of another issue about the same fault, or empty"`
	Ruling   string              `json:"ruling" enum:"upheld,refuted"`
}

// Replies answers the step "reply".
type Replies struct {
	Replies []Reply `json:"replies" jsonschema:"one for every issue"`
}

// Reply is what a reviewer says to the refutation of its issue.
type Reply struct {
	Issue     string `json:"issue"`
	Reason    string `json:"reason" jsonschema:"why the objection is right, or what it misses"`
	Withdraws bool   `json:"withdraws" jsonschema:"true if nothing in the issue should block the change"`
}

// FixSummary answers the step "fix".
type FixSummary struct {
	Summary  string    `json:"summary" jsonschema:"for each issue, what you changed, or why you left it"`
	Disputes []Dispute `json:"disputes" answer:"optional" jsonschema:"the issues that you left alone because they are mistaken"`
}

// Dispute is a fixer's objection to an issue.
type Dispute struct {
	Issue  string `json:"issue" jsonschema:"its id"`
	Reason string `json:"reason" jsonschema:"why the code is right as it is"`
}

// Assessment answers the step "assess-tests".
type Assessment struct {
	Tested     []string `json:"tested" jsonschema:"each changed behaviour that a test exercised, with the test's name"`
	Untested   []string `json:"untested" jsonschema:"each changed behaviour that no test exercised"`
	CoversRisk bool     `json:"covers_risk"`
	NextStep   string   `json:"next_step" jsonschema:"the test to add, or the one question to ask; empty if the risk is covered"`
}
