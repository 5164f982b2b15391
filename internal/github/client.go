// Package github reads and writes GitHub through the user's own gh, so conduct holds no key.
//
// [Locate] turns a number or a URL into a [Thread] of the project's repository, and [Connect] returns the [Client] for it.
// Every text that a Client returns was written by somebody else, and is untrusted.
package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"conduct/internal/fault"
	"conduct/internal/plain"
)

// TokenVariables are the variables from which gh takes a token.
var TokenVariables = []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}

const (
	requestTimeout = 2 * time.Minute
	// A request that meets a rate limit is repeated maxRetries times, if GitHub asks for no longer a wait than maxWait.
	maxRetries = 3
	maxWait    = 5 * time.Minute
)

// Client works on one thread, as the account that gh is logged in to.
type Client struct {
	Thread
	// Login is that account's name.
	Login string

	onWait func(time.Duration)
}

// Connect returns a refusal if gh is missing or logged out. onWait is called before each wait for a rate limit.
func Connect(ctx context.Context, thread Thread, onWait func(time.Duration)) (*Client, error) {
	c := &Client{Thread: thread, onWait: onWait}
	var user User
	err := c.do(ctx, http.MethodGet, "user", nil, &user)
	if HasStatus(err, http.StatusForbidden) {
		// The token of an app, such as that of GitHub Actions, can learn its name only through GraphQL.
		var data struct{ Viewer User }
		err = c.query(ctx, "query { viewer { login } }", nil, &data)
		user = data.Viewer
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", c.Host, err)
	}
	c.Login = user.Login
	return c, nil
}

// statusError is a reply that is not a success.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.message, e.status) }

// HasStatus reports whether err is a reply of GitHub with this HTTP status. A rate limit is never one.
func HasStatus(err error, status int) bool {
	e, ok := errors.AsType[*statusError](err)
	return ok && e.status == status
}

// do makes a request, and decodes the reply into result unless that is nil.
func (c *Client) do(ctx context.Context, method, path string, body, result any) error {
	r, err := c.request(ctx, method, path, body)
	if err != nil || result == nil {
		return err
	}
	return r.decode(result)
}

// list reads every page of a list.
func list[T any](ctx context.Context, c *Client, path string) ([]T, error) {
	var all []T
	for query := "per_page=100"; query != ""; {
		r, err := c.request(ctx, http.MethodGet, path+"?"+query, nil)
		if err != nil {
			return nil, err
		}
		var page []T
		if err := r.decode(&page); err != nil {
			return nil, err
		}
		all = append(all, page...)
		query = r.nextQuery()
	}
	return all, nil
}

// query decodes the data of a GraphQL query into result.
func (c *Client) query(ctx context.Context, text string, variables map[string]string, result any) error {
	answer := struct {
		Data   any
		Errors []struct{ Message string }
	}{Data: result}
	if err := c.do(ctx, http.MethodPost, "graphql", map[string]any{"query": text, "variables": variables}, &answer); err != nil {
		return err
	}
	if len(answer.Errors) > 0 {
		return fault.Refused("%s", answer.Errors[0].Message)
	}
	return nil
}

// request waits out rate limits. It repeats nothing else, because a write that failed in another way may have happened.
func (c *Client) request(ctx context.Context, method, path string, body any) (*reply, error) {
	for try := 0; ; try++ {
		r, err := c.send(ctx, method, path, body)
		if err != nil {
			return nil, err
		}
		wait, limited := r.rateLimit(time.Now())
		switch {
		case r.status == http.StatusUnauthorized:
			return nil, c.loggedOut()
		case r.status < http.StatusMultipleChoices:
			return r, nil
		case !limited:
			return nil, fault.Refused("%w", &statusError{r.status, r.message()})
		case wait > maxWait || try == maxRetries:
			return nil, fault.Refused("GitHub's rate limit is reached").Hint("try again in %s", wait)
		}
		c.onWait(wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) loggedOut() error {
	return fault.Refused("gh is not logged in").
		Hint("gh auth login --hostname %s\nIn CI, set GH_TOKEN to a valid token instead.", plain.Shell(c.Host))
}

func (c *Client) send(ctx context.Context, method, path string, body any) (*reply, error) {
	args := []string{"api", "--include", "--method", method, path}
	if c.Host != os.Getenv("GH_HOST") { // The variable can name a port, and the flag cannot.
		args = append(args, "--hostname", c.Host)
	}
	var input []byte
	if body != nil {
		var err error
		if input, err = json.Marshal(body); err != nil {
			return nil, fmt.Errorf("encoding a request: %w", err)
		}
		args = append(args, "--input", "-")
	}
	stdout, stderr, err := runGH(ctx, input, args...)
	if r, ok := parseReply(stdout); ok {
		return r, nil
	}
	const exitNeedsLogin = 4
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case exited && exit.ExitCode() == exitNeedsLogin:
		return nil, c.loggedOut()
	}
	return nil, fault.Refused("gh got no reply: %s (%v)", plain.Truncate(stderr, 400), err).Hint(`"gh auth status" tests the connection`)
}

func requireGH() error {
	if _, err := exec.LookPath("gh"); err != nil {
		return fault.Refused("gh is not installed, and conduct needs it to reach GitHub").
			Hint("sudo apt install gh, or brew install gh\nThen: gh auth login")
	}
	return nil
}

// runGH runs gh outside the project, so that the project's git settings cannot affect it.
func runGH(ctx context.Context, input []byte, args ...string) (stdout []byte, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var messages strings.Builder
	cmd := exec.CommandContext(ctx, "gh", args...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_FORCE_TTY=", "CLICOLOR_FORCE=0", "GH_DEBUG=0")
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &messages
	cmd.WaitDelay = time.Second
	stdout, err = cmd.Output()
	return stdout, messages.String(), err
}
