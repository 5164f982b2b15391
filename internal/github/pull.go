package github

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/lists"
)

// Pull is the present state of a pull request.
type Pull struct {
	Title, Body string
	Base, Head  struct {
		SHA string
		// Repo is empty if the fork was deleted.
		Repo struct{ ID int64 }
	}
}

// FromFork reports whether the pull request's branch is in another repository, so that its author needs no write access.
func (p Pull) FromFork() bool { return p.Head.Repo.ID != p.Base.Repo.ID }

// IsCommitID reports whether text is the full id of a commit.
func IsCommitID(text string) bool { return regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString(text) }

// Pull reads the pull request.
func (c *Client) Pull(ctx context.Context) (p Pull, err error) {
	err = c.do(ctx, http.MethodGet, c.path("pulls/%d", c.Number), nil, &p)
	if HasStatus(err, http.StatusNotFound) {
		return p, fault.Usage("%s has no pull request %d that %s can see", c.Repository, c.Number, c.Login).Hint(`"gh pr list" lists them`)
	}
	if err != nil {
		return p, fmt.Errorf("reading %s: %w", c.URL(), err)
	}
	return p, nil
}

// Comparison is what GitHub shows as the change from a base to a commit.
type Comparison struct {
	MergeBase struct{ SHA string } `json:"merge_base_commit"`
	// Files has at most 300 entries, and a large file has no Patch.
	Files []struct{ Filename, Patch string }
}

// Compare compares two commits, given by their ids.
func (c *Client) Compare(ctx context.Context, base, commit string) (result Comparison, err error) {
	// The page's size limits only the list of commits, which is not used.
	if err := c.do(ctx, http.MethodGet, c.path("compare/%s...%s?per_page=1", base, commit), nil, &result); err != nil {
		return result, fmt.Errorf("comparing commit %.8s with its base on GitHub: %w", commit, err)
	}
	return result, nil
}

// Shows reports whether the diff shows a line of the new side. GitHub refuses a comment on any other line.
func (c Comparison) Shows(path string, line int) bool {
	for _, file := range c.Files {
		if file.Filename != path {
			continue
		}
		parsed, _, err := gitdiff.Parse(strings.NewReader("--- a\n+++ a\n" + file.Patch + "\n"))
		if err != nil || len(parsed) == 0 {
			return false
		}
		for _, hunk := range parsed[0].TextFragments {
			if n := int64(line); hunk.NewPosition <= n && n < hunk.NewPosition+hunk.NewLines {
				return true
			}
		}
	}
	return false
}

// Fetch brings commits of the repository, which include those of its forks' pull requests, into the project.
func (c *Client) Fetch(ctx context.Context, project string, commits ...string) error {
	for _, id := range commits {
		if !IsCommitID(id) {
			return fault.Refused("GitHub gave %q as the id of a commit", id)
		}
	}
	url := fmt.Sprintf("https://%s.git", c.Repository)
	err := git.Repo{Dir: project}.Fetch(ctx, url, "!gh auth git-credential", commits)
	if err != nil && ctx.Err() == nil {
		return fault.Refused("fetching the pull request: %w", err).
			Hint("fetch it yourself, and run conduct again: git fetch %s %s", url, strings.Join(commits, " "))
	}
	return err
}

// ReviewComments returns the texts of the pull request's submitted reviews, and then its comments on lines.
func (c *Client) ReviewComments(ctx context.Context) ([]Comment, error) {
	var all []Comment
	for _, kind := range []string{"reviews", "comments"} {
		comments, err := list[Comment](ctx, c, c.path("pulls/%d/%s", c.Number, kind))
		if err != nil {
			return nil, fmt.Errorf("reading the reviews of %s: %w", c.URL(), err)
		}
		all = append(all, comments...)
	}
	return lists.Filter(all, func(comment Comment) bool { return comment.State != "PENDING" }), nil
}

// LineComment is a new comment on a line of the new side. Path starts at the root of the repository.
type LineComment struct {
	Path string
	Line int
	Body string
}

// AddReview adds a review of a commit, which neither approves nor blocks. GitHub takes all of it or nothing.
func (c *Client) AddReview(ctx context.Context, commit, body string, comments []LineComment) error {
	onLines := lists.Map(comments, func(l LineComment) map[string]any {
		return map[string]any{"path": l.Path, "line": l.Line, "side": "RIGHT", "body": l.Body}
	})
	review := map[string]any{"commit_id": commit, "event": "COMMENT", "body": body, "comments": lists.OrEmpty(onLines)}
	if err := c.do(ctx, http.MethodPost, c.path("pulls/%d/reviews", c.Number), review, nil); err != nil {
		return fmt.Errorf("adding a review: %w", err)
	}
	return nil
}
