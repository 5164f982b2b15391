package review

import (
	"context"
	"path/filepath"
	"slices"

	"conduct/conductor"
	"conduct/conductor/change"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/settings"
	"conduct/internal/git"
	"conduct/internal/glob"
	"conduct/sandbox/snapshot"
)

// Options are the user's choices for a review.
type Options struct {
	change.Spec
	Reviewers, Fixer []string
	// Rubrics are files of more criteria.
	Rubrics     []string
	Risk        change.Level
	Fix, NoGate bool
	SARIF       *Scan
	// NoCrossCheck leaves out the steps cross-check and reply.
	NoCrossCheck bool
	// Dismissals apply in addition to the user's own. The caller must have checked that each author may dismiss.
	Dismissals []dismissal.Dismissal
	// MaxDiff is the maximum size of the diff, in bytes.
	MaxDiff int64

	// Fresh asks every question again, even if an earlier review has answered it.
	Fresh bool
	// Since names the finished review to continue from: an id, a run folder or [Last]. Only what has changed since is reviewed.
	Since string
	// Label says what the change belongs to, such as the URL of a pull request. It is stored as [Input.Label].
	Label string
	// StatedAim is what the change's author says about it outside its commits, as in a pull request.
	StatedAim string
}

// Last is the [Options.Since] that means the user's last finished review of this project with the same [Options.Label].
// If there is none, the whole change is reviewed.
const Last = "last"

// Pending is a change that has been found, but has no plan yet.
type Pending struct {
	// Title says what is compared with what.
	Title string

	options  Options
	project  string
	change   *change.Change
	settings settings.Project
	// oldWithhold is the part of settings.Withhold that comes from the old side.
	oldWithhold glob.Set
	// settingsFiles holds both sides of every conduct.toml. The work tree may be at another commit, and lack some.
	settingsFiles []git.Edit
	// earlier is nil unless the review continues another.
	earlier *earlierReview
	// The fields below are set by list.
	reviewed    []git.Edit
	notReviewed []snapshot.Omitted
	oldListing  *snapshot.Listing
}

// Prepare finds the change, and the settings that apply to it.
func Prepare(ctx context.Context, project string, options Options) (*Pending, error) {
	found, err := change.Find(ctx, project, options.Spec)
	if err != nil {
		return nil, err
	}
	p := &Pending{Title: found.Title, options: options, project: project, change: found}
	if err := p.readSettings(ctx); err != nil {
		return nil, err
	}
	if p.settingsFiles, err = found.Named(ctx, settings.ProjectFile); err != nil {
		return nil, err
	}
	if p.earlier, err = findEarlier(project, options); err != nil {
		return nil, err
	}
	return p, nil
}

// IsEmpty reports whether the two sides are the same.
func (p *Pending) IsEmpty() bool { return len(p.change.Edits) == 0 && len(p.options.Paths) == 0 }

// Request adapts req to this change: the copy is made from its new side, and the settings come from its old side.
func (p *Pending) Request(req conductor.Request) conductor.Request {
	req.Protocol = Protocol
	req.Settings = &p.settings
	req.Edits = p.settingsFiles
	req.List = p.list
	p.Inherit(req.Brief)
	return req
}

// list lists the files of the new side, and finds which edits the reviewers may see. The seats get the instruction
// files of the old side.
func (p *Pending) list(ctx context.Context, options snapshot.CopyOptions) (*snapshot.Listing, error) {
	options.State = p.change.State
	listing, err := snapshot.List(ctx, withoutOutputs(options, p.change.Outputs))
	if err != nil {
		return nil, err
	}
	if len(p.options.Paths) > 0 {
		if err := p.change.AddWholeFiles(ctx, listing, p.options.Spec); err != nil {
			return nil, err
		}
	}
	p.reviewed, p.notReviewed = change.Screen(listing, p.change.Edits)
	if p.oldListing, err = listing.Before(ctx, p.reviewed); err != nil {
		return nil, err
	}
	if err := p.readGuides(ctx); err != nil {
		return nil, err
	}
	listing.Instructions = p.oldListing.Instructions
	return listing, nil
}

// withoutOutputs keeps the review's own log and SARIF file out of the copy. With them, no two reviews would have the same terms.
func withoutOutputs(options snapshot.CopyOptions, outputs []string) snapshot.CopyOptions {
	for _, name := range outputs {
		options.Skip = append(slices.Clip(options.Skip), filepath.Join(options.Project, name))
	}
	return options
}
