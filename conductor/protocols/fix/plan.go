package fix

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/evidence"
	"conduct/conductor/proof"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/lists"
)

const maxRepeat = 1000

// Options are the user's choices. A zero or nil field takes its default.
type Options struct {
	Fixers, Reviewers []string
	Repro, Test       string
	Repeat            *int
	Review            bool
	CauseFiles        []string
	// Earlier is the run that --from-run names.
	Earlier *runfolder.Record
}

// Check refuses options that make no sense together.
func (o Options) Check() error {
	if !o.Review && len(o.Reviewers) > 0 {
		return fault.Usage("--reviewers is for a review of the fix").Hint("add --review")
	}
	return CheckRepeat(o.Repeat)
}

// CheckRepeat refuses a value of --repeat that is out of range.
func CheckRepeat(repeat *int) error {
	if repeat != nil && (*repeat < 1 || *repeat > maxRepeat) {
		return fault.Usage("--repeat takes 1 to %d, not %d", maxRepeat, *repeat).Hint("for more, loop inside the command")
	}
	return nil
}

// Plan fills the seats, runs the suite and the repro, and states the bill.
func Plan(ctx context.Context, plan *conductor.Plan, o Options) error {
	job := Job{Rules: NewRules(o.Repro, o.Repeat)}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	if err := job.FindChecks(ctx, plan, "a fix", o.Test, o.Review); err != nil {
		return err
	}
	if err := AllowModelCode(plan, "a fix"); err != nil {
		return err
	}
	if err := job.inherit(plan, o.Earlier); err != nil {
		return err
	}
	for _, file := range lists.Map(o.CauseFiles, path.Clean) {
		if info, err := fs.Stat(plan.Listing.FS(ctx), file); err != nil || info.IsDir() {
			return fault.Usage("--cause-file names %q, which is not a file of the copy", file).Hint("give its path from the project's root")
		}
		job.CauseFiles = lists.AppendNew(job.CauseFiles, file)
	}
	requests := []conductor.SeatRequest{fixerRole.Seats(o.Fixers)}
	if o.Review {
		requests = append(requests, review.Reviewers(o.Reviewers))
	}
	if err := plan.Seat(ctx, requests...); err != nil {
		return err
	}
	if err := proof.PlanRepro(ctx, plan, job.Proof, false); err != nil {
		return err
	}
	if err := proof.Plan(ctx, plan, job.Proof); err != nil {
		return err
	}
	fixers, reviewers := len(plan.SeatsOf(fixerRole.Name)), len(plan.SeatsOf(review.ReviewerRole.Name))
	plan.Likely = job.likely(fixers, reviewers)
	return plan.Freeze(job, job.bill(fixers, reviewers))
}

// NewRules returns the rules that need nothing from the project. [Rules.FindChecks] completes them.
func NewRules(repro string, repeat *int) Rules {
	r := Rules{Proof: proof.Requirements{Repro: repro, Repeat: 1, KeepOldTests: true}}
	if repeat != nil {
		r.Proof.Repeat = *repeat
	}
	return r
}

// FindChecks sets the suite, and the requirements of the review if there is to be one. suite is the value of --test, which
// replaces the project's unit checks. what names the flag or command that needs them.
func (r *Rules) FindChecks(ctx context.Context, plan *conductor.Plan, what, suite string, reviewed bool) error {
	files := plan.Listing.FS(ctx)
	for _, check := range checks.Find(files, plan.Settings.Checks) {
		if check.Kind == checks.Unit {
			r.Proof.Suite = append(r.Proof.Suite, check.Line)
		}
	}
	given := strings.TrimSpace(suite) != ""
	if given {
		r.Proof.Suite = []string{suite}
		r.SuiteGiven = true
	}
	if len(r.Proof.Suite) == 0 {
		return fault.Usage("%s needs the project's test suite, and none was found", what).
			Hint("name it with --test CMD, or as unit under [checks] in conduct.toml")
	}
	plan.Fact("suite", strings.Join(r.Proof.Suite, "; "), given)
	for _, line := range r.Proof.Suite {
		if checks.Inspect(files, line).Idle() {
			plan.Note("The suite, `%s`, does nothing, so it cannot show that a fix breaks nothing else. Name a real one with --test.", line)
		}
	}
	if !reviewed {
		return nil
	}
	required, err := review.NewRequirements(plan.Settings, files, nil)
	if err != nil {
		return err
	}
	others := lists.Filter(required.Checks, func(c checks.Check) bool { return c.Kind != checks.Unit })
	if given {
		required.Checks = append([]checks.Check{{Kind: checks.Unit, Line: suite, Source: "--test"}}, others...)
	}
	for _, c := range others {
		plan.Fact(string(c.Kind)+" check", c.Line, true)
	}
	r.Review = &required
	return nil
}

// AllowModelCode refuses a run that would execute a model's code where it cannot be confined, and warns of an open network.
func AllowModelCode(plan *conductor.Plan, what string) error {
	if !plan.Level.ClosesNetwork() {
		plan.Note("Confinement level %s cannot close the network, so code that a model wrote can reach it.", plan.Level)
	}
	return plan.AllowModelCode(what)
}

// MaxCalls returns the calls of one fixer that needs every try, with a review of each patch.
func (r Rules) MaxCalls(reviewers int) int { return maxTries * (2 + r.reviewBill(reviewers).Max) }

func (r Rules) reviewBill(reviewers int) runfolder.Bill {
	if r.Review == nil {
		return runfolder.Bill{}
	}
	return r.Review.Bill(reviewers)
}

// bill returns the range of calls. After each try, a fixer with rivals may be asked once to withdraw its test.
func (job Job) bill(fixers, reviewers int) runfolder.Bill {
	reviewing := job.reviewBill(reviewers)
	bill := runfolder.Bill{Min: 2*fixers + reviewing.Min, Max: fixers * job.MaxCalls(reviewers)}
	if fixers > 1 || job.inherited != nil {
		bill.Max += fixers * maxTries
	}
	if job.inherited != nil {
		bill.Min = reviewing.Min
		bill.Max += reviewing.Max
	}
	return bill
}

// likely assumes that the first patch to be proved also passes its review.
func (job Job) likely(fixers, reviewers int) conductor.Likely {
	reviewing := job.reviewBill(reviewers).Max
	if job.inherited != nil {
		basis := fmt.Sprintf("if the earlier patch is proved, and %d or more if it is not", 2*fixers+reviewing)
		return conductor.Likely{Calls: reviewing, Basis: basis}
	}
	return conductor.Likely{Calls: 2*fixers + reviewing, Basis: "if no test or patch needs a second try"}
}

// inherit takes from an earlier run the files in which it found the cause, and its unproven patch.
func (job *Job) inherit(plan *conductor.Plan, earlier *runfolder.Record) (err error) {
	if earlier == nil {
		return nil
	}
	var before Job
	var found debugVerdict
	switch earlier.Protocol {
	case "debug":
		err = json.Unmarshal(earlier.End.Verdict, &found)
	case Protocol.Name:
	case review.Protocol.Name:
		return review.RequireChange(earlier, plan.Project)
	default:
		return nil
	}
	if err == nil {
		err = json.Unmarshal(earlier.Input, &before)
	}
	if err != nil {
		return fmt.Errorf("reading run %s: %w", earlier.ID, err)
	}
	job.Cause, job.CauseFiles = before.Cause, before.CauseFiles
	if slices.Contains([]string{"strong", "lead"}, found.Stop) {
		job.Cause = strings.Join([]string{found.RootCause, evidence.Lines(found.Location), found.FixApproach}, "\n\n")
		job.CauseFiles = CitedFiles(found.Location)
	}
	if before.Proof.Repro != "" && job.Proof.Repro == "" {
		plan.Note("Run %s had a --repro and this one has none, so no patch has to pass it.", earlier.ID)
	}
	if before.Proof.Repeat > job.Proof.Repeat {
		plan.Note("Run %s had --repeat %d and this one has %d, so a patch can more easily pass by chance.",
			earlier.ID, before.Proof.Repeat, job.Proof.Repeat)
	}
	if job.inherited, err = unprovenOf(earlier, found); job.inherited == nil {
		return err
	}
	// That run's folder, report, questions and patch show its tests, which the new fixers must not see.
	plan.Options.Hide = slices.Concat(plan.Options.Hide, earlier.Options.Hide, []string{earlier.Dir})
	hidden := []string{earlier.VerdictText(), earlier.QuestionsText(), string(job.inherited.Patch)}
	plan.Brief.Attachments = lists.Filter(plan.Brief.Attachments, func(a brief.Attachment) bool {
		return !slices.Contains(hidden, string(a.Data))
	})
	plan.Fact("earlier patch", "it is proved first; the fixers are called only if that fails", true)
	if plan.Brief.Text != earlier.Brief.Text {
		plan.Note("The patch of run %s was written for another problem's text. If it is proved, no fixer reads the new one.", earlier.ID)
	}
	data, err := json.Marshal(job.inherited)
	if err != nil {
		return fmt.Errorf("encoding the patch of run %s: %w", earlier.ID, err)
	}
	plan.Keep(inheritedFile, data)
	return nil
}

// CitedFiles returns the files in which the citations were found.
func CitedFiles(citations []evidence.Citation) (files []string) {
	for _, c := range citations {
		if c.FoundInFile() {
			files = lists.AppendNew(files, c.File)
		}
	}
	return files
}
