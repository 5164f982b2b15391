package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/internal/plain"
)

// Check is one of the project's checks, with the result of running it.
type Check struct {
	checks.Check
	Status  checks.Status `json:"status"`
	Summary string        `json:"summary"`
	// Failures names the tests that failed.
	Failures []string `json:"failures,omitempty"`
	// Output is the end of what the check printed. It is empty for a check that passed.
	Output string `json:"output,omitempty"`
	// OldSide and Missing are set only for a check that failed.
	OldSide OldSide       `json:"old_side,omitempty"`
	Missing missing.Cause `json:"missing,omitzero"`

	// id names the check in the keys of its commands.
	id     string
	result checks.Result
	// neverHadTests is set for a part of the project that has no tests on either side, while another part's tests pass.
	neverHadTests bool
}

func (c Check) passed() bool { return c.Status == checks.Passed }

func (c Check) failed() bool { return c.Status == checks.Failed || c.Status == checks.Broken }

// blamesChange reports whether the check failed, and the change may be the cause.
func (c Check) blamesChange() bool { return c.failed() && c.OldSide != OldSame }

func (c Check) String() string {
	return fmt.Sprintf("%s: `%s` %s", c.Kind, strings.ReplaceAll(plain.Truncate(c.Line, 120), "`", "'"), c.Summary)
}

// runChecks runs the checks one at a time, because two of them may need the same port.
func (in Input) runChecks(ctx context.Context, run *conductor.Run, v version) ([]Check, error) {
	if in.NoGate {
		return nil, nil
	}
	var done []Check
	for i, check := range in.Checks {
		id := fmt.Sprintf("%s-%d", check.Kind, i+1)
		runs, err := run.Check(ctx, v.key("check", id), conductor.Command{Line: check.Line, Patches: v.patches(), ByModel: len(v.patch) > 0})
		if err != nil {
			return nil, err
		}
		c := newCheck(id, check, runs.Worst(), in.oldFailures)
		if c.failed() {
			if err := in.findCause(ctx, run, v, &c, done); err != nil {
				return nil, err
			}
		}
		if in.inProof && c.OldSide == OldSame && len(c.result.Named(checks.Passed)) > 0 {
			c = newCheck(id, check, c.result, c.Failures)
		}
		done = append(done, c)
	}
	return done, in.markPartsWithoutTests(ctx, run, v, done)
}

// newCheck interprets the result of a check. A check in which only the tests in oldFailures fail counts as passed.
func newCheck(id string, check checks.Check, result checks.Result, oldFailures []string) Check {
	c := Check{
		Check:    check,
		Status:   result.Status,
		Summary:  result.Summary(),
		Failures: result.Named(checks.Failed, checks.Broken),
		id:       id,
		result:   result,
	}
	if c.Status == checks.NoTests && !c.Kind.RunsTests() && result.Code == 0 {
		c.Status = checks.Passed
	}
	isNew := func(name string) bool { return !slices.Contains(oldFailures, name) }
	if c.failed() && len(c.Failures) > 0 && !slices.ContainsFunc(c.Failures, isNew) {
		c.Status = checks.Passed
		c.Summary = "passed, except for what also failed before the fix: " + checks.Names(c.Failures)
	}
	if !c.passed() {
		c.Output = tail(result.Output, 8<<10)
	}
	return c
}

// tail returns the last whole lines of text that fit in limit bytes, after a note if any were left out.
func tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := text[len(text)-limit:]
	if _, lines, ok := strings.Cut(kept, "\n"); ok && lines != "" {
		kept = lines
	}
	return fmt.Sprintf("[the first %d bytes are left out]\n%s", len(text)-len(kept), strings.ToValidUTF8(kept, ""))
}
