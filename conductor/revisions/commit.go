package revisions

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
	"conduct/sandbox/snapshot"
)

// maxScreenedChanges is the number of changed files up to which all of them are read to decide whether a commit's message is
// shown. In a larger one only Markdown is read. Content that is printed is always screened.
const maxScreenedChanges = 100

const noMessage = "(no message is available)"

// screenCommits returns, by id, what a seat may see of each commit. It leaves out one that changed no file that the seat may
// see, and one that touched a restricted bug. A commit that touched any other withheld file loses its message.
func (v *view) screenCommits(ctx context.Context, commits []*git.Logged) (map[string]git.Logged, error) {
	reasons := map[git.Entry]string{}
	for _, c := range commits {
		for _, change := range c.Changes {
			for _, side := range change.Sides() {
				if len(c.Changes) <= maxScreenedChanges || isMarkdown(side) {
					reasons[side] = ""
				}
			}
		}
	}
	err := v.read(ctx, slices.Collect(maps.Keys(reasons)), func(e git.Entry, _ git.Content, reason string) { reasons[e] = reason })
	if err != nil {
		return nil, err
	}
	shown := map[string]git.Logged{}
	for _, c := range commits {
		if screened := v.screenCommit(*c, reasons); len(screened.Changes) > 0 {
			shown[c.ID] = screened
		}
	}
	return shown, nil
}

func (v *view) screenCommit(c git.Logged, contentReasons map[git.Entry]string) git.Logged {
	shown := git.Logged{ID: c.ID, Date: c.Date, Parents: c.Parents, Author: plain.Truncate(withoutAddresses(c.Author), 40)}
	commitReason := v.inside.Screen("message", git.Content{Data: []byte(c.Message)})
	for _, change := range c.Changes {
		var reason string
		for _, side := range change.Sides() {
			reason = stricter(reason, stricter(contentReasons[side], v.familyReason(v.families[side.Path])))
		}
		commitReason = stricter(commitReason, reason)
		// A file that came from outside the project looks new.
		if !v.mayShow(change.Old.Path) {
			change.Old = git.Entry{}
		}
		if !v.mayShow(change.New.Path) {
			change.New = git.Entry{}
		}
		if reason == "" && pathOf(change) != "" {
			shown.Changes = append(shown.Changes, git.Change{Old: change.Old, New: change.New})
		}
	}
	switch {
	case snapshot.HidesCommit(commitReason):
		return git.Logged{}
	case commitReason != "":
		shown.Message = noMessage
	default:
		shown.Message = strings.TrimSpace(withoutAddresses(c.Message))
	}
	return shown
}

// pathOf returns the last path that a changed file has.
func pathOf(c git.Change) string {
	sides := c.Sides()
	return sides[len(sides)-1].Path
}

// heading describes a screened commit in one line.
func heading(c git.Logged) string {
	subject, _, _ := strings.Cut(c.Message, "\n")
	return fmt.Sprintf("%.10s %s %s: %s", c.ID, c.Date, c.Author, plain.Truncate(subject, 200))
}

// describe names a screened change.
func (v *view) describe(c git.Change) string {
	name := plain.Line(strings.TrimPrefix(pathOf(c), v.prefix))
	switch {
	case c.Old.Path == "":
		return name + " (added)"
	case c.New.Path == "":
		return name + " (deleted)"
	case c.Old.Path != c.New.Path:
		return name + " (renamed from " + plain.Line(strings.TrimPrefix(c.Old.Path, v.prefix)) + ")"
	}
	return name
}

// listChanges names up to limit screened changes, one in a line.
func (v *view) listChanges(changes []git.Change, limit int) string {
	lines := lists.Map(changes[:min(len(changes), limit)], v.describe)
	if more := len(changes) - limit; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return "    " + strings.Join(lines, "\n    ") + "\n"
}

var (
	revisionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(HEAD|[0-9a-f]{7,64})((?:[~^]\d{0,5}){0,20})$`) })
	stepPattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([~^])(\d*)`) })
)

// resolve returns the screened commit that a seat has named.
func (v *view) resolve(ctx context.Context, revision string) (git.Logged, error) {
	parts := revisionPattern().FindStringSubmatch(revision)
	if parts == nil {
		return git.Logged{}, seatError{errNoCommit}
	}
	start := 0
	if parts[1] != "HEAD" {
		start = slices.IndexFunc(v.commits, func(c git.Logged) bool { return strings.HasPrefix(c.ID, parts[1]) })
	}
	if start < 0 {
		return git.Logged{}, seatError{errNoCommit}
	}
	from := &v.commits[start]
	found := v.walk(from, parts[2])
	if found == nil {
		return git.Logged{}, seatError{errNoCommit}
	}
	shown, err := v.screenCommits(ctx, []*git.Logged{from, found})
	if err != nil {
		return git.Logged{}, err
	}
	// Steps from a hidden commit would show that its id exists.
	if shown[found.ID].ID == "" || parts[1] != "HEAD" && shown[from.ID].ID == "" {
		return git.Logged{}, seatError{errNoCommit}
	}
	return shown[found.ID], nil
}

// walk follows steps such as "~2^2" as git does. It returns nil if they lead to no known commit.
func (v *view) walk(c *git.Logged, steps string) *git.Logged {
	for _, step := range stepPattern().FindAllStringSubmatch(steps, -1) {
		n, err := strconv.Atoi(step[2])
		if err != nil {
			n = 1
		}
		times, parent := n, 0
		if step[1] == "^" {
			times, parent = min(n, 1), n-1
		}
		for range times {
			if c == nil || parent >= len(c.Parents) {
				return nil
			}
			c = v.byID[c.Parents[parent]]
		}
	}
	return c
}
