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
	CriticalIssues []Finding           `json:"critical_issues" jsonschema:"what must be fixed before this ships, worst first"`
	Suggestions    []string            `json:"suggestions" jsonschema:"worth doing, but no reason to block the change"`
	Risk           change.Level        `json:"risk" enum:"low,medium,high,release" jsonschema:"what a mistake here would cost"`
	Verdict        string              `json:"verdict" enum:"PASS,FAIL"`
	// Overruled is set if the reviewer said PASS together with a failed criterion or a critical issue.
	Overruled bool `json:"overruled" answer:"-"`
}

// CriterionResult is a reviewer's result for one criterion.
type CriterionResult struct {
	Criterion string `json:"criterion"`
	Detail    string `json:"detail" jsonschema:"what you checked, and what you found"`
	Result    string `json:"result" enum:"PASS,FAIL"`
}

// Finding is a critical issue as one reviewer described it.
type Finding struct {
	Title    string              `json:"title" jsonschema:"the fault, in one line"`
	Detail   string              `json:"detail" jsonschema:"what triggers it, what then happens, and how to fix it"`
	Evidence []evidence.Citation `json:"evidence" jsonschema:"the faulty line first"`
}

// FixSummary answers the step "fix".
type FixSummary struct {
	Summary string `json:"summary" jsonschema:"for each issue, what you changed, or why you left it"`
}

// Assessment answers the step "assess-tests".
type Assessment struct {
	Tested     []string `json:"tested" jsonschema:"each changed behaviour that a test exercised, with the test's name"`
	Untested   []string `json:"untested" jsonschema:"each changed behaviour that no test exercised"`
	CoversRisk bool     `json:"covers_risk"`
	NextStep   string   `json:"next_step" jsonschema:"the test to add, or the one question to ask; empty if the risk is covered"`
}
