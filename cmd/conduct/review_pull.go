package main

import (
	"cmp"
	"context"
	"slices"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/protocols/review/pull"
	"conduct/internal/fault"
	"conduct/internal/github"
)

// checkPullFlags refuses what --pr and --post cannot be combined with.
func (c *reviewCommand) checkPullFlags() error {
	if c.PR == nil {
		if c.Post {
			return fault.Usage("--post needs a pull request to post to").Hint("add --pr N")
		}
		return nil
	}
	if c.Staged || c.Patch != nil || len(c.Paths) > 0 {
		return fault.Usage("--pr names the change, so --staged, --patch or a path cannot").Hint("give one of them")
	}
	for _, name := range c.CheckEnv {
		if slices.Contains(github.TokenVariables, name) {
			return fault.Usage("--check-env %s would give gh's token to the pull request's code", name).Hint("leave it out")
		}
	}
	switch {
	case !c.Post:
		return nil
	case c.LocalOnly:
		return pull.RefuseLocalOnly()
	}
	return refuseAgents("post a review")
}

// openPull returns nil without --pr.
func (c *reviewCommand) openPull(ctx context.Context, a *app) (*pull.Request, error) {
	if c.PR == nil {
		return nil, nil
	}
	if err := cmp.Or(conductor.RefuseNesting(), c.driveFlags.check()); err != nil {
		return nil, err
	}
	project, err := c.project(ctx)
	if err != nil {
		return nil, err
	}
	target := pull.Target{Project: project, Name: *c.PR, OnWait: a.reportWait}
	setIfGiven(&target.Commit, c.Commit)
	return pull.Open(ctx, target)
}

// applyPull makes the pull request the change under review.
func (c *reviewCommand) applyPull(p *pull.Request, req *conductor.Request, o *review.Options) {
	req.Options.Post = c.Post
	p.Confine(&req.Options.Checks)
	o.Base = cmp.Or(o.Base, p.MergeBase)
	o.Commit = p.Commit
	o.Dismissals = p.Dismissals
	o.Label = p.URL
	o.StatedAim = p.Title + "\n\n" + p.Description
}
