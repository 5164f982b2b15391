package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// User is an account.
type User struct {
	Login string `json:"login"`
	// Type is "User" for a person, and "Bot" for an app.
	Type string `json:"type"`
}

// Comment is a comment in a thread, a comment on a line, or the text of a review.
type Comment struct {
	ID     int64  `json:"id"`
	NodeID string `json:"node_id"`
	URL    string `json:"html_url"`
	Author User   `json:"user"`
	Body   string `json:"body"`
	// Association is the author's relation to the repository, such as "OWNER" or "NONE". It does not show write access.
	Association string `json:"author_association"`
	// State is set only for a review. It is "PENDING" for a draft.
	State string `json:"state"`
	// A review has Submitted, and any other comment has Created.
	Created   time.Time `json:"created_at"`
	Submitted time.Time `json:"submitted_at"`
}

// Written returns when the comment was first written.
func (c Comment) Written() time.Time {
	if c.Created.IsZero() {
		return c.Submitted
	}
	return c.Created
}

// path returns the path of an endpoint of the repository.
func (c *Client) path(format string, args ...any) string {
	return "repos/" + c.Owner + "/" + c.Name + "/" + fmt.Sprintf(format, args...)
}

// Comments returns the thread's comments that are not on a line, oldest first.
func (c *Client) Comments(ctx context.Context) ([]Comment, error) {
	comments, err := list[Comment](ctx, c, c.path("issues/%d/comments", c.Number))
	if err != nil {
		return nil, fmt.Errorf("reading the comments of %s: %w", c.URL(), err)
	}
	return comments, nil
}

// AddComment adds a comment to the thread.
func (c *Client) AddComment(ctx context.Context, body string) (added Comment, err error) {
	if err := c.do(ctx, http.MethodPost, c.path("issues/%d/comments", c.Number), map[string]string{"body": body}, &added); err != nil {
		return added, fmt.Errorf("adding a comment: %w", err)
	}
	return added, nil
}

// EditComment replaces the text of one of [Client.Comments].
func (c *Client) EditComment(ctx context.Context, id int64, body string) error {
	if err := c.do(ctx, http.MethodPatch, c.path("issues/comments/%d", id), map[string]string{"body": body}, nil); err != nil {
		return fmt.Errorf("editing a comment: %w", err)
	}
	return nil
}

// LastEditor returns the login of whoever wrote the comment's present text. It is "" if that account is gone.
func (c *Client) LastEditor(ctx context.Context, comment Comment) (string, error) {
	const text = "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt editor { login } } } }"
	var data struct {
		Node struct {
			LastEditedAt string
			Editor       User
		}
	}
	if err := c.query(ctx, text, map[string]string{"id": comment.NodeID}, &data); err != nil {
		return "", fmt.Errorf("asking who edited a comment: %w", err)
	}
	if data.Node.LastEditedAt == "" {
		return comment.Author.Login, nil
	}
	return data.Node.Editor.Login, nil
}

// CanWrite reports whether a user has write access to the repository. GitHub answers with status 403 if the client's own
// account may not ask.
func (c *Client) CanWrite(ctx context.Context, login string) (bool, error) {
	var answer struct{ Permission string }
	err := c.do(ctx, http.MethodGet, c.path("collaborators/%s/permission", url.PathEscape(login)), nil, &answer)
	if err != nil && !HasStatus(err, http.StatusNotFound) {
		return false, fmt.Errorf("asking whether %s has write access: %w", login, err)
	}
	// This key gives the role "maintain" as "write", and "triage" as "read".
	return answer.Permission == "admin" || answer.Permission == "write", nil
}
