// Package pull connects a review with a pull request on GitHub.
//
// [Open] reads a pull request before its review, and [Post] writes the verdict to it afterwards. A verdict depends on nothing
// that conduct has posted. Its own comments are read only so that none is repeated.
package pull

import (
	"cmp"
	"context"
	"strings"
	"time"

	"conduct/conductor"
	"conduct/conductor/protocols/review/dismissal"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/github"
	"conduct/internal/plain"
	"conduct/sandbox"
)

// Target names a pull request.
type Target struct {
	Project string
	// Name is a number or a URL.
	Name string
	// Commit, if set, is reviewed in place of the pull request's newest commit.
	Commit string
	// OnWait is called before each wait for GitHub's rate limit.
	OnWait func(time.Duration)
}

// Request is a pull request whose commits are in the project.
type Request struct {
	URL, Title, Description string
	// MergeBase and Commit are the two sides of the change.
	MergeBase, Commit string
	FromFork          bool
	// Dismissals are those that count, and Ignored names the writers of the others, with the reason.
	Dismissals []dismissal.Dismissal
	Ignored    []string
}

func (t Target) connect(ctx context.Context) (*github.Client, error) {
	thread, err := github.Locate(ctx, t.Project, github.PullRequest, t.Name)
	if err != nil {
		return nil, err
	}
	return github.Connect(ctx, thread, t.OnWait)
}

// Open reads a pull request and fetches its commits.
func Open(ctx context.Context, t Target) (*Request, error) {
	client, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	if id, ok := (git.Repo{Dir: t.Project}).Commit(ctx, t.Commit); ok && t.Commit != "" {
		t.Commit = id
	}
	if t.Commit != "" && !github.IsCommitID(t.Commit) {
		return nil, fault.Usage("--commit %q is not a commit of this repository", t.Commit).Hint("give its full id, and it will be fetched")
	}
	found, err := client.Pull(ctx)
	if err != nil {
		return nil, err
	}
	p := &Request{
		URL:         client.URL(),
		Title:       plain.Line(found.Title),
		Description: strings.TrimSpace(plain.Text(found.Body)),
		Commit:      cmp.Or(t.Commit, found.Head.SHA),
		FromFork:    found.FromFork(),
	}
	compared, err := client.Compare(ctx, found.Base.SHA, p.Commit)
	if err != nil {
		return nil, err
	}
	p.MergeBase = compared.MergeBase.SHA
	if err := client.Fetch(ctx, t.Project, p.MergeBase, p.Commit); err != nil {
		return nil, err
	}
	return p, p.readDismissals(ctx, client, t.Project)
}

// Confine makes the checks treat the change as somebody else's code. Anybody can write a fork's, so it gets no network either.
func (p *Request) Confine(checks *runfolder.CheckOptions) {
	checks.NotOwnCode = true
	checks.NoNetwork = p.FromFork
}

// AddTo describes the pull request in a plan, and refuses a plan that would post or run what it must not.
func (p *Request) AddTo(plan *conductor.Plan, runsChecks bool) error {
	if plan.Options.Post && plan.LocalOnly {
		return RefuseLocalOnly()
	}
	if runsChecks && plan.Level == sandbox.CopyOnly && plan.Options.Confine != string(sandbox.CopyOnly) {
		return fault.Refused("--pr runs the tests of a pull request, and no confinement works here").
			Hint(`"conduct probe" says how to get some; --no-gate runs no check, and --confine copy runs them unconfined`)
	}
	plan.Fact("pull request", p.URL, true)
	if plan.Options.Post {
		plan.Fact("posts", "the verdict and its issues, for everyone who can read the pull request", true)
	}
	if runsChecks && p.FromFork {
		if plan.Level.ClosesNetwork() {
			plan.Note("The pull request comes from a fork, so its checks run without the network.")
		} else {
			plan.Note("The pull request comes from a fork, and confinement level %s cannot close the network for its checks.", plan.Level)
		}
	}
	if len(p.Ignored) > 0 {
		plan.Note("Some dismissals in comments do not count: %s.", plain.Truncate(strings.Join(p.Ignored, ", "), 400))
	}
	return nil
}

// RefuseLocalOnly returns the refusal to post a local-only run. A restricted run is one too.
func RefuseLocalOnly() error {
	return fault.Refused("a local-only run never posts").Hint("leave out --post, and read the verdict here")
}
