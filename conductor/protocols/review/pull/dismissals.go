package pull

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"conduct/conductor/protocols/review"
	"conduct/internal/fault"
	"conduct/internal/github"
	"conduct/internal/lists"
	"conduct/internal/markdown"
	"conduct/internal/plain"
)

// command is a line "/conduct dismiss ID reason" in a comment.
type command struct{ id, reason string }

// readDismissals sets p.Dismissals and p.Ignored from all comments of the pull request.
func (p *Request) readDismissals(ctx context.Context, client *github.Client, project string) error {
	inThread, err := client.Comments(ctx)
	if err != nil {
		return err
	}
	inReviews, err := client.ReviewComments(ctx)
	if err != nil {
		return err
	}
	authors := authorChecker{client: client, access: map[string]string{}}
	for _, comment := range append(inThread, inReviews...) {
		found := commandsIn(comment)
		if len(found) == 0 {
			continue
		}
		why, err := authors.whyIgnored(ctx, comment)
		if err != nil {
			return err
		}
		if why != "" {
			p.ignore(comment.Author.Login, why)
			continue
		}
		for _, c := range found {
			if err := p.dismiss(project, c, comment); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Request) ignore(login, why string) {
	p.Ignored = lists.AppendNew(p.Ignored, login+" ("+why+")")
}

// dismiss takes the issue from the user's own reviews, and never from a comment.
func (p *Request) dismiss(project string, c command, comment github.Comment) error {
	login := comment.Author.Login
	if c.reason == "" {
		p.ignore(login, "no reason given")
		return nil
	}
	issue, record, err := review.FindIssue(project, c.id, comment.Written())
	if fault.Is(err, fault.BadInput) {
		p.ignore(login, "no earlier review that is kept here has an issue "+plain.Truncate(c.id, 20))
		return nil
	}
	if err != nil {
		return err
	}
	d, err := issue.Dismiss(record, c.reason, login)
	if err != nil {
		p.ignore(login, err.Error())
		return nil
	}
	p.Dismissals = append(p.Dismissals, d)
	return nil
}

// commandsIn returns the commands that start a paragraph of a person's own words. A quote, a list and code have none.
// Nothing counts after a block of HTML, which can hide or quote what follows it. Each of conduct's own comments starts with one.
func commandsIn(comment github.Comment) []command {
	if comment.Author.Type != "User" {
		return nil
	}
	const maxReason = 1000
	pattern := regexp.MustCompile("^/conduct[ \t]+dismiss[ \t]+`?([\\w-]+)`?:?(?:\\s+(.*))?$")
	source := []byte(plain.Text(comment.Body))
	var found []command
	for block := markdown.Parse(string(source)).Root.FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() == ast.KindHTMLBlock {
			break
		}
		if block.Kind() != ast.KindParagraph {
			continue
		}
		for _, line := range block.Lines().Sliced(0, block.Lines().Len()) {
			parts := pattern.FindStringSubmatch(strings.TrimSpace(string(line.Value(source))))
			if parts == nil {
				break
			}
			found = append(found, command{id: strings.ToLower(parts[1]), reason: plain.Truncate(parts[2], maxReason)})
		}
	}
	return found
}

// authorChecker decides whose comments may dismiss.
type authorChecker struct {
	client *github.Client
	// access holds, for each login that has been looked up, why it cannot dismiss, or "" if it can.
	access map[string]string
}

// whyIgnored says why a comment cannot dismiss. It returns "" if it can.
func (a authorChecker) whyIgnored(ctx context.Context, comment github.Comment) (string, error) {
	login := comment.Author.Login
	if _, known := a.access[login]; !known {
		canWrite, err := a.client.CanWrite(ctx, login)
		switch {
		case github.HasStatus(err, http.StatusForbidden):
			a.access[login] = "GitHub does not tell " + a.client.Login + " who has write access"
		case err != nil:
			return "", err
		case canWrite:
			a.access[login] = ""
		default:
			a.access[login] = "no write access"
		}
	}
	if a.access[login] != "" {
		return a.access[login], nil
	}
	editor, err := a.client.LastEditor(ctx, comment)
	if err != nil || editor == login {
		return "", err
	}
	return "somebody else edited the comment", nil
}
