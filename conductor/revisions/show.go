package revisions

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
	"conduct/internal/plain"
)

const (
	maxShownFiles   = 40
	maxNamedFiles   = 100
	maxMessageBytes = 4000
	// maxDiffedBytes is the size of the largest version that is printed or compared.
	maxDiffedBytes = 2 << 20
)

// Show returns a commit's message, and its diff against its first parent for the files of the copy. A path narrows the diff. If
// the commit did not change the file at that path, Show returns the file as it was in the commit.
func (r Reader) Show(ctx context.Context, revision, path string) (string, error) {
	return r.answer(ctx, func(v *view) (string, error) {
		target, err := v.locate(path)
		if err != nil {
			return "", err
		}
		c, err := v.resolve(ctx, revision)
		if err != nil {
			return "", err
		}
		_, selected := v.touching(target)
		var body string
		if changes := lists.Filter(c.Changes, selected.has); len(changes) > 0 {
			body, err = v.diff(ctx, changes)
		} else {
			body, err = v.oldVersion(ctx, c.ID, target)
		}
		return v.header(c) + body, err
	})
}

func (v *view) header(c git.Logged) string {
	message := c.Message
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + " [cut]"
	}
	text := fmt.Sprintf("commit %s\nAuthor: %s\nDate: %s\n\n    %s\n\n", c.ID, c.Author, c.Date, strings.ReplaceAll(message, "\n", "\n    "))
	switch {
	case len(c.Parents) > 1:
		text += "This is a merge, which is compared with its first parent.\n"
	case len(c.Parents) == 0 && v.incomplete:
		text += incompleteNote
	}
	return text
}

// contents returns those of the versions that may be printed.
func (v *view) contents(ctx context.Context, versions []git.Entry) (map[git.Entry]git.Content, error) {
	contents := map[git.Entry]git.Content{}
	err := v.read(ctx, versions, func(e git.Entry, content git.Content, reason string) {
		if reason == "" && !content.TooLarge && len(content.Data) <= maxDiffedBytes {
			contents[e] = git.Content{Mode: content.Mode, Data: bytes.Clone(content.Data)}
		}
	})
	return contents, err
}

func (v *view) diff(ctx context.Context, changes []git.Change) (string, error) {
	first := changes[:min(len(changes), maxShownFiles)]
	var versions []git.Entry
	for _, change := range first {
		versions = append(versions, change.Sides()...)
	}
	contents, err := v.contents(ctx, versions)
	if err != nil {
		return "", err
	}
	var edits []git.Edit
	diffed := 0
	for _, change := range first {
		if slices.ContainsFunc(change.Sides(), func(e git.Entry) bool { return !contents[e].Exists() }) {
			continue
		}
		diffed++
		edits = append(edits,
			git.Edit{Path: strings.TrimPrefix(change.Old.Path, v.prefix), Old: contents[change.Old]},
			git.Edit{Path: strings.TrimPrefix(change.New.Path, v.prefix), New: contents[change.New]})
	}
	patch, err := git.Diff(ctx, edits)
	text := "Changes to the files that are in the copy:\n" + v.listChanges(changes, maxNamedFiles)
	if diffed < len(changes) {
		text += "The diff does not cover them all. Name a file to see its diff, if it has one that can be shown.\n"
	}
	return text + "\n" + string(patch), err
}

// oldVersion returns a file that a commit did not change, under the name that it had then.
func (v *view) oldVersion(ctx context.Context, commit, target string) (string, error) {
	const unchanged = "There is no change to show for this path.\n"
	names := []string{target}
	if f := v.families[target]; f != nil {
		names = append(names, f.paths...)
	}
	for _, name := range names {
		content, err := v.fileAt(ctx, commit, name)
		if err != nil {
			return "", err
		}
		if !content.Exists() || isBinary(content.Data) {
			continue
		}
		title := "The file in this commit"
		if name != target {
			title += ", as " + plain.Line(strings.TrimPrefix(name, v.prefix))
		}
		return unchanged + title + ":\n\n" + string(content.Data), nil
	}
	return unchanged, nil
}

// fileAt returns a file as it is in a commit. It returns the zero Content if there is none that may be printed.
func (v *view) fileAt(ctx context.Context, commit, target string) (git.Content, error) {
	if !v.mayShow(target) {
		return git.Content{}, nil
	}
	entry, found, err := v.repo.FileAt(ctx, commit, target)
	if err != nil || !found {
		return git.Content{}, err
	}
	contents, err := v.contents(ctx, []git.Entry{entry})
	return contents[entry], err
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }
