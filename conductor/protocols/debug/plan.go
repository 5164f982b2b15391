package debug

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/checks"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
	"conduct/sandbox"
)

const (
	maxUserHypotheses = 5
	maxRepeat         = 1000
)

// Options are the user's choices. A zero or nil field takes its default.
type Options struct {
	Symptoms
	Investigators, Advocate, Synthesizer, Fixer, Reviewers []string

	Hypotheses               []string
	Repeat, MinRounds        *int
	Test                     string
	Experiments, Fix, Review bool
}

// Input is what is frozen for the whole run.
type Input struct {
	// Hypotheses are the user's own.
	Hypotheses  []string           `json:"hypotheses"`
	Experiments bool               `json:"experiments"`
	Fix         bool               `json:"fix"`
	Proof       proof.Requirements `json:"proof"`
	// MinRounds is 0 if the user gave none.
	MinRounds int `json:"min_rounds,omitempty"`
	// Review is nil unless the fix is to be reviewed.
	Review *review.Requirements `json:"review,omitempty"`
}

// minRounds returns the first round in which a hypothesis can win.
func (in Input) minRounds() int { return cmp.Or(in.MinRounds, defaultMinRounds) }

// Check refuses options that make no sense together.
func (o Options) Check() error {
	switch {
	case o.Repeat != nil && (*o.Repeat < 1 || *o.Repeat > maxRepeat):
		return fault.Usage("--repeat takes 1 to %d, not %d", maxRepeat, *o.Repeat).Hint("for more, loop inside the command")
	case o.MinRounds != nil && (*o.MinRounds < 1 || *o.MinRounds > maxRounds):
		return fault.Usage("--min-rounds takes 1 to %d, not %d", maxRounds, *o.MinRounds).Hint("with 1, a decisive first round ends the search")
	case o.Repeat != nil && o.Repro == "" && !o.Fix:
		return fault.Usage("--repeat has nothing to repeat").Hint("add --repro CMD or --fix")
	case !o.Fix && (o.Review || o.Test != "" || len(o.Fixer) > 0):
		return fault.Usage("--review, --test and --fixer are for a fix").
			Hint("add --fix; the command that shows the bug goes in --repro")
	case !o.Review && len(o.Reviewers) > 0:
		return fault.Usage("--reviewers is for a review of the fix").Hint("add --fix --review")
	case len(o.Hypotheses) > maxUserHypotheses:
		return fault.Usage("--hypothesis can be given %d times, not %d", maxUserHypotheses, len(o.Hypotheses)).
			Hint("put the rest in the problem's text")
	case slices.ContainsFunc(o.Hypotheses, isBlank):
		return fault.Usage("a --hypothesis is empty").Hint("say what you think goes wrong, and where")
	}
	return nil
}

// Plan fills the seats, adds to the brief what conduct can find out by itself, and states the bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	in := Input{Hypotheses: o.Hypotheses, Experiments: o.Experiments, Fix: o.Fix, Proof: proof.Requirements{Repro: o.Repro, Repeat: 1}}
	if o.Repeat != nil {
		in.Proof.Repeat = *o.Repeat
	}
	if o.MinRounds != nil {
		in.MinRounds = *o.MinRounds
		plan.Fact("min-rounds", in.MinRounds, true)
	}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	if err := in.planFix(ctx, plan, o); err != nil {
		return err
	}
	if err := in.planModelCommands(plan); err != nil {
		return err
	}
	if err := plan.Seat(ctx, o.seatRequests()...); err != nil {
		return err
	}
	if err := attachContext(ctx, plan, o.Symptoms, in.Proof.Repeat); err != nil {
		return err
	}
	if in.Fix {
		if err := proof.Plan(ctx, plan, in.Proof); err != nil {
			return err
		}
	}
	fewest := minHypotheses + len(in.Hypotheses)
	most := maxHypotheses + len(in.Hypotheses)
	plan.Fact("hypotheses", fmt.Sprintf("%d to %d, one investigator each", fewest, most), true)
	reviewers := len(plan.SeatsOf(review.ReviewerRole.Name))
	plan.Likely = in.likely(reviewers)
	return plan.Freeze(in, in.bill(fewest, most, reviewers))
}

// seatRequests puts the advocate first if the user named it but not the synthesizer. Whichever of the two is seated
// second then defaults to a different harness.
func (o Options) seatRequests() []conductor.SeatRequest {
	requests := []conductor.SeatRequest{
		synthesizerRole.Seats(o.Synthesizer),
		advocateRole.Seats(o.Advocate),
		{Role: investigatorRole, Named: o.Investigators, Count: maxHypotheses + len(o.Hypotheses)},
	}
	if len(o.Synthesizer) == 0 && len(o.Advocate) > 0 {
		requests[0], requests[1] = requests[1], requests[0]
	}
	if o.Fix {
		requests = append(requests, fixerRole.Seats(o.Fixer))
	}
	if o.Review {
		requests = append(requests, review.Reviewers(o.Reviewers))
	}
	return requests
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
	if !isBlank(o.Test) {
		in.Proof.Suite = []string{o.Test}
	}
	if len(in.Proof.Suite) == 0 {
		return fault.Usage("--fix needs the project's test suite, and none was found").
			Hint("name it with --test CMD, or as unit under [checks] in conduct.toml")
	}
	plan.Fact("suite", strings.Join(in.Proof.Suite, "; "), !isBlank(o.Test))
	for _, line := range in.Proof.Suite {
		if checks.Inspect(files, line).Idle() {
			plan.Note("The suite, `%s`, does nothing, so it cannot show that a fix breaks nothing else. Name a real one with --test.", line)
		}
	}
	if !o.Review {
		return nil
	}
	return in.planReview(plan, files, o.Test)
}

// planReview sets the requirements of the review. suite is the value of --test, which replaces the project's unit checks.
func (in *Input) planReview(plan *conductor.Plan, files fs.FS, suite string) error {
	required, err := review.NewRequirements(plan.Settings, files, nil)
	if err != nil {
		return err
	}
	others := lists.Filter(required.Checks, func(c checks.Check) bool { return c.Kind != checks.Unit })
	if !isBlank(suite) {
		required.Checks = append([]checks.Check{{Kind: checks.Unit, Line: suite, Source: "--test"}}, others...)
	}
	for _, c := range others {
		plan.Fact(string(c.Kind)+" check", c.Line, true)
	}
	in.Review = &required
	return nil
}

// planModelCommands refuses a run that would execute a model's commands where they cannot be confined.
func (in Input) planModelCommands(plan *conductor.Plan) error {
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

// bill returns the range of calls. The minimum is one round with the fewest hypotheses, which eliminates them all.
// The maximum is three rounds with the most hypotheses, and every try at a test and a fix.
func (in Input) bill(fewest, most, reviewers int) runfolder.Bill {
	bill := runfolder.Bill{Min: 1 + roundCalls(fewest), Max: 1 + maxRounds*roundCalls(most)}
	if in.Fix {
		bill.Max += 2 * maxTries
	}
	if in.Review != nil {
		bill.Max += maxTries * in.Review.Bill(reviewers).Max
	}
	return bill
}

func roundCalls(hypotheses int) int { return 2*hypotheses + 2 }

// likely assumes a middle number of hypotheses, and a winner in the first round that allows one.
func (in Input) likely(reviewers int) conductor.Likely {
	const survivors = 2
	hypotheses := (minHypotheses+maxHypotheses)/2 + len(in.Hypotheses)
	likely := conductor.Likely{
		Calls: 1 + roundCalls(hypotheses) + (in.minRounds()-1)*roundCalls(survivors),
		Basis: fmt.Sprintf("if %d of %d hypotheses survive round 1, and round %d decides", survivors, hypotheses, in.minRounds()),
	}
	if in.minRounds() == 1 {
		likely.Basis = fmt.Sprintf("if round 1 decides among %d hypotheses", hypotheses)
	}
	if in.Fix {
		likely.Calls += 2
		likely.Basis += ", and the first fix holds"
	}
	if in.Review != nil {
		likely.Calls += in.Review.Bill(reviewers).Max
	}
	return likely
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
