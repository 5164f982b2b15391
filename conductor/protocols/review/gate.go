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
	"conduct/conductor/missing"
	"conduct/conductor/reach"
	"conduct/conductor/settings"
	"conduct/internal/plain"
)

// Gate says what the project's checks prove about a change.
type Gate string

// The values of [Gate].
const (
	GatePass          Gate = "PASS"
	GateFail          Gate = "FAIL"
	GateNotSufficient Gate = "NOT_SUFFICIENT"
	GateDegraded      Gate = "DEGRADED"
	GateOff           Gate = "OFF"
)

const unreviewedNextStep = "Have a person read the files that were not reviewed, or take them out of the change. " +
	"`--include GLOB` lets the reviewers see one that is withheld as a secret."

// GateResult is the result of the test gate, with the reasons for it.
type GateResult struct {
	Gate Gate `json:"gate"`
	// Reason says why the gate is not PASS.
	Reason   string   `json:"gate_reason"`
	Tested   []string `json:"tested"`
	Untested []string `json:"untested"`
	NextStep string   `json:"next_step"`
	// WithheldTests are the test files that the checks ran without.
	WithheldTests []string `json:"withheld_tests,omitempty"`
}

// lowerTo sets the gate to a worse value. If it is already that bad, the earlier reason and next step are kept.
func (g *GateResult) lowerTo(gate Gate, reason, nextStep string) {
	worstFirst := []Gate{GateFail, GateDegraded, GateNotSufficient, GatePass}
	if slices.Index(worstFirst, gate) < slices.Index(worstFirst, g.Gate) {
		g.Gate = gate
		g.Reason = reason
		g.NextStep = nextStep
	}
}

// decideGate decides what it can from the results of the checks. It asks a model only whether the tests that passed
// cover the risk. That answer can lower the gate, but never raise it.
func (in Input) decideGate(ctx context.Context, run *conductor.Run, first, last *roundResult, risk change.Level) (GateResult, error) {
	g := GateResult{Gate: GatePass, Tested: []string{}, Untested: []string{}}
	if in.NoGate {
		g.Gate = GateOff
		return g, nil
	}
	for _, c := range last.checks {
		g.addCheck(c, risk.AtLeast(in.E2EFrom))
	}
	for _, c := range in.DroppedChecks {
		untested := fmt.Sprintf("%s: the change removes this check from %s, or has it run none of the code", c.Kind, c.Source)
		g.Untested = append(g.Untested, untested)
		reason := fmt.Sprintf("the change removes or disables the project's %s check", c.Kind)
		g.lowerTo(GateNotSufficient, reason, "Put the check back, or have a person approve its removal.")
	}
	if len(in.HiddenTests) > 0 {
		g.Untested = append(g.Untested, "Newly withheld, and so missing when the checks ran: "+checks.Names(in.HiddenTests))
		g.lowerTo(GateNotSufficient, "the change withholds tests or their settings",
			"Narrow `withhold` in conduct.toml, or have a person approve it.")
	}
	if len(last.checks) > 0 {
		withheld, err := withheldTests(ctx, run, last.checks)
		if err != nil {
			return g, err
		}
		g.addWithheldTests(withheld)
	}
	if lost := lostFailingTests(first.checks, last.checks); len(lost) > 0 {
		g.Untested = append(g.Untested, "Tests that failed before the fix, and no longer run: "+checks.Names(lost))
		g.lowerTo(GateNotSufficient, "the fix removes or skips tests that failed", "Put those tests back, and fix what they found.")
	}
	if last.trials != nil {
		g.addSwitchedOff(last.trials.SwitchedOff)
		g.addReach(last.trials.Reach)
	}
	if in.needsAssessment(risk) && len(last.edits) > 0 && (g.Gate == GatePass || g.Gate == GateNotSufficient) {
		if err := in.assessTests(ctx, run, last, risk, &g); err != nil {
			return g, err
		}
	}
	if len(in.NotReviewed) > 0 {
		g.lowerTo(GateNotSufficient, plain.Count(len(in.NotReviewed), "changed file")+" could not be reviewed", unreviewedNextStep)
	}
	return g, nil
}

// addCheck lists a check as tested or untested, and lowers the gate if the check's result requires that.
func (g *GateResult) addCheck(c Check, needsE2E bool) {
	if c.passed() || c.failed() {
		g.Tested = append(g.Tested, c.String())
	} else {
		g.Untested = append(g.Untested, c.String())
	}
	subject := fmt.Sprintf("the %s check", c.Kind)
	switch {
	case c.passed(), c.neverHadTests:
	case c.OldSide == OldSame:
		next := c.describeOldSide() + " " + cmp.Or(c.Missing.String(), otherCauses)
		g.lowerTo(GateDegraded, subject+" fails, but the change is not the cause", next)
	case c.failed():
		next := fmt.Sprintf("Fix what %s found; its output is below. %s", subject, c.describeOldSide())
		if c.OldSide != OldPasses || len(c.Missing.Files) > 0 {
			next += " " + c.Missing.String()
		}
		g.lowerTo(GateFail, subject+" fails", strings.TrimSpace(next))
	case c.Status == checks.DoesNothing:
		next := fmt.Sprintf("Have %s (from %s), or the script that it runs, do real work and fail when that work fails. "+
			"`|| true` hides a failure, and so does a pipe without `pipefail`.", subject, c.Source)
		g.lowerTo(GateNotSufficient, subject+" cannot fail", next)
	case c.Status == checks.NoTests:
		g.lowerTo(GateNotSufficient, subject+" ran no test", "")
	case c.Status == checks.TimedOut:
		g.lowerTo(GateDegraded, subject+" ran out of time", "Find out why it hangs, or raise `--check-timeout`.")
	case c.mustRun(needsE2E):
		next := fmt.Sprintf("Install what %s needs, or set its command under `[checks]` in conduct.toml.", subject)
		g.lowerTo(GateDegraded, subject+" could not run", next)
	}
}

// withheldTests returns the withheld files that are tests, or without which tests did not run.
func withheldTests(ctx context.Context, run *conductor.Run, done []Check) ([]string, error) {
	shared, err := run.SharedCopy(ctx)
	if err != nil {
		return nil, err
	}
	var tests []checks.Test
	for _, c := range done {
		tests = append(tests, c.result.Tests...)
	}
	return append(missing.Tests(run.Project(), run.Withheld), missing.Cases(shared.Dir, run.Withheld, tests)...), nil
}

func (g *GateResult) addWithheldTests(tests []string) {
	if len(tests) == 0 {
		return
	}
	g.WithheldTests = tests
	g.Untested = append(g.Untested, fmt.Sprintf("Withheld, and so not run: %s. %s", checks.Names(tests), missing.BringBack(tests)))
	g.lowerTo(GateNotSufficient, "the checks ran without withheld tests: "+checks.Names(tests), missing.BringBack(tests))
}

func (g *GateResult) addSwitchedOff(tests []string) {
	if len(tests) == 0 {
		return
	}
	g.Untested = append(g.Untested, "Tests that pass on the old side, and no longer run: "+checks.Names(tests))
	g.lowerTo(GateNotSufficient, "the change skips or deselects tests that passed",
		"Have those tests run again, or have a person approve that they do not.")
}

// addReach lowers the gate if there is a package whose changed files no test loads.
func (g *GateResult) addReach(findings []reach.Finding) {
	const nextStep = "Probably these files have no test yet, the check's command leaves out their package, or the tests load an " +
		"installed or built copy of it. Add a test that loads them, or set a command that does under `[checks]` in conduct.toml."
	var files []string
	for _, f := range findings {
		if f.Status == reach.NotLoaded {
			files = append(files, f.Files...)
		}
	}
	if len(files) > 0 {
		g.Untested = append(g.Untested, "Loaded by no test: "+checks.Names(files))
		g.lowerTo(GateNotSufficient, "no test loads "+checks.Names(files), nextStep)
	}
}

// mustRun is false for a check, such as a linter, that conduct only detected and whose tool may not be installed.
func (c Check) mustRun(needsE2E bool) bool {
	return c.Source == settings.ProjectFile || c.Kind == checks.Unit || c.Kind == checks.E2E && needsE2E
}

// lostFailingTests returns the tests that failed in the original change, and did not run in the fixed one.
func lostFailingTests(before, after []Check) []string {
	var lost []string
	for i, c := range before {
		ran := after[i].result.Named(checks.Passed, checks.Failed, checks.Broken)
		for _, name := range c.result.Named(checks.Failed) {
			if !slices.Contains(ran, name) && !after[i].blamesChange() {
				lost = append(lost, name)
			}
		}
	}
	return lost
}

// assessTests asks the first reviewer that answered whether the tests cover the risk, and adds the answer to g.
func (in Input) assessTests(ctx context.Context, run *conductor.Run, r *roundResult, risk change.Level, g *GateResult) error {
	if !slices.ContainsFunc(r.checks, func(c Check) bool { return c.passed() && c.Kind.RunsTests() }) {
		reason := "the project has no check that runs tests"
		if slices.ContainsFunc(r.checks, func(c Check) bool { return c.Kind == checks.Smoke }) {
			reason = "a smoke test alone does not cover the change"
		}
		g.lowerTo(GateNotSufficient, reason, "")
	}
	if err := addToCopy(ctx, run, testsFile, listAllTests(r.checks)); err != nil {
		return err
	}
	answered := slices.IndexFunc(r.opinions, func(o Opinion) bool { return o.Failure == "" })
	reply, err := conductor.Ask(ctx, run, conductor.Question[Assessment]{
		Step: "assess-tests", Seat: r.opinions[answered].Seat, Round: r.round, Variant: r.variant, Patches: r.patches(),
		Task: in.assessTask(in.wholePrompt(run, r.version), r, risk), Basis: in.assessBasis(r, risk),
	}.WithAdvice(prompts))
	// If the change cannot pass whatever the answer is, a missing answer is no reason to pause.
	couldPass := g.Gate == GatePass && !r.rejected()
	if err != nil && (couldPass || !isFailedCallPause(err)) {
		return err
	}
	assessment := reply.Answer
	// A model's claim that something was tested counts only if a check passed that could have tested it.
	if slices.ContainsFunc(r.checks, func(c Check) bool { return c.passed() && c.Kind != checks.Lint }) {
		g.Tested = append(g.Tested, assessment.Tested...)
	}
	g.Untested = append(g.Untested, assessment.Untested...)
	switch {
	case err != nil:
		g.lowerTo(GateNotSufficient, "nobody assessed whether the tests cover the change", "")
	case !assessment.CoversRisk:
		g.lowerTo(GateNotSufficient, fmt.Sprintf("the tests prove too little for a %s-risk change", risk), "")
	}
	if g.Gate != GatePass {
		const defaultNextStep = "Add a test that drives the change through its public entry point, and have one of the project's checks run it."
		g.NextStep = cmp.Or(g.NextStep, strings.TrimSpace(assessment.NextStep), defaultNextStep)
	}
	return nil
}
