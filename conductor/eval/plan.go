package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/conductor/checks"
	"conduct/conductor/eval/cases"
	"conduct/conductor/journal"
	"conduct/conductor/protocols/debate"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/plain"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// protocolName is what an evaluation's plan and its trials' runs are called.
const protocolName = "eval"

// Request is what the user asked for.
type Request struct {
	// Run holds the flags of every protocol. Its Protocol and Brief are not read.
	Run conductor.Request
	Design
	Cases cases.Set
	// The seats as the user named them, and the number of solvers if given.
	Solvers, Judge, Advocate, Fixer []string
	N                               *int
}

// Plan is an evaluation before consent. The engine's plan stands for the whole of it: its seats, bill and caps.
type Plan struct {
	*conductor.Plan
	evaluation *Evaluation
}

func (d Design) check() error {
	for i, name := range d.Arms {
		if !slices.Contains(ArmNames(), name) {
			return fault.Usage("there is no arm %q", name).Hint("the arms are %s", strings.Join(ArmNames(), ", "))
		}
		if slices.Index(d.Arms, name) < i {
			return fault.Usage("the arm %s is named twice", name)
		}
	}
	if d.Within < 0 {
		return fault.Usage("--within takes 0 lines or more, not %d", d.Within)
	}
	return nil
}

// NewPlan seats an evaluation and works out its bill. It spends nothing, and needs no Discard.
func NewPlan(ctx context.Context, req Request) (*Plan, error) {
	_, badDebate := debate.Options{N: req.N, Rounds: &req.Rounds}.Input(false)
	if err := cmp.Or(req.check(), badDebate); err != nil {
		return nil, err
	}
	e := &Evaluation{cases: req.Cases.Chosen, Manifest: Manifest{Format: journal.Format, Design: req.Design, Bills: map[string]runfolder.Bill{}}}
	listing, localOnly, err := listAll(ctx, e.cases, req.Run.Options)
	if err != nil {
		return nil, err
	}
	run := req.Run
	run.Protocol, run.Brief, run.DryRun, run.LocalOnly = conductor.Protocol{Name: protocolName, Roles: []conductor.Role{solverRole, judgeRole, advocateRole, fixerRole}}, &brief.Brief{}, true, run.LocalOnly || localOnly
	run.List = func(context.Context, snapshot.CopyOptions) (*snapshot.Listing, error) { return listing, nil }
	whole, err := conductor.NewPlan(ctx, run)
	if err != nil {
		return nil, err
	}
	defer whole.Discard()
	if run.Out == "" {
		whole.Dir = filepath.Join(run.Project, ".conduct", "evals", whole.ID)
	}
	if err := whole.AllowModelCode("--fix"); e.Fix && err != nil {
		return nil, err
	}
	if err := whole.Seat(ctx, req.roles()...); err != nil {
		return nil, err
	}
	e.ID, e.Dir, e.Seats, e.Options = whole.ID, whole.Dir, whole.Seats, whole.Options
	e.LocalOnly, e.Level, e.Scripted = whole.LocalOnly, whole.Level, whole.Scripted
	e.Options.Hide = secrets(ctx, req.Cases, run.Project, e.Dir)
	e.Process = e.Options.Process()
	e.caps = e.Options.Caps
	p := &Plan{whole, e}
	return p, p.describe(ctx, req.Cases)
}

// roles are those that some arm needs.
func (req Request) roles() []conductor.SeatRequest {
	var roles []conductor.SeatRequest
	for _, role := range []conductor.SeatRequest{
		{Role: solverRole, Named: req.Solvers, Count: *cmp.Or(req.N, new(0))},
		judgeRole.Seats(req.Judge),
		advocateRole.Seats(req.Advocate),
		fixerRole.Seats(req.Fixer),
	} {
		if role.Name == solver && slices.Equal(req.Arms, []string{baseline}) {
			role.Count, role.Min, role.Named = 1, 1, role.Named[:min(1, len(role.Named))]
		}
		// A harness named once is meant for every seat, as with -n.
		if role.Name == solver && len(role.Named) == 1 {
			role.Count = cmp.Or(role.Count, role.Default)
		}
		if role.Name == fixer && req.Fix || slices.ContainsFunc(req.Arms, func(name string) bool { return slices.Contains(armNamed(name).roles, role.Name) }) {
			roles = append(roles, role)
		}
	}
	return roles
}

// listAll lists every case as one copy, for the plan to show, and reports whether any of them is local-only.
func listAll(ctx context.Context, all []*cases.Case, options runfolder.Options) (sum *snapshot.Listing, localOnly bool, err error) {
	sum = &snapshot.Listing{}
	for _, c := range all {
		project, err := c.Settings()
		if err != nil {
			return nil, false, err
		}
		localOnly = localOnly || project.LocalOnly
		listing, err := c.List(ctx, snapshot.CopyOptions{
			Withhold: project.Withhold, Include: project.Include, UserInclude: options.Include, Restricted: brief.Restricted,
			MaxFiles: options.Limits.Files, MaxBytes: options.Limits.Copy, MaxFileBytes: options.Limits.File,
		})
		if err != nil {
			return nil, false, fmt.Errorf("case %s: %w", c.Name, err)
		}
		for _, span := range c.Lines {
			if !slices.ContainsFunc(listing.Files, func(f snapshot.File) bool { return f.Path == span.File }) {
				return nil, false, fault.Usage("case %s: its cause is in %q, which seats would not get", c.Name, span.File).
					Hint("the file is ignored or withheld; bring it in with --include, or leave the case out")
			}
		}
		sum.Files, sum.Bytes = append(sum.Files, listing.Files...), sum.Bytes+listing.Bytes
		sum.Withheld, sum.LeftOut = append(sum.Withheld, within(c.Name, listing.Withheld)...), append(sum.LeftOut, within(c.Name, listing.LeftOut)...)
	}
	return sum, localOnly, nil
}

func within(name string, files []snapshot.Omitted) []snapshot.Omitted {
	for i := range files {
		files[i].Path = name + "/" + files[i].Path
	}
	return files
}

// Owner returns the folder of the evaluation whose trial had this project, or "" for any other run's.
func Owner(project string) string {
	folder := filepath.Dir(project)
	if _, err := os.Stat(filepath.Join(folder, manifestFile)); err != nil || filepath.Base(project) != projectDir {
		return ""
	}
	return folder
}

// secrets adds to the cases' own the user's project and every evaluation's folder, whose results tell which
// lines were right.
func secrets(ctx context.Context, set cases.Set, project, dir string) []string {
	paths := slices.Concat(set.Secrets(ctx), cases.Project(ctx, project), []string{dir})
	runs, _ := runfolder.Index("")
	for _, run := range runs {
		if folder := Owner(run.Project); folder != "" {
			paths = append(paths, folder)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// describe has each arm's own protocol state its bill, and completes the plan.
func (p *Plan) describe(ctx context.Context, set cases.Set) error {
	e := p.evaluation
	p.Fact("cases", set.String(), !set.Shipped)
	var total runfolder.Bill
	for _, name := range e.Arms {
		bill, err := e.billOf(ctx, armNamed(name))
		if err != nil {
			return err
		}
		e.Bills[name] = bill
		total.Min, total.Max = total.Min+bill.Min*len(e.cases), total.Max+bill.Max*len(e.cases)
		p.Fact("arm "+name, fmt.Sprintf("%s a case: %s", bill, armNamed(name).about), true)
	}
	scored := "the first citation, within " + plain.Count(e.Within, "line") + " of the real fix"
	if e.Fix {
		scored += "; and the hidden test, which runs the cases' own commands"
	}
	p.Fact("scored on", scored, true)
	if slices.ContainsFunc(e.Seats, func(s runfolder.Seat) bool { return s.Confinement == sandbox.CopyOnly }) {
		p.Note("At confinement level copy nothing hides the truth: a seat that looks for it can read it.")
	}
	if set.Shipped {
		p.Note("The shipped cases are model-written, small and public, and the conduct program holds their truth, which no level hides. Your own bugs tell more: conduct eval mine.")
	}
	// Each arm's bill holds its own reasks.
	p.Options.Reask = false
	return p.Freeze(nil, total)
}

// billOf plans a trial dry. An arm that proves its own fix needs each project's suite, so it is planned for
// every case, and one that lacks a suite is refused before anything is spent.
func (e *Evaluation) billOf(ctx context.Context, a arm) (bill runfolder.Bill, err error) {
	samples := e.cases[:1]
	if e.Fix && a.fixes {
		samples = e.cases
	}
	for _, c := range samples {
		plan, err := trial{e, c, a}.plan(ctx, runfolder.Caps{}, true)
		if fault.Is(err, fault.BadInput) && e.Fix && a.fixes {
			return bill, fault.Usage("case %s, arm %s: %v", c.Name, a.name, err).Hint("set unit under [checks] in its project/conduct.toml, or leave the arm out")
		} else if err != nil {
			return bill, err
		}
		plan.Discard()
		bill = plan.Bill
	}
	return bill, nil
}

// Start makes the folder of an evaluation that the user has consented to. With Fix it first sees every hidden
// test fail and pass on this machine, since one that cannot run would fail every arm.
func (p *Plan) Start(ctx context.Context, checked func(*cases.Case)) (_ *Evaluation, err error) {
	e := p.evaluation
	defer func() {
		if err != nil && e.scratch != nil {
			_ = e.scratch.Remove()
		}
	}()
	e.Options.Caps, e.Notes = p.Options.Caps, p.Notes
	for _, c := range e.cases {
		frozen := FrozenCase{Dir: c.Dir}
		if frozen.Digest, err = c.Digest(); err == nil && e.Fix {
			frozen.Passes, err = e.check(ctx, c, checked)
		}
		if err != nil {
			return nil, err
		}
		e.Cases = append(e.Cases, frozen)
	}
	manifest, err := json.MarshalIndent(e.Manifest, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := p.Make(&p.Manifest); err != nil {
		return nil, err
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(e.Dir, projectDir), 0o777),
		renameio.WriteFile(filepath.Join(e.Dir, manifestFile), append(manifest, '\n'), 0o666, renameio.WithTempDir(e.Dir)),
	)
	if err != nil {
		return nil, err
	}
	return e, e.takeUp()
}

// check returns the tests that the real fix passes.
func (e *Evaluation) check(ctx context.Context, c *cases.Case, checked func(*cases.Case)) ([]string, error) {
	tester, err := e.tester()
	if err != nil {
		return nil, err
	}
	_, green, err := tester.Check(ctx, c)
	if _, unsound := errors.AsType[*cases.Unsound](err); unsound {
		return nil, fault.Usage("case %s: %w", c.Name, err).Hint(`nothing was spent; "conduct eval check %s" shows its output`, plain.Shell(c.Dir))
	}
	if err == nil {
		checked(c)
	}
	return green.Named(checks.Passed), err
}
