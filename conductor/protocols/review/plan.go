package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/missing"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Input is the review's part of run.json. Both sides of the reviewed files are stored separately, in editsFile.
type Input struct {
	Requirements
	Contest
	Fix bool `json:"fix"`
	// Title says what is compared with what, and Aim holds [Options.StatedAim] and the messages of the change's commits.
	Title       string             `json:"change"`
	Aim         string             `json:"aim"`
	State       snapshot.State     `json:"state"`
	NotReviewed []snapshot.Omitted `json:"not_reviewed"`
	// WholeFiles is set if the change was named by paths, and so has no old side that could run.
	WholeFiles bool `json:"whole_files,omitempty"`
	// DroppedChecks are the checks of the old side that the change removes, or edits so that they run none of the code.
	DroppedChecks []checks.Check `json:"dropped_checks,omitempty"`
	// HiddenTests are the tests and their settings that only the new side withholds. The checks run without them.
	HiddenTests []string `json:"hidden_tests,omitempty"`
	SARIF       *Scan    `json:"sarif,omitempty"`
	// Outputs is [change.Change.Outputs].
	Outputs []string `json:"outputs,omitempty"`
	// Label is [Options.Label].
	Label   string  `json:"label,omitempty"`
	Digests Digests `json:"digests,omitzero"`
	// Earlier is set if the review continues another.
	Earlier *Earlier `json:"earlier,omitempty"`
	// FirstParts is the maximum number of parts for the original change, and Parts is that for a fix of it. A run of
	// the first release has neither, and one part. Generated are the files that do not count towards a part's size.
	FirstParts int      `json:"first_parts,omitempty"`
	Parts      int      `json:"parts,omitempty"`
	Generated  []string `json:"generated,omitempty"`

	// inProof is set in the review of another protocol's patch, and oldFailures is then [Patch.OldFailures].
	inProof     bool
	oldFailures []string
}

const editsFile = runfolder.EditsFile

// Plan fills and freezes a plan that was made from [Pending.Request].
func (p *Pending) Plan(ctx context.Context, plan *conductor.Plan) error {
	roles := []conductor.SeatRequest{Reviewers(p.options.Reviewers)}
	if p.options.Fix {
		roles = append(roles, fixerRole.Seats(p.options.Fixer))
	}
	if err := plan.Seat(ctx, roles...); err != nil {
		return err
	}
	if err := plan.AwaitListing(); err != nil {
		return err
	}
	in, err := p.input(ctx, plan.Listing)
	if err != nil {
		return err
	}
	if in.Fix && !in.NoGate && len(in.Checks) > 0 {
		if err := plan.AllowModelCode("--fix"); err != nil {
			return err
		}
	}
	diff, err := change.NewDiff(ctx, p.reviewed)
	if err != nil {
		return err
	}
	if size := int64(len(diff.Text)); size > p.options.MaxDiff {
		return fault.Usage("the diff has %d bytes, over the limit of %d", size, p.options.MaxDiff).
			Hint("review it in parts, or raise --max-attachment")
	}
	rating, err := in.rateRisk(p.reviewed, nil)
	if err != nil {
		return err
	}
	p.addFacts(plan, in, diff, rating)
	if in.Contest, err = p.contest(ctx, plan); err != nil {
		return err
	}
	edits, err := change.EncodeEdits(p.reviewed)
	if err != nil {
		return err
	}
	plan.Keep(editsFile, edits)
	in.Digests = p.digests(plan)
	bill, err := p.planCalls(ctx, plan, &in, diff)
	if err != nil {
		return err
	}
	if bill.Min > 0 {
		gateCalls := in.Bill(0).Max
		plan.Likely = conductor.Likely{Calls: bill.Min + gateCalls, Basis: "if the reviewers pass the change"}
	}
	return plan.Freeze(in, bill)
}

func (p *Pending) input(ctx context.Context, listing *snapshot.Listing) (Input, error) {
	more, err := p.rubricLines()
	if err != nil {
		return Input{}, err
	}
	changed := git.Paths(p.reviewed)
	required, err := NewRequirements(p.settings, listing.FS(ctx), changed, more...)
	if err != nil {
		return Input{}, err
	}
	required.Risk = p.options.Risk
	required.NoGate = p.options.NoGate
	in := Input{
		Requirements: required,
		Fix:          p.options.Fix,
		Title:        p.Title,
		Aim:          strings.TrimSpace(p.options.StatedAim + "\n\n" + p.commitMessages(ctx, listing)),
		State:        p.change.State,
		NotReviewed:  p.notReviewed,
		HiddenTests:  p.hiddenTests(listing),
		WholeFiles:   len(p.options.Paths) > 0,
		SARIF:        p.options.SARIF,
		Outputs:      p.change.Outputs,
		Label:        p.options.Label,
	}
	in.keepBaseChecks(p.oldListing.FS(ctx), listing.FS(ctx), p.settings.Checks, changed)
	return in, nil
}

// commitMessages returns the messages of the change's commits that are not withheld, oldest first.
func (p *Pending) commitMessages(ctx context.Context, listing *snapshot.Listing) string {
	if p.change.Log == "" {
		return ""
	}
	const maxCommits, maxMessageLength = 50, 4 << 10
	var text strings.Builder
	for _, c := range slices.Backward(listing.Commits(ctx, p.change.Log, maxCommits)) {
		if !c.Withheld {
			message := plain.Text(strings.TrimSpace(c.Subject + "\n\n" + c.Body))
			fmt.Fprintf(&text, "commit %.8s\n%.*s\n\n", c.ID, maxMessageLength, message)
		}
	}
	return strings.TrimSpace(text.String())
}

func (p *Pending) addFacts(plan *conductor.Plan, in Input, diff *change.Diff, rating change.Rating) {
	plan.Fact("change", in.Title, true)
	plan.Fact("size", describeSize(diff.Files), true)
	plan.Fact("rubric", strings.Join(in.criterionNames(), ", "), true)
	plan.Fact("risk", fmt.Sprintf("%s: %s", rating.Level, rating.Why), true)
	switch {
	case in.NoGate:
		plan.Fact("checks", "none: --no-gate", true)
	case len(in.Checks) == 0:
		plan.Fact("checks", "none found; name them under [checks] in "+settings.ProjectFile, true)
	default:
		for _, c := range in.Checks {
			plan.Fact(string(c.Kind)+" check", fmt.Sprintf("%s (from %s)", c.Line, c.Source), true)
		}
	}
	if base := p.change.UnreviewedBase; base != "" {
		plan.Note("Only new files are reviewed, and not this branch's commits. To review those too, add --base %s.", base)
	}
	if n := len(in.NotReviewed); n > 0 {
		paths := lists.Map(in.NotReviewed, func(f snapshot.Omitted) string { return f.Path })
		plan.Note("%s cannot be reviewed, so the change cannot pass: %s.", plain.Count(n, "changed file"), checks.Names(paths))
	}
	if tests := missing.Tests(plan.Project, missing.Withheld(plan.Listing)); len(tests) > 0 && !in.NoGate && len(in.Checks) > 0 {
		plan.Note("Tests are withheld, so the change cannot pass: %s. %s", checks.Names(tests), missing.BringBack(tests))
	}
	for _, e := range p.reviewed {
		if len(p.options.Paths) == 0 && (e.Path == settings.ProjectFile || snapshot.IsInstruction(e.Path) || change.IsGuide(e.Path)) {
			plan.Note("The change edits %s, but the review uses the old side's version.", e.Path)
		}
	}
}

// problem returns the content of problem.md: the brief, the change and the rubric.
func (in Input) problem(run *conductor.Run, edits []git.Edit) report.Document {
	doc := run.Problem()
	files := report.Code{Language: "text", Text: strings.Join(git.Paths(edits), "\n")}
	doc.Section("The change", report.Facts{{Name: "Compared", Value: in.Title}}, files)
	doc.Section("What its author says", report.Code{Language: "text", Text: in.Aim})
	var rubric report.List
	for _, c := range in.Rubric {
		rubric = append(rubric, c.Name+": "+c.Description)
	}
	doc.Section("Rubric", rubric)
	return doc
}
