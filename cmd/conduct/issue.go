package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"conduct/conductor"
	"conduct/conductor/brief"
	"conduct/internal/github"
	"conduct/internal/plain"
)

// fetchIssue reads an issue of the project's repository, with its comments. name is its number or its URL.
func (a *app) fetchIssue(ctx context.Context, project, name string) (thread brief.Thread, err error) {
	if err := conductor.RefuseNesting(); err != nil {
		return thread, err
	}
	place, err := github.Locate(ctx, project, github.Issue, name)
	if err != nil {
		return thread, err
	}
	client, err := github.Connect(ctx, place, a.reportWait)
	if err != nil {
		return thread, err
	}
	thread.URL = place.URL()
	if thread.Issue, err = client.Issue(ctx); err != nil {
		return thread, err
	}
	thread.Comments, err = client.Comments(ctx)
	return thread, err
}

// describeIssue shows in the plan which issue was read, and how much text every call will get from it.
func describeIssue(plan *conductor.Plan) {
	if issue := plan.Brief.Issue; issue != nil {
		size := fmt.Sprintf("%s and %s, %s", issue.URL, plain.Count(issue.Comments, "comment"), humanize.IBytes(uint64(issue.Bytes)))
		plan.Fact("issue", []string{issue.Title, size}, true)
	}
}
