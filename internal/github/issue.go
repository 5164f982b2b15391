package github

import (
	"context"
	"fmt"
	"net/http"

	"conduct/internal/fault"
)

// IssueText is an issue's title, and the post that opened it.
type IssueText struct {
	Comment
	Title string `json:"title"`
	// State is "open" or "closed".
	State string `json:"state"`
	// PullRequest is set if the number is that of a pull request, which GitHub also serves as an issue.
	PullRequest *struct{} `json:"pull_request"`
}

// IsIssueURL reports whether the whole of text is the URL of an issue.
func IsIssueURL(text string) bool {
	thread, ok := parseThread(Issue, text)
	return ok && thread.Host != ""
}

// Issue reads the issue, without its comments.
func (c *Client) Issue(ctx context.Context) (issue IssueText, err error) {
	err = c.do(ctx, http.MethodGet, c.path("issues/%d", c.Number), nil, &issue)
	switch {
	case HasStatus(err, http.StatusNotFound), HasStatus(err, http.StatusGone):
		return issue, fault.Usage("%s has no issue %d that %s can see", c.Repository, c.Number, c.Login).Hint(`"gh issue list" lists them`)
	case err != nil:
		return issue, fmt.Errorf("reading %s: %w", c.URL(), err)
	case issue.PullRequest != nil:
		return issue, fault.Usage("number %d of %s is a pull request, not an issue", c.Number, c.Repository).
			Hint("to review it: conduct review --pr %d", c.Number)
	}
	return issue, nil
}
