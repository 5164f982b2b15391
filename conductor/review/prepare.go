package review

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/review/change"
	"conduct/conductor/settings"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// Input is the review's part of run.json. The reviewed files, on both sides, are beside it in editsFile.
type Input struct {
	Terms
	Fix bool `json:"fix"`
	// Title says what is compared with what, and Aim is the messages of the change's commits.
	Title       string            `json:"change"`
	Aim         string            `json:"aim"`
	State       sandbox.State     `json:"state"`
	NotReviewed []sandbox.Omitted `json:"not_reviewed"`
	// Dropped are the checks of the old side whose kind the new side lacks.
	Dropped []checks.Check `json:"dropped_checks,omitempty"`
	SARIF   *Scan          `json:"sarif,omitempty"`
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
	// The rest is set by list.
	shown      []git.Edit
	unreviewed []sandbox.Omitted
	before     *sandbox.Listing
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

// readSettings takes the old side's, so that a change cannot loosen its own gate. What keeps material private
// holds if either side asks for it, or the work tree does.
func (p *Pending) readSettings(ctx context.Context) error {
	old, latest, err := p.change.Sides(ctx, settings.ProjectFile)
	if err != nil {
		return err
	}
	if p.settings, err = parseSettings(settings.ProjectFile+" of the old side", old); err != nil {
		return err
	}
	changed, err := parseSettings(settings.ProjectFile, latest)
	if err != nil {
		return err
	}
	onDisk, err := settings.LoadProject(p.project)
	for _, side := range []settings.Project{changed, onDisk} {
		p.settings.LocalOnly = p.settings.LocalOnly || side.LocalOnly
		p.settings.Withhold = append(p.settings.Withhold, side.Withhold...)
	}
	slices.Sort(p.settings.Withhold)
	p.settings.Withhold = slices.Compact(p.settings.Withhold)
	return err
}

func parseSettings(name string, file git.Content) (settings.Project, error) {
	if file.Mode == git.Symlink || file.TooLarge {
		return settings.Project{}, fault.Usage("%s is a link or too large, so a review cannot tell what it says", name).Hint("make it an ordinary file")
	}
	return settings.ParseProject(name, file.Data)
}

// Request makes a request one for this change: the copy is its new side, and the settings are its old side's.
func (p *Pending) Request(req conductor.Request) conductor.Request {
	req.Protocol, req.Settings, req.List = Protocol, &p.settings, p.list
	return req
}

// list also screens the change, and gives the seats the old side's instruction files.
func (p *Pending) list(ctx context.Context, options sandbox.CopyOptions) (*sandbox.Listing, error) {
	options.State = p.change.State
	listing, err := sandbox.List(ctx, options)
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
	roles := []conductor.Role{Reviewers(p.options.Reviewers)}
	if p.options.Fix {
		roles = append(roles, conductor.Role{Name: fixerRole, Flag: "fixer", Named: p.options.Fixer, Lone: true})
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
	var edits bytes.Buffer
	if err := gob.NewEncoder(&edits).Encode(p.shown); err != nil {
		return err
	}
	plan.Keep(editsFile, edits.Bytes())
	return plan.Freeze(in, p.bill(in, len(plan.Seats), rating.Level))
}

func (p *Pending) input(ctx context.Context, listing *sandbox.Listing) (Input, error) {
	more, err := p.rubricLines()
	if err != nil {
		return Input{}, err
	}
	terms, err := NewTerms(p.settings, listing.FS(ctx), more...)
	terms.Risk, terms.NoGate = p.options.Risk, p.options.NoGate
	in := Input{Terms: terms, Fix: p.options.Fix, Title: p.Title, State: p.change.State, NotReviewed: p.unreviewed, SARIF: p.options.SARIF}
	in.Dropped = slices.DeleteFunc(checks.Find(p.before.FS(ctx), p.settings.Checks), func(old checks.Check) bool {
		return slices.ContainsFunc(in.Checks, func(c checks.Check) bool { return c.Kind == old.Kind })
	})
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

// rubricLines reads each --rubric file, from the old side if the change edits it.
func (p *Pending) rubricLines() ([]string, error) {
	var all []string
	for _, file := range p.options.Rubrics {
		var old git.Content
		if absolute, err := filepath.Abs(file); err == nil {
			if name, err := filepath.Rel(p.project, absolute); err == nil && filepath.IsLocal(name) {
				if i := slices.IndexFunc(p.shown, func(e git.Edit) bool { return e.Path == name }); i >= 0 {
					old = p.shown[i].Old
				}
			}
		}
		lines, err := brief.Rubric(file)
		if old.Exists() {
			lines, err = brief.ParseRubric(file, old.Data)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, lines...)
	}
	return all, nil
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
		if len(p.options.Paths) == 0 && (e.Path == settings.ProjectFile || sandbox.IsInstruction(e.Path)) {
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

// bill counts the assessment of the tests among the least calls where the risk already asks for one.
func (p *Pending) bill(in Input, seats int, risk change.Level) conductor.Bill {
	if len(p.shown) == 0 {
		return conductor.Bill{}
	}
	reviewers := seats
	if in.Fix {
		reviewers--
	}
	bill := in.Bill(reviewers)
	if in.assessed(risk) {
		bill.Min++
	}
	if in.Fix {
		bill.Max += MaxFixes * (1 + reviewers)
	}
	return bill
}

func loadEdits(run *conductor.Run) (edits []git.Edit, err error) {
	data, err := os.ReadFile(run.Path(editsFile))
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&edits)
	}
	if err != nil {
		return nil, fault.Usage("the change under review, in %s, cannot be read: %w", run.Path(editsFile), err).Hint("start a new review")
	}
	return edits, nil
}

// relist lays the reviewed files over the project as it is now, so that the copy still matches the diff.
func relist(ctx context.Context, run *conductor.Run, options sandbox.CopyOptions) (*sandbox.Listing, error) {
	var in Input
	err := json.Unmarshal(run.Input, &in)
	if err != nil {
		return nil, err
	}
	options.State = in.State
	if _, err := os.Stat(in.State.IndexFile); err != nil {
		options.State.IndexFile = "" // A hook's index lasts only as long as its commit.
	}
	if options.State.Edits, err = loadEdits(run); err != nil {
		return nil, err
	}
	listing, err := sandbox.List(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, f := range in.NotReviewed {
		listing.Withhold(f.Path, f.Reason)
	}
	return listing, nil
}
