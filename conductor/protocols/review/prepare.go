package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/checks"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// Input is the review's part of run.json. The reviewed files, on both sides, are beside it in editsFile.
type Input struct {
	Terms
	Fix bool `json:"fix"`
	// Title says what is compared with what, and Aim is the messages of the change's commits.
	Title       string             `json:"change"`
	Aim         string             `json:"aim"`
	State       snapshot.State     `json:"state"`
	NotReviewed []snapshot.Omitted `json:"not_reviewed"`
	// Dropped are the checks of the old side that the change removes, or leaves running none of the code.
	Dropped []checks.Check `json:"dropped_checks,omitempty"`
	// Hidden are the tests and their settings that only the new side withholds, so that the checks lack them.
	Hidden []string `json:"hidden_tests,omitempty"`
	SARIF  *Scan    `json:"sarif,omitempty"`

	// oldFailures are those of a [Patch].
	oldFailures []string
}

const editsFile = "change.gob"

// Options are the user's choices for a review.
type Options struct {
	change.Spec
	Reviewers, Fixer []string
	// Rubrics are files of more criteria.
	Rubrics     []string
	Risk        change.Level
	Fix, NoGate bool
	SARIF       *Scan
	// MaxDiff bounds the diff, in bytes.
	MaxDiff int64
}

// Pending is a change that has been named, and not yet planned.
type Pending struct {
	// Title says what is compared with what.
	Title string

	options  Options
	project  string
	change   *change.Change
	settings settings.Project
	// withheld is what the old side withholds, of settings.Withhold.
	withheld glob.Set
	// The rest is set by list.
	shown      []git.Edit
	unreviewed []snapshot.Omitted
	before     *snapshot.Listing
}

// Prepare finds the change, and the settings that it is held to.
func Prepare(ctx context.Context, project string, options Options) (*Pending, error) {
	found, err := change.Find(ctx, project, options.Spec)
	if err != nil {
		return nil, err
	}
	p := &Pending{Title: found.Title, options: options, project: project, change: found}
	return p, p.readSettings(ctx)
}

// IsEmpty reports whether the two sides are the same.
func (p *Pending) IsEmpty() bool { return len(p.change.Edits) == 0 && len(p.options.Paths) == 0 }

// Request makes a request one for this change: the copy is its new side, and the settings are its old side's.
func (p *Pending) Request(req conductor.Request) conductor.Request {
	req.Protocol, req.Settings, req.List = Protocol, &p.settings, p.list
	return req
}

// list also screens the change, and gives the seats the old side's instruction files.
func (p *Pending) list(ctx context.Context, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	options.State = p.change.State
	listing, err := snapshot.List(ctx, options)
	if err == nil && len(p.options.Paths) > 0 {
		err = p.change.TakeWhole(ctx, listing, p.options.Spec)
	}
	if err != nil {
		return nil, err
	}
	p.shown, p.unreviewed = change.Screen(listing, p.change.Edits)
	if p.before, err = listing.Before(ctx, p.shown); err != nil {
		return nil, err
	}
	listing.Instructions = p.before.Instructions
	return listing, nil
}

// Plan fills and freezes a plan that was made from [Pending.Request].
func (p *Pending) Plan(ctx context.Context, plan *conductor.Plan) error {
	roles := []conductor.SeatRequest{Reviewers(p.options.Reviewers)}
	if p.options.Fix {
		roles = append(roles, fixer.Seats(p.options.Fixer))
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
	diff, err := change.NewDiff(ctx, p.shown)
	if err != nil {
		return err
	}
	if size := int64(len(diff.Text)); size > p.options.MaxDiff {
		return fault.Usage("the diff has %d bytes, over the limit of %d", size, p.options.MaxDiff).Hint("review it in parts, or raise --max-attachment")
	}
	rating, err := in.rate(&examined{version: version{edits: p.shown}})
	if err != nil {
		return err
	}
	p.describe(plan, in, diff, rating)
	edits, err := change.EncodeEdits(p.shown)
	if err != nil {
		return err
	}
	plan.Keep(editsFile, edits)
	return plan.Freeze(in, p.bill(in, len(plan.Seats)))
}

func (p *Pending) input(ctx context.Context, listing *snapshot.Listing) (Input, error) {
	more, err := p.rubricLines()
	if err != nil {
		return Input{}, err
	}
	terms, err := NewTerms(p.settings, listing.FS(ctx), more...)
	terms.Risk, terms.NoGate = p.options.Risk, p.options.NoGate
	in := Input{Terms: terms, Fix: p.options.Fix, Title: p.Title, State: p.change.State, NotReviewed: p.unreviewed, SARIF: p.options.SARIF}
	in.holdTo(p.before.FS(ctx), listing.FS(ctx), p.settings.Checks)
	in.Hidden = p.hiddenTests(listing)
	if p.change.Log != "" {
		const commits, each = 50, 4 << 10
		var aim strings.Builder
		for _, c := range slices.Backward(listing.Commits(ctx, p.change.Log, commits)) {
			if !c.Withheld {
				fmt.Fprintf(&aim, "commit %.8s\n%.*s\n\n", c.ID, each, plain.Text(strings.TrimSpace(c.Subject+"\n\n"+c.Body)))
			}
		}
		in.Aim = strings.TrimSpace(aim.String())
	}
	return in, err
}

func (p *Pending) describe(plan *conductor.Plan, in Input, diff *change.Diff, rating change.Rating) {
	plan.Fact("change", in.Title, true)
	plan.Fact("size", sizeOf(diff.Files), true)
	plan.Fact("rubric", strings.Join(in.criteria(), ", "), true)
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
	if n := len(in.NotReviewed); n > 0 {
		plan.Note("%s cannot be reviewed, so the change cannot pass: %s.", plain.Count(n, "changed file"), checks.Names(in.unreviewedPaths()))
	}
	for _, e := range p.shown {
		if len(p.options.Paths) == 0 && (e.Path == settings.ProjectFile || snapshot.IsInstruction(e.Path)) {
			plan.Note("The change edits %s, and is held to the old side's.", e.Path)
		}
	}
}

func (in Input) unreviewedPaths() []string {
	var paths []string
	for _, f := range in.NotReviewed {
		paths = append(paths, f.Path)
	}
	return paths
}

func (p *Pending) bill(in Input, seats int) runfolder.Bill {
	if len(p.shown) == 0 {
		return runfolder.Bill{}
	}
	reviewers := seats
	if in.Fix {
		reviewers--
	}
	bill := in.Bill(reviewers)
	if in.Fix {
		bill.Max += MaxFixes * (1 + reviewers)
	}
	return bill
}
