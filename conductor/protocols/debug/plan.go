package debug

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/sandbox"
)

const (
	investigator = "investigator"
	advocate     = "advocate"
	synthesizer  = "synthesizer"
	fixer        = "fixer"

	mostOwnHypotheses, mostRepeats = 5, 1000
)

// Options are what the user said. A zero or nil field takes its default.
type Options struct {
	Symptoms
	Investigators, Advocate, Synthesizer, Fixer, Reviewers []string

	Hypotheses               []string
	Repeat                   *int
	Test                     string
	Experiments, Fix, Review bool
}

// Input is what is frozen for the whole run.
type Input struct {
	// Hypotheses are the user's own.
	Hypotheses  []string    `json:"hypotheses"`
	Experiments bool        `json:"experiments"`
	Fix         bool        `json:"fix"`
	Proof       proof.Terms `json:"proof"`
	// Terms are those of the review, if there is to be one.
	Terms *review.Terms `json:"review,omitempty"`
}

// Check refuses options that make no sense together.
func (o Options) Check() error {
	switch {
	case o.Repeat != nil && (*o.Repeat < 1 || *o.Repeat > mostRepeats):
		return fault.Usage("--repeat takes 1 to %d, not %d", mostRepeats, *o.Repeat).Hint("for more, loop inside the command")
	case o.Repeat != nil && o.Repro == "" && !o.Fix:
		return fault.Usage("--repeat has nothing to repeat").Hint("add --repro CMD or --fix")
	case !o.Fix && (o.Review || o.Test != "" || len(o.Fixer) > 0):
		return fault.Usage("--review, --test and --fixer are for a fix").Hint("add --fix; the command that shows the bug goes in --repro")
	case !o.Review && len(o.Reviewers) > 0:
		return fault.Usage("--reviewers is for a review of the fix").Hint("add --fix --review")
	case len(o.Hypotheses) > mostOwnHypotheses:
		return fault.Usage("--hypothesis can be given %d times, not %d", mostOwnHypotheses, len(o.Hypotheses)).Hint("put the rest in the problem's text")
	case slices.ContainsFunc(o.Hypotheses, blank):
		return fault.Usage("a --hypothesis is empty").Hint("say what you think goes wrong, and where")
	}
	return nil
}

// Plan seats the run, gathers what conduct can find out by itself, and states the bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	in := Input{Hypotheses: o.Hypotheses, Experiments: o.Experiments, Fix: o.Fix, Proof: proof.Terms{Repro: o.Repro, Repeat: 1}}
	if o.Repeat != nil {
		in.Proof.Repeat = *o.Repeat
	}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	if err := in.planFix(ctx, plan, o); err != nil {
		return err
	}
	if err := in.planCommands(plan); err != nil {
		return err
	}
	if err := plan.Seat(ctx, o.roles()...); err != nil {
		return err
	}
	if err := gather(ctx, plan, o.Symptoms, in.Proof.Repeat); err != nil {
		return err
	}
	least, most := leastHypotheses+len(in.Hypotheses), mostHypotheses+len(in.Hypotheses)
	plan.Fact("hypotheses", fmt.Sprintf("%d to %d, one investigator each", least, most), true)
	return plan.Freeze(in, in.bill(least, most, len(plan.SeatsOf(review.ReviewerRole.Name))))
}

var (
	investigatorRole = conductor.Role{Name: investigator, Flag: "investigators"}
	advocateRole     = conductor.Role{Name: advocate, Flag: advocate, Single: true}
	synthesizerRole  = conductor.Role{Name: synthesizer, Flag: synthesizer, Single: true}
	fixerRole        = conductor.Role{Name: fixer, Flag: fixer, Single: true}
)

// roles seats a named advocate or synthesizer first, so that the other defaults to a different harness.
func (o Options) roles() []conductor.SeatRequest {
	roles := []conductor.SeatRequest{
		synthesizerRole.Seats(o.Synthesizer),
		advocateRole.Seats(o.Advocate),
		{Role: investigatorRole, Named: o.Investigators, Count: mostHypotheses + len(o.Hypotheses)},
	}
	if len(o.Synthesizer) == 0 && len(o.Advocate) > 0 {
		roles[0], roles[1] = roles[1], roles[0]
	}
	if o.Fix {
		roles = append(roles, fixerRole.Seats(o.Fixer))
	}
	if o.Review {
		roles = append(roles, review.Reviewers(o.Reviewers))
	}
	return roles
}

func (in *Input) planFix(ctx context.Context, plan *conductor.Plan, o Options) error {
	if !in.Fix {
		return nil
	}
	files := plan.Listing.FS(ctx)
	for _, check := range checks.Find(files, plan.Settings.Checks) {
		if check.Kind == checks.Unit {
			in.Proof.Suite = append(in.Proof.Suite, check.Line)
		}
	}
	if !blank(o.Test) {
		in.Proof.Suite = []string{o.Test}
	}
	if len(in.Proof.Suite) == 0 {
		return fault.Usage("--fix needs the project's test suite, and none was found").Hint("name it with --test CMD, or as unit under [checks] in conduct.toml")
	}
	plan.Fact("suite", strings.Join(in.Proof.Suite, "; "), !blank(o.Test))
	for _, line := range in.Proof.Suite {
		if checks.Inspect(files, line).Idle() {
			plan.Note("The suite, `%s`, does nothing, so it cannot show that a fix breaks nothing else. Name a real one with --test.", line)
		}
	}
	if !o.Review {
		return nil
	}
	terms, err := review.NewTerms(plan.Settings, files)
	if !blank(o.Test) {
		others := slices.DeleteFunc(terms.Checks, func(c checks.Check) bool { return c.Kind == checks.Unit })
		terms.Checks = slices.Insert(others, 0, checks.Check{Kind: checks.Unit, Line: o.Test, Source: "--test"})
	}
	for _, c := range terms.Checks {
		if c.Kind != checks.Unit {
			plan.Fact(string(c.Kind)+" check", c.Line, true)
		}
	}
	in.Terms = &terms
	return err
}

// planCommands refuses to run a model's commands where they cannot be confined.
func (in Input) planCommands(plan *conductor.Plan) error {
	if !in.Fix && !in.Experiments {
		return nil
	}
	if in.Experiments && plan.Level == sandbox.CopyOnly {
		return fault.Refused("--experiments never run unconfined, and the confinement level is %s", plan.Level).
			Hint(`leave out --experiments; "conduct probe" says how to get a stronger level`)
	}
	if in.Experiments {
		plan.Fact("experiments", "commands that the seats propose are run, in throwaway copies", true)
	}
	if !plan.Level.ClosesNetwork() {
		plan.Note("Confinement level %s cannot close the network, so code that a model wrote can reach it.", plan.Level)
	}
	return plan.AllowModelCode("--fix")
}

// bill runs from one round that eliminates the fewest hypotheses, to three with the most and every try at a fix.
func (in Input) bill(least, most, reviewers int) runfolder.Bill {
	round := func(hypotheses int) int { return 2*hypotheses + 2 }
	bill := runfolder.Bill{Min: 1 + round(least), Max: 1 + mostRounds*round(most)}
	if in.Fix {
		bill.Max += 2 * mostTries
	}
	if in.Terms != nil {
		bill.Max += mostTries * in.Terms.Bill(reviewers).Max
	}
	return bill
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
