package revisions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"conduct/internal/git"
	"conduct/internal/lists"
)

const (
	maxLogCommits = 60
	maxLogFiles   = 6
)

const incompleteNote = "Older history is not available, so the oldest commit may not have written what it seems to add.\n"

// Log lists the newest commits that changed a file or a folder of the copy, or any file of it if path is "". It follows renames.
func (r Reader) Log(ctx context.Context, path string) (string, error) {
	return r.answer(ctx, func(v *view) (string, error) {
		target, err := v.locate(path)
		if err != nil {
			return "", err
		}
		return v.log(ctx, target)
	})
}

func (v *view) log(ctx context.Context, target string) (string, error) {
	commits, selected := v.touching(target)
	var text strings.Builder
	listed := 0
	for batch := range slices.Chunk(commits, maxLogCommits) {
		shown, err := v.screenCommits(ctx, batch)
		if err != nil {
			return "", err
		}
		for _, c := range batch {
			changes := lists.Filter(shown[c.ID].Changes, selected.has)
			if len(changes) == 0 {
				continue
			}
			if listed == maxLogCommits {
				return text.String() + "There are older commits. Use blame, or name one file.\n", nil
			}
			listed++
			fmt.Fprintf(&text, "%s\n%s", heading(shown[c.ID]), v.listChanges(changes, maxLogFiles))
		}
	}
	if listed == 0 {
		return "There is no commit to show for this path.\n", nil
	}
	if v.incomplete {
		text.WriteString(incompleteNote)
	}
	return text.String(), nil
}

// selection is a file or a folder, with the earlier paths of its files. The target "" selects everything.
type selection struct {
	target  string
	earlier map[string]bool
}

func (s selection) has(c git.Change) bool {
	name := pathOf(c)
	return s.target == "" || name == s.target || strings.HasPrefix(name, s.target+"/") || s.earlier[name]
}

// touching returns the commits that changed the target, before screening. A merge counts only if it made a version of its own.
func (v *view) touching(target string) ([]*git.Logged, selection) {
	selected := selection{target, map[string]bool{}}
	written := map[git.Entry]bool{{}: true}
	var commits []*git.Logged
	for i, c := range v.commits {
		changes := lists.Filter(c.Changes, selected.has)
		for _, change := range changes {
			if change.Old.Path != "" && change.Old.Path != pathOf(change) {
				selected.earlier[change.Old.Path] = true
			}
			if len(c.Parents) < 2 {
				written[change.New] = true
			}
		}
		if slices.ContainsFunc(changes, func(c git.Change) bool { return v.mayShow(pathOf(c)) }) {
			commits = append(commits, &v.commits[i])
		}
	}
	isNew := func(c git.Change) bool { return selected.has(c) && !written[c.New] }
	return lists.Filter(commits, func(c *git.Logged) bool { return len(c.Parents) < 2 || slices.ContainsFunc(c.Changes, isNew) }), selected
}
