package conductor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/conductor/privacy"
	"conduct/conductor/report"
	"conduct/conductor/runfolder"
	"conduct/conductor/settings"
	"conduct/conductor/workspace"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// Request is what the user asked for, in the terms that all protocols share.
type Request struct {
	Protocol Protocol
	// Project is the absolute path of the project's root.
	Project string
	// WorkDir is the folder in which the command was started. Its settings count if it is inside the project.
	WorkDir   string
	Brief     *brief.Brief
	Options   runfolder.Options
	LocalOnly bool
	// Out is the run folder, if the user named one. Otherwise BesideBug puts it in a Reversa bug's own folder.
	Out       string
	BesideBug bool
	// DryRun promises that the plan will not be started, so no copy is made.
	DryRun bool
	// Consented says that the user has agreed to the plan in advance, so their standing consent will not be used.
	Consented bool
	// Only, if not empty, names the harnesses that may be seated by default. The user's config.toml is then ignored.
	Only []string
	// Settings, if set, replaces the project's conduct.toml. List, if set, replaces the listing of the work tree.
	Settings *settings.Project
	List     func(context.Context, snapshot.CopyOptions) (*snapshot.Listing, error)
	// Tools holds the user's flags. Where one is nil, the settings and the confinement level decide.
	Tools settings.ToolSwitches
	// Edits hold the settings files on both sides of the change that the run is about. Their privacy rules count too.
	Edits []git.Edit
	// Earlier is the finished run that this one goes on from, or nil. [Request.Inherit] sets it.
	Earlier *runfolder.Record
	// IsQuestion makes the run a question about Earlier. It is kept in that run's folder, and withholds what that run did.
	IsQuestion bool
}

// Plan is a run before consent. Nothing has been spent, and nothing has been written in the project.
// Every plan must end in [Plan.Start] or [Plan.Discard].
type Plan struct {
	runfolder.Manifest
	runfolder.Place
	Settings settings.Project
	// Facts are the protocol's own lines of the plan. Defaults names the facts and seat flags that the user did not give.
	Facts    []report.Field
	Defaults []string
	// Likely is the protocol's assumption about a typical run. It is optional; see [Plan.AssumedCalls].
	Likely Likely
	// Listing is what the copy will hold. [Plan.AwaitListing] and [Plan.Freeze] set it.
	Listing *snapshot.Listing

	request   Request
	user      settings.User
	catalog   *harness.Catalog
	rules     *privacy.Rules
	keptFiles map[string][]byte
	// gathered is true once [Plan.Attach] has added text that was taken from the copy.
	gathered bool
	// work is nil once a Runner owns it.
	work *workspace.Workspace
	// These return the results of work that NewPlan started in the background, and cancel stops that work.
	awaitList    func() (*snapshot.Listing, error)
	awaitCopy    func() (*snapshot.Copy, error)
	awaitHistory func() string
	headCommit   func() string
	cancel       context.CancelFunc
	// copyWith starts that work, or starts it again.
	copyWith func(snapshot.CopyOptions)
}

// LoadCatalog reads the harness definitions, including those in the file config unless it is "".
func LoadCatalog(config string) (*harness.Catalog, error) {
	if config == "" {
		return harness.Load()
	}
	return harness.Load(config)
}

// NewPlan checks a request and chooses the confinement level. It also starts copying the project in the background.
func NewPlan(ctx context.Context, req Request) (*Plan, error) {
	if err := RefuseNesting(); err != nil {
		return nil, err
	}
	now := time.Now()
	p := &Plan{request: req, keptFiles: map[string][]byte{}, Manifest: runfolder.Manifest{
		Format:     journal.Format,
		ID:         runfolder.NewID(now),
		Protocol:   req.Protocol.Name,
		Created:    now,
		Standalone: len(req.Only) > 0,
		StartedIn:  ".",
		Brief:      req.Brief,
		Options:    req.Options,
		Notes:      slices.Clone(req.Brief.Warnings),
	}}
	p.SetProject(req.Project)
	if dir, inside := strings.CutPrefix(sandbox.RealPath(req.WorkDir), req.Project+"/"); inside {
		p.StartedIn = dir
	}
	if err := p.loadSettings(); err != nil {
		return nil, err
	}
	if err := p.askPrivacy(); err != nil {
		return nil, err
	}
	if err := p.choosePlace(); err != nil {
		return nil, err
	}
	if req.Brief.Internal {
		p.Note("The bug is marked internal. It runs as usual, so the vendors of its seats will see it.")
	}
	p.Options.Hide = slices.Concat(p.Options.Hide, withheldOutside(ctx, p.Project, p.LocalOnly))
	p.startCopying(ctx)
	if err := p.chooseLevel(ctx); err != nil {
		p.Discard()
		return nil, err
	}
	return p, nil
}

func (p *Plan) loadSettings() (err error) {
	if p.catalog, err = LoadCatalog(p.Options.Config); err != nil {
		return err
	}
	if p.request.Settings != nil {
		p.Settings = *p.request.Settings
	} else if p.Settings, err = settings.LoadProject(p.Project); err != nil {
		return err
	}
	if len(p.request.Only) == 0 {
		if p.user, err = settings.LoadUser(); err != nil {
			return err
		}
	}
	p.Options.Caps = p.Options.Caps.Or(runfolder.Caps{Calls: p.user.MaxCalls, Cost: p.user.MaxCost})
	p.Options.DefaultEffort = cmp.Or(p.Options.DefaultEffort, p.user.Effort)
	if p.user.Timeout != nil {
		p.Options.DefaultTimeout = cmp.Or(p.Options.DefaultTimeout, *p.user.Timeout)
	}
	p.Options.Lang = cmp.Or(p.Options.Lang, p.Brief.Lang)
	p.Copy.Withhold = p.Settings.Withhold
	p.applyEarlier()
	p.Copy.Include = p.Settings.Include
	p.LocalOnly = p.request.LocalOnly || p.Settings.LocalOnly || p.Brief.Restricted || p.Brief.LocalOnly
	if p.Brief.LocalOnly && !p.request.LocalOnly {
		p.Note("The run is local-only, because it uses the text of a local-only run.")
	}
	return nil
}

// choosePlace decides where the run folder will be. It creates nothing.
func (p *Plan) choosePlace() (err error) {
	switch bug := p.Brief.Bug; {
	case p.request.IsQuestion:
		p.Place, err = p.placeOfQuestion()
	case p.request.Out != "":
		p.Place, err = runfolder.PlaceOut(p.request.Out)
	case p.request.BesideBug && bug != nil && bug.Reversa:
		p.Reversa = true
		p.Place, err = runfolder.PlaceBesideBug(bug, p.Protocol, p.ID)
	default:
		p.Dir = runfolder.DefaultDir(p.Project, p.ID)
	}
	return err
}

func (p *Plan) chooseLevel(ctx context.Context) (err error) {
	if p.Level, err = sandbox.Choose(ctx, p.Options.Confine); err != nil {
		return err
	}
	if !p.LocalOnly || p.Level.ClosesNetwork() {
		return nil
	}
	refusal := fault.Refused("a local-only run needs the network closed, and confinement level %s cannot close it", p.Level)
	if err := sandbox.Bubblewrap.Check(ctx); err != nil {
		return refusal.Hint("%v: %s", err, fault.HintOf(err))
	}
	return refusal.Hint("leave out --confine, or use --confine %s", sandbox.Bubblewrap)
}

// AllowModelCode returns an error if the run would have to run a model's code without confinement, and the user did
// not ask for that. what names the flag or step that needs it.
func (p *Plan) AllowModelCode(what string) error { return allowModelCode(&p.Manifest, what) }

// Fact adds a line to the plan, or several for a []string. It is marked as a default unless the user gave it.
func (p *Plan) Fact(name string, value any, given bool) {
	p.Facts = append(p.Facts, report.Field{Name: name, Value: value})
	if !given {
		p.Defaults = append(p.Defaults, name)
	}
}

// AwaitListing sets p.Listing, for a protocol that needs it before [Plan.Freeze].
func (p *Plan) AwaitListing() (err error) {
	p.Listing, err = p.awaitList()
	return err
}

// Keep stores input that is too large for run.json as a file of the run folder.
func (p *Plan) Keep(name string, data []byte) { p.keptFiles[name] = data }

// Freeze completes the plan with the protocol's input, which its [Flow] gets back, and with its bill, not counting reasks.
func (p *Plan) Freeze(input any, bill runfolder.Bill) (err error) {
	if p.Input, err = json.Marshal(input); err != nil {
		return fmt.Errorf("encoding the run's input: %w", err)
	}
	p.Bill = bill
	if p.Options.Reask {
		p.Bill.Max *= 2
	}
	p.noteHarnessWarnings()
	p.noteImages()
	if err := p.describeCopy(); err != nil {
		return err
	}
	p.chooseTools()
	return nil
}

// Start writes the run folder of a plan that the user has consented to.
func (p *Plan) Start() (*Runner, error) {
	runner, err := p.start()
	if journal.DiskFull(err) {
		return nil, fault.Refused("the disk is full, so the run was not started: %w", err).Hint("make room and run it again; nothing was spent")
	}
	return runner, err
}

func (p *Plan) start() (*Runner, error) {
	shared, err := p.currentCopy()
	if err != nil {
		return nil, err
	}
	p.Copy.History = p.awaitHistory()
	p.Copy.Hash = shared.Hash
	if err := addAttachments(shared, p.Brief.Attachments); err != nil {
		return nil, err
	}
	folder, err := runfolder.Create(p.Place, p.Manifest, p.keptFiles)
	if err != nil {
		return nil, err
	}
	runner := newRunner(p.request.Protocol, folder, p.work)
	runner.catalog = p.catalog
	runner.plannedCopy = shared
	p.work = nil
	return runner, nil
}

// Discard stops the background work, and removes the copy of a plan that was not started. It is safe to call after Start.
func (p *Plan) Discard() {
	p.cancel()
	_, _ = p.awaitCopy()
	p.awaitHistory()
	if p.work != nil {
		_ = p.work.Remove() // "conduct clean" removes whatever is left
	}
}
