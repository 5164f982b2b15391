package pull

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"conduct/conductor"
	"conduct/conductor/protocols/review"
	"conduct/conductor/runfolder"
	"conduct/internal/fault"
	"conduct/internal/git"
	"conduct/internal/github"
	"conduct/internal/lists"
)

// Posted says what [Post] did.
type Posted struct {
	// Summary is the URL of the summary comment.
	Summary string `json:"summary"`
	// NewIssues counts the issues that had not been posted before.
	NewIssues int `json:"new_issues"`
}

// Post writes the verdict of a finished review to its pull request. It adds only what is missing there, so it can be repeated.
func Post(ctx context.Context, runner *conductor.Runner, onWait func(time.Duration)) (Posted, error) {
	record := runner.Record()
	in, err := postableInput(record)
	if err != nil {
		return Posted{}, err
	}
	if err := runner.CheckPrivacy(); err != nil {
		return Posted{}, err
	}
	client, err := Target{Project: record.Project, Name: in.Label, OnWait: onWait}.connect(ctx)
	if err != nil {
		return Posted{}, err
	}
	p := poster{client: client}
	if p.text, err = newText(record, client.Repository, in.State.Commit); err != nil {
		return Posted{}, err
	}
	if p.text.prefix, err = (git.Repo{Dir: record.Project}).Line(ctx, "rev-parse", "--show-prefix"); err != nil {
		return Posted{}, err
	}
	if p.pull, err = client.Pull(ctx); err != nil {
		return Posted{}, err
	}
	// The summary goes first, because it has the whole verdict.
	var posted Posted
	if posted.Summary, err = p.updateSummary(ctx); err != nil {
		return posted, err
	}
	posted.NewIssues, err = p.addReview(ctx)
	return posted, err
}

func postableInput(record *runfolder.Record) (in review.Input, err error) {
	if record.LocalOnly || record.Brief.Restricted {
		return in, RefuseLocalOnly()
	}
	if record.Foreign() {
		return in, fault.Refused("run %s was made by another user or on another machine, so it is not posted in your name", record.ID)
	}
	if record.Protocol == review.Protocol.Name {
		if err := json.Unmarshal(record.Input, &in); err != nil {
			return in, fmt.Errorf("reading the input of the review: %w", err)
		}
	}
	if in.Label == "" {
		return in, fault.Usage("run %s is not a review of a pull request", record.ID).Hint("conduct review --pr N --post")
	}
	if status := record.Result().Status; status != runfolder.Done {
		return in, fault.Usage("review %s is %s, and has no verdict", record.ID, status).Hint("see: conduct show %s", record.ID)
	}
	return in, nil
}

type poster struct {
	client *github.Client
	pull   github.Pull
	text   text
}

// markedAs returns the words of a comment's marker. Anybody can write a marker, so it counts only in the client's own comment.
func (p poster) markedAs(kind string, comment github.Comment) (words []string, ok bool) {
	if comment.Author.Login != p.client.Login {
		return nil, false
	}
	return readMarker(p.text.kind(kind), comment.Body)
}

// updateSummary adds or edits the one summary comment, and returns its URL.
func (p poster) updateSummary(ctx context.Context) (string, error) {
	comments, err := p.client.Comments(ctx)
	if err != nil {
		return "", err
	}
	isNewest := p.text.commit == p.pull.Head.SHA
	body := p.text.summary(isNewest)
	for _, comment := range comments {
		commits, isSummary := p.markedAs(summaryMarker, comment)
		if !isSummary {
			continue
		}
		// A slow review of an older commit must not replace the verdict on the newest.
		if comment.Body == body || !isNewest && slices.Contains(commits, p.pull.Head.SHA) {
			return comment.URL, nil
		}
		return comment.URL, p.client.EditComment(ctx, comment.ID, body)
	}
	added, err := p.client.AddComment(ctx, body)
	return added.URL, err
}

// addReview adds one review with the issues that no earlier one has, and counts them.
func (p poster) addReview(ctx context.Context) (int, error) {
	issues, err := p.unposted(ctx)
	if err != nil || len(issues) == 0 {
		return 0, err
	}
	diff, err := p.client.Compare(ctx, p.pull.Base.SHA, p.text.commit)
	if err != nil {
		return 0, err
	}
	body, comments := p.text.review(issues, diff)
	err = p.client.AddReview(ctx, p.text.commit, body, comments)
	if github.HasStatus(err, http.StatusUnprocessableEntity) && len(comments) > 0 {
		// GitHub does not say which line it refuses, so every issue goes into the review's own text.
		body, _ = p.text.review(issues, github.Comparison{})
		err = p.client.AddReview(ctx, p.text.commit, body, nil)
	}
	if github.HasStatus(err, http.StatusUnprocessableEntity) && p.text.commit != p.pull.Head.SHA {
		return 0, nil // A forced push has removed the commit, which can then have no review.
	}
	return len(issues), err
}

func (p poster) unposted(ctx context.Context) ([]review.Issue, error) {
	issues := p.text.issues()
	if len(issues) == 0 {
		return nil, nil
	}
	comments, err := p.client.ReviewComments(ctx)
	if err != nil {
		return nil, err
	}
	for _, comment := range comments {
		posted, _ := p.markedAs(issuesMarker, comment)
		issues = lists.Filter(issues, func(issue review.Issue) bool {
			return !slices.ContainsFunc(keys(issue), func(key string) bool { return slices.Contains(posted, key) })
		})
	}
	return issues, nil
}
