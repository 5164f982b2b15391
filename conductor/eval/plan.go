package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// protocolName is the protocol in an evaluation's plan and in its trials' runs.
const protocolName = "eval"

// Request is what the user asked for.
type Request struct {
	// Run holds the flags that all protocols have. Its Protocol and Brief are not read.
	Run conductor.Request
	Design
	Cases cases.Set
	// These are the seats as the user named them, and the number of solvers if the user gave one.
	Solvers, Judge, Advocate, Fixer []string
	N                               *int
}

// Plan is an evaluation before consent. The engine's plan in it has the seats, bill and caps of all trials together.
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

// NewPlan fills an evaluation's seats and computes its bill. It spends nothing, and the plan needs no Discard.
func NewPlan(ctx context.Context, req Request) (*Plan, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	debateOptions := debate.Options{N: req.N, Rounds: &req.Rounds}
	if _, err := debateOptions.Input(false); err != nil {
		return nil, err
	}
	plan, err := req.newEnginePlan(ctx)
	if err != nil {
		return nil, err
	}
	defer plan.Discard()
	if req.Run.Out == "" {
		plan.Dir = filepath.Join(req.Run.Project, ".conduct", "evals", plan.ID)
	}
	if req.Fix {
		if err := plan.AllowModelCode("--fix"); err != nil {
			return nil, err
		}
	}
	if err := plan.Seat(ctx, req.seatRequests()...); err != nil {
		return nil, err
	}
	e := &Evaluation{
		Manifest: Manifest{
			Format:    journal.Format,
			ID:        plan.ID,
			Design:    req.Design,
			Seats:     plan.Seats,
			Bills:     map[string]runfolder.Bill{},
			Options:   plan.Options,
			LocalOnly: plan.LocalOnly,
			Level:     plan.Level,
			Scripted:  plan.Scripted,
		},
		Dir:     plan.Dir,
		Process: plan.Options.Process(),
		caps:    plan.Options.Caps,
		cases:   req.Cases.Chosen,
	}
	e.Options.DefaultTimeout = plan.Timeout() // Every arm has the same time limit.
	e.Options.Hide = hiddenPaths(ctx, req.Cases, req.Run.Project, e.Dir)
	p := &Plan{Plan: plan, evaluation: e}
	return p, p.addBillAndFacts(ctx, req.Cases)
}

// newEnginePlan returns a dry-run plan whose copy lists the files of all the cases.
func (req Request) newEnginePlan(ctx context.Context) (*conductor.Plan, error) {
	listing, localOnly, err := listAll(ctx, req.Cases.Chosen, req.Run.Options)
	if err != nil {
		return nil, err
	}
	run := req.Run
	run.Protocol = conductor.Protocol{Name: protocolName, Roles: []conductor.Role{debate.SolverRole, judgeRole, advocateRole, fixerRole}}
	run.Brief = &brief.Brief{}
	run.DryRun = true
	run.Tools.History = new(false)
	run.LocalOnly = run.LocalOnly || localOnly
	run.List = func(context.Context, snapshot.CopyOptions) (*snapshot.Listing, error) { return listing, nil }
	return conductor.NewPlan(ctx, run)
}

// seatRequests returns a request for each role that some arm, or the fix, needs.
func (req Request) seatRequests() []conductor.SeatRequest {
	requests := []conductor.SeatRequest{req.solverRequest()}
	for _, request := range []conductor.SeatRequest{judgeRole.Seats(req.Judge), advocateRole.Seats(req.Advocate)} {
		if slices.ContainsFunc(req.Arms, func(name string) bool { return slices.Contains(armNamed(name).roles, request.Role) }) {
			requests = append(requests, request)
		}
	}
	if req.Fix {
		requests = append(requests, fixerRole.Seats(req.Fixer))
	}
	return requests
}

func (req Request) solverRequest() conductor.SeatRequest {
	request := debate.SolverRole.Seats(req.Solvers)
	switch {
	case slices.Equal(req.Arms, []string{baseline}):
		request.Count = 1
		request.Min = 1
		request.Named = req.Solvers[:min(1, len(req.Solvers))]
	case req.N != nil:
		request.Count = *req.N
	case len(req.Solvers) == 1:
		// A harness that is named alone fills every seat, as it does with -n.
		request.Count = request.Default
	}
	return request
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
			Withhold:     project.Withhold,
			Include:      project.Include,
			UserInclude:  options.Include,
			Restricted:   brief.RestrictedFile,
			MaxFiles:     options.Limits.Files,
			MaxBytes:     options.Limits.Copy,
			MaxFileBytes: options.Limits.File,
		})
		if err != nil {
			return nil, false, fmt.Errorf("case %s: %w", c.Name, err)
		}
		for _, span := range c.Lines {
			if !slices.ContainsFunc(listing.Files, func(f snapshot.File) bool { return f.Path == span.File }) {
				return nil, false, fault.Usage("case %s: its cause is in %q, which seats would not get", c.Name, span.File).
					Hint("the file is ignored or withheld; add it with --include, or leave the case out")
			}
		}
		sum.Files = append(sum.Files, listing.Files...)
		sum.Bytes += listing.Bytes
		sum.Withheld = append(sum.Withheld, prefixPaths(c.Name, listing.Withheld)...)
		sum.LeftOut = append(sum.LeftOut, prefixPaths(c.Name, listing.LeftOut)...)
	}
	return sum, localOnly, nil
}

func prefixPaths(folder string, files []snapshot.Omitted) []snapshot.Omitted {
	for i := range files {
		files[i].Path = folder + "/" + files[i].Path
	}
	return files
}

// Owner returns the folder of the evaluation whose trial had this project, or "" if it is the project of another run.
func Owner(project string) string {
	folder := filepath.Dir(project)
	if filepath.Base(project) != projectDir {
		return ""
	}
	if _, err := os.Stat(filepath.Join(folder, manifestFile)); err != nil {
		return ""
	}
	return folder
}

// hiddenPaths returns the paths that could show a seat the right answers: those that the cases name, the user's
// project, and the folder of every evaluation, whose results say which lines were right.
func hiddenPaths(ctx context.Context, set cases.Set, project, dir string) []string {
	paths := slices.Concat(set.Secrets(ctx), cases.ProjectSecrets(ctx, project), []string{dir})
	runs, _ := runfolder.Index("")
	for _, run := range runs {
		if folder := Owner(run.Project); folder != "" {
			paths = append(paths, folder)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// addBillAndFacts completes the plan. Each arm's own protocol states the bill of one trial.
func (p *Plan) addBillAndFacts(ctx context.Context, set cases.Set) error {
	e := p.evaluation
	p.Fact("cases", set.String(), !set.Shipped)
	var total runfolder.Bill
	p.Likely.Basis = "if each trial goes as the plan of its protocol assumes"
	for _, name := range e.Arms {
		bill, likely, err := e.billOf(ctx, armNamed(name))
		if err != nil {
			return err
		}
		e.Bills[name] = bill
		p.Likely.Calls += likely * len(e.cases)
		total.Min += bill.Min * len(e.cases)
		total.Max += bill.Max * len(e.cases)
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
		p.Note("The shipped cases are model-written, small and public, and the conduct program holds their truth, " +
			"which no level hides. Your own bugs tell more: conduct eval mine.")
	}
	// Each arm's bill already includes its reasks, so Freeze must not add more.
	p.Options.Reask = false
	return p.Freeze(nil, total)
}

// billOf returns the bill and the likely calls of one trial, from a dry run of its plan. An arm that proves its own fix needs each
// project's test suite. It is planned for every case, so that a case without a suite is refused before anything is spent.
func (e *Evaluation) billOf(ctx context.Context, a arm) (bill runfolder.Bill, likely int, err error) {
	needsSuite := e.Fix && a.writesOwnFix
	samples := e.cases[:1]
	if needsSuite {
		samples = e.cases
	}
	for _, c := range samples {
		plan, err := trial{Evaluation: e, bug: c, arm: a}.plan(ctx, runfolder.Caps{}, true)
		if needsSuite && fault.Is(err, fault.BadInput) {
			return bill, 0, fault.Usage("case %s, arm %s: %v", c.Name, a.name, err).
				Hint("set unit under [checks] in its project/conduct.toml, or leave the arm out")
		}
		if err != nil {
			return bill, 0, err
		}
		plan.Discard()
		bill, likely = plan.Bill, plan.AssumedCalls().Calls
	}
	return bill, likely, nil
}

// Start makes the folder of an evaluation that the user has consented to. With Fix, it first checks that each hidden
// test fails without the real fix and passes with it on this machine, because a test that cannot run would fail every
// arm. It calls checked after each such case.
func (p *Plan) Start(ctx context.Context, checked func(*cases.Case)) (_ *Evaluation, err error) {
	e := p.evaluation
	defer func() {
		if err != nil && e.scratch != nil {
			_ = e.scratch.Remove()
		}
	}()
	e.Options.Caps = p.Options.Caps
	e.Notes = p.Notes
	e.Commands = p.Tools.Commands
	for _, c := range e.cases {
		digest, err := c.Digest()
		if err != nil {
			return nil, err
		}
		frozen := FrozenCase{Dir: c.Dir, Digest: digest}
		if e.Fix {
			if frozen.Passes, err = e.checkHiddenTest(ctx, c); err != nil {
				return nil, err
			}
			checked(c)
		}
		e.Cases = append(e.Cases, frozen)
	}
	if err := p.Make(&p.Manifest); err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(e.Dir, projectDir), 0o777); err != nil {
		return nil, fmt.Errorf("making the evaluation's folder: %w", err)
	}
	if err := e.writeJSON(manifestFile, e.Manifest); err != nil {
		return nil, err
	}
	return e, e.openJournal()
}

// checkHiddenTest runs a case's hidden test without and with the real fix, and returns the tests that pass with it.
func (e *Evaluation) checkHiddenTest(ctx context.Context, c *cases.Case) ([]string, error) {
	tester, err := e.loadTester()
	if err != nil {
		return nil, err
	}
	_, withFix, err := tester.Check(ctx, c)
	if _, unsound := errors.AsType[*cases.InvalidCaseError](err); unsound {
		return nil, fault.Usage("case %s: %w", c.Name, err).
			Hint(`nothing was spent; "conduct eval check %s" shows its output`, plain.Shell(c.Dir))
	}
	if err != nil {
		return nil, err
	}
	return withFix.Named(checks.Passed), nil
}
