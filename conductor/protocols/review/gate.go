package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/settings"
	"conduct/internal/plain"
)

// Gate is what the project's checks prove about a change.
type Gate string

// The gate's results.
const (
	GatePass          Gate = "PASS"
	GateFail          Gate = "FAIL"
	GateNotSufficient Gate = "NOT_SUFFICIENT"
	GateDegraded      Gate = "DEGRADED"
	GateOff           Gate = "OFF"
)

// Testing is the gate's result, and its grounds.
type Testing struct {
	Gate Gate `json:"gate"`
	// Reason says why the gate is short of PASS.
	Reason   string   `json:"gate_reason"`
	Tested   []string `json:"tested"`
	Untested []string `json:"untested"`
	NextStep string   `json:"next_step"`
}

// fall lowers the gate, and keeps the first grounds for the worst result.
func (t *Testing) fall(to Gate, reason, next string) {
	order := []Gate{GateFail, GateDegraded, GateNotSufficient, GatePass}
	if slices.Index(order, to) < slices.Index(order, t.Gate) {
		t.Gate, t.Reason, t.NextStep = to, reason, next
	}
}

// runChecks runs one check after another, since two may want the same port.
func (in Input) runChecks(ctx context.Context, run *conductor.Run, v version) ([]Check, error) {
	if in.NoGate {
		return nil, nil
	}
	var done []Check
	for i, check := range in.Checks {
		key := strings.TrimSuffix(fmt.Sprintf("check/%d/%s-%d/%s", v.round, check.Kind, i+1, v.variant), "/")
		runs, err := run.Check(ctx, key, conductor.Command{Line: check.Line, Patches: v.patches(), ByModel: len(v.patch) > 0})
		if err != nil {
			return nil, err
		}
		result := runs.Worst()
		c := Check{Check: check, Status: result.Status, Summary: result.Summary(), Failures: result.Named(checks.Failed, checks.Broken), result: result}
		if c.Status == checks.NoTests && !c.Kind.RunsTests() {
			c.Status = checks.Passed
		}
		if c.failed() && len(c.Failures) > 0 && !slices.ContainsFunc(c.Failures, func(name string) bool { return !slices.Contains(in.oldFailures, name) }) {
			c.Status, c.Summary = checks.Passed, "passed, but for what failed before the fix too: "+checks.Names(c.Failures)
		}
		if c.Status != checks.Passed {
			c.Output = tail(result.Output, 8<<10)
		}
		done = append(done, c)
	}
	return done, nil
}

func (c Check) failed() bool { return c.Status == checks.Failed || c.Status == checks.Broken }

// needed is false for a linter or the like that conduct merely came across, and which may not be installed.
func (c Check) needed() bool {
	return c.Source == settings.ProjectFile || c.Kind == checks.Unit || c.Kind == checks.E2E
}

func (c Check) String() string {
	return fmt.Sprintf("%s: `%s` %s", c.Kind, strings.ReplaceAll(plain.Brief(c.Line, 120), "`", "'"), c.Summary)
}

// gate decides what it can from the checks' results, and asks a model only whether tests that passed cover the
// risk. That answer can lower the gate, never raise it.
func (in Input) gate(ctx context.Context, run *conductor.Run, first, last *examined, risk change.Level) (Testing, error) {
	t := Testing{Gate: GatePass, Tested: []string{}, Untested: []string{}}
	if in.NoGate {
		t.Gate = GateOff
		return t, nil
	}
	for _, c := range last.checks {
		t.weigh(c, risk.AtLeast(in.E2EFrom))
	}
	for _, c := range in.Dropped {
		t.Untested = append(t.Untested, fmt.Sprintf("%s: the change removes this check from %s, or has it run none of the code", c.Kind, c.Source))
		t.fall(GateNotSufficient, fmt.Sprintf("the change removes or disables the project's %s check", c.Kind), "Put the check back, or have a person approve its removal.")
	}
	if len(in.Hidden) > 0 {
		t.Untested = append(t.Untested, "Newly withheld, and so missing when the checks ran: "+checks.Names(in.Hidden))
		t.fall(GateNotSufficient, "the change withholds tests or their settings", "Narrow `withhold` in conduct.toml, or have a person approve it.")
	}
	if gone := vanished(first.checks, last.checks); len(gone) > 0 {
		t.Untested = append(t.Untested, "Tests that failed before the fix, and no longer run: "+checks.Names(gone))
		t.fall(GateNotSufficient, "the fix removes or skips tests that failed", "Put those tests back, and mend what they found.")
	}
	if in.assessed(risk) && len(last.edits) > 0 && (t.Gate == GatePass || t.Gate == GateNotSufficient) {
		if err := in.assess(ctx, run, last, risk, &t); err != nil {
			return t, err
		}
	}
	if len(in.NotReviewed) > 0 {
		t.fall(GateNotSufficient, plain.Count(len(in.NotReviewed), "changed file")+" could not be reviewed", nextForUnreviewed)
	}
	return t, nil
}

const nextForUnreviewed = "Have a person read the files that were not reviewed, or take them out of the change. `--include GLOB` lets the reviewers see one that is withheld as a secret."

func (t *Testing) weigh(c Check, needsE2E bool) {
	if c.Status == checks.Passed || c.failed() {
		t.Tested = append(t.Tested, c.String())
	} else {
		t.Untested = append(t.Untested, c.String())
	}
	switch subject := fmt.Sprintf("the %s check", c.Kind); {
	case c.Status == checks.Passed:
	case c.failed():
		t.fall(GateFail, subject+" fails", fmt.Sprintf("Mend what %s found; its output is below.", subject))
	case c.Status == checks.DoesNothing:
		t.fall(GateNotSufficient, subject+" cannot fail", fmt.Sprintf("Have %s (from %s), or the script that it runs, do real work and fail when that work fails. `|| true` hides a failure, and so does a pipe without `pipefail`.", subject, c.Source))
	case c.Status == checks.NoTests:
		t.fall(GateNotSufficient, subject+" ran no test", "")
	case c.Status == checks.TimedOut:
		t.fall(GateDegraded, subject+" ran out of time", "Find out why it hangs, or raise `--check-timeout`.")
	case c.needed() && (c.Kind != checks.E2E || needsE2E || c.Source == settings.ProjectFile):
		t.fall(GateDegraded, subject+" could not run", fmt.Sprintf("Install what %s needs, or set its command under `[checks]` in conduct.toml.", subject))
	}
}

// vanished names the tests that failed in the change as it came, and have not run since it was fixed.
func vanished(before, after []Check) []string {
	var gone []string
	for i, c := range before {
		ran := after[i].result.Named(checks.Passed, checks.Failed, checks.Broken)
		for _, name := range c.result.Named(checks.Failed) {
			if !slices.Contains(ran, name) && !after[i].failed() {
				gone = append(gone, name)
			}
		}
	}
	return gone
}

func (in Input) assess(ctx context.Context, run *conductor.Run, e *examined, risk change.Level, t *Testing) error {
	if !slices.ContainsFunc(e.checks, func(c Check) bool { return c.Status == checks.Passed && c.Kind.RunsTests() }) {
		reason := "the project has no check that runs tests"
		if slices.ContainsFunc(e.checks, func(c Check) bool { return c.Kind == checks.Smoke }) {
			reason = "a smoke test alone does not cover the change"
		}
		t.fall(GateNotSufficient, reason, "")
	}
	seat := e.opinions[slices.IndexFunc(e.opinions, func(o Opinion) bool { return o.Trouble == "" })].Seat
	reply, err := conductor.Ask(ctx, run, conductor.Question[Assessment]{
		Step: "assess-tests", Seat: seat, Round: e.round, Variant: e.variant, Patches: e.patches(),
		Task: in.assessTask(in.show(e.diff, run.Seats()), e.checks, risk),
	})
	// Where the change cannot pass whatever the answer, its absence is no reason to pause.
	if err != nil && (!unanswered(err) || t.Gate == GatePass && !e.rejected()) {
		return err
	}
	a := reply.Answer
	// A model's word that something was tested needs a check that could have tested it.
	if slices.ContainsFunc(e.checks, func(c Check) bool { return c.Status == checks.Passed && c.Kind != checks.Lint }) {
		t.Tested = append(t.Tested, a.Tested...)
	}
	t.Untested = append(t.Untested, a.Untested...)
	switch {
	case err != nil:
		t.fall(GateNotSufficient, "nobody assessed whether the tests cover the change", "")
	case !a.CoversRisk:
		t.fall(GateNotSufficient, fmt.Sprintf("the tests prove too little for a %s-risk change", risk), "")
	}
	if t.Gate != GatePass {
		t.NextStep = cmp.Or(t.NextStep, strings.TrimSpace(a.NextStep), "Add a test that drives the change through its public entry point, and have one of the project's checks run it.")
	}
	return nil
}

func (in Input) assessTask(s shown, done []Check, risk change.Level) string {
	type result struct{ Name, Text string }
	var results []result
	for _, c := range done {
		text := fmt.Sprintf("$ %s\nIt %s.\n", c.Line, c.Summary)
		for _, status := range []checks.Status{checks.Passed, checks.Skipped} {
			if names := c.result.Named(status); len(names) > 0 {
				text += fmt.Sprintf("\nTests %s:\n%s\n", status, tail(strings.Join(names, "\n"), 16<<10))
			}
		}
		results = append(results, result{string(c.Kind) + " check", text + "\nOutput:\n" + tail(c.result.Output, 16<<10)})
	}
	return prompts.Render("assess-tests", struct {
		Change   shown
		Risk     change.Level
		NeedsE2E bool
		Results  []result
	}{s, risk, risk.AtLeast(in.E2EFrom), results})
}

// tail keeps the last whole lines of text that fit in limit bytes, and says so if there were more.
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
