package debug

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/fix"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/sandbox"
)

const maxUserHypotheses = 5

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
	Hypotheses  []string `json:"hypotheses"`
	Experiments bool     `json:"experiments"`
	Fix         bool     `json:"fix"`
	// MinRounds is 0 if the user gave none.
	MinRounds int `json:"min_rounds,omitempty"`
	fix.Rules
}

// minRounds returns the first round in which a hypothesis can win.
func (in Input) minRounds() int { return cmp.Or(in.MinRounds, defaultMinRounds) }

// Check refuses options that make no sense together.
func (o Options) Check() error {
	if err := fix.CheckRepeat(o.Repeat); err != nil {
		return err
	}
	switch {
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
	in := Input{Hypotheses: o.Hypotheses, Experiments: o.Experiments, Fix: o.Fix, Rules: fix.NewRules(o.Repro, o.Repeat)}
	if o.MinRounds != nil {
		in.MinRounds = *o.MinRounds
		plan.Fact("min-rounds", in.MinRounds, true)
	}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	if in.Fix {
		if err := in.FindChecks(ctx, plan, "--fix", o.Test, o.Review); err != nil {
			return err
		}
	}
	if err := in.planModelCommands(plan); err != nil {
		return err
	}
	if err := plan.Seat(ctx, o.seatRequests()...); err != nil {
		return err
	}
	if err := attachContext(ctx, plan, o.Symptoms, in.Proof); err != nil {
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
	return fix.AllowModelCode(plan, "--fix")
}

// bill returns the range of calls. The minimum is one round with the fewest hypotheses, which eliminates them all.
// The maximum is three rounds with the most hypotheses, and every try at a test and a fix.
func (in Input) bill(fewest, most, reviewers int) runfolder.Bill {
	bill := runfolder.Bill{Min: 1 + roundCalls(fewest), Max: 1 + maxRounds*roundCalls(most)}
	if in.Fix {
		bill.Max += in.MaxCalls(reviewers)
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
