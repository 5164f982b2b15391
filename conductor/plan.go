package conductor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"conduct/conductor/brief"
	"conduct/conductor/journal"
	"conduct/conductor/report"
	"conduct/conductor/settings"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/xdg"
	"conduct/sandbox"
	"conduct/sandbox/snapshot"
)

// Request is what the user asked for, whatever the protocol.
type Request struct {
	Protocol Protocol
	// Project is the absolute path of the project's root.
	Project   string
	Brief     *brief.Brief
	Options   Options
	LocalOnly bool
	// Out is the run folder, if the user named one. Otherwise BesideBug puts it in a Reversa bug's own folder.
	Out       string
	BesideBug bool
	// DryRun promises that the plan will not be started, so nothing is copied ahead of time.
	DryRun bool
	// Only, if not empty, names the harnesses that may take a seat, and leaves the user's own settings out.
	Only []string
	// Settings replaces the project's conduct.toml, and List the listing of its work tree.
	Settings *settings.Project
	List     func(context.Context, snapshot.CopyOptions) (*snapshot.Listing, error)
}

// Plan is a run before consent. Nothing has been spent, and nothing written in the project.
// It must end in [Plan.Start] or [Plan.Discard].
type Plan struct {
	Manifest
	Dir      string
	Settings settings.Project
	// Facts are the protocol's own lines of the plan, and Defaults the choices that the user left to conduct.
	Facts    []report.Field
	Defaults []string
	// Listing is what the copy will hold. It is set by [Plan.Freeze].
	Listing *snapshot.Listing

	kept    map[string][]byte
	request Request
	user    settings.User
	catalog *harness.Catalog
	work    *workspace
	list    func() (*snapshot.Listing, error)
	copy    func() (*snapshot.Copy, error)
	history func() string
	cancel  context.CancelFunc
}

// LoadCatalog reads the harness definitions, and last those of config unless it is "".
func LoadCatalog(config string) (*harness.Catalog, error) {
	if config == "" {
		return harness.Load()
	}
	return harness.Load(config)
}

// NewPlan checks a request, and starts listing and copying the project while confinement is tried and the
// seats are probed.
func NewPlan(ctx context.Context, req Request) (*Plan, error) {
	if err := RefuseNesting(); err != nil {
		return nil, err
	}
	now := time.Now()
	p := &Plan{request: req, Manifest: Manifest{
		Format: journal.Format, ID: newID(now), Protocol: req.Protocol.Name, Created: now, Project: req.Project,
		Brief: req.Brief, Options: req.Options, Notes: slices.Clone(req.Brief.Warnings),
	}}
	var err error
	if err = p.loadSettings(); err != nil {
		return nil, err
	}
	if p.Dir, p.Reversa, err = placeFolder(req, p.ID); err != nil {
		return nil, err
	}
	if req.Brief.Internal {
		p.Note("The bug is marked internal. It runs as usual, so the vendors of its seats will see it.")
	}

	ctx, p.cancel = context.WithCancel(ctx)
	p.work = newWorkspace(p.ID, p.Brief.Restricted)
	p.Options.Hide = slices.Concat(p.Options.Hide, repositoryBeyond(ctx, p.Project))
	list, options := snapshot.List, p.copyOptions(p.Dir, p.catalog)
	if req.List != nil {
		list = req.List
	}
	p.list = sync.OnceValues(func() (*snapshot.Listing, error) { return list(ctx, options) })
	p.copy = sync.OnceValues(func() (*snapshot.Copy, error) {
		listing, err := p.list()
		if err != nil || req.DryRun {
			return nil, err
		}
		return p.work.makeCopy(ctx, listing)
	})
	p.history = sync.OnceValue(func() string {
		listing, err := p.list()
		if err != nil || req.DryRun {
			return ""
		}
		return listing.History(ctx)
	})
	// Start asks again, and gets the same results.
	go p.copy() //nolint:errcheck // as above
	go p.history()
	if err = p.confine(ctx); err != nil {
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
		if p.Settings, err = p.Settings.Enclosed(p.Project); err != nil {
			return err
		}
	}
	p.Options.Caps = Caps{cmp.Or(p.Options.Caps.Calls, p.user.MaxCalls), cmp.Or(p.Options.Caps.Cost, p.user.MaxCost)}
	p.Options.Lang = cmp.Or(p.Options.Lang, p.Brief.Lang)
	p.Copy.Withhold, p.Copy.Include = p.Settings.Withhold, p.Settings.Include
	p.LocalOnly = p.request.LocalOnly || p.Settings.LocalOnly || p.Brief.Restricted
	return nil
}

func (p *Plan) confine(ctx context.Context) (err error) {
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

func (m *Manifest) copyOptions(runDir string, catalog *harness.Catalog) snapshot.CopyOptions {
	return snapshot.CopyOptions{
		Project: m.Project, Withhold: m.Copy.Withhold, Include: m.Copy.Include, UserInclude: m.Options.Include,
		Restricted: brief.Restricted, Skip: append([]string{runDir}, m.Options.Hide...),
		RestrictedPaths: m.restrictedPlaces(), RunPaths: []string{xdg.Cache(), xdg.State()},
		SecretPaths: append(catalog.StateOfOthers(nil), harness.UserFile()),
		MaxFiles:    m.Options.Limits.Files, MaxBytes: m.Options.Limits.Copy, MaxFileBytes: m.Options.Limits.File,
	}
}

// Note adds a warning to the plan, which the report repeats.
func (p *Plan) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, note) {
		p.Notes = append(p.Notes, note)
	}
}

// Fact adds a line to the plan. It is marked as a default unless the user gave it.
func (p *Plan) Fact(name string, value any, given bool) {
	p.Facts = append(p.Facts, report.Field{Name: name, Value: value})
	if !given {
		p.Defaults = append(p.Defaults, name)
	}
}

// AwaitListing sets p.Listing, for a protocol that needs it before [Plan.Freeze].
func (p *Plan) AwaitListing() (err error) {
	p.Listing, err = p.list()
	return err
}

// Keep freezes input that is too large for run.json, as a file of the run folder.
func (p *Plan) Keep(name string, data []byte) {
	if p.kept == nil {
		p.kept = map[string][]byte{}
	}
	p.kept[name] = data
}

// Freeze completes the plan with the protocol's input, which its [Flow] gets back, and its bill without reasks.
func (p *Plan) Freeze(input any, bill Bill) (err error) {
	if p.Input, err = json.Marshal(input); err != nil {
		return err
	}
	if p.Bill = bill; p.Options.Reask {
		p.Bill.Max *= 2
	}
	if err = p.AwaitListing(); err != nil {
		return err
	}
	p.Copy.Files, p.Copy.Withheld = len(p.Listing.Files), []string{}
	for _, file := range p.Listing.Withheld {
		p.Copy.Withheld = append(p.Copy.Withheld, file.Path)
	}
	for _, file := range p.Listing.Instructions {
		same := Instruction{Folder: path.Dir(file.Path), Text: file.Text}
		if !slices.Contains(p.Copy.Instructions, same) {
			p.Copy.Instructions = append(p.Copy.Instructions, same)
		}
	}
	return nil
}

// Warnings are the notes, and those that hold only until a seat changes or the run has been paid for.
func (p *Plan) Warnings() []string {
	warnings := slices.Clone(p.Notes)
	if note := oneVendor(p.Seats); note != "" {
		warnings = append(warnings, note)
	}
	if p.Options.Caps.Calls > 0 && p.Options.Caps.Calls < p.Bill.Min {
		warnings = append(warnings, fmt.Sprintf("The cap of %d calls is below the bill, so the run will pause on the way.", p.Options.Caps.Calls))
	}
	if silent := seatNames(p.Seats, func(s Seat) bool { return !s.ReportsCost }); p.Options.Caps.Cost > 0 && silent != "" {
		warnings = append(warnings, "--max-cost cannot count the seats that report no cost: "+silent+".")
	}
	return warnings
}

// UseStandingConsent reports whether the user's config.toml consents to this plan. If so, its number of
// calls becomes the run's cap.
func (p *Plan) UseStandingConsent() bool {
	consent := p.user.Consent
	stranger := slices.ContainsFunc(p.Seats, func(s Seat) bool { return !slices.Contains(consent.Vendors, s.Vendor) })
	if stranger || consent.MaxCalls == 0 || p.Bill.Min > consent.MaxCalls {
		return false
	}
	p.Options.Caps.Calls = min(consent.MaxCalls, cmp.Or(p.Options.Caps.Calls, consent.MaxCalls))
	return true
}

// Discard removes the copy of a plan that was not started. After Start it does nothing.
func (p *Plan) Discard() {
	p.cancel()
	_, _ = p.copy()
	p.history()
	if p.work != nil {
		_ = p.work.close(true)
	}
}
